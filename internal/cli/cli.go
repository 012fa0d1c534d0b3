// Package cli is the command line: serve, sql, demo, token and playground.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/basalt/basalt/internal/cli/playground"
	"github.com/basalt/basalt/internal/cli/render"
	"github.com/basalt/basalt/internal/cli/shell"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	passwordVariable = "BASALT_PASSWORD"
	tokenVariable    = playground.TokenVariable
)

// Run runs the command that args name, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "basalt",
		Short:         "Basalt is a columnar SQL warehouse that speaks PostgreSQL's protocol.",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.AddCommand(serveCommand(), sqlCommand(), demoCommand(), tokenCommand(), playgroundCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, shell.ErrReported) {
		fmt.Fprintln(stderr, "basalt:", render.PrintableLines(err.Error()))
		if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Hint != "" {
			fmt.Fprintln(stderr, e.Hint)
		}
	}
	return 1
}

func streams(cmd *cobra.Command) shell.Streams {
	return shell.Streams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
}

// memoryFlag is a size such as 4GiB.
type memoryFlag int64

func addMemoryFlag(cmd *cobra.Command, bytes *int64) {
	cmd.Flags().Var((*memoryFlag)(bytes), "memory", "budget for queries, loads and caches, such as 4GiB (default: 70% of the machine's memory)")
}

func (m *memoryFlag) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return errors.New("want a size, such as 4GiB")
	}
	*m = memoryFlag(bytes)
	return nil
}

func (m *memoryFlag) String() string {
	if *m == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*m))
}

func (m *memoryFlag) Type() string { return "SIZE" }
