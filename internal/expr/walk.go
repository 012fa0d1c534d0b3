package expr

import (
	"math"
	"slices"
)

// Any reports whether test holds for e or a node below it. It does not enter subqueries.
// A node with several parents is tested once, so shared trees cost their size.
func (e *Expr) Any(test func(*Expr) bool) bool {
	var seen memo[bool]
	var visit func(e *Expr) bool
	visit = func(e *Expr) bool {
		if len(e.Args) > 0 {
			if _, ok := seen.get(e); ok {
				return false
			}
			seen.put(e, true)
		}
		return test(e) || slices.ContainsFunc(e.Args, visit)
	}
	return visit(e)
}

// Walk visits e and the nodes below it, as Any does.
func (e *Expr) Walk(visit func(*Expr)) {
	e.Any(func(e *Expr) bool { visit(e); return false })
}

// Rewrite rebuilds e from the leaves up: each node, with its arguments rewritten, is replaced
// by what f returns. Unchanged and shared nodes stay so.
func (e *Expr) Rewrite(f func(*Expr) *Expr) *Expr {
	var done memo[*Expr]
	var visit func(e *Expr) *Expr
	visit = func(e *Expr) *Expr {
		if len(e.Args) == 0 && e.Subquery == nil {
			return f(e)
		}
		result, ok := done.get(e)
		if !ok {
			result = f(e.MapArgs(visit))
			done.put(e, result)
		}
		return result
	}
	return visit(e)
}

// Operations counts the nodes that have arguments, up to math.MaxInt32. A shared node counts once
// for each path to it, as it may be compiled that often.
func (e *Expr) Operations() int {
	var done memo[int]
	var count func(e *Expr) int
	count = func(e *Expr) int {
		n, ok := done.get(e)
		if !ok && len(e.Args) > 0 {
			n = 1
			for _, arg := range e.Args {
				n = min(n+count(arg), math.MaxInt32)
			}
			done.put(e, n)
		}
		return n
	}
	return count(e)
}

// MapArgs returns e with f applied to each argument, or e itself if that changes none.
func (e *Expr) MapArgs(f func(*Expr) *Expr) *Expr {
	result := e
	for i, arg := range e.Args {
		if mapped := f(arg); mapped != arg {
			if result == e {
				result = e.WithArgs(slices.Clone(e.Args)...)
			}
			result.Args[i] = mapped
		}
	}
	return result
}

// WithArgs returns a copy of e with other arguments.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	c := *e
	c.Args = args
	return &c
}

// Equal reports whether two expressions are written alike.
func Equal(a, b *Expr) bool {
	const plainSteps = 256 // Small trees are compared faster than they are remembered.
	var same memo[*Expr]
	steps := 0
	var equal func(a, b *Expr) bool
	equal = func(a, b *Expr) bool {
		if a == b {
			return true
		}
		if !alike(a, b) {
			return false
		}
		if twin, _ := same.get(a); twin == b || len(a.Args) == 0 {
			return true
		}
		if steps++; steps > plainSteps {
			same.put(a, b) // A mismatch below ends the whole comparison.
		}
		return slices.EqualFunc(a.Args, b.Args, equal)
	}
	return equal(a, b)
}

// alike compares two nodes without looking into their arguments.
func alike(a, b *Expr) bool {
	return a.Op == b.Op && a.Type == b.Type && a.Column == b.Column && a.Value == b.Value &&
		a.Func == b.Func && a.Subquery == b.Subquery && len(a.Args) == len(b.Args)
}

// memo maps nodes to results, without a Go map for the small trees that are the rule.
type memo[T any] struct {
	count  int
	nodes  [8]*Expr
	values [8]T
	more   map[*Expr]T
}

func (m *memo[T]) get(e *Expr) (value T, ok bool) {
	if i := slices.Index(m.nodes[:m.count], e); i >= 0 {
		return m.values[i], true
	}
	value, ok = m.more[e]
	return value, ok
}

func (m *memo[T]) put(e *Expr, value T) {
	if m.count < len(m.nodes) {
		m.nodes[m.count], m.values[m.count] = e, value
		m.count++
		return
	}
	if m.more == nil {
		m.more = map[*Expr]T{}
	}
	m.more[e] = value
}
