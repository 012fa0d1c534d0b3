package plan

import "github.com/basalt/basalt/internal/expr"

// Inputs returns the places of a node's inputs. A Shared plan is not an input.
func Inputs(node Node) []*Node {
	switch n := node.(type) {
	case *Filter:
		return []*Node{&n.Input}
	case *Project:
		return []*Node{&n.Input}
	case *Expand:
		return []*Node{&n.Input}
	case *Aggregate:
		return []*Node{&n.Input}
	case *Sort:
		return []*Node{&n.Input}
	case *Limit:
		return []*Node{&n.Input}
	case *Exchange:
		return []*Node{&n.Input}
	case *Join:
		return []*Node{&n.Left, &n.Right}
	case *Union:
		inputs := make([]*Node, len(n.Inputs))
		for i := range inputs {
			inputs[i] = &n.Inputs[i]
		}
		return inputs
	}
	return nil
}

// Walk visits a tree, each node after its inputs.
func Walk(node Node, visit func(Node)) {
	for _, input := range Inputs(node) {
		Walk(*input, visit)
	}
	visit(node)
}

// Rewrite replaces each node of a tree, after its inputs, by what f returns.
func Rewrite(node Node, f func(Node) Node) Node {
	for _, input := range Inputs(node) {
		*input = Rewrite(*input, f)
	}
	return f(node)
}

// MapExprs replaces each of a node's own expressions by what f returns.
func MapExprs(node Node, f func(*expr.Expr) *expr.Expr) {
	each := func(places ...**expr.Expr) {
		for _, place := range places {
			if *place != nil {
				*place = f(*place)
			}
		}
	}
	list := func(exprs []*expr.Expr) {
		for i := range exprs {
			each(&exprs[i])
		}
	}
	computed := func(columns []Computed) {
		for i := range columns {
			each(&columns[i].Expr)
		}
	}
	switch n := node.(type) {
	case *Values:
		for _, row := range n.Rows {
			list(row)
		}
	case *Filter:
		list(n.Conditions)
	case *Project:
		computed(n.Computed)
	case *Expand:
		each(&n.Call)
	case *Join:
		list(n.Conditions)
		each(&n.Test)
	case *Aggregate:
		computed(n.Keys)
		for i := range n.Folds {
			each(&n.Folds[i].Arg, &n.Folds[i].Filter)
		}
	}
}

// EachExpr visits a node's own expressions.
func EachExpr(node Node, visit func(*expr.Expr)) {
	MapExprs(node, func(e *expr.Expr) *expr.Expr { visit(e); return e })
}

// NamedInputs returns the places where a node names a column of its input outside an expression.
func NamedInputs(node Node) (places []*Column) {
	switch n := node.(type) {
	case *Sort:
		for i := range n.Keys {
			places = append(places, &n.Keys[i].Column)
		}
	case *Limit:
		for i := range n.Partition {
			places = append(places, &n.Partition[i])
		}
	case *Union:
		for _, from := range n.From {
			for i := range from {
				places = append(places, &from[i])
			}
		}
	}
	return places
}

// Defines returns the columns that a node itself brings into being.
func Defines(node Node) (columns []Column) {
	switch n := node.(type) {
	case *Scan:
		return n.Columns
	case *External:
		return n.Columns
	case *Values:
		return n.Columns
	case *SharedScan:
		return n.Columns
	case *Union:
		return n.Columns
	case *Expand:
		return []Column{n.Column}
	case *Join:
		if n.Kind == Mark {
			return []Column{n.Mark}
		}
	case *Project:
		for _, c := range n.Computed {
			columns = append(columns, c.Column)
		}
	case *Aggregate:
		for _, k := range n.Keys {
			columns = append(columns, k.Column)
		}
		for _, f := range n.Folds {
			columns = append(columns, f.Column)
		}
	}
	return columns
}

// Outputs returns the columns of a node's rows.
func Outputs(node Node) (columns []Column) {
	eachOutput(node, func(c Column) { columns = append(columns, c) })
	return columns
}

func eachOutput(node Node, visit func(Column)) {
	switch n := node.(type) {
	case *Aggregate, *Union:
	case *Join:
		if eachOutput(n.Left, visit); n.Kind.Pairs() {
			eachOutput(n.Right, visit)
		}
	default:
		for _, input := range Inputs(node) {
			eachOutput(*input, visit)
		}
	}
	for _, c := range Defines(node) {
		visit(c)
	}
}

// OutputSet is Outputs as a set.
func OutputSet(node Node) (s Set) {
	eachOutput(node, func(c Column) { s.Add(c.ID) })
	return s
}

// Pairs reports whether a join of this kind returns the right side's columns.
func (k JoinKind) Pairs() bool { return k != Semi && k != Anti && k != Mark }

func (k JoinKind) String() string {
	return [...]string{"Inner", "Left", "Full", "Semi", "Anti", "Single", "Mark"}[k]
}

// Equality takes apart a condition that equates something of the left columns with something of
// the others, as a hash join's key does.
func Equality(condition *expr.Expr, left Set) (l, r *expr.Expr, ok bool) {
	if condition.Op != expr.OpEq && condition.Op != expr.OpSame || condition.IsVolatile() {
		return nil, nil, false
	}
	l, r = condition.Args[0], condition.Args[1]
	lReads, rReads := Reads(l), Reads(r)
	if !lReads.Overlaps(left) {
		l, r, lReads, rReads = r, l, rReads, lReads
	}
	return l, r, !lReads.Empty() && lReads.Within(left) && !rReads.Empty() && !rReads.Overlaps(left)
}
