package table

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/erasure"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/page"
)

// copies is a page log's file on each of its nodes. It fails if any of them does.
type copies struct {
	nodes []string
	files []foundation.File // nil where Create failed
	errs  []error
}

// placeLog picks the nodes of a log at random, but this node first, and from as many zones as it can.
func (s *Store) placeLog(eligible []member.Member, count int) (nodes []string) {
	left, inZone := slices.Clone(eligible), map[string]int{}
	rand.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
	if self := slices.IndexFunc(left, func(m member.Member) bool { return m.Name == s.endpoint.Name() }); self > 0 {
		left[0], left[self] = left[self], left[0]
	}
	for range count {
		next := slices.MinFunc(left, func(a, b member.Member) int { return cmp.Compare(inZone[a.Zone], inZone[b.Zone]) })
		left, nodes = without(left, next), append(nodes, next.Name)
		inZone[next.Zone]++
	}
	return nodes
}

// createCopies leaves its errors to the first Write.
func (s *Store) createCopies(id foundation.FileID, nodes []string) *copies {
	c := &copies{nodes, make([]foundation.File, len(nodes)), make([]error, len(nodes))}
	_ = c.sideBySide(func(i int) (err error) {
		c.files[i], err = s.Disk(nodes[i]).Create(context.Background(), id)
		return err
	})
	return c
}

func (c *copies) sideBySide(step func(i int) error) error {
	var others sync.WaitGroup
	for i := 1; i < len(c.nodes); i++ {
		others.Go(func() { c.errs[i] = step(i) })
	}
	c.errs[0] = step(0)
	others.Wait()
	return cmp.Or(c.errs...)
}

// Write does not wait for other nodes, so it need not run side by side.
func (c *copies) Write(p []byte) (int, error) {
	for i := 0; i < len(c.files) && cmp.Or(c.errs...) == nil; i++ {
		_, c.errs[i] = c.files[i].Write(p)
	}
	if err := cmp.Or(c.errs...); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *copies) Sync() error { return c.sideBySide(func(i int) error { return c.files[i].Sync() }) }

func (c *copies) Close() (err error) {
	for _, file := range c.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}

func (c *copies) failed(node string) bool {
	i := slices.Index(c.nodes, node)
	return i >= 0 && c.errs[i] != nil
}

// serve reports whether the copies are as many as a space asks, and all on eligible nodes.
func (c *copies) serve(space catalog.Space, eligible []member.Member) bool {
	found := 0
	for _, m := range eligible {
		if slices.Contains(c.nodes, m.Name) {
			found++
		}
	}
	return found == len(c.nodes) && found == space.Copies()
}

// isOutage reports whether an error is that of a node which is gone or going.
func isOutage(err error) bool {
	_, unreachable := rpc.Unreachable(err)
	return unreachable || sqlerr.Is(err, sqlerr.AdminShutdown)
}

// tooFewNodes is why a space cannot take pages: the failure of a disk, or else the nodes that are down.
func (s *Store) tooFewNodes(space catalog.Space, failure error) error {
	if failure != nil {
		return failure
	}
	err := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "storage space %q needs %d of its Foundation nodes to take new rows, and has %d up", space.Name, space.Copies(), len(s.Eligible(space)))
	var down []string
	for _, m := range s.roster.Members() {
		if !m.Up && m.Roles.Has(member.Foundation) && space.Admits(m.Name) {
			down = append(down, m.Name)
		}
	}
	if len(down) > 0 {
		return err.WithDetail("These nodes are down: %s.", strings.Join(down, ", "))
	}
	return err
}

// readAnyCopy returns a run's last count pages, from the first copy that has them all intact.
func (s *Store) readAnyCopy(ctx context.Context, run *catalog.Run, count int64) ([][]byte, error) {
	nodes := run.Nodes
	if self := slices.Index(nodes, s.endpoint.Name()); self > 0 {
		nodes = slices.Concat(nodes[self:], nodes[:self])
	}
	var faults []string
	for _, node := range nodes {
		pages, err := s.readCopy(ctx, run, node, count)
		if sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.UndefinedFile) {
			s.groups.report(erasure.Damage{Node: node, File: run.Log, Err: err})
		}
		if err == nil || len(nodes) == 1 || ctx.Err() != nil {
			return pages, err
		}
		faults = append(faults, err.Error())
	}
	return nil, sqlerr.New(sqlerr.IOError, "no copy of page log %q can be read: it is lost on nodes %s", run.Log, strings.Join(run.Nodes, ", ")).
		WithDetail("%s", strings.Join(faults, "\n"))
}

func (s *Store) readCopy(ctx context.Context, run *catalog.Run, node string, count int64) ([][]byte, error) {
	return page.Read(ctx, s.Disk(node).Open(run.Log, run.Last.End()), s.files.identity(run.Log), run.Last, int(count))
}

// VerifyRun reads one node's copy of a run. The code UndefinedFile says that it is missing, and
// DataCorrupted that it is damaged.
func (s *Store) VerifyRun(ctx context.Context, run *catalog.Run, node string) error {
	_, err := s.readCopy(ctx, run, node, run.Live().Pages)
	return err
}
