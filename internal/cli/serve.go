package cli

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/basalt/basalt/internal/node"
)

const defaultAddress = "127.0.0.1:5432"

func serveCommand() *cobra.Command {
	var config node.Config
	var profileAddress string
	cmd := &cobra.Command{
		Use:   "serve --data DIR",
		Short: "Run the server",
		Long: `Run the server until SIGINT or SIGTERM.

The first start creates DIR, the database basalt and the superuser basalt. The password is
$BASALT_PASSWORD, or else is generated and kept in a file that only its owner can read.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Dir == "" || config.Listen == "" {
				return errors.New("serve needs a folder for --data and an address for --listen")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if profileAddress != "" {
				profiler, err := serveProfiles(profileAddress, cmd.ErrOrStderr())
				if err != nil {
					return fmt.Errorf("--pprof: %w", err)
				}
				defer func() { _ = profiler.Close() }()
			}
			config.Password = os.Getenv(passwordVariable)
			n, err := node.Start(ctx, config)
			if err != nil {
				return err
			}
			announce(cmd.OutOrStdout(), n, config.Dir)
			<-ctx.Done()
			stop() // A second signal now ends the process at once.
			if err := n.Close(); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Basalt has stopped.")
			return nil
		},
	}
	cmd.Flags().StringVar(&config.Dir, "data", "", "keep the data in `DIR`")
	cmd.Flags().StringVar(&config.Listen, "listen", defaultAddress, "accept clients on `HOST:PORT`")
	addMemoryFlag(cmd, &config.MemoryBytes)
	cmd.Flags().StringVar(&profileAddress, "pprof", "", "serve Go profiles on a loopback `HOST:PORT`")
	cmd.Flags().Lookup("pprof").Hidden = true
	return cmd
}

// announce says how to connect, without showing the password.
func announce(w io.Writer, n *node.Node, dir string) {
	fmt.Fprintf(w, "Basalt is ready on %s, with its data in %s and %s of memory.\n\n", n.Addr(), dir, humanize.IBytes(uint64(n.MemoryBytes())))
	if file := n.PasswordFile(); file != "" {
		fmt.Fprintf(w, "  export PGPASSWORD=\"$(cat '%s')\"\n", strings.ReplaceAll(file, "'", `'\''`))
	}
	fmt.Fprintf(w, "  basalt sql %s\n  psql %[1]s\n\n", n.URL())
	switch {
	case n.PasswordIgnored():
		fmt.Fprintf(w, "$%s was ignored: the password was set at the first start.\n", passwordVariable)
	case n.PasswordFile() == "":
		fmt.Fprintf(w, "The password is what $%s held at the first start.\n", passwordVariable)
	}
}

// serveProfiles listens only on loopback, since profiles need no login.
func serveProfiles(address string, log io.Writer) (io.Closer, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, such as 127.0.0.1:6060", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It returns when closed.
	fmt.Fprintf(log, "Profiles are at http://%s/debug/pprof/\n", listener.Addr())
	return server, nil
}
