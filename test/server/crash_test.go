package server_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/node/nodetest"
)

var kills = flag.Int("kills", 5, "how often TestKill kills the server")

// A crashWriter takes numbered steps, each of which is one transaction. After a crash the
// database must hold exactly its acknowledged steps, or those and the one that was under way.
type crashWriter struct {
	name string
	// setup, take and holds have the writer's name in place of every @.
	setup string
	take  func(step int) (sql, data string)
	// holds is a query, and its answer after so many steps.
	holds func(steps int) (sql, want string)
	steps int
}

// appender adds rows(step) rows in each step, and checks each step's count and sum.
func appender(name, options string, rows func(step int) int, take func(step, rows int) (sql, data string)) *crashWriter {
	return &crashWriter{
		name: name, setup: "CREATE TABLE @ (step int, n int, day date DEFAULT date '2026-01-01' + (random() * 2)::int) " + options,
		take: func(step int) (string, string) { return take(step, rows(step)) },
		holds: func(steps int) (string, string) {
			var want []string
			for step := range steps {
				want = append(want, fmt.Sprintf("%d|%d|%d", step, rows(step), rows(step)*(rows(step)+1)/2))
			}
			return "SELECT step, count(*), sum(n) FROM @ GROUP BY step ORDER BY step", strings.Join(want, "\n")
		},
	}
}

func crashWriters() []*crashWriter {
	const bucketed = "WITH (timekey = 'day', clustering_key = 'n')"
	one := func(int) int { return 1 }
	mixed := func(step int) int { return []int{3, 900, 20, 60_000}[step%4] }
	insert := func(step, rows int) (string, string) {
		return fmt.Sprintf("INSERT INTO @ (step, n) SELECT %d, g FROM generate_series(1, %d) g", step, rows), ""
	}
	load := func(step, rows int) (string, string) {
		var data []byte
		for n := range rows {
			data = fmt.Appendf(data, "%d,%d\n", step, n+1)
		}
		return "COPY @ (step, n) FROM STDIN CSV", string(data)
	}
	return []*crashWriter{
		appender("singles", "", one, insert),
		appender("bucketed_singles", bucketed, one, insert),
		appender("loads", "", mixed, load),
		appender("blocks", bucketed, mixed, func(step, rows int) (string, string) {
			most, _ := insert(step, rows-1)
			return fmt.Sprintf("BEGIN; %s; INSERT INTO @ VALUES (%d, %d); COMMIT", most, step, rows), ""
		}),
		{
			name: "replaced", setup: "CREATE TABLE @ AS SELECT 0 AS step FROM generate_series(1, 100); CREATE TABLE @_emptied AS SELECT 0 AS step",
			take: func(step int) (string, string) {
				return fmt.Sprintf(`DROP TABLE @; CREATE TABLE @ AS SELECT %d AS step FROM generate_series(1, 100);
					TRUNCATE @_emptied; INSERT INTO @_emptied VALUES (%[1]d)`, step+1), ""
			},
			holds: func(steps int) (string, string) {
				return "SELECT count(*), sum(a.step), min(b.step) FROM @ a, @_emptied b", fmt.Sprintf("100|%d|%d", 100*steps, steps)
			},
		},
		{
			name: "vacuum", take: func(int) (string, string) { return "VACUUM ANALYZE", "" },
			holds: func(int) (string, string) { return "SELECT count(*) FROM sys.segments WHERE state <> 'intact'", "0" },
		},
	}
}

func (w *crashWriter) named(sql string) string { return strings.ReplaceAll(sql, "@", w.name) }

// work takes steps until the server dies.
func (w *crashWriter) work(t *testing.T, conn *pgx.Conn) {
	for {
		var err error
		if sql, data := w.take(w.steps); data == "" {
			err = run(t, conn, w.named(sql))
		} else {
			_, err = conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), w.named(sql))
		}
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			t.Errorf("%s, step %d: %v", w.name, w.steps, err)
		}
		if err != nil {
			return
		}
		w.steps++
	}
}

func (w *crashWriter) verify(t *testing.T, conn *pgx.Conn) {
	sql, acknowledged := w.holds(w.steps)
	switch _, unknown := w.holds(w.steps + 1); nodetest.Query(t, conn, w.named(sql)) {
	case acknowledged:
	case unknown:
		w.steps++
	default:
		t.Fatalf("%s does not hold its %d acknowledged steps, whole", w.name, w.steps)
	}
}

// TestKill runs for longer with, say, -kills 500.
func TestKill(t *testing.T) {
	t.Parallel()
	dir, writers, random := t.TempDir(), crashWriters(), rand.New(rand.NewPCG(1, uint64(*kills)))
	for round := 0; ; round++ {
		if round%3 == 0 { // The start itself is cut short too, even the first.
			starting := basalt(t, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--memory", "512MiB")
			starting.Env = append(starting.Env, "BASALT_PASSWORD=secret")
			check(t, starting.Start())
			time.Sleep(time.Duration(random.IntN(80_000)) * time.Microsecond)
			(&process{Cmd: starting}).stop(syscall.SIGKILL)
		}
		server := serve(t, dir, "secret")
		var conns []*pgx.Conn
		for _, w := range writers {
			conn := connect(t, urlAt(server.addr, "secret"))
			if conns = append(conns, conn); round == 0 {
				nodetest.Query(t, conn, w.named(w.setup))
			}
			w.verify(t, conn)
		}
		if round >= *kills && writers[0].steps > 0 {
			break
		}
		var working sync.WaitGroup
		for i, w := range writers {
			working.Go(func() { w.work(t, conns[i]) })
		}
		time.Sleep(time.Duration(random.IntN(400_000)) * time.Microsecond)
		server.stop(syscall.SIGKILL)
		working.Wait()
	}
	for _, w := range writers {
		t.Logf("%s: %d steps", w.name, w.steps)
	}
}
