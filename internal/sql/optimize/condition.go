package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// maxComparedTerms bounds the lists whose terms are compared with each other, pair by pair.
const maxComparedTerms = 64

// filter returns input's rows that pass some conditions, of which there may be none.
func filter(input plan.Node, conditions []*expr.Expr) plan.Node {
	if len(conditions) == 0 {
		return input
	}
	return &plan.Filter{Input: input, Conditions: conditions}
}

// conjuncts splits conditions into the smallest that must all be true.
func conjuncts(conditions ...*expr.Expr) (terms []*expr.Expr) {
	var add func(e *expr.Expr)
	add = func(e *expr.Expr) {
		switch room := len(terms) < maxFlatTerms; {
		case e.Op == expr.OpAnd && room:
			for _, arg := range e.Args {
				add(arg)
			}
		case e.Op == expr.OpNot && e.Args[0].Op == expr.OpOr && room:
			for _, arg := range e.Args[0].Args {
				add(negate(arg))
			}
		case e.Op == expr.OpOr:
			terms = append(terms, factor(e)...)
		case !isConst(e) || e.Value.Word == 0 || e.Value.Null:
			terms = append(terms, e)
		}
	}
	for _, e := range conditions {
		add(e)
	}
	return terms
}

// termsOf returns the operands of an AND, or else e alone.
func termsOf(e *expr.Expr) []*expr.Expr {
	if e.Op == expr.OpAnd {
		return e.Args
	}
	return []*expr.Expr{e}
}

func contains(list []*expr.Expr, e *expr.Expr) bool {
	return slices.ContainsFunc(list, func(other *expr.Expr) bool { return expr.Equal(e, other) })
}

// addNew appends the conditions that list does not evidently have.
func addNew(list []*expr.Expr, conditions ...*expr.Expr) []*expr.Expr {
	for _, e := range conditions {
		if len(list) > maxComparedTerms || !contains(list, e) || e.IsVolatile() {
			list = append(list, e)
		}
	}
	return list
}

// factor turns (a AND b) OR (a AND c) into a, (b OR c), since a may be a join's key.
func factor(or *expr.Expr) []*expr.Expr {
	first := termsOf(or.Args[0])
	var common []*expr.Expr
	for _, term := range first[:min(len(first), maxComparedTerms)] {
		if term.IsTotal() && !slices.ContainsFunc(or.Args[1:], func(branch *expr.Expr) bool { return !contains(termsOf(branch), term) }) {
			common = append(common, term)
		}
	}
	if common == nil {
		return []*expr.Expr{or}
	}
	branches := make([]*expr.Expr, len(or.Args))
	for i, branch := range or.Args {
		rest := slices.DeleteFunc(slices.Clone(termsOf(branch)), func(term *expr.Expr) bool { return contains(common, term) })
		if len(rest) == 0 {
			return common
		}
		branches[i] = expr.And(rest...)
	}
	return append(common, expr.Or(branches...))
}

// implied returns a condition on some columns alone that follows from an OR, or nil.
func implied(or *expr.Expr, columns plan.Set) *expr.Expr {
	if or.Op != expr.OpOr {
		return nil
	}
	branches := make([]*expr.Expr, len(or.Args))
	for i, branch := range or.Args {
		own := slices.DeleteFunc(slices.Clone(termsOf(branch)), func(term *expr.Expr) bool {
			return !plan.Reads(term).Within(columns) || !term.IsTotal()
		})
		if len(own) == 0 {
			return nil
		}
		branches[i] = expr.And(own...)
	}
	return disjunction(branches)
}

// substitution maps columns to the expressions that replace them.
type substitution map[expr.ColumnID]*expr.Expr

func (s substitution) apply(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(e *expr.Expr) *expr.Expr {
		if replacement := s[e.Column]; e.Op == expr.OpColumn && replacement != nil {
			return replacement
		}
		return e
	})
}

// maxRestatedOperations bounds an expression into which definitions are substituted. Each level of
// views or WITH queries could otherwise double it.
const maxRestatedOperations = 64

// outgrows reports whether substitution has made an expression too large.
func outgrows(restated, original *expr.Expr) bool {
	operations := restated.Operations()
	return operations > maxRestatedOperations && operations > original.Operations()
}

func definitions(columns []plan.Computed) substitution {
	s := make(substitution, len(columns))
	for _, c := range columns {
		s[c.Column.ID] = c.Expr
	}
	return s
}

// partition splits a list, keeping its order, by whether test holds.
func partition[T any](list []T, test func(T) bool) (yes, no []T) {
	for _, item := range list {
		if test(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}

// equatesColumns reports whether e is "column = column".
func equatesColumns(e *expr.Expr) bool {
	return e.Op == expr.OpEq && e.Args[0].Op == expr.OpColumn && e.Args[1].Op == expr.OpColumn && e.Args[0].Column != e.Args[1].Column
}
