package table

import (
	"context"
	"sync/atomic"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/erasure"
)

// groupStore is what a store needs to keep segment groups across the cluster's disks.
type groupStore struct {
	disks    erasure.Disks
	onDamage atomic.Pointer[func(erasure.Damage)]
	ledgers  sharedMap[catalog.ID, *erasure.Ledger] // by storage space
	usage    sharedMap[catalog.ID, *tableUsage]
}

func (s *Store) startGroups() {
	g := &s.groups
	g.disks = erasure.Disks{Endpoint: s.endpoint, Roster: s.roster, Node: s.Disk, Pool: s.pool, Identity: s.files.identity, Report: g.report}
	if s.node != nil {
		g.disks.Serve(s.work)
		handle(s, sampleMethod, s.serveSample)
	}
}

func (g *groupStore) report(damage erasure.Damage) {
	if hear := g.onDamage.Load(); hear != nil {
		(*hear)(damage)
	}
}

// OnDamage has this node tell hear of each missing or wrong file of a group that it meets, whether
// or not the read goes on without it. The same file may come often, and hear must not wait.
func (s *Store) OnDamage(hear func(erasure.Damage)) { s.groups.onDamage.Store(&hear) }

// VerifyMember has a member's node check all its bytes, parity included, at up to bytesPerSecond
// unless that is zero. A missing file is UndefinedFile, and a wrong one DataCorrupted.
func (s *Store) VerifyMember(ctx context.Context, group *catalog.Group, m catalog.Member, bytesPerSecond int64) error {
	return s.groups.disks.Verify(ctx, group.Stored(), m, bytesPerSecond)
}

// RestoreMember has a node copy or rebuild a member, byte for byte, and returns it in its new place.
// The files are durable, and stay until the transaction ends. It is for the caller to pin the group,
// to keep the member apart from its peers, and to commit the group With it. Calls may overlap.
func (t *Txn) RestoreMember(ctx context.Context, group *catalog.Group, m catalog.Member, node string, bytesPerSecond int64) (catalog.Member, error) {
	m = m.Renamed(t.newFile)
	m.Node = node
	return m, t.store.groups.disks.Restore(ctx, group.Stored(), m, bytesPerSecond)
}
