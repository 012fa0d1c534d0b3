package session

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// systemSchema holds the relations that describe the server. It is in every database, and in no catalog.
const systemSchema = "sys"

// systemRowsGuess is the optimiser's estimate for a system relation.
const systemRowsGuess = 100

// systemTable lists its rows when a query opens it.
type systemTable struct {
	columns []catalog.Column
	rows    func(ctx context.Context, p *Portal) [][]types.Value
}

var systemTables = map[string]systemTable{
	"databases": {textColumns("database_name"), listDatabases},
	"schemas":   {textColumns("schema_name"), listSchemas},
	"tables": {slices.Concat(
		textColumns("schema_name", "table_name", "kind"), countColumns("rows", "bytes", "segments", "pages"),
		textColumns(slices.Concat(tableOptions, []string{"storagespace", "definition"})...)), listTables},
	"columns": {slices.Concat(
		textColumns("schema_name", "table_name", "column_name"), columnsOf(types.Int4, "position"),
		textColumns("type"), columnsOf(types.Bool, "not_null"), textColumns("default_value")), listColumns},
	"indexes":        indexesTable,
	"storage_spaces": spacesTable, "clusters": clustersTable, "segment_groups": groupsTable, "segments": segmentsTable, "pages": pagesTable,
	"deltas": deltasTable,
}

var tableOptions = []string{"timekey", "time_bucket", "clustering_key", "retention", "segment_size", "segment_rows"}

func columnsOf(t types.Type, names ...string) (columns []catalog.Column) {
	for _, name := range names {
		columns = append(columns, catalog.Column{Name: name, Type: t})
	}
	return columns
}

func textColumns(names ...string) []catalog.Column  { return columnsOf(types.Text, names...) }
func countColumns(names ...string) []catalog.Column { return columnsOf(types.Int8, names...) }

// text is NULL for the empty string.
func text(s string) types.Value { return types.Value{Bytes: s, Null: s == ""} }

func count(n int64) types.Value { return types.IntValue(n) }

func listDatabases(_ context.Context, p *Portal) (rows [][]types.Value) {
	for _, database := range p.snapshot.Catalog().Databases() {
		rows = append(rows, []types.Value{text(database.Name)})
	}
	return rows
}

func listSchemas(_ context.Context, p *Portal) (rows [][]types.Value) {
	for _, schema := range p.snapshot.Catalog().Schemas(p.session.database.ID) {
		rows = append(rows, []types.Value{text(schema.Name)})
	}
	return rows
}

func listTables(_ context.Context, p *Portal) (rows [][]types.Value) {
	for schema, relation := range p.relations() {
		row := []types.Value{text(schema.Name), text(relation.Name), text(relation.Kind())}
		if relation.IsView() {
			row = append(row, types.Null, types.Null, types.Null, types.Null)
		} else {
			row = append(row, measure(p.snapshot.Catalog().Contents(relation.ID))...)
		}
		for _, name := range tableOptions {
			value := types.Null
			for _, option := range relation.Options.Given {
				if option.Name == name {
					value = text(option.Value)
				}
			}
			row = append(row, value)
		}
		space := types.Null
		if !relation.IsView() {
			space = text(p.snapshot.Catalog().SpaceOf(relation).Name)
		}
		rows = append(rows, append(row, space, text(relation.Query)))
	}
	return rows
}

func measure(contents *catalog.Contents) []types.Value {
	var segments, pages int64
	for part := range contents.Parts() {
		if pages += part.Size().Pages; part.Group != nil {
			segments += int64(len(part.Group.Segments))
		}
	}
	return []types.Value{count(contents.Rows()), count(contents.Bytes()), count(segments), count(pages)}
}

func listColumns(_ context.Context, p *Portal) (rows [][]types.Value) {
	for schema, relation := range p.relations() {
		for i, c := range relation.Columns {
			rows = append(rows, []types.Value{
				text(schema.Name), text(relation.Name), text(c.Name), count(int64(i + 1)),
				text(c.Type.String()), types.BoolValue(c.NotNull), text(defaultText(c)),
			})
		}
	}
	return rows
}

func defaultText(c catalog.Column) string {
	switch {
	case c.IsIdentity():
		return "GENERATED " + string(c.Sequence.Generated) + " AS IDENTITY"
	case c.Sequence != nil:
		return string(catalog.Serial)
	}
	return c.Default
}

func (t systemTable) bind(p *Portal) *bind.System {
	return &bind.System{Columns: t.columns, Rows: systemRowsGuess, Open: func(ctx context.Context) (vector.Source, error) {
		return &listSource{columns: t.columns, rows: t.rows(ctx, p)}, nil
	}}
}

// listSource is a vector.Source of one morsel, and its own reader, since only one can claim that.
type listSource struct {
	columns []catalog.Column
	rows    [][]types.Value
	claimed atomic.Bool
}

func (s *listSource) NewReader(*memory.Arena) vector.Reader { return s }
func (s *listSource) Close() error                          { return nil }
func (s *listSource) Claim() (int, bool)                    { return 0, !s.claimed.Swap(true) }

func (s *listSource) Next() (*vector.Batch, error) {
	if len(s.rows) == 0 {
		return nil, nil
	}
	batch := &vector.Batch{Len: min(len(s.rows), vector.BatchRows)}
	for i, column := range s.columns {
		v := vector.New(column.Type, batch.Len)
		for row := range batch.Len {
			v.Set(row, s.rows[row][i])
		}
		batch.Columns = append(batch.Columns, v)
	}
	s.rows = s.rows[batch.Len:]
	return batch, nil
}
