package function

import "github.com/basalt/basalt/internal/types"

// Define registers a signature with a Kernel, and returns it so that the caller can set the
// rarer fields.
func Define(name, doc string, kernel func(*Call) (Kernel, error), result types.Type, args ...types.Type) *Func {
	f := &Func{Name: name, Doc: doc, Kernel: kernel, Result: result, Args: args}
	Register(f)
	return f
}
