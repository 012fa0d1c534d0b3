package answer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Reference describes every correct answer to one query. SQL leaves the
// order of rows that tie under ORDER BY open, and with it which of them
// survive a LIMIT or OFFSET.
type Reference struct {
	// Table starts at the query's first row, ignoring OFFSET, and runs past
	// LIMIT at least to the end of the last tie.
	Table
	// Keys are the ORDER BY columns. With none, all rows tie.
	Keys []int
	// A correct answer stands for Rows[Start:End].
	Start, End int
}

var (
	limitClause = regexp.MustCompile(`(?i)\sLIMIT\s+(\d+)(?:\s+OFFSET\s+(\d+))?$`)
	orderClause = regexp.MustCompile(`(?is)^.*\sORDER\s+BY\s(.+)$`)
	orderItem   = regexp.MustCompile(`(?i)^\s*(?:\w+\.)?(\w+)(?:\s+(?:ASC|DESC))?(?:\s+NULLS\s+(?:FIRST|LAST))?\s*$`)
)

// NewReference builds the Reference for a query, running variants of it
// through run. The query's ORDER BY must name or number its output columns.
func NewReference(sql string, run func(sql string) (Table, error)) (Reference, error) {
	body := strings.TrimRight(sql, "; \t\n")
	limit, offset := -1, 0
	if m := limitClause.FindStringSubmatch(body); m != nil {
		body = strings.TrimSuffix(body, m[0])
		limit, _ = strconv.Atoi(m[1])
		offset, _ = strconv.Atoi(m[2]) // Zero when absent.
	}
	for fetch := offset + limit + 100; ; fetch *= 16 {
		variant := body
		if limit >= 0 {
			variant = fmt.Sprintf("%s LIMIT %d", body, fetch)
		}
		table, err := run(variant)
		if err != nil {
			return Reference{}, err
		}
		keys, err := orderKeys(body, table.Columns)
		if err != nil {
			return Reference{}, err
		}
		rows := len(table.Rows)
		ref := Reference{Table: table, Keys: keys, End: rows}
		if limit >= 0 {
			ref.Start, ref.End = min(offset, rows), min(offset+limit, rows)
		}
		if limit <= 0 || rows < fetch || ref.tieEnd(ref.End-1) < rows {
			return ref, nil
		}
	}
}

func orderKeys(sql string, columns []Column) ([]int, error) {
	clause := orderClause.FindStringSubmatch(sql)
	// A parenthesis that closes after the last ORDER BY puts it in a subquery.
	if clause == nil || strings.Count(clause[1], ")") > strings.Count(clause[1], "(") {
		return nil, nil
	}
	var keys []int
	for item := range strings.SplitSeq(clause[1], ",") {
		key := -1
		if m := orderItem.FindStringSubmatch(item); m != nil {
			key = slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, m[1]) })
			if ordinal, err := strconv.Atoi(m[1]); err == nil {
				key = ordinal - 1
			}
		}
		if key < 0 {
			return nil, fmt.Errorf("ORDER BY %s is not an output column, so the order cannot be checked", strings.TrimSpace(item))
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// tieEnd returns the index of the first later row that does not tie with row i.
func (r Reference) tieEnd(i int) int {
	for i++; i < len(r.Rows); i++ {
		for _, k := range r.Keys {
			if !(Leniency{}).equal(r.Columns[k].Kind, r.Rows[i-1][k], r.Rows[i][k]) {
				return i
			}
		}
	}
	return i
}

// Check returns nil if got is a correct answer: it has the right number of
// rows, and each is a different member of the tie that covers its position.
func (r Reference) Check(got Table, leniency Leniency) error {
	if len(got.Rows) != r.End-r.Start {
		return fmt.Errorf("%d rows, want %d", len(got.Rows), r.End-r.Start)
	}
	var end int
	for start := 0; start < r.End; start = end {
		end = r.tieEnd(start)
		unused := make(map[string][]Row)
		for _, want := range r.Rows[start:end] {
			key := r.exactPart(want)
			unused[key] = append(unused[key], want)
		}
		for i := max(start, r.Start); i < min(end, r.End); i++ {
			row := got.Rows[i-r.Start]
			if len(row) != len(r.Columns) {
				return fmt.Errorf("%d columns, want %d", len(row), len(r.Columns))
			}
			key := r.exactPart(row)
			at := slices.IndexFunc(unused[key], func(want Row) bool { return r.floatsEqual(want, row, leniency) })
			if at < 0 {
				err := fmt.Errorf("row %d is %v, want %v", i-r.Start+1, row, r.Rows[i])
				if end-start > 1 {
					err = fmt.Errorf("%w or another of %d rows that may stand there", err, end-start)
				}
				return err
			}
			unused[key][at] = unused[key][0]
			unused[key] = unused[key][1:]
		}
	}
	return nil
}

// exactPart encodes the columns of a row that are compared exactly.
func (r Reference) exactPart(row Row) string {
	var key []byte
	for i, c := range r.Columns {
		switch {
		case row[i].Null:
			key = append(key, '-')
		case c.Kind != Float:
			key = strconv.AppendQuote(key, canonical(c.Kind, row[i].Text))
		default:
			key = append(key, '~')
		}
	}
	return string(key)
}

func (r Reference) floatsEqual(want, got Row, leniency Leniency) bool {
	for i, c := range r.Columns {
		if c.Kind == Float && !leniency.equal(Float, want[i], got[i]) {
			return false
		}
	}
	return true
}
