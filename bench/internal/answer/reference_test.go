package answer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		kind      Kind
		want, got string
		short     bool
		equal     bool
	}{
		{Number, "12.5", "12.500", false, true},
		{Number, "100", "100.00", false, true},
		{Number, "100", "1", false, false},
		{Number, "9007199254740993", "9007199254740992", false, false},
		{Number, "123456789012.3456", "123456789012.3457", true, false},
		{Text, "1.0", "1", false, false},
		{Text, "a", "a ", false, false},
		{Float, "0.3333333333333333", "0.33333333333333333333", false, true},
		{Float, "1e+06", "1000000.01", false, false},
		{Float, "0.034435", "0.0344", false, false},
		{Float, "0.034435", "0.0344", true, true},
		{Float, "0.034435", "0.0343", true, false},
		{Float, "0.5", "0", true, false},
		{Float, "+Inf", "1e308", false, false},
		{Float, "1", "NaN", false, false},
		{Float, "NaN", "NaN", false, true},
		{Time, "2025-03-01 00:00:00", "2025-03-01", false, true},
		{Time, "2025-03-01 10:00:00.12", "2025-03-01 10:00:00.120000", false, true},
		{Time, "2025-03-01 10:00:00.12", "2025-03-01 10:00:00.120001", false, false},
		{Bool, "true", "t", false, true},
		{Bool, "true", "f", false, false},
	} {
		ref := Reference{Table: Table{Columns: []Column{{Kind: c.kind}}, Rows: []Row{{{Text: c.want}}}}, End: 1}
		err := ref.Check(Table{Rows: []Row{{{Text: c.got}}}}, Leniency{ShortQuotients: c.short})
		if (err == nil) != c.equal {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNullIsNotEmptyText(t *testing.T) {
	ref := Reference{Table: Table{Columns: []Column{{Kind: Text}}, Rows: []Row{{{Null: true}}}}, End: 1}
	if ref.Check(Table{Rows: []Row{{{}}}}, Leniency{}) == nil {
		t.Error("empty text passed for NULL")
	}
}

func TestOrderKeys(t *testing.T) {
	columns := []Column{{Name: "a"}, {Name: "b"}}
	for sql, want := range map[string][]int{
		"SELECT a, b FROM t": nil,
		"SELECT a, b FROM (SELECT * FROM t ORDER BY a) AS s":         nil,
		"SELECT a, b FROM (SELECT * FROM t ORDER BY a) s ORDER BY b": {1},
		"SELECT a, b FROM t\norder by\n t.B desc nulls last,\n 1":    {1, 0},
	} {
		if got, err := orderKeys(sql, columns); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v, want %v", sql, got, err, want)
		}
	}
	for _, order := range []string{"c", "sum(a)", "a + b", "coalesce(abs(a), b)"} {
		if _, err := orderKeys("SELECT a, b FROM t ORDER BY "+order, columns); err == nil {
			t.Errorf("ORDER BY %s would go unchecked", order)
		}
	}
}

// Every way of breaking ties is accepted, and no other answer is.
func TestTies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows []Row
		for key, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 5, 300}), 2, 5).Draw(t, "tie sizes") {
			for range size {
				rows = append(rows, Row{{Text: strconv.Itoa(key)}, {Text: strconv.Itoa(len(rows))}})
			}
		}
		offset := rapid.IntRange(0, len(rows)-2).Draw(t, "offset")
		limit := rapid.IntRange(2, 20).Draw(t, "limit")
		sql := fmt.Sprintf("SELECT k, id FROM t ORDER BY k LIMIT %d OFFSET %d;", limit, offset)
		ref, err := NewReference(sql, func(sql string) (Table, error) {
			fetch, err := strconv.Atoi(sql[strings.LastIndex(sql, " ")+1:])
			return Table{Columns: []Column{{"k", Number}, {"id", Number}}, Rows: rows[:min(fetch, len(rows))]}, err
		})
		if err != nil {
			t.Fatal(err)
		}

		other := rapid.Permutation(rows).Draw(t, "order")
		slices.SortStableFunc(other, func(a, b Row) int { return cmp.Compare(a[0].Text, b[0].Text) })
		good := other[offset:min(offset+limit, len(other))]
		if err := ref.Check(Table{Rows: good}, Leniency{}); err != nil {
			t.Fatal(err)
		}

		last := len(good) - 1
		otherTie := slices.IndexFunc(rows, func(r Row) bool { return r[0] != good[last][0] })
		for fault, replacement := range map[string][]Row{
			"missing":   nil,
			"repeated":  {good[last-1]},
			"invented":  {{good[last][0], {Text: "-1"}}},
			"misplaced": {rows[otherTie]},
		} {
			if ref.Check(Table{Rows: slices.Concat(good[:last], replacement)}, Leniency{}) == nil {
				t.Fatalf("accepted a %s row", fault)
			}
		}
	})
}
