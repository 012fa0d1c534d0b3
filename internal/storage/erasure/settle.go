package erasure

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// memberFiles is a member's new segment file, and then its parity file if it has one.
type memberFiles []foundation.File

func createMember(ctx context.Context, node foundation.Node, m Member) (files memberFiles, err error) {
	for _, id := range m.Files() {
		file, err := node.Create(ctx, id)
		if err != nil {
			files.close()
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (f memberFiles) write(data, parity []byte) error {
	for i, p := range [][]byte{data, parity}[:len(f)] {
		if len(p) == 0 {
			continue
		}
		if _, err := f[i].Write(p); err != nil {
			return err
		}
	}
	return nil
}

// sync makes the files durable, and closes them.
func (f memberFiles) sync() error {
	return errors.Join(inParallel(len(f), func(i int) error {
		file := f[i]
		f[i] = nil
		return errors.Join(file.Sync(), file.Close())
	})...)
}

func (f memberFiles) close() {
	for i, file := range f {
		if f[i] = nil; file != nil {
			_ = file.Close() // The file is abandoned.
		}
	}
}

// inParallel returns the error of each of n steps.
func inParallel(n int, step func(i int) error) []error {
	errs := make([]error, n)
	run := func(i int) {
		defer sqlerr.Recover(&errs[i])
		errs[i] = step(i)
	}
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { run(i) })
	}
	if n > 0 {
		run(0)
	}
	others.Wait()
	return errs
}

// settlement brings a group to where every member is durable, on a node apart from its peers.
type settlement struct {
	placer *Placer
	group  Group
	// homeless lists the members that no node has a receipt for. One with no Node is yet untried.
	homeless []Member
	// put writes a member on its node.
	put func(context.Context, Member) error
}

// errNoNode is the failure of a settlement that has run out of nodes.
var errNoNode = errors.New("no node is left")

func (s *settlement) run(ctx context.Context) error {
	for len(s.homeless) > 0 {
		tried := s.placeAll()
		if len(tried) == 0 {
			return errNoNode
		}
		for i, err := range inParallel(len(tried), func(i int) error { return s.put(ctx, tried[i]) }) {
			m := tried[i]
			switch {
			case err == nil:
				continue
			case blameless(ctx, err), isSourceFault(err, m.Node):
				return err
			}
			s.placer.shun(m.Node, err)
			s.homeless = append(s.homeless, m)
		}
	}
	return nil
}

// isSourceFault reports whether a member failed for want of its bytes, so that no other node
// would do better than target.
func isSourceFault(err error, target string) bool {
	node, lost := rpc.Unreachable(err)
	return lost && node != target || sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.SystemError)
}

func sameMember(m Member) func(Member) bool {
	return func(other Member) bool { return other.Segment == m.Segment && other.Holder == m.Holder }
}

// placeAll takes the homeless members that it finds a node for. It gives them fresh names if they
// have used their own.
func (s *settlement) placeAll() (placed []Member) {
	for _, m := range slices.Clone(s.homeless) {
		var peers []string
		for _, other := range s.group.Members() {
			// Segments with no parity are spread too, so that all their nodes scan.
			apart := other.Segment == m.Segment || len(s.group.Segments[0].Copies) == 0
			if apart && !slices.ContainsFunc(s.homeless, sameMember(other)) {
				peers = append(peers, other.Node)
			}
		}
		node := s.placer.place(peers, m.Bytes)
		if node == "" && len(s.group.Peers(m)) == 1 {
			node = s.placer.place(nil, m.Bytes)
		}
		if node == "" {
			continue
		}
		if m.Node != "" {
			m = m.Renamed(s.placer.NewFile)
		}
		m.Node = node
		placed, s.homeless, s.group = append(placed, m), slices.DeleteFunc(s.homeless, sameMember(m)), s.group.With(m)
	}
	return placed
}

// copyInstead gives up a group's parity, and asks for as many copies as are equally safe.
func (s *settlement) copyInstead() {
	copies, lost := s.group.Code.Parity, s.homeless
	s.group, s.homeless = Group{Segments: slices.Clone(s.group.Segments)}, nil
	for i := range s.group.Segments {
		segment := &s.group.Segments[i]
		segment.Parity = ParityFile{}
		for range copies {
			segment.Copies = append(segment.Copies, Copy{File: s.placer.NewFile(foundation.Segment)})
		}
	}
	for _, m := range s.group.Members() {
		if m.Holder > 0 || slices.ContainsFunc(lost, sameMember(m)) {
			s.homeless = append(s.homeless, m)
		}
	}
}

// Reinforce moves a finished group's members off the nodes that have failed since, so that it
// starts its life with all its parity. A member for which there is no spare node stays: it is
// durable, and comes back with its node.
func (d *Disks) Reinforce(ctx context.Context, g Group, placer *Placer) Group {
	s := settlement{placer: placer, group: g, put: func(ctx context.Context, m Member) error { return d.Restore(ctx, g, m, 0) }}
	for _, m := range g.Members() {
		if len(g.Peers(m)) > 1 && (!d.isUp(m.Node) || placer.lost(m.Node)) {
			s.homeless = append(s.homeless, m)
		}
	}
	if err := s.run(ctx); err != nil && !errors.Is(err, errNoNode) {
		if ctx.Err() == nil {
			slog.Warn("could not move a new segment off a failed node", "error", err)
		}
		return g
	}
	for _, m := range g.Members() {
		if slices.ContainsFunc(s.homeless, sameMember(m)) {
			s.group = s.group.With(m)
		}
	}
	return s.group
}
