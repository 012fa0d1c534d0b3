package catalog

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// keptEntries is how far a node may fall behind before it must read the whole catalog again.
	keptEntries = 2048
	// An entry leaves out a commit that exceeds these, which bounds the room that entries take.
	maxEntryWrites = 2048
	maxEntryBytes  = 128 << 10
)

// These say that a write did not happen, and never will.
var (
	errOvertaken = errors.New("another write came first")
	errLost      = errors.New("could not write the metadata, so the transaction did not commit")
)

// journal writes commits of any size to a Backend, atomically. One goroutine does the writing.
type journal struct {
	replica
	// shared says that other processes use the backend, and need entries and tickets.
	shared bool
	writer uint64
	ticket ticket
	// doubted is the version that a write of unknown outcome would have made. It may yet land,
	// until the head has got there.
	doubted atomic.Uint64
}

// step is one write of the head.
type step struct {
	head   head
	writes []Write
	// committed is the writes that take effect with this step, and edited the catalog with them.
	committed []Write
	edited    *Snapshot
}

func (j *journal) inDoubt() bool { return j.current.Load().head.Version < j.doubted.Load() }

// settle ends any doubt, and clears the stage. It returns a state that a commit can follow. Any
// node can finish what another has staged, since the head says how far that has come.
func (j *journal) settle() (*state, error) {
	for {
		base := j.current.Load()
		s := step{head: base.head}
		switch h := &s.head; {
		case j.inDoubt():
			// An empty step is a fence.
		case h.Staged:
			rest := base.staged[h.Copied:]
			s.writes = rest[:fitting(rest, maxSwapWrites, maxSwapBytes)]
			if h.Copied += len(s.writes); h.Copied == len(base.staged) {
				h.Staged, h.Copied = false, 0
			}
		case h.Pieces > 0:
			for h.Pieces > 0 && len(s.writes) < maxSwapWrites {
				h.Pieces--
				s.writes = append(s.writes, Write{Key: stageKey(h.Pieces)})
			}
		default:
			return base, nil
		}
		if _, err := j.prepare(base, s); err != nil {
			return nil, err
		}
	}
}

// prepare is swap for a step that commits nothing, so that its outcome does not matter.
func (j *journal) prepare(base *state, s step) (*state, error) {
	next, err := j.swap(base, s)
	if sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
		err = j.unreachable(errors.New("a write got no reply"))
	}
	return next, err
}

// commit makes an edit of a settled state durable. When its writes are too many for one swap,
// they are staged first; the swap that marks the head as staged is then the commit.
func (j *journal) commit(base *state, e *Edit) error {
	writes := encodeWrites(e.written)
	digest, err := j.digestAfter(base, writes)
	if err != nil {
		return err
	}
	last := step{writes: writes, committed: writes, edited: &e.Snapshot}
	if fitting(writes, maxSwapWrites, maxSwapBytes) < len(writes) {
		last.writes = nil
		for piece := range slices.Chunk(encode(stagePrefix, writes), maxRecordBytes) {
			s := step{head: base.head, writes: []Write{{stageKey(base.head.Pieces), piece}}}
			s.head.Pieces++
			if base, err = j.prepare(base, s); err != nil {
				return err
			}
		}
	}
	last.head = base.head
	last.head.Counters, last.head.Digest, last.head.Staged = e.Counters, digest, base.head.Pieces > 0
	_, err = j.swap(base, last)
	return err
}

// swap takes one step, and returns the state that it made. Only the code
// TransactionResolutionUnknown leaves its outcome open.
func (j *journal) swap(base *state, s step) (*state, error) {
	h, raw, request := j.request(base, s)
	request.Terse = !j.shared
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	tail, cause := j.backend.Swap(ctx, request)
	cancel()
	if cause != nil {
		// Race a fence against the lost request. The next head, whoever wrote it, says which won.
		_, _, request = j.request(base, step{head: base.head})
		tail, _ = j.insist(request)
	}
	winner := raw
	if cause != nil || tail != nil && !bytes.Equal(tail[headKey], raw) {
		winner = winnerOf(tail, h.Version)
	}
	if bytes.Equal(winner, raw) {
		if s.edited == nil {
			s.edited = base.snapshot
		}
		next := base.followedBy(h, raw, s.committed, *s.edited)
		j.advance(base, next, s.committed)
		if j.shared {
			_, _ = j.replay(base, tail) // This only brings the tickets. A fault shows at the next use.
		}
		return next, nil
	}
	if cause != nil && winner == nil {
		j.doubted.Store(h.Version)
		return nil, sqlerr.New(sqlerr.TransactionResolutionUnknown, "it is not known whether the transaction committed: %w", cause)
	}
	if err := j.absorb(context.Background(), base, tail); err != nil {
		return nil, err
	}
	if cause != nil {
		return nil, sqlerr.New(sqlerr.IOError, "%w: %v", errLost, cause)
	}
	return nil, errOvertaken
}

// winnerOf returns the head that a version had, or nil if a tail does not tell.
func winnerOf(tail map[string][]byte, version uint64) []byte {
	var h head
	if decode(headKey, tail[headKey], &h) == nil && h.Version == version {
		return tail[headKey]
	}
	e, _ := entryOf(tail, version)
	return e.Head
}

// request completes a step's head, and adds the journal's own records to its writes.
func (j *journal) request(base *state, s step) (h head, rawHead []byte, request Swap) {
	h = s.head
	h.Version, h.Writer = base.head.Version+1, j.writer
	h.Fence = len(s.writes) == 0 && s.edited == nil
	if base.rawHead == nil {
		h.Format, h.Cluster, h.LastID = format, rand.Text(), FirstID-1
	}
	rawHead = encode(headKey, h)
	request = Swap{Head: base.rawHead, From: commitKey(h.Version), Then: append(slices.Clip(s.writes), Write{headKey, rawHead})}
	if !j.shared {
		return h, rawHead, request
	}
	e := entry{Head: rawHead, Previous: checksumOf(base.rawHead), Writes: s.committed}
	if fitting(e.Writes, maxEntryWrites, maxEntryBytes) < len(e.Writes) {
		e.Writes, e.Omitted = nil, true
	}
	request.Then = append(request.Then, Write{request.From, encode(request.From, e)})
	if h.Version > keptEntries {
		request.Then = append(request.Then, Write{Key: commitKey(h.Version - keptEntries)})
	}
	request.Else = []Write{j.showTicket()}
	if h.Pieces > 0 {
		request.Then = append(request.Then, request.Else...)
	} else {
		request.Then = append(request.Then, Write{Key: j.ticketKey()})
	}
	return h, rawHead, request
}

// insist sends a swap that is safe to repeat.
func (j *journal) insist(swap Swap) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), outageTimeout)
	defer cancel()
	return persist(ctx, func(ctx context.Context) (map[string][]byte, error) { return j.backend.Swap(ctx, swap) })
}
