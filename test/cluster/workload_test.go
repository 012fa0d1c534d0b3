// Package cluster_test runs clusters of real processes, and harms them while they work.
package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/test/cluster/clustertest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

// A batch is the rows of one statement, numbered from 1. Small ones become pages, and large ones
// segment groups.
const smallRows, largeRows = 3, 150_000

// pace keeps a workload from taking the whole machine.
const pace = 80 * time.Millisecond

// workload writes batches through SQL nodes, and checks every answer that it gets meanwhile: a
// batch is whole or absent, present once it was acknowledged, and absent if it was refused.
type workload struct {
	t       *testing.T
	cluster *clustertest.Cluster
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	sizes    map[int]int64
	outcomes map[int]bool // A batch whose outcome is unknown has none.
	// successes counts by SQL node and kind of statement.
	successes map[step]int
	// queryErrors are those that a server sent, by SQL node.
	queryErrors map[string][]error
}

type step struct{ node, kind string }

var kinds = []string{"insert", "copy", "query"}

func startWorkload(t *testing.T, c *clustertest.Cluster, sqlNodes ...string) *workload {
	t.Helper()
	c.Query(sqlNodes[0], "CREATE TABLE batches (batch int, n bigint, noise bigint)")
	w := &workload{t: t, cluster: c, sizes: map[int]int64{}, outcomes: map[int]bool{}, successes: map[step]int{}, queryErrors: map[string][]error{}}
	ctx, stop := context.WithCancel(t.Context())
	w.stop = stop
	t.Cleanup(w.running.Wait)
	for _, node := range sqlNodes {
		for _, kind := range kinds {
			w.running.Go(func() { w.repeat(ctx, step{node, kind}) })
		}
	}
	w.advance(sqlNodes...)
	return w
}

func (w *workload) repeat(ctx context.Context, s step) {
	var conn *pgx.Conn
	for ; ctx.Err() == nil; time.Sleep(pace) {
		if conn == nil || conn.IsClosed() {
			if conn, _ = pgx.Connect(ctx, w.cluster.URL(s.node)); conn == nil {
				continue
			}
		}
		var err error
		start := time.Now()
		switch s.kind {
		case "insert":
			err = w.write(smallRows, func(batch int) error {
				return conn.PgConn().Exec(ctx, fmt.Sprintf("INSERT INTO batches VALUES (%d, 1, 0), (%[1]d, 2, 0), (%[1]d, 3, 0)", batch)).Close()
			})
		case "copy":
			err = w.write(largeRows, func(batch int) error { return copyBatch(ctx, conn, batch) })
		default:
			err = w.verify(ctx, conn)
		}
		w.mu.Lock()
		if err == nil {
			w.successes[s]++
		} else if _, sent := errors.AsType[*pgconn.PgError](err); sent && s.kind == "query" {
			w.queryErrors[s.node] = append(w.queryErrors[s.node], err)
		}
		w.mu.Unlock()
		if took := time.Since(start); ctx.Err() == nil && (err != nil || took > 3*time.Second) {
			w.log("%v took %v: %v", s, took.Round(pace), err)
		}
	}
	if conn != nil {
		_ = conn.Close(ctx)
	}
}

var largeBatch = sync.OnceValue(func() (text []byte) {
	for n := uint64(1); n <= largeRows; n++ {
		text = fmt.Appendf(text, "#\t%d\t%d\n", n, n*n*0x9e3779b97f4a7c15>>1)
	}
	return text
})

// trickle draws a load out, so that a fault mostly finds one under way.
type trickle struct {
	io.Reader
	bytes int
}

func (r *trickle) Read(p []byte) (int, error) {
	const burstBytes = 512 << 10
	n, err := r.Reader.Read(p)
	if r.bytes += n; r.bytes > burstBytes {
		r.bytes = 0
		time.Sleep(pace)
	}
	return n, err
}

func copyBatch(ctx context.Context, conn *pgx.Conn, batch int) error {
	text := bytes.ReplaceAll(largeBatch(), []byte("#"), fmt.Append(nil, batch))
	_, err := conn.PgConn().CopyFrom(ctx, &trickle{Reader: bytes.NewReader(text)}, "COPY batches FROM STDIN")
	return err
}

func (w *workload) write(rows int64, send func(batch int) error) error {
	w.mu.Lock()
	batch := len(w.sizes)
	w.sizes[batch] = rows
	w.mu.Unlock()
	err := send(batch)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && refusal.Severity == "ERROR" && refusal.Code != "08007" {
		w.mu.Lock()
		w.outcomes[batch] = err == nil
		w.mu.Unlock()
	}
	return err
}

// verify returns the query's error, and fails the test for a wrong answer.
func (w *workload) verify(ctx context.Context, conn *pgx.Conn) error {
	w.mu.Lock()
	known := maps.Clone(w.outcomes)
	w.mu.Unlock()
	rows, _ := conn.Query(ctx, "SELECT batch, count(*), sum(n)::bigint FROM batches GROUP BY batch")
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Batch     int
		Rows, Sum int64
	}])
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range found {
		if size := w.sizes[f.Batch]; f.Rows != size || f.Sum != size*(size+1)/2 {
			w.t.Errorf("batch %d has %d rows with the sum %d, of %d rows", f.Batch, f.Rows, f.Sum, size)
		}
		if committed, ok := w.outcomes[f.Batch]; ok && !committed {
			w.t.Errorf("batch %d was refused, but is there", f.Batch)
		}
		w.outcomes[f.Batch] = true // What was seen must stay.
		delete(known, f.Batch)
	}
	for batch, committed := range known {
		if committed {
			w.t.Errorf("batch %d was acknowledged, but is missing", batch)
		}
	}
	return nil
}

// advance waits until each kind of statement has begun and succeeded on the given SQL nodes.
func (w *workload) advance(sqlNodes ...string) {
	w.t.Helper()
	w.mu.Lock()
	before := maps.Clone(w.successes)
	w.mu.Unlock()
	for _, node := range sqlNodes {
		for _, kind := range kinds {
			clustertest.Eventually(w.t, kind+" to work on "+node, func() bool {
				w.mu.Lock()
				defer w.mu.Unlock()
				return w.successes[step{node, kind}] >= before[step{node, kind}]+2
			})
		}
	}
	w.log("all works on %v", sqlNodes)
}

func (w *workload) log(format string, args ...any) {
	w.t.Helper()
	w.t.Log(time.Now().Format("15:04:05.0"), fmt.Sprintf(format, args...))
}

// wantNoQueryErrors is about the time since the last call.
func (w *workload) wantNoQueryErrors(sqlNodes ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, node := range sqlNodes {
		if errs := w.queryErrors[node]; len(errs) > 0 {
			w.t.Errorf("%d queries failed on %s, the first with: %v", len(errs), node, errs[0])
		}
	}
	clear(w.queryErrors)
}

// finish stops the work, and checks the table once more, before and after it is compacted.
func (w *workload) finish(sqlNode string) {
	w.t.Helper()
	w.stop()
	w.running.Wait()
	conn := w.cluster.Connect(sqlNode)
	clustertest.Check(w.t, w.verify(w.t.Context(), conn))
	w.cluster.Query(sqlNode, "VACUUM batches")
	clustertest.Check(w.t, w.verify(w.t.Context(), conn))
}
