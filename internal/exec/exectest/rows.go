// Package exectest feeds operators random rows, and compares what they return with what a naive
// judge expects. It orders and equates values by itself, without package key.
package exectest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Row is one value for each column.
type Row []types.Value

// Wide is a numeric of layout Int128.
var Wide = types.Fixed(20, 0)

// Types has a type for each way to store and compare values.
var Types = []types.Type{types.Int8, types.Float8, Wide, types.Interval, types.Text, types.Char, types.Numeric}

// Pick returns one of some choices.
func Pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// Seeds runs a test once for each of count seeds, with 1, 2 and 7 workers in turn.
// $BASALT_TEST_ROUNDS multiplies the count, for a longer campaign.
func Seeds(t *testing.T, count int, test func(t *testing.T, rng *rand.Rand, workers int)) {
	if rounds, err := strconv.Atoi(os.Getenv("BASALT_TEST_ROUNDS")); err == nil {
		count *= rounds
	}
	for seed := range count {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), 0)), []int{1, 2, 7}[seed%3]) })
	}
}

// Column describes random values.
type Column struct {
	Type types.Type
	// The values stand for the numbers From, From+Step and so on, of which there are Distinct.
	From, Step int64
	Distinct   int
	// NullShare is the chance of a NULL.
	NullShare float64
}

// RandomColumn describes up to maxDistinct values of a type: dense, sparse or at the ends of a word.
func RandomColumn(rng *rand.Rand, t types.Type, maxDistinct int) Column {
	c := Column{Type: t, Distinct: 1 + rng.IntN(Pick(rng, min(8, maxDistinct), maxDistinct)), NullShare: Pick(rng, 0, 0, 0, 0.02, 0.5, 0.5, 1)}
	c.Step = Pick[int64](rng, 1, 1, 37, 1<<33)
	if c.From = -c.Step * int64(c.Distinct/2); t.Layout() == types.LayoutInt64 && rng.IntN(4) == 0 {
		c.From = Pick(rng, math.MinInt64, math.MaxInt64-c.Step*int64(c.Distinct-1))
	}
	return c
}

// Draw returns a random value.
func (c Column) Draw(rng *rand.Rand) types.Value {
	if rng.Float64() < c.NullShare {
		return types.Null
	}
	return Spell(rng, c.Type, c.From+c.Step*int64(rng.IntN(c.Distinct)))
}

// Spell returns a value that stands for a number. Where a type can write one value in several
// ways, such as 1.0 and 1.00, it picks one.
func Spell(rng *rand.Rand, t types.Type, n int64) types.Value {
	switch {
	case t.Layout() == types.LayoutInt64:
		return types.IntValue(n)
	case t == types.Float8 && n == 0:
		return types.FloatValue(math.Copysign(0, Pick(rng, 1.0, -1)))
	case t == types.Float8 && n == 3:
		return types.FloatValue(math.Copysign(math.NaN(), Pick(rng, 1.0, -1)))
	case t == types.Float8 && (n == 2 || n == -2):
		return types.FloatValue(math.Inf(int(n)))
	case t == types.Float8:
		return types.FloatValue(float64(n) / 4)
	case t == Wide:
		return types.WideValue(types.Widen(n).Mul(types.Widen(1 + 1<<20*(n&1))))
	case t == types.Interval:
		days := rng.Int64N(2)
		return types.Value{Word: n - days*microsPerDay, High: days}
	case t == types.Numeric:
		v, err := codec.Parse(t, strconv.FormatInt(n, 10)+Pick(rng, "", ".0", ".00"), types.DefaultEnv())
		if err != nil {
			panic(err)
		}
		return v
	case n == 0:
		return types.BytesValue("")
	}
	s := strings.Repeat("a shared prefix ", int(n&3)) + strconv.FormatInt(n, 10)
	if t == types.Char {
		s += Pick(rng, "", " ", "  ")
	}
	return types.BytesValue(s)
}

const microsPerDay = 24 * 60 * 60 * 1_000_000

// Plain returns a value that is the same, by ==, for all that are equal to v.
func Plain(t types.Type, v types.Value) types.Value {
	switch {
	case v.Null:
		return types.Null
	case t == types.Float8 && math.IsNaN(v.Float()):
		return types.FloatValue(math.NaN())
	case t == types.Float8 && v.Float() == 0:
		return types.FloatValue(0)
	case t == types.Interval:
		return types.IntValue(v.Word + v.High*microsPerDay)
	case t == types.Char:
		return types.BytesValue(strings.TrimRight(v.Bytes, " "))
	case t == types.Numeric:
		whole, _, _ := strings.Cut(codec.Format(t, v, nil), ".")
		n, err := strconv.ParseInt(whole, 10, 64)
		if err != nil {
			panic(err)
		}
		return types.IntValue(n)
	}
	return v
}

