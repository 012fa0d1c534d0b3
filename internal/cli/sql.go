package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/basalt/basalt/internal/cli/playground"
	"github.com/basalt/basalt/internal/cli/render"
	"github.com/basalt/basalt/internal/cli/shell"
	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	defaultURL     = "postgres://" + node.Superuser + "@" + node.DefaultListen + "/" + node.Database
	connectTimeout = 15 * time.Second
)

type sqlFlags struct {
	local    node.Config
	commands []string
	file     string
	format   render.Format
	timing   bool
}

func sqlCommand() *cobra.Command {
	flags := sqlFlags{format: render.Table}
	cmd := &cobra.Command{
		Use:   "sql [URL | --data DIR] [-c SQL | -f FILE]",
		Short: "Run SQL, in a shell or from a script",
		Long: `Run SQL on the server at URL, or on a data folder with no server.

Statements come from -c, from -f or from standard input; on a terminal, that is a shell.
A script stops at its first error, with exit status 1.
The default URL is ` + defaultURL + `.`,
		Example: `  basalt sql --data ./db -c "CREATE TABLE trips AS SELECT * FROM read_csv('trips.csv')"
  basalt sql --data ./db --format json -c "SELECT count(*) FROM trips"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			run := func(conn *pgconn.PgConn) error { return flags.run(ctx, conn, streams(cmd)) }
			switch local := cmd.Flags().Changed("data"); {
			case local && len(args) > 0:
				return errors.New("give a URL or --data, not both")
			case local && flags.local.Dir == "":
				return errors.New("--data needs a folder")
			case local:
				flags.local.Password = os.Getenv(passwordVariable)
				return withLocalNode(ctx, flags.local, run)
			case flags.local.MemoryBytes != 0:
				return errors.New("--memory needs --data: a server has its own budget")
			}
			conn, err := connect(ctx, append(args, defaultURL)[0], streams(cmd))
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close(ctx) }()
			return run(conn)
		},
	}
	cmd.Flags().StringVar(&flags.local.Dir, "data", "", "use the data in `DIR` with no server, creating it if need be")
	cmd.Flags().StringArrayVarP(&flags.commands, "command", "c", nil, "run `SQL` and exit; may be repeated")
	cmd.Flags().StringVarP(&flags.file, "file", "f", "", "run the script in `FILE` and exit; - is standard input")
	cmd.Flags().Var(&flags.format, "format", "print rows as a table, csv or json")
	cmd.Flags().BoolVar(&flags.timing, "timing", false, "print how long each statement of a script takes")
	addMemoryFlag(cmd, &flags.local.MemoryBytes)
	cmd.MarkFlagsMutuallyExclusive("command", "file")
	return cmd
}

func (f *sqlFlags) run(ctx context.Context, conn *pgconn.PgConn, streams shell.Streams) error {
	sh := shell.New(ctx, conn, streams)
	sh.Format, sh.Timing = f.format, f.timing
	switch {
	case f.commands != nil:
		return sh.RunCommands(ctx, f.commands...)
	case f.file != "" && f.file != "-":
		file, err := os.Open(f.file)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return sh.RunScript(ctx, f.file, file)
	case f.file == "" && streams.Interactive():
		return sh.Interact(ctx)
	}
	return sh.RunScript(ctx, "stdin", streams.In)
}

// withLocalNode runs a node in this process for as long as use has its connection.
func withLocalNode(ctx context.Context, config node.Config, use func(*pgconn.PgConn) error) (err error) {
	if err := playground.RefuseFolder(config.Dir); err != nil {
		return err
	}
	config.Private = true
	n, err := node.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		// An error that was reported already must not hide this one.
		if closeErr := n.Close(); closeErr != nil {
			err = closeErr
		}
	}()
	local, err := n.LocalConfig()
	if err != nil {
		return err
	}
	conn, err := pgconn.ConnectConfig(ctx, &local.Config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return use(conn)
}

// connect logs in with libpq's sources of a password, then $BASALT_PASSWORD, and then by asking.
func connect(ctx context.Context, url string, streams shell.Streams) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("%w\nGive a URL such as %s, or --data and a folder", err, defaultURL)
	}
	if config.Password == "" {
		config.Password = os.Getenv(passwordVariable)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == string(sqlerr.InvalidPassword) && config.Password == "" {
		if !shell.IsTerminal(streams.In) {
			return nil, fmt.Errorf("user %q needs a password: set PGPASSWORD or %s", config.User, passwordVariable)
		}
		fmt.Fprintf(streams.Err, "Password for %s: ", config.User)
		password, err := term.ReadPassword(int(os.Stdin.Fd()))
		fmt.Fprintln(streams.Err)
		if err != nil {
			return nil, err
		}
		config.Password = string(password)
		return pgconn.ConnectConfig(ctx, config)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("no server answers on %s port %d: start one with basalt serve, or use --data DIR", config.Host, config.Port)
	}
	return conn, err
}
