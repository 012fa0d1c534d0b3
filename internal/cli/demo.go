package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/basalt/basalt/internal/cli/demo"
	"github.com/basalt/basalt/internal/cli/shell"
	"github.com/basalt/basalt/internal/node"
)

func demoCommand() *cobra.Command {
	var events int
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Load a few million generated events and query them",
		Long: `Generate the web events of an imaginary shop, load them and run some queries.
On a terminal, a shell then stays open on the data. All is kept in a temporary folder.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if events < 1 {
				return errors.New("--events must be at least 1")
			}
			// The folder is removed even if the output is a pipe that closes early.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			tour, endTour := signal.NotifyContext(ctx, os.Interrupt)
			defer endTour()
			dir, err := os.MkdirTemp("", "basalt-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
			var config node.Config
			config.Dir = filepath.Join(dir, "data")
			return withLocalNode(tour, config, func(conn *pgconn.PgConn) error {
				streams := streams(cmd)
				sh := shell.New(tour, conn, streams)
				if err := demo.Run(tour, sh, streams.Out, dir, events); err != nil || !streams.Interactive() {
					return err
				}
				fmt.Fprintln(streams.Out, "The table events is yours to query. It is deleted when you leave.")
				return sh.Interact(ctx)
			})
		},
	}
	cmd.Flags().IntVar(&events, "events", 3_000_000, "generate `N` events")
	return cmd
}
