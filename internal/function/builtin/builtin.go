// Package builtin registers every family of functions. Import it for that effect.
package builtin

import (
	_ "github.com/basalt/basalt/internal/function/container"
	_ "github.com/basalt/basalt/internal/function/document"
	_ "github.com/basalt/basalt/internal/function/number"
	_ "github.com/basalt/basalt/internal/function/system"
	_ "github.com/basalt/basalt/internal/function/temporal"
	_ "github.com/basalt/basalt/internal/function/text"
)
