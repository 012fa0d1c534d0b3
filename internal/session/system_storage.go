package session

import (
	"context"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/types"
)

var (
	spacesTable = systemTable{slices.Concat(
		textColumns("name"), columnsOf(types.Int4, "width", "parity_width"), textColumns("segment_size", "cluster"),
		countColumns("tables", "bytes", "stored_bytes")), listSpaces}
	clustersTable = systemTable{slices.Concat(
		textColumns("name", "storagespace", "participants"), columnsOf(types.Int4, "nodes", "nodes_up"),
		textColumns("draining"), countColumns("draining_bytes")), listClusters}
	groupsTable = systemTable{slices.Concat(
		textColumns("schema_name", "table_name", "bucket", "segment_group", "storagespace", "protection"),
		columnsOf(types.Int4, "segments", "tolerable_losses"), countColumns("rows", "bytes", "stored_bytes"),
		textColumns("state", "repair_error")), listGroups}
	segmentsTable = systemTable{slices.Concat(
		textColumns("schema_name", "table_name", "bucket", "segment_group"), columnsOf(types.Int4, "segment", "copy"),
		textColumns("node"), countColumns("rows", "bytes", "stored_bytes"), textColumns("state", "file")), listSegments}
	pagesTable = systemTable{slices.Concat(
		textColumns("schema_name", "table_name", "node"), columnsOf(types.Int4, "copy"),
		countColumns("pages", "rows", "bytes", "stored_bytes"), textColumns("state", "file")), listPages}
)

func number(n int) types.Value { return count(int64(n)) }

func listSpaces(_ context.Context, p *Portal) (rows [][]types.Value) {
	snapshot := p.snapshot.Catalog()
	for _, space := range snapshot.Spaces() {
		bytes, byNode := snapshot.Usage(space.ID)
		var stored int64
		for _, n := range byNode {
			stored += n
		}
		cluster, options := types.Null, catalog.Options{SegmentBytes: space.SegmentBytes}
		if space.Cluster != nil {
			cluster = text(space.Cluster.Name)
		}
		rows = append(rows, []types.Value{
			text(space.Name), number(space.Width), number(space.ParityWidth), text(spellSize(options.MaxSegmentBytes())), cluster,
			number(len(snapshot.TablesIn(space.ID))), count(bytes), count(stored),
		})
	}
	return rows
}

func listClusters(_ context.Context, p *Portal) (rows [][]types.Value) {
	snapshot, engine := p.snapshot.Catalog(), p.session.engine
	for _, cluster := range snapshot.Clusters() {
		outside := func(node string) bool { return !cluster.Admits(node) }
		nodes := slices.DeleteFunc(engine.foundations(), outside)
		up := slices.DeleteFunc(member.Up(engine.Store.Roster(), member.Foundation), outside)
		var draining []string
		var drainingBytes int64
		_, byNode := snapshot.Usage(cluster.SpaceID)
		for node, bytes := range byNode {
			if !slices.Contains(nodes, node) {
				draining, drainingBytes = append(draining, node), drainingBytes+bytes
			}
		}
		slices.Sort(draining)
		space, _ := snapshot.SpaceByID(cluster.SpaceID)
		rows = append(rows, []types.Value{
			text(cluster.Name), text(space.Name), text(strings.Join(nodes, ", ")), number(len(nodes)), number(len(up)),
			text(strings.Join(draining, ", ")), count(drainingBytes),
		})
	}
	return rows
}

// inspect describes the groups, or else the runs of pages, of the session's database.
func (p *Portal) inspect(ctx context.Context, groups bool) []repair.PartHealth {
	snapshot := p.snapshot.Catalog()
	return p.session.engine.Repairer.Inspect(ctx, snapshot, func(part *catalog.Part) bool {
		return !part.IsDelta && (part.Group != nil) == groups && snapshot.SchemaByID(snapshot.RelationByID(part.Table).SchemaID).DatabaseID == p.session.database.ID
	})
}

// partNames starts a row about a part.
func (p *Portal) partNames(h *repair.PartHealth) []types.Value {
	row := []types.Value{text(p.snapshot.Catalog().SchemaByID(h.Table.SchemaID).Name), text(h.Table.Name)}
	if group := h.Part.Group; group != nil {
		return append(row, text(h.Table.BucketText(group.Bucket)), text(groupName(group)))
	}
	return row
}

func listGroups(ctx context.Context, p *Portal) (rows [][]types.Value) {
	for _, h := range p.inspect(ctx, true) {
		group, size, tolerance := h.Part.Group, h.Part.Size(), h.Tolerance()
		protection, state := "none", "intact"
		if group.Stored().Coded() {
			protection = "parity"
		} else if len(group.Segments[0].Copies) > 0 {
			protection = "copies"
		}
		var stored int64
		for _, m := range h.Members {
			if stored += m.Bytes; m.State != repair.Intact {
				state = "degraded"
			}
		}
		if tolerance < 0 {
			state = "lost"
		}
		space, _ := p.snapshot.Catalog().SpaceByID(group.Space)
		rows = append(rows, append(p.partNames(&h), text(space.Name), text(protection), number(len(group.Segments)), number(tolerance),
			count(size.Rows), count(size.Bytes), count(stored), text(state), text(h.Failure)))
	}
	return rows
}

// once counts something for the first copy alone, so that sums over a table's rows are right.
func once(m repair.MemberHealth, n int64) types.Value {
	if m.Holder > 0 {
		n = 0
	}
	return count(n)
}

func listSegments(ctx context.Context, p *Portal) (rows [][]types.Value) {
	for _, h := range p.inspect(ctx, true) {
		for _, m := range h.Members {
			segment := h.Part.Group.Segments[m.Segment]
			rows = append(rows, append(p.partNames(&h), number(m.Segment), number(m.Holder), text(m.Node),
				once(m, segment.Rows), once(m, segment.Bytes), count(m.Bytes), text(string(m.State)), text(m.Path)))
		}
	}
	return rows
}

func listPages(ctx context.Context, p *Portal) (rows [][]types.Value) {
	for _, h := range p.inspect(ctx, false) {
		live := h.Part.Size()
		for _, m := range h.Members {
			rows = append(rows, append(p.partNames(&h), text(m.Node), number(m.Holder),
				once(m, live.Pages), once(m, live.Rows), once(m, live.Bytes), count(m.Bytes), text(string(m.State)), text(m.Path)))
		}
	}
	return rows
}
