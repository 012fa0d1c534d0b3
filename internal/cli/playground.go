package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/basalt/basalt/internal/cli/playground"
	"github.com/basalt/basalt/internal/node"
)

func playgroundCommand() *cobra.Command {
	var config playground.Config
	cmd := &cobra.Command{
		Use:   "playground --data DIR [--foundation N]",
		Short: "Run a whole cluster on this machine",
		Long: `Run a cluster of one process for each node, until SIGINT or SIGTERM.

Node foundation-3 lives in DIR/foundation-3, with its process id in the file pid there. If you kill
it, it stays dead until basalt serve --data DIR/foundation-3, or the playground's next start.
The playground remembers its flags, and a larger count adds nodes. The password is as for serve.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Dir == "" {
				return errors.New("playground needs a folder for --data")
			}
			for _, role := range []string{"sql", "foundation", "loader", "admin"} {
				if count, _ := cmd.Flags().GetInt(role); cmd.Flags().Changed(role) && (count < 1 || count > playground.MaxCount) {
					return fmt.Errorf("--%s must be from 1 to %d", role, playground.MaxCount)
				}
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			out := cmd.OutOrStdout()
			config.Log = cmd.ErrOrStderr()
			p, err := playground.Start(ctx, config)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "Basalt is ready on %s, with its data in %s and %s of memory.\n%s\n",
				p.SQL[0].Addr, config.Dir, humanize.IBytes(uint64(p.MemoryBytes)), p.Summary())
			explainLogin(out, p.SQL[0].URL, p.Password)
			<-ctx.Done()
			stop() // A second signal ends this process at once, and the nodes follow.
			if err := p.Close(); err != nil {
				return err
			}
			fmt.Fprintln(out, "Basalt has stopped.")
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Dir, "data", "", "keep the nodes' folders in `DIR`")
	flags.StringVar(&config.Listen, "listen", "", "accept clients on `HOST:PORT`, and on the next ports for more SQL nodes (default "+node.DefaultListen+")")
	flags.IntVar(&config.Foundation, "foundation", 0, "run `N` Foundation nodes (default 3)")
	flags.IntVar(&config.SQL, "sql", 0, "run `N` SQL nodes (default 1)")
	flags.IntVar(&config.Loader, "loader", 0, "run `N` Loader nodes (default 1)")
	flags.IntVar(&config.Admin, "admin", 0, "run `N` admin nodes; three survive the loss of one (default 1)")
	addMemoryFlag(cmd, &config.MemoryBytes)
	flags.StringVar(&config.ProfileAddress, "pprof", "", "serve the nodes' Go profiles on a loopback `HOST:PORT` and the next ports")
	flags.Lookup("pprof").Hidden = true
	return cmd
}
