package table

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/vector"
	"github.com/basalt/basalt/internal/wire"
)

// loadMethod has a Loader sort and encode rows, and write them as groups. The caller sends a
// loadRequest, which the Loader accepts with an empty frame; then the batches, if the request has
// no inputs. The reply is the groups. A Loader keeps nothing and commits nothing: the caller
// holds the new files, and pins the old ones.
const loadMethod = "table.load"

type loadRequest struct {
	Relation *catalog.Relation
	// Version is one of the catalog that has the table's storage space.
	Version uint64
	Lot     lot
	// Inputs are parts to rewrite.
	Inputs []*catalog.Part `json:",omitempty"`
}

// loaders shares a node's work among the Loaders.
type loaders struct {
	mu sync.Mutex
	// jobs counts those under way on each.
	jobs map[string]int
	turn int
}

// pick returns the least busy of some nodes, taking equals in turn. It counts as busier until done.
func (l *loaders) pick(nodes []string) (node string, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.jobs == nil {
		l.jobs, l.turn = map[string]int{}, rand.IntN(len(nodes))
	}
	l.turn++
	for i := range nodes {
		if next := nodes[(l.turn+i)%len(nodes)]; i == 0 || l.jobs[next] < l.jobs[node] {
			node = next
		}
	}
	l.jobs[node]++
	return node, sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.jobs[node]--
	})
}

// onLoader tries a job on one Loader after another while they turn out to be gone, and at last on
// this node. The job must call done when its work has ended.
func (s *Store) onLoader(job func(node string, done func()) error) error {
	for nodes := member.Up(s.roster, member.Loader); len(nodes) > 0; {
		node, done := s.loaders.pick(nodes)
		err := job(node, done)
		if err == nil || node == s.endpoint.Name() || !isOutage(err) {
			return err
		}
		if gone, ok := rpc.Unreachable(err); ok && gone != node {
			return err
		}
		nodes = without(slices.Clone(nodes), node)
	}
	return job(s.endpoint.Name(), func() {})
}

// startLoad returns a stream that a Loader has accepted.
func (t *Txn) startLoad(ctx context.Context, node string, l layout, inputs []*catalog.Part) (*rpc.Stream, error) {
	stream, err := t.store.endpoint.Open(ctx, node, rpc.Data, loadMethod)
	if err != nil {
		return nil, err
	}
	if err = stream.SendJSON(loadRequest{l.relation, t.store.catalog.Snapshot().Version(), t.newLot(), inputs}); err == nil {
		_, err = stream.Recv(nil)
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

func (t *Txn) rewriteOnLoader(ctx context.Context, l layout, inputs []*catalog.Part) (groups []*catalog.Group, err error) {
	err = t.store.onLoader(func(node string, done func()) (err error) {
		defer done()
		if node == t.store.endpoint.Name() {
			groups, err = t.rewrite(ctx, l, inputs)
			return err
		}
		stream, err := t.startLoad(ctx, node, l, inputs)
		if err != nil {
			return err
		}
		defer stream.Close()
		return stream.RecvJSON(&groups)
	})
	return groups, err
}

func (s *Store) serveLoad(ctx context.Context, stream *rpc.Stream) error {
	var request loadRequest
	if err := stream.RecvJSON(&request); err != nil {
		return err
	}
	if _, err := s.catalog.Reach(ctx, request.Version); err != nil {
		return err
	}
	if err := stream.Send(nil); err != nil {
		return err
	}
	t, l := &Txn{store: s, names: &namer{lot: request.Lot}}, layoutOf(request.Relation)
	defer t.Rollback()
	var groups []*catalog.Group
	var err error
	if len(request.Inputs) > 0 {
		groups, err = t.rewrite(ctx, l, request.Inputs)
	} else {
		groups, err = fill(t.newLocalSink(ctx, l), func(add func(*vector.Batch) error) error { return s.receiveRows(stream, l, add) })
	}
	if err != nil {
		return err
	}
	return stream.SendJSON(groups)
}

func (s *Store) receiveRows(stream *rpc.Stream, l layout, add func(*vector.Batch) error) (err error) {
	arena := s.pool.NewArena()
	defer arena.Close()
	var (
		batch   = vector.NewBatch(arena, l.relation.Types())
		decoder wire.Decoder
		frame   []byte
	)
	for {
		if frame, err = stream.Recv(frame); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := decoder.Decode(batch, frame); err != nil {
			return err
		}
		if err := add(batch); err != nil {
			return err
		}
	}
}
