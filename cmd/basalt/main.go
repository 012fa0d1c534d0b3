// Command basalt is the whole product: the server, its shell and a demonstration.
package main

import (
	"context"
	"os"

	"github.com/basalt/basalt/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
