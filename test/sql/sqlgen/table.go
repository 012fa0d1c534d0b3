package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// kind is a family of types whose values can be compared.
type kind int

const (
	integer kind = iota // small enough that no arithmetic of ours overflows
	text
	numeric
	boolean
	float
	timestamp
	date
	interval
	extreme // bigints of any size
	clock
	uuid
	bytea
	kindCount
)

var typeNames = [kindCount]string{"int", "text", "numeric", "bool", "float8", "timestamp", "date", "interval", "int8", "time", "uuid", "bytea"}

// field is a column of every table.
type field struct {
	name, typeName string
	kind           kind
	// value spells the nth of the column's values.
	value func(n int) string
}

// oddities gives the listed values among the first few, and ordinary ones for the rest.
func oddities(ordinary func(int) string, listed ...string) func(int) string {
	return func(n int) string {
		if n%2 == 1 && n/2 < len(listed) {
			return listed[n/2]
		}
		return ordinary(n / 2)
	}
}

func printf(format string, of func(n int) any) func(int) string {
	return func(n int) string { return fmt.Sprintf(format, of(n)) }
}

func after(step time.Duration, layout string) func(int) string {
	return func(n int) string {
		return time.Date(2024, 2, 27, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * step).Format(layout)
	}
}

func word(n int) string { return strconv.FormatInt(int64(n)*7+10, 26) }

func sentence(n int) string {
	return strings.Repeat([]string{"", "https://ab.example/", "Été ab "}[n%3], 1+n%2) + word(n)
}

func quarters(n int) any { return float64(n-2) / 4 }

// The first two fields are a table's unique key, and a reference to any table's key.
var fields = []field{
	{"id", "int NOT NULL", integer, strconv.Itoa},
	{"ref", "bigint", integer, strconv.Itoa},
	{"i2", "smallint", integer, printf("%d", func(n int) any { return n%200 - 2 })},
	{"i4", "int", integer, printf("%d", func(n int) any { return n - 1 })},
	{"x", "bigint", extreme, oddities(printf("%d", func(n int) any { return int64(n) << 40 }), "9223372036854775807", "-9223372036854775808", "-1")},
	{"b", "boolean", boolean, printf("%t", func(n int) any { return n%2 == 0 })},
	{"n9", "numeric(9,2)", numeric, printf("%.2f", quarters)},
	{"n30", "numeric(30,6)", numeric, oddities(printf("%.1f", func(n int) any { return float64(n) / 2 }), "-0.000001", "123456789012345678901234.5")},
	{"n", "numeric", numeric, oddities(printf("%v", quarters), "1", "NaN", "-1e40", "0.0000000000000000000001")},
	{"f4", "real", float, oddities(printf("%v", quarters), "1", "NaN")},
	{"f8", "float8", float, oddities(printf("%v", quarters), "2", "Infinity", "NaN", "-Infinity")},
	{"t", "text", text, oddities(sentence, "", "a ", "A", "é", "a%b")},
	{"vc", "varchar(8)", text, oddities(word, "ab", "", "a ")},
	{"c", "char(6)", text, oddities(word, "ab", "", "é")},
	{"d", "date", date, after(24*time.Hour, time.DateOnly)},
	{"ts", "timestamp", timestamp, oddities(after(8*time.Hour, time.DateTime), "1999-12-31 23:59:59.999999")},
	{"tz", "timestamptz", timestamp, after(12*time.Hour, time.RFC3339)},
	{"iv", "interval", interval, oddities(printf("%d hours", func(n int) any { return n * 12 }), "1 day", "-1 mon", "30 days")},
	{"tm", "time", clock, after(61*time.Second, time.TimeOnly)},
	{"u", "uuid", uuid, printf("%08x-0000-0000-0000-000000000001", func(n int) any { return uint32(n) * 0x9e3779b1 })},
	{"bin", "bytea", bytea, oddities(word, "", "a")},
}

// Table is a table and its rows.
type Table struct {
	Name string
	// Rows are lines in COPY's text format.
	Rows []string
}

// Create is the statement that makes the table, without options.
func (t Table) Create() string {
	var columns []string
	for _, f := range fields {
		columns = append(columns, f.name+" "+f.typeName)
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", t.Name, strings.Join(columns, ", "))
}

// NewTable makes rows whose columns differ in spread, order and share of NULLs, and so in encoding.
func NewTable(name string, rows int, seed uint64) Table {
	r := rand.New(rand.NewPCG(seed, uint64(rows)))
	cells := make([][]string, rows)
	for i, f := range fields {
		distinct := []int{1, 3, 10, 10, 10, rows/50 + 4, rows/2 + 4, rows + 4}[r.IntN(8)]
		sorted, nullShare := r.IntN(4) == 0, []float64{0, 0, 0.02, 0.2, 0.2, 0.5, 0.95}[r.IntN(7)]
		switch i {
		case 0:
			distinct, sorted, nullShare = rows, true, 0
		case 1:
			distinct = rows/(1+r.IntN(3)) + 2
		}
		for row := range cells {
			n := r.IntN(distinct)
			if sorted {
				n = row * distinct / rows
			}
			value := f.value(n)
			if r.Float64() < nullShare {
				value = `\N`
			}
			cells[row] = append(cells[row], value)
		}
	}
	t := Table{Name: name}
	for _, row := range cells {
		t.Rows = append(t.Rows, strings.Join(row, "\t")+"\n")
	}
	return t
}
