package erasure

import (
	"context"
	"iter"
	"sync"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// A window fetches up to windowBytes, or the fraction windowShare of the memory budget.
	windowBytes = 8 << 20
	windowShare = 64
	// windowsAhead are fetched while an earlier one is used.
	windowsAhead = 2
)

// recovery rebuilds blocks of one member from the rest of its group.
type recovery struct {
	disks  *Disks
	group  Group
	member int
	layout *layout
	coder  coder

	mu     sync.Mutex
	faults faults
	// gone lists the files that are not worth asking for again.
	gone map[part]bool
}

func (d *Disks) newRecovery(g Group, member int, known faults) (r *recovery, err error) {
	r = &recovery{disks: d, group: g, member: member, faults: known, gone: map[part]bool{}}
	if r.layout, err = g.layout(); err != nil {
		return nil, err
	}
	r.coder, err = d.coder(g)
	return r, err
}

func (r *recovery) file(p part) Copy {
	s := &r.group.Segments[p.member]
	if p.isParity {
		return Copy{s.Node, s.Parity.File}
	}
	return Copy{s.Node, s.File}
}

func (r *recovery) blame(p part, err error, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disks.blame(r.faults, r.file(p), err)
	r.gone[p] = r.gone[p] || gone
}

func (r *recovery) isGone(p part) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.gone[p]
}

func (r *recovery) lost() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.faults.lost(&r.group.Segments[r.member])
}

// rebuild gives blocks of the member to use, in order. They are valid only during the call.
func (r *recovery) rebuild(ctx context.Context, blocks iter.Seq[spot], use func(extent, []byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var started []*window
	defer func() {
		cancel()
		for _, w := range started {
			<-w.done
			w.arena.Close()
		}
	}()
	// leave uses the oldest windows, until only so many are left.
	leave := func(count int) error {
		for ; len(started) > count; started = started[1:] {
			w := started[0]
			if <-w.done; w.err != nil {
				return w.err
			}
			for _, s := range w.stripes {
				e := r.layout.extent(s.wanted)
				if err := use(e, s.blocks[s.wanted.slot][:e.bytes]); err != nil {
					return err
				}
			}
			w.arena.Close()
		}
		return nil
	}
	for wanted := range r.windows(blocks) {
		w := r.newWindow(wanted)
		started = append(started, w)
		go func() {
			defer close(w.done)
			defer sqlerr.Recover(&w.err)
			w.err = w.run(ctx)
		}()
		if err := leave(windowsAhead); err != nil {
			return err
		}
	}
	return leave(0)
}

func (r *recovery) windows(blocks iter.Seq[spot]) iter.Seq[[]spot] {
	limit := min(windowBytes, r.disks.Pool.Limit()/windowShare)
	return func(yield func([]spot) bool) {
		var wanted []spot
		var bytes int64
		for at := range blocks {
			b := r.layout.band(at.band)
			if wanted, bytes = append(wanted, at), bytes+int64(b.data)*b.blockBytes; bytes >= limit {
				if !yield(wanted) {
					return
				}
				wanted, bytes = nil, 0
			}
		}
		if len(wanted) > 0 {
			yield(wanted)
		}
	}
}
