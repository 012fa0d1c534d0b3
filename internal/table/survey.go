package table

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// Nodes keep their pins, lots and open truncations in memory, so that none costs a write of the
// metadata. Maintenance asks for them.
var (
	reportMethod = rpc.Method[struct{}, report]{Plane: rpc.Admin, Name: "table.report"}
	sealMethod   = rpc.Method[struct{}, struct{}]{Plane: rpc.Admin, Name: "table.seal"}
)

// report is what one node is in the middle of.
type report struct {
	Epoch uint32
	// Of the lots up to LastLot, those that are not Held are done with, and their commits decided.
	LastLot    uint64
	Held       map[uint64]bool
	Releases   uint64
	Truncating []catalog.ID
	HasDisk    bool
}

func (s *Store) report(ctx context.Context, _ struct{}) (report, error) {
	r := s.files.report()
	r.HasDisk = s.node != nil
	s.mu.Lock()
	r.Truncating = slices.Collect(maps.Keys(s.truncating))
	s.mu.Unlock()
	return r, s.catalog.Settle(ctx)
}

// answer is one node's reply, or why there is none.
type answer[Reply any] struct {
	node  catalog.Node
	reply Reply
	err   error
}

// askAll calls every node that has an epoch in a snapshot, side by side.
func askAll[Req, Reply any](ctx context.Context, s *Store, snapshot *catalog.Snapshot, method rpc.Method[Req, Reply], request Req) (answers []answer[Reply]) {
	for node := range snapshot.LiveNodes() {
		answers = append(answers, answer[Reply]{node: node})
	}
	var calls sync.WaitGroup
	for i := range answers {
		a := &answers[i]
		calls.Go(func() {
			defer sqlerr.Recover(&a.err)
			a.reply, a.err = method.Call(ctx, s.endpoint, a.node.Name, request)
		})
	}
	calls.Wait()
	return answers
}

// Survey is what the nodes said that they were in the middle of.
type Survey struct {
	store *Store
	// snapshot was confirmed before they were asked.
	snapshot *catalog.Snapshot
	// reports has an entry for each live epoch, which is nil if its node was silent.
	reports map[uint32]*report
	// Silent lists the nodes that have an epoch but did not answer.
	Silent []catalog.Node
	// Disks names the nodes that answered and have one.
	Disks []string
}

// Survey asks every node.
func (s *Store) Survey(ctx context.Context) (*Survey, error) {
	snapshot, err := s.catalog.Confirm(ctx)
	if err != nil {
		return nil, err
	}
	v := &Survey{store: s, snapshot: snapshot, reports: map[uint32]*report{}}
	for _, a := range askAll(ctx, s, snapshot, reportMethod, struct{}{}) {
		if a.err != nil && a.node.Name == s.endpoint.Name() {
			return nil, a.err
		}
		if a.err != nil || a.reply.Epoch != a.node.Epoch {
			v.reports[a.node.Epoch], v.Silent = nil, append(v.Silent, a.node)
			continue
		}
		if v.reports[a.node.Epoch] = &a.reply; a.reply.HasDisk {
			v.Disks = append(v.Disks, a.node.Name)
		}
	}
	return v, ctx.Err()
}

// decided reports whether every commit that could add a file was decided when the survey ended.
func (v *Survey) decided(id foundation.FileID) bool {
	r, live := v.reports[id.Epoch]
	if !live {
		return id.Epoch <= v.snapshot.LastEpoch
	}
	number := lotOf(id).Number
	return r != nil && number <= r.LastLot && !r.Held[number]
}

// Sealed reports whether a run has stopped growing. That of a silent node is taken to have: if
// it grows after all, its conversion is refused.
func (v *Survey) Sealed(run *catalog.Run) bool {
	r, live := v.reports[run.Log.Epoch]
	return live && r == nil || v.decided(run.Log)
}

// Truncating reports whether an open transaction has truncated a table. Compaction surveys after
// it takes its snapshot, and then leaves the table alone, so that it does not mix the rows that
// are to go with those that are to stay. That would fail the truncation's commit.
func (v *Survey) Truncating(table catalog.ID) bool {
	for _, r := range v.reports {
		if r != nil && slices.Contains(r.Truncating, table) {
			return true
		}
	}
	return false
}

// Activity changes whenever a commit or an abandoned file may have left work for maintenance.
type Activity struct{ version, releases uint64 }

// Activity is the cluster's.
func (v *Survey) Activity() Activity {
	a := Activity{version: v.snapshot.Version()}
	for _, r := range v.reports {
		if r != nil {
			a.releases += r.Releases
		}
	}
	return a
}

// SealPages ends the open page logs of every node that answers. When it returns, the pages that
// they committed before are in sealed runs.
func (s *Store) SealPages(ctx context.Context) error {
	snapshot, err := s.catalog.Confirm(ctx)
	if err != nil {
		return err
	}
	for _, a := range askAll(ctx, s, snapshot, sealMethod, struct{}{}) {
		if a.err != nil && a.node.Name == s.endpoint.Name() {
			return a.err
		}
	}
	return nil
}

func (s *Store) sealOwn(context.Context, struct{}) (struct{}, error) {
	return struct{}{}, s.log.submit(&commit{seal: true})
}
