package server_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/node/nodetest"
)

func TestDriverPassesNestedValues(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), connect(t, urlOf(nodetest.Start(t)))
	nodetest.Query(t, conn, "CREATE TABLE t (id bigint, n int[], s text[], b jsonb, j json, m map(text, bigint))")
	type row struct {
		ID   int64
		N    []*int32
		S    []string
		B, J map[string]any
		M    map[string]int64
	}
	document := map[string]any{"a": []any{1.5, "é\n", nil}}
	want := []row{
		{1, []*int32{new(int32(-7)), nil}, []string{`a,"b"`, "", "NULL"}, document, document, map[string]int64{"k": 1 << 60}},
		{2, []*int32{}, nil, nil, nil, map[string]int64{}},
	}
	var values [][]any
	for _, r := range want {
		values = append(values, []any{r.ID, r.N, r.S, r.B, r.J, r.M})
	}
	const query = "SELECT * FROM t WHERE id = ANY ($1) ORDER BY id"
	arrived := func(way string) {
		t.Helper()
		got := must(pgx.CollectRows(must(conn.Query(ctx, query, []int64{1, 2, 9})), pgx.RowToStructByPos[row]))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", way, got, want)
		}
	}

	for _, args := range values {
		must(conn.Exec(ctx, "INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6)", args...))
	}
	arrived("parameters")
	wantText(t, nodetest.Query(t, conn, "EXPLAIN SELECT n FROM t WHERE id = ANY ('{1,2,9}')"), "id IN (1, 2, 9)")
	var plan string
	for _, line := range must(pgx.CollectRows(must(conn.Query(ctx, "EXPLAIN "+query, []int64{1, 9})), pgx.RowTo[string])) {
		plan += line
	}
	wantText(t, plan, "id IN (1, 9)")

	nodetest.Query(t, conn, "TRUNCATE t")
	must(conn.CopyFrom(ctx, pgx.Identifier{"t"}, []string{"id", "n", "s", "b", "j", "m"}, pgx.CopyFromRows(values)))
	arrived("CopyFrom")
	for _, format := range []string{"text", "csv", "binary"} {
		var data bytes.Buffer
		must(conn.PgConn().CopyTo(ctx, &data, "COPY t TO STDOUT (FORMAT "+format+")"))
		nodetest.Query(t, conn, "TRUNCATE t")
		must(conn.PgConn().CopyFrom(ctx, &data, "COPY t FROM STDIN (FORMAT "+format+")"))
		nodetest.Query(t, conn, "VACUUM")
		arrived(format)
	}
}
