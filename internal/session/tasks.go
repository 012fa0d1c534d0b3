package session

import (
	"context"
	"slices"

	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

func init() {
	definitions[maintain.RateSetting], systemOnly[maintain.RateSetting] = definition{
		maintain.RateSetting, maintain.DefaultRate, false, rate(func(*config) *int64 { return new(int64) }),
		"The bytes a second that background compaction rewrites for each Loader.",
	}, true
	systemTables["tasks"] = systemTable{slices.Concat(
		textColumns("schema_name", "table_name", "kind", "state", "node"), columnsOf(types.TimestampTZ, "since"),
		countColumns("parts", "rows", "bytes"), textColumns("reason")), listTasks}
}

func listTasks(ctx context.Context, p *Portal) (rows [][]types.Value) {
	snapshot := p.snapshot.Catalog()
	for _, t := range p.session.engine.Maintainer.Tasks(ctx) {
		table := snapshot.RelationByID(t.Table)
		if table == nil {
			continue
		}
		if schema := snapshot.SchemaByID(table.SchemaID); schema.DatabaseID == p.session.database.ID {
			rows = append(rows, []types.Value{
				text(schema.Name), text(table.Name), text(t.Kind), text(t.State), text(t.Node), types.IntValue(datetime.FromTime(t.Since)),
				number(t.Parts), count(t.Input.Rows), count(t.Input.Bytes), text(t.Error),
			})
		}
	}
	return rows
}
