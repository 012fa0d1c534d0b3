package bind

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func (b *binder) addConstraint(a *Alteration, declared declaredConstraint) {
	table := &CreateTable{Name: Name{Name: a.was.Name}, Columns: slices.Clone(a.was.Columns)}
	if b.bindConstraints(table, []declaredConstraint{declared}); len(table.Constraints) == 0 {
		return // It is not enforced.
	}
	refuseIf(declared.SkipValidation, declared.Location, "NOT VALID")
	added, taken := table.Constraints[0], map[string]bool{}
	for _, other := range a.was.Constraints {
		switch taken[other.Name] = true; {
		case other.Kind == catalog.PrimaryKey && added.Kind == catalog.PrimaryKey:
			failf(noLocation, sqlerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, a.was.Name)
		case other.Name == declared.Conname:
			failf(noLocation, sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, other.Name, a.was.Name)
		}
	}
	if declared.Conname == "" {
		added.Name = constraintName(table, &added, taken)
	}
	if added.IsKey() {
		b.forbidDuplicates(a, &added)
	} else {
		src := b.scanAltered(a)
		violated := expr.Not(b.checkOf(&added, a.was, src))
		b.forbid(a, &plan.Filter{Input: src.node, Conditions: []*expr.Expr{violated}},
			sqlerr.New(sqlerr.CheckViolation, "check constraint %q of relation %q is violated by some row", added.Name, a.was.Name))
	}
	for _, c := range table.Columns {
		if c.NotNull {
			b.setNotNull(a, c.Name)
		}
	}
	// They are tested in this order: CHECKs by name, the primary key, and the other keys as they came.
	rank := map[catalog.ConstraintKind]int{catalog.PrimaryKey: 1, catalog.Unique: 2}
	a.Next.Constraints = append(slices.Clone(a.was.Constraints), added)
	slices.SortStableFunc(a.Next.Constraints, func(x, y catalog.Constraint) int {
		if x.Kind == catalog.Check && y.Kind == catalog.Check {
			return cmp.Compare(x.Name, y.Name)
		}
		return cmp.Compare(rank[x.Kind], rank[y.Kind])
	})
}

func (b *binder) forbidDuplicates(a *Alteration, key *catalog.Constraint) {
	src, count := b.scanAltered(a), b.columns.New("count", types.Int8)
	groups := &plan.Aggregate{Input: src.node, Folds: []plan.Fold{{Column: count, Func: function.CountRows}}}
	repeated := []*expr.Expr{expr.Predicate(expr.OpGt, count.Expr(), expr.Const(types.Int8, types.IntValue(1)))}
	for _, id := range key.Columns {
		value := b.columnAt(src, a.was.Ordinal(id)).Expr
		group := b.columns.New(key.Name, value.Type)
		if groups.Keys = append(groups.Keys, plan.Computed{Column: group, Expr: value}); !key.NullsEqual {
			repeated = append(repeated, expr.Not(expr.Predicate(expr.OpIsNull, group.Expr())))
		}
	}
	b.forbid(a, &plan.Filter{Input: groups, Conditions: repeated},
		sqlerr.New(sqlerr.UniqueViolation, "could not create unique constraint %q", key.Name).WithDetail("Some rows have the same key."))
	b.leaveLevel()
}

func (a *Alteration) dropConstraint(command *ast.AlterTableCmd) {
	a.Next.Constraints = slices.DeleteFunc(slices.Clone(a.was.Constraints), func(c catalog.Constraint) bool { return c.Name == command.Name })
	if len(a.Next.Constraints) == len(a.was.Constraints) {
		a.skipOrFail(command, sqlerr.New(sqlerr.UndefinedObject, "constraint %q of relation %q does not exist", command.Name, a.was.Name))
	}
}
