// Package server_test uses Basalt as its users do: through the protocol, with real clients, and
// as a process that can be signalled and killed.
package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	_ "github.com/basalt/basalt/internal/cli" // A change to the binary makes cached results stale.
	"github.com/basalt/basalt/internal/node/nodetest"
)

// patience bounds every wait, so that a hang fails one test. No test measures speed by it.
const patience = time.Minute

var buildDir string

var binary = sync.OnceValue(func() string {
	buildDir = must(os.MkdirTemp("", "basalt-test-"))
	path := filepath.Join(buildDir, "basalt")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", path, "../../cmd/basalt").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	return path
})

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") || name == "BASALT_PASSWORD" {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
	_ = os.RemoveAll(buildDir)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func urlAt(addr, password string) string {
	return "postgres://basalt:" + strings.ReplaceAll(password, " ", "%20") + "@" + addr + "/basalt"
}

func urlOf(n *nodetest.Node) string { return urlAt(n.Addr(), nodetest.Password) }

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func wantRows(t testing.TB, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := nodetest.Query(t, conn, sql); got != want {
		t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func wantCode(t testing.TB, err error, code string) *pgconn.PgError {
	t.Helper()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	return e
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}

func run(t testing.TB, conn *pgx.Conn, sql string) error {
	return conn.PgConn().Exec(t.Context(), sql).Close()
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func writeFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// basalt is a command of the binary, which is killed when the test ends.
func basalt(t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary(), args...)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir())
	return cmd
}

type outcome struct {
	out, err string
	status   int
}

func finish(cmd *exec.Cmd, stdin string) outcome {
	var out, errs strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		panic(err)
	}
	return outcome{out.String(), errs.String(), cmd.ProcessState.ExitCode()}
}

// process is a running basalt serve.
type process struct {
	*exec.Cmd
	addr, banner string
}

var readyLine = regexp.MustCompile(`ready on (\S+),`)

func serve(t testing.TB, dir, password string) *process {
	t.Helper()
	p := &process{Cmd: basalt(t, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--memory", "512MiB")}
	p.Env, p.Stderr = append(p.Env, "BASALT_PASSWORD="+password), os.Stderr
	lines := bufio.NewScanner(must(p.StdoutPipe()))
	check(t, p.Start())
	t.Cleanup(func() { _ = p.Wait() })
	for !strings.Contains(p.banner, "psql") && lines.Scan() {
		p.banner += lines.Text() + "\n"
	}
	found := readyLine.FindStringSubmatch(p.banner)
	if found == nil {
		t.Fatalf("the server did not start: %s", p.banner)
	}
	p.addr = found[1]
	return p
}

// stop sends a signal, and returns the exit status.
func (p *process) stop(signal os.Signal) int {
	_ = p.Process.Signal(signal)
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}
