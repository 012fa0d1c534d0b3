package table

import (
	"context"
	"reflect"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/vector"
	"github.com/basalt/basalt/internal/wire"
)

// legBytes of rows, as vectors, go to one Loader before the next takes over. That is enough to
// fill groups whose parity wastes nothing.
var legBytes = 1 << 30

// relay is a sink that hands its rows to the Loaders in legs. One finishes its leg while the next
// receives, and the groups keep the order of the legs.
type relay struct {
	layout
	ctx context.Context
	txn *Txn
	// previous is finishing, and current is being filled. Either may be nil.
	previous, current *leg
	groups            []*catalog.Group
}

type leg struct {
	sink
	bytes int
	done  func()
}

// newSink returns a sink for rows in any order.
func (t *Txn) newSink(ctx context.Context, l layout) sink {
	// Only this node knows of a storage space that the transaction has made or changed.
	if t.preview != nil && !reflect.DeepEqual(t.preview.SpaceOf(l.relation), t.store.catalog.Snapshot().SpaceOf(l.relation)) {
		return t.newLocalSink(ctx, l)
	}
	return &relay{layout: l, ctx: ctx, txn: t}
}

func (r *relay) add(batch *vector.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	store := r.txn.store
	if r.current != nil && r.current.bytes >= legBytes && len(member.Up(store.roster, member.Loader)) > 1 {
		if err := r.endLeg(); err != nil {
			return err
		}
	}
	if r.current == nil {
		if err := store.onLoader(r.startLeg); err != nil {
			return err
		}
	}
	if !store.alone {
		r.current.bytes += copiedBytes(batch, 0, batch.Len)
	}
	return r.current.add(batch)
}

func (r *relay) startLeg(node string, done func()) error {
	if node == r.txn.store.endpoint.Name() {
		r.current = &leg{sink: r.txn.newLocalSink(r.ctx, r.layout), done: done}
		return nil
	}
	stream, err := r.txn.startLoad(r.ctx, node, r.layout, nil)
	if err != nil {
		done()
		return err
	}
	r.current = &leg{sink: &remoteSink{stream: stream}, done: done}
	return nil
}

// endLeg awaits the previous leg, and lets the current one begin to finish.
func (r *relay) endLeg() error {
	if r.previous != nil {
		groups, err := r.previous.finish()
		if r.previous.close(); err != nil {
			r.previous = nil
			return err
		}
		r.groups = append(r.groups, groups...)
	}
	r.previous, r.current = r.current, nil
	if r.previous != nil {
		if remote, ok := r.previous.sink.(*remoteSink); ok {
			return remote.stream.CloseSend()
		}
	}
	return nil
}

func (r *relay) finish() ([]*catalog.Group, error) {
	for r.previous != nil || r.current != nil {
		if err := r.endLeg(); err != nil {
			return nil, err
		}
	}
	return r.groups, nil
}

func (r *relay) close() {
	r.previous.close()
	r.current.close()
}

func (l *leg) close() {
	if l != nil {
		l.sink.close()
		l.done()
	}
}

// remoteSink is a sink on a Loader. Its stream must be closed for sending before finish.
type remoteSink struct {
	stream  *rpc.Stream
	encoder wire.Encoder
	frame   []byte
}

func (s *remoteSink) add(batch *vector.Batch) error {
	s.frame = s.encoder.Append(s.frame[:0], batch)
	return s.stream.Send(s.frame)
}

func (s *remoteSink) finish() (groups []*catalog.Group, err error) {
	err = s.stream.RecvJSON(&groups)
	return groups, err
}

func (s *remoteSink) close() { s.stream.Close() }
