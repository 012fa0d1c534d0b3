package erasure

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

// window is some stripes that are rebuilt together, so that neighbouring blocks share a read.
// Each round fetches just the blocks that would suffice if all were good.
type window struct {
	*recovery
	arena   *memory.Arena
	stripes []*brokenStripe
	done    chan struct{}
	err     error
}

// brokenStripe is a stripe on the way to one of its blocks.
type brokenStripe struct {
	*band
	wanted spot
	// blocks has nil for those that are unread or bad. A data block is padded with zeros.
	blocks [][]byte
	// untried lists the slots that are still to be fetched, the best first.
	untried []int
	// sums comes from a good parity record. The data blocks of unchecked wait for it.
	sums      []byte
	unchecked []int
}

func (s *brokenStripe) at(slot int) spot { return spot{s.wanted.band, s.wanted.stripe, slot} }

func (r *recovery) newWindow(wanted []spot) *window {
	w := &window{recovery: r, arena: r.disks.Pool.NewArena(), done: make(chan struct{})}
	// The member's own block is suspect, but is one more chance if it has only some bad ones.
	suspicion := make([]int, len(r.group.Segments))
	for member, s := range r.group.Segments {
		if !r.disks.isUp(s.Node) {
			suspicion[member] = 2
		} else if member == r.member {
			suspicion[member] = 1
		}
	}
	for _, at := range wanted {
		s := &brokenStripe{band: r.layout.band(at.band), wanted: at, blocks: make([][]byte, len(suspicion))}
		blocks := s.stripes[at.stripe]
		// Backwards, since parity must come first: it has the checksums of the rest.
		for slot, b := range slices.Backward(blocks) {
			if b.bytes == 0 {
				s.blocks[slot] = zeros[:s.blockBytes]
			} else {
				s.untried = append(s.untried, slot)
			}
		}
		slices.SortStableFunc(s.untried, func(a, b int) int { return suspicion[blocks[a].member] - suspicion[blocks[b].member] })
		w.stripes = append(w.stripes, s)
	}
	return w
}

// fetch is a block to read.
type fetch struct {
	extent
	stripe *brokenStripe
	slot   int
}

func (w *window) run(ctx context.Context) error {
	for {
		fetches := map[part][]fetch{}
		for _, s := range w.stripes {
			w.plan(s, fetches)
		}
		if len(fetches) == 0 {
			break
		}
		if err := w.fetchAll(ctx, fetches); err != nil {
			return err
		}
		for _, list := range fetches {
			w.check(list, true)
		}
		for _, list := range fetches {
			w.check(list, false)
		}
	}
	for _, s := range w.stripes {
		if err := w.decode(s); err != nil {
			return err
		}
	}
	return nil
}

func (s *brokenStripe) lacking() int {
	lacking := s.data
	for _, block := range s.blocks {
		if block != nil {
			lacking--
		}
	}
	return lacking
}

// plan adds the blocks that a stripe lacks or, if it has no checksums yet, a parity record.
func (w *window) plan(s *brokenStripe, fetches map[part][]fetch) {
	lacking, needsSums := s.lacking(), s.sums == nil
	s.untried = slices.DeleteFunc(s.untried, func(slot int) bool {
		e := w.layout.extent(s.at(slot))
		if lacking <= 0 && (!needsSums || !e.isParity) {
			return false
		}
		if !w.isGone(e.part) {
			fetches[e.part] = append(fetches[e.part], fetch{e, s, slot})
			lacking, needsSums = lacking-1, needsSums && !e.isParity
		}
		return true
	})
}

// fetchAll reads every run of neighbouring blocks at once.
func (w *window) fetchAll(ctx context.Context, fetches map[part][]fetch) error {
	var reads errgroup.Group
	for _, list := range fetches {
		slices.SortFunc(list, func(a, b fetch) int { return cmp.Compare(a.offset, b.offset) })
		for len(list) > 0 {
			n := 1
			for n < len(list) && list[n].offset == list[n-1].offset+list[n-1].bytes {
				n++
			}
			run := list[:n]
			list = list[n:]
			reads.Go(func() error { return w.fetchRun(ctx, run) })
		}
	}
	return reads.Wait()
}

func (w *window) fetchRun(ctx context.Context, run []fetch) (err error) {
	defer sqlerr.Recover(&err)
	first, last := run[0], run[len(run)-1]
	file, size := w.file(first.part), last.offset+last.bytes-first.offset
	buffer := memory.Raw[byte](w.arena, int(size+max(last.stripe.blockBytes-last.bytes, 0)))
	clear(buffer[size:])
	switch err := w.disks.Node(file.Node).Open(file.File, first.offset+size).ReadAt(ctx, buffer[:size], first.offset); {
	case err == nil:
		for _, f := range run {
			f.stripe.blocks[f.slot] = buffer[f.offset-first.offset:][:max(f.bytes, f.stripe.blockBytes)]
		}
	case blameless(ctx, err):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		w.blame(first.part, sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged: it ends before byte %d", file.File, first.offset+size), false)
	default:
		_, lost := rpc.Unreachable(err)
		w.blame(first.part, err, lost || sqlerr.Is(err, sqlerr.UndefinedFile))
	}
	return nil
}

// check drops the bad parity records, or data blocks, among those just fetched. Data that was
// read before its stripe had checksums is checked when they come.
func (w *window) check(list []fetch, parity bool) {
	for _, f := range list {
		s := f.stripe
		switch block := s.blocks[f.slot]; {
		case block == nil || f.isParity != parity:
		case !parity:
			w.checkData(s, f.slot)
		case !w.coder.sealed(s.at(f.slot), block):
			w.reject(s, f.slot)
		case s.sums == nil:
			s.sums = s.sumsOf(block)
			for _, slot := range s.unchecked {
				w.checkData(s, slot)
			}
		}
	}
}

func (w *window) checkData(s *brokenStripe, slot int) {
	if s.sums == nil {
		s.unchecked = append(s.unchecked, slot)
	} else if w.coder.sum(s.at(slot), s.blocks[slot]) != binary.LittleEndian.Uint64(s.sums[slot*sumBytes:]) {
		w.reject(s, slot)
	}
}

func (w *window) reject(s *brokenStripe, slot int) {
	e := w.layout.extent(s.at(slot))
	s.blocks[slot] = nil
	w.blame(e.part, sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged: the block at byte %d fails its checksum", w.file(e.part).File, e.offset), false)
}

// decode fills in the wanted block. If all of a stripe's parity is bad, its data goes unchecked
// here; whoever asked has a checksum of the result.
func (w *window) decode(s *brokenStripe) error {
	slot := s.wanted.slot
	if s.blocks[slot] != nil {
		return nil
	}
	if s.lacking() > 0 {
		return w.lost()
	}
	result := memory.Raw[byte](w.arena, int(s.recordBytes()))
	required := make([]bool, len(s.blocks))
	for i, block := range s.blocks {
		s.blocks[i] = block[:min(int64(len(block)), s.blockBytes)]
	}
	required[slot], s.blocks[slot] = true, result[:0]
	if err := w.coder.ReconstructSome(s.blocks, required); err != nil {
		return err
	}
	if slot >= s.data {
		if copy(s.sumsOf(result), s.sums) == 0 {
			w.coder.putSums(s.sumsOf(result), s.wanted, s.blocks[:s.data])
		}
		w.coder.seal(s.wanted, result)
	}
	s.blocks[slot] = result
	return nil
}
