package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/bench/internal/answer"
)

// readyTimeout leaves room for recovery after a kill.
const readyTimeout = time.Minute

// server is an engine that is reached over the PostgreSQL protocol.
type server struct {
	*process
	url  string
	conn *pgconn.PgConn
}

// login is how to reach a server. Its database is named after its user.
type login struct{ host, port, user, password string }

// newLogin picks a free loopback port. The password is kept in the cache
// folder, because loaded data remembers it.
func newLogin(cfg Config, user string) (login, error) {
	path := filepath.Join(cfg.Cache, "password")
	password, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		password = []byte(rand.Text())
		err = os.WriteFile(path, password, 0o600)
	}
	if err != nil {
		return login{}, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return login{}, err
	}
	host, port, err := net.SplitHostPort(listener.Addr().String())
	return login{host, port, user, strings.TrimSpace(string(password))}, errors.Join(err, listener.Close())
}

func (l login) address() string { return net.JoinHostPort(l.host, l.port) }

// startServer runs cmd and returns once it accepts the login.
func startServer(ctx context.Context, cmd *exec.Cmd, dir string, l login) (Engine, error) {
	p, err := startProcess(cmd, dir)
	if err != nil {
		return nil, err
	}
	u := url.URL{Scheme: "postgres", User: url.UserPassword(l.user, l.password), Host: l.address(), Path: l.user, RawQuery: "sslmode=disable"}
	s := &server{process: p, url: u.String()}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		if s.conn, err = pgconn.Connect(ctx, s.url); err == nil {
			return s, nil
		}
		var refusal *pgconn.PgError
		const startingUp = "57P03"
		if errors.As(err, &refusal) && refusal.Code != startingUp || ctx.Err() != nil {
			p.kill()
			return nil, fmt.Errorf("%w; see %s", err, p.logPath)
		}
		if p.exitsWithin(10 * time.Millisecond) {
			return nil, fmt.Errorf("ended while starting (%v); see %s", cmd.ProcessState, p.logPath)
		}
	}
}

func (s *server) URL() string { return s.url }

// Query times a simple query from its first byte out to its last row in.
func (s *server) Query(ctx context.Context, sql string) (Result, error) {
	start := time.Now()
	results, err := s.conn.Exec(ctx, sql).ReadAll()
	result := Result{Elapsed: time.Since(start)}
	if err != nil && s.conn.IsClosed() {
		return Result{}, s.lost(err)
	} else if err != nil {
		return Result{}, err
	}
	for _, r := range results {
		for _, field := range r.FieldDescriptions {
			result.Columns = append(result.Columns, answer.Column{Name: field.Name})
		}
		for _, cells := range r.Rows {
			row := make(answer.Row, len(cells))
			for i, cell := range cells {
				row[i] = answer.Value{Text: string(cell), Null: cell == nil}
			}
			result.Rows = append(result.Rows, row)
		}
	}
	return result, nil
}

func (s *server) Stop() error {
	_ = s.conn.Close(context.Background()) // The exit status is the verdict.
	_ = s.cmd.Process.Signal(os.Interrupt)
	return s.wait()
}
