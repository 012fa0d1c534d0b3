package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/basalt/basalt/internal/cli/playground"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/node"
)

type serveFlags struct {
	config         node.Config
	profileAddress string
	supervised     bool
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --data DIR",
		Short: "Run the server, alone or as a node of a cluster",
		Long: `Run the server until SIGINT or SIGTERM.

The first start creates DIR, the database basalt and the superuser basalt. The password is
$BASALT_PASSWORD, or else is generated and kept in a file that only its owner can read.

With --admin-addr the server accepts other nodes, which give --join and --token.
A node remembers its flags, so --data alone starts it again.`,
		Example: `  basalt serve --data ./db
  basalt serve --data ./db --admin-addr 10.0.0.1:5433
  basalt serve --data ./db --roles foundation --join 10.0.0.1:5433 --token TOKEN`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.config.Dir == "" || cmd.Flags().Changed("listen") && f.config.Listen == "" {
				return errors.New("serve needs a folder for --data and an address for --listen")
			}
			if err := playground.RefuseFolder(f.config.Dir); err != nil {
				return err
			}
			return f.run(cmd)
		},
	}
	flags, c := cmd.Flags(), &f.config
	flags.SortFlags = false
	flags.StringVar(&c.Dir, "data", "", "keep the data in `DIR`")
	flags.StringVar(&c.Listen, "listen", "", "accept clients on `HOST:PORT` (default "+node.DefaultListen+")")
	addMemoryFlag(cmd, &c.MemoryBytes)
	flags.TextVar(&c.Roles, "roles", member.Role(0), "the node's jobs, as a `LIST` (default "+member.AllRoles.String()+")")
	flags.StringVar(&c.Name, "name", "", "the node's `NAME` in the cluster (default: its role and a number)")
	flags.StringVar(&c.Zone, "zone", "", "the `ZONE`, such as a rack, that may fail together with this node")
	flags.StringSliceVar(&c.Join, "join", nil, "join the cluster that has an admin node at `HOST:PORT`; may be a list")
	flags.StringVar(&c.Token, "token", "", "the `TOKEN` from basalt token (default $"+tokenVariable+")")
	flags.BoolVar(&c.Replace, "replace", false, "join in place of the dead node that has --name")
	flags.StringVar(&c.Admin.Listen, "admin-addr", "", "carry metadata and heartbeats on `HOST[:PORT]` (default: the host of --data-addr)")
	flags.StringVar(&c.Data.Listen, "data-addr", "", "carry pages, segments and exchanges on `HOST[:PORT]` (default: the host of --admin-addr)")
	flags.StringVar(&c.Admin.Advertise, "advertise-admin-addr", "", "have other nodes dial `HOST[:PORT]` for --admin-addr")
	flags.StringVar(&c.Data.Advertise, "advertise-data-addr", "", "have other nodes dial `HOST[:PORT]` for --data-addr")
	flags.StringSliceVar(&c.Etcd.Endpoints, "etcd", nil, "on an admin node, keep the metadata in your own etcd at `URL`; may be a list")
	flags.StringVar(&c.Etcd.CAFile, "etcd-cacert", "", "trust that etcd if the authority in `FILE` has signed its certificate")
	flags.StringVar(&c.Etcd.CertFile, "etcd-cert", "", "show that etcd the certificate in `FILE`")
	flags.StringVar(&c.Etcd.KeyFile, "etcd-key", "", "the `FILE` with the key of --etcd-cert")
	flags.DurationVar(&c.CertificateLifetime, "certificate-lifetime", 0, "how long the certificates that this node issues last")
	flags.StringVar(&f.profileAddress, "pprof", "", "serve Go profiles on a loopback `HOST:PORT`")
	flags.BoolVar(&f.supervised, "supervised", false, "take orders from a playground")
	for _, name := range []string{"certificate-lifetime", "pprof", "supervised"} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if f.profileAddress != "" {
		profiler, err := serveProfiles(f.profileAddress, cmd.ErrOrStderr())
		if err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
		defer func() { _ = profiler.Close() }()
	}
	if f.config.Password = os.Getenv(passwordVariable); f.config.Token == "" && len(f.config.Join) > 0 {
		f.config.Token = os.Getenv(tokenVariable)
	}
	if f.supervised {
		return playground.Obey(ctx, f.config, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	n, err := node.Start(ctx, f.config)
	if err != nil {
		return err
	}
	announce(cmd.OutOrStdout(), n, f.config.Dir)
	if err := n.Run(ctx); err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), "Basalt has stopped.")
	return nil
}

func announce(w io.Writer, n *node.Node, dir string) {
	settings, memory := n.Settings(), humanize.IBytes(uint64(n.MemoryBytes()))
	if n.Addr() == "" {
		fmt.Fprintf(w, "Basalt is ready, with its data in %s and %s of memory.\n", dir, memory)
	} else {
		fmt.Fprintf(w, "Basalt is ready on %s, with its data in %s and %s of memory.\n", n.Addr(), dir, memory)
	}
	if n.AdminAddr() != "" {
		fmt.Fprintf(w, "It is node %s, with the roles %s.\n", settings.Name, settings.Roles)
		if settings.Roles.Has(member.Admin) {
			fmt.Fprintf(w, "Others join with: --join %s --token \"$(basalt token --data %s)\"\n", n.AdminAddr(), shellQuote(dir))
		}
	}
	if n.Addr() != "" {
		explainLogin(w, n.URL(), n.Password())
	}
}

// explainLogin says how to connect, without showing the password.
func explainLogin(w io.Writer, url string, password node.Password) {
	fmt.Fprintln(w)
	if password.File != "" {
		fmt.Fprintf(w, "  export PGPASSWORD=\"$(cat %s)\"\n", shellQuote(password.File))
	}
	fmt.Fprintf(w, "  basalt sql %s\n  psql %[1]s\n\n", url)
	switch {
	case password.Ignored:
		fmt.Fprintf(w, "$%s was ignored: the password was set at the first start.\n", passwordVariable)
	case password.Elsewhere:
		fmt.Fprintln(w, "The password was set on the node that started the cluster.")
	case password.File == "":
		fmt.Fprintf(w, "The password is what $%s held at the first start.\n", passwordVariable)
	}
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
