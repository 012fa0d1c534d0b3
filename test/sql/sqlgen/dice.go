// Package sqlgen makes random tables, and random queries over them that have one right answer.
//
// No expression that it makes can fail. Where a server may choose between values that are equal
// but print differently (1.0 and 1.00, 0 and -0), the values are first made to print alike.
// Floats are added only where the order cannot matter, and LIMIT follows a total order.
package sqlgen

import "math/rand/v2"

// dice gives each part of a query a random stream of its own, so that one part can be cut, which
// makes it as simple as it can be, while the others stay as they were.
type dice struct {
	// stream is nil within a part that is cut.
	stream *rand.Rand
	cut    map[uint64]bool
	// parts lists those that were made and not cut, outermost first.
	parts []uint64
}

// roll returns a number below n. Zero must be the simplest choice.
func (d *dice) roll(n int) int {
	if d.stream == nil {
		return 0
	}
	return d.stream.IntN(n)
}

// oneIn is true once in n times. False must be the simpler choice.
func (d *dice) oneIn(n int) bool { return d.roll(n) == n-1 }

func pick[T any](d *dice, choices ...T) T { return choices[d.roll(len(choices))] }

// part starts a part, and returns the function that ends it.
func (d *dice) part() (end func()) {
	outer := d.stream
	if outer != nil {
		seed := outer.Uint64()
		if d.stream = nil; !d.cut[seed] {
			d.stream, d.parts = rand.New(rand.NewPCG(seed, 0)), append(d.parts, seed)
		}
	}
	return func() { d.stream = outer }
}

// sometimes makes an optional part, once in n times.
func (d *dice) sometimes(n int, build func()) {
	defer d.part()()
	if d.oneIn(n) {
		build()
	}
}

// Query is a random query.
type Query struct {
	SQL string
	// Ordered is set if the rows must come in one order.
	Ordered bool

	tables []Table
	seed   uint64
	dice   dice
}

// NewQuery makes the query that a seed stands for.
func NewQuery(tables []Table, seed uint64) Query { return generate(tables, seed, map[uint64]bool{}) }

// Shrink returns the simplest query that it can make of q and for which fails still holds.
func (q Query) Shrink(fails func(Query) bool) Query {
	cut := q.dice.cut
	for shrunk := true; shrunk; {
		shrunk = false
		for i := 0; i < len(q.dice.parts); i++ {
			part := q.dice.parts[i]
			cut[part] = true
			if simpler := generate(q.tables, q.seed, cut); len(simpler.SQL) < len(q.SQL) && fails(simpler) {
				q, shrunk = simpler, true
				i--
			} else {
				delete(cut, part)
			}
		}
	}
	return q
}