// Compare orders two values from Plain, neither of which is NULL.
func Compare(t types.Type, a, b types.Value) int {
	switch t {
	case types.Float8:
		return cmp.Compare(-b.Float(), -a.Float()) // which makes NaN the greatest
	case Wide:
		return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(uint64(a.Word), uint64(b.Word)))
	}
	return cmp.Or(cmp.Compare(a.Word, b.Word), strings.Compare(a.Bytes, b.Bytes))
}

// Table is some rows.
type Table struct {
	Types []types.Type
	Rows  []Row
}

// NewTable returns n random rows.
func NewTable(rng *rand.Rand, n int, columns ...Column) *Table {
	t := &Table{Rows: make([]Row, n)}
	for _, c := range columns {
		t.Types = append(t.Types, c.Type)
	}
	values := make(Row, n*len(columns))
	for i := range t.Rows {
		for _, c := range columns {
			values[len(t.Rows[i])] = c.Draw(rng)
			t.Rows[i] = values[: len(t.Rows[i])+1 : len(columns)]
		}
		values = values[len(columns):]
	}
	return t
}

// Number overwrites a column with each row's position, and returns the table.
func (t *Table) Number(column int) *Table {
	for i, row := range t.Rows {
		row[column] = types.IntValue(int64(i))
	}
	return t
}

// Key returns a string that two rows share if the given columns are equal or both NULL.
func (t *Table) Key(row Row, columns ...int) string {
	var key []byte
	for _, column := range columns {
		v := Plain(t.Types[column], row[column])
		if v.Null {
			key = append(key, 0)
			continue
		}
		key = binary.AppendVarint(binary.AppendVarint(append(key, 1), v.Word), v.High)
		key = append(append(key, v.Bytes...), 0)
	}
	return string(key)
}

// Batch returns rows [from, to) as flat vectors.
func (t *Table) Batch(from, to int) *vector.Batch {
	b := &vector.Batch{Len: to - from}
	for column, columnType := range t.Types {
		v := vector.New(columnType, b.Len)
		for i, row := range t.Rows[from:to] {
			v.Set(i, row[column])
		}
		b.Columns = append(b.Columns, v)
	}
	return b
}

// Add appends the rows of a batch.
func (t *Table) Add(b *vector.Batch) {
	values := make(Row, 0, b.Len*len(b.Columns))
	for i := range b.Len {
		for _, v := range b.Columns {
			values = append(values, v.Value(i))
		}
		t.Rows, values = append(t.Rows, values[:len(values):len(values)]), values[len(values):]
	}
}

// Positions is 0 to n-1.
func Positions(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// Expect fails the test unless the table has the wanted rows, in any order.
func (t *Table) Expect(test testing.TB, want []Row) {
	test.Helper()
	all, missing := Positions(len(t.Types)), make(map[string]int, len(want))
	for _, row := range want {
		missing[t.Key(row, all...)]++
	}
	for _, row := range t.Rows {
		key := t.Key(row, all...)
		if missing[key]--; missing[key] < 0 {
			test.Fatalf("got %d rows of %v, want %d; %s is one too many", len(t.Rows), t.Types, len(want), t.format(row))
		}
	}
	if len(t.Rows) != len(want) {
		test.Fatalf("got %d rows of %v, want %d", len(t.Rows), t.Types, len(want))
	}
}

// ExpectInOrder fails the test unless the table has the wanted rows, in their order.
func (t *Table) ExpectInOrder(test testing.TB, want []Row) {
	test.Helper()
	if len(t.Rows) != len(want) {
		test.Fatalf("got %d rows of %v, want %d", len(t.Rows), t.Types, len(want))
	}
	for i, row := range t.Rows {
		for column, v := range row {
			if v != want[i][column] && Plain(t.Types[column], v) != Plain(t.Types[column], want[i][column]) {
				test.Fatalf("row %d of %v is %s, want %s", i, t.Types, t.format(row), t.format(want[i]))
			}
		}
	}
}

func (t *Table) format(row Row) string {
	texts := make([]string, len(row))
	for i, v := range row {
		if texts[i] = "NULL"; !v.Null {
			texts[i] = codec.Format(t.Types[i], v, types.DefaultEnv())
		}
	}
	return fmt.Sprintf("%q", texts)
}
