package session

import (
	"context"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/types"
)

var deltasTable = systemTable{slices.Concat(
	textColumns("schema_name", "table_name", "bucket", "segment_group", "kind", "node"), columnsOf(types.Int4, "copy"),
	countColumns("deleted_rows", "updated_rows", "bytes", "stored_bytes"), textColumns("state", "file")), listDeltas}

// listDeltas has a row for each member of a delta's file, and one for a delta in the metadata.
func listDeltas(ctx context.Context, p *Portal) (rows [][]types.Value) {
	snapshot, members := p.snapshot.Catalog(), map[*catalog.Group][]repair.MemberHealth{}
	isOurs := func(table catalog.ID) bool {
		return snapshot.SchemaByID(snapshot.RelationByID(table).SchemaID).DatabaseID == p.session.database.ID
	}
	for _, h := range p.session.engine.Repairer.Inspect(ctx, snapshot, func(part *catalog.Part) bool { return part.IsDelta && isOurs(part.Table) }) {
		members[h.Part.Group] = h.Members
	}
	for relation, contents := range snapshot.Stored() {
		if !isOurs(relation.ID) {
			continue
		}
		for part := range contents.Parts() {
			names := []types.Value{text(snapshot.SchemaByID(relation.SchemaID).Name), text(relation.Name), types.Null, types.Null}
			if part.Group != nil {
				names[2], names[3] = text(relation.BucketText(part.Group.Bucket)), text(groupName(part.Group))
			}
			for _, d := range part.Deltas() {
				if d.File == nil {
					rows = append(rows, slices.Concat(names, []types.Value{text(string(d.Kind)), types.Null, number(0),
						count(d.Deleted), count(d.Updated), count(d.Bytes()), count(d.Bytes()), text(string(repair.Intact)), types.Null}))
				}
				for _, m := range members[d.File] {
					rows = append(rows, slices.Concat(names, []types.Value{text(string(d.Kind)), text(m.Node), number(m.Holder),
						once(m, d.Deleted), once(m, d.Updated), once(m, d.File.Segments[m.Segment].Bytes), count(m.Bytes), text(string(m.State)), text(m.Path)}))
				}
			}
		}
	}
	return rows
}

func groupName(group *catalog.Group) string {
	name, _, _ := strings.Cut(group.Segments[0].Identity().String(), ".")
	return name
}
