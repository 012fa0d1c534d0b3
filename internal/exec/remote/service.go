package remote

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/table"
)

// progressInterval is how often a node says how far it has read.
const progressInterval = 200 * time.Millisecond

// Service is a node's side of distributed queries, both as SQL node and as worker.
type Service struct {
	store    *table.Store
	endpoint *rpc.Endpoint
	roster   member.Roster
	pool     *memory.Pool
	tempDir  string

	// views has, by job, the tables of this node's own gathers.
	views sync.Map

	mu      sync.Mutex
	inboxes map[string]*inbox
}

// Start serves fragments on the store's endpoint. Rows that outgrow memory wait in tempDir.
func Start(store *table.Store, pool *memory.Pool, tempDir string) *Service {
	s := &Service{store: store, endpoint: store.Endpoint(), roster: store.Roster(), pool: pool, tempDir: tempDir, inboxes: map[string]*inbox{}}
	s.endpoint.Handle(rpc.Data, runMethod, s.serveRun)
	s.endpoint.Handle(rpc.Data, exchangeMethod, s.serveExchange)
	return s
}

// Alone reports whether there is no other node.
func (s *Service) Alone() bool { return len(s.roster.Members()) <= 1 }

func (s *Service) newSpool() *exchange.Spool { return exchange.NewSpool(s.pool, s.tempDir) }

// job is one node's run of a fragment.
type job struct {
	*Service
	order
	*fragment
	ctx  context.Context
	fail context.CancelCauseFunc

	result   outlet
	messages atomic.Int64
	// sent and received count the bytes of rows that cross the network.
	sent, received atomic.Int64
}

func (s *Service) serveRun(ctx context.Context, stream *rpc.Stream) error {
	start := time.Now()
	j := &job{Service: s, result: outlet{stream: stream}}
	j.ctx, j.fail = context.WithCancelCause(ctx)
	defer j.fail(nil)
	if err := stream.RecvJSON(&j.order); err != nil {
		return err
	}
	encoded, err := stream.Recv(nil)
	if err != nil {
		return err
	}
	if j.Dialect == dialect() {
		j.fragment, _ = decode(encoded) // A fault means a function that this version lacks.
	}
	if j.fragment == nil {
		return j.result.sendJSON(report{Refused: true}, kindReport)
	}
	given := objectsOf[*exchange.Given](j.fragment)
	for _, g := range given {
		g.Rows = s.newSpool()
		defer g.Rows.Close()
	}
	err = receiveAll(stream, func(body []byte, _ kind, number uint64) error {
		j.count(&j.received, stream.Peer(), body)
		return given[number].Rows.Add(0, body)
	})
	if err == nil {
		err = j.openTables()
	}
	if err == nil {
		err = j.run()
	}
	if err != nil {
		return err
	}
	return j.result.sendJSON(j.report(time.Since(start)), kindReport)
}

// count adds a message's size to a total, unless it stays on this node.
func (j *job) count(total *atomic.Int64, peer string, message []byte) {
	if peer != j.endpoint.Name() {
		total.Add(int64(len(message)))
	}
}

func (j *job) openTables() error {
	slabs, positions := make([][]segment.Slab, len(j.Tables)), make([][]int, len(j.Tables))
	for t, share := range j.Tables {
		opened := map[[2]int][]segment.Slab{}
		for _, ref := range share.Slabs {
			if positions[t] = append(positions[t], ref[0]); ref[1] == inMemory {
				views, ok := j.views.Load(j.Job)
				if !ok {
					return context.Canceled
				}
				slabs[t] = append(slabs[t], views.([]*table.View)[t].Slabs()[ref[0]])
				continue
			}
			in := [2]int(ref[1:3])
			if opened[in] == nil {
				var err error
				if opened[in], err = j.store.OpenSlabs(j.ctx, share.Relation, &table.SegmentRef{Group: share.Groups[in[0]], Index: in[1]}); err != nil {
					return err
				}
			}
			slabs[t] = append(slabs[t], opened[in][ref[3]])
		}
	}
	for i, s := range objectsOf[*scan.Scan](j.fragment) {
		s.Slabs, s.Positions = slabs[j.Scans[i]], positions[j.Scans[i]]
	}
	return nil
}

func (j *job) run() (err error) {
	defer sqlerr.Recover(&err)
	q := &exec.Query{Context: j.ctx, Pool: j.pool, Workers: j.Workers, Progress: new(exec.Progress)}
	if q.Workers == 0 {
		q.Workers = runtime.GOMAXPROCS(0)
	}
	if q.Env, err = j.Env.restore(); err != nil {
		return err
	}
	q.Env.Done = j.ctx.Done()
	peers, err := j.connect()
	if err != nil {
		return err
	}
	defer peers.release()
	defer j.reportProgress(q.Progress)()

	outboxes := make([]*exchange.Outbox, q.Workers)
	err = q.Push(j.root, func(w *exec.Worker) exec.Consumer {
		if outboxes[w.ID] == nil {
			outboxes[w.ID] = j.newOutbox(w)
		}
		return outboxes[w.ID].Add
	})
	if err != nil {
		return err
	}
	for _, o := range outboxes {
		if o != nil {
			o.Flush()
		}
	}
	return peers.finish()
}

// newOutbox returns one for a worker's share of the result.
func (j *job) newOutbox(w *exec.Worker) *exchange.Outbox {
	rank := func() uint64 { return 0 }
	o := &exchange.Outbox{Send: func(message []byte) {
		j.messages.Add(1)
		j.count(&j.sent, j.result.stream.Peer(), message)
		exec.Must(j.result.send(message, kindRows, rank()))
	}}
	if j.Ranked {
		s := objectsOf[*scan.Scan](j.fragment)[0]
		rank = func() uint64 { return uint64(j.Tables[0].Slabs[s.SlabOf(w.Morsel())][0])<<32 | uint64(w.Morsel()) }
		w.AfterMorsel(o.Flush)
	}
	return o
}

func (j *job) reportProgress(progress *exec.Progress) (stop func()) {
	ticker, stopped := time.NewTicker(progressInterval), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				_ = j.result.send(nil, kindProgress, uint64(progress.Done())) // A broken stream ends the job.
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		reporter.Wait()
	}
}

func (j *job) report(elapsed time.Duration) report {
	r := report{Messages: int(j.messages.Load()), Usage: Usage{j.endpoint.Name(), elapsed, j.sent.Load(), j.received.Load()}}
	for _, s := range objectsOf[*scan.Scan](j.fragment) {
		r.Scans = append(r.Scans, [4]int64{s.Blocks.Load(), s.Skipped.Load(), s.Bytes.Load(), s.Indexed.Load()})
	}
	for _, m := range objectsOf[*exec.Measured](j.fragment) {
		rows, elapsed, ran := m.Result()
		r.Operators = append(r.Operators, measurement{rows, elapsed, ran})
	}
	return r
}
