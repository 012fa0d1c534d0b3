package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	clauseCheck = "check constraints"
	// maxKeyColumns and maxNameBytes are PostgreSQL's limits.
	maxKeyColumns = 32
	maxNameBytes  = 63
)

// declaredConstraint is a constraint of a table, and the column in whose definition it stands, if any.
type declaredConstraint struct {
	*ast.Constraint
	column   string
	enforced bool
}

// belongsToTable reports whether a part of a column's definition is, or qualifies, a constraint of the table.
func belongsToTable(c *ast.Constraint) bool {
	switch c.Contype {
	case ast.ConstrType_CONSTR_PRIMARY, ast.ConstrType_CONSTR_UNIQUE, ast.ConstrType_CONSTR_CHECK, ast.ConstrType_CONSTR_FOREIGN,
		ast.ConstrType_CONSTR_ATTR_ENFORCED, ast.ConstrType_CONSTR_ATTR_NOT_ENFORCED,
		ast.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, ast.ConstrType_CONSTR_ATTR_IMMEDIATE:
		return true
	}
	return false
}

// constraintsIn lists the table's constraints that stand in a column's definition.
func constraintsIn(def *ast.ColumnDef) (list []declaredConstraint) {
	var last *declaredConstraint
	for _, node := range def.Constraints {
		switch c := node.GetConstraint(); c.Contype {
		case ast.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, ast.ConstrType_CONSTR_ATTR_IMMEDIATE:
		case ast.ConstrType_CONSTR_ATTR_ENFORCED, ast.ConstrType_CONSTR_ATTR_NOT_ENFORCED:
			if last == nil || last.isKey() {
				failf(c.Location, sqlerr.SyntaxError, "misplaced ENFORCED or NOT ENFORCED clause")
			}
			last.enforced, last = c.Contype == ast.ConstrType_CONSTR_ATTR_ENFORCED, nil
		default:
			if last = nil; belongsToTable(c) {
				list = append(list, declaredConstraint{c, def.Colname, true})
				last = &list[len(list)-1]
			}
		}
	}
	return list
}

func (c declaredConstraint) isKey() bool {
	return c.Contype == ast.ConstrType_CONSTR_PRIMARY || c.Contype == ast.ConstrType_CONSTR_UNIQUE
}

// ordinals resolves the constraint's list of columns, which is implied in a column's definition.
func (c declaredConstraint) ordinals(columns []catalog.Column, list []*ast.Node) (ordinals []int) {
	names := stringsOf(list)
	if c.column != "" {
		names = []string{c.column}
	}
	for _, name := range names {
		ordinal := slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Name == name })
		if ordinal < 0 {
			failf(c.Location, sqlerr.UndefinedColumn, `column "%s" named in key does not exist`, name)
		}
		if slices.Contains(ordinals, ordinal) {
			failf(c.Location, sqlerr.DuplicateColumn, `column "%s" appears twice in a key`, name)
		}
		ordinals = append(ordinals, ordinal)
	}
	return ordinals
}

// bindConstraints gives a table, whose columns have their IDs, its constraints. PostgreSQL tests
// CHECKs by name, then the primary key, then the other keys as written.
func (b *binder) bindConstraints(create *CreateTable, declared []declaredConstraint) {
	var checks, keys []catalog.Constraint
	names := map[string]bool{}
	for _, c := range declared {
		refuseIf(c.Deferrable || c.Initdeferred, c.Location, "a deferrable constraint")
		if names[c.Conname] && c.Conname != "" {
			failf(noLocation, sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, c.Conname, create.Name.Name)
		}
		names[c.Conname] = true
		b.spend(len(create.Columns) + len(keys))
		switch {
		case c.isKey():
			keys = addKey(create, keys, c)
		case c.Contype == ast.ConstrType_CONSTR_CHECK:
			if check := b.bindCheck(create, c); c.enforced {
				checks = append(checks, check)
			}
		case c.Contype == ast.ConstrType_CONSTR_FOREIGN:
			b.bindForeignKey(create, c)
		default:
			refuseConstraint(c.Constraint)
		}
	}
	create.Constraints = slices.Concat(checks, keys)
	for i := range create.Constraints {
		if c := &create.Constraints[i]; c.Name == "" {
			c.Name = constraintName(create, c, names)
		}
	}
	slices.SortFunc(create.Constraints[:len(checks)], func(a, b catalog.Constraint) int { return strings.Compare(a.Name, b.Name) })
}

func addKey(create *CreateTable, keys []catalog.Constraint, c declaredConstraint) []catalog.Constraint {
	refuseIf(c.WithoutOverlaps || len(c.Including)+len(c.Options) > 0 || c.Indexname+c.Indexspace != "", c.Location, "a key with index options")
	k := catalog.Constraint{Name: c.Conname, Kind: catalog.Unique, NullsEqual: c.NullsNotDistinct}
	primary := c.Contype == ast.ConstrType_CONSTR_PRIMARY
	for _, ordinal := range c.ordinals(create.Columns, c.Keys) {
		column := &create.Columns[ordinal]
		if !column.Type.Kind.IsComparable() {
			failf(noLocation, sqlerr.UndefinedObject, "data type %s has no equality, which a key needs", column.Type.Kind)
		}
		k.Columns, column.NotNull = append(k.Columns, column.ID), column.NotNull || primary
	}
	if len(k.Columns) > maxKeyColumns {
		failf(noLocation, sqlerr.TooManyColumns, "cannot use more than %d columns in a key", maxKeyColumns)
	}
	if primary && len(keys) > 0 && keys[0].Kind == catalog.PrimaryKey {
		failf(c.Location, sqlerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, create.Name.Name)
	}
	same := slices.IndexFunc(keys, func(o catalog.Constraint) bool {
		return slices.Equal(o.Columns, k.Columns) && o.NullsEqual == k.NullsEqual
	})
	switch {
	case primary && same >= 0:
		k.Name, keys = cmp.Or(k.Name, keys[same].Name), slices.Delete(keys, same, same+1)
	case same >= 0:
		keys[same].Name = cmp.Or(keys[same].Name, k.Name)
		return keys
	case !primary:
		return append(keys, k)
	}
	k.Kind = catalog.PrimaryKey
	return slices.Insert(keys, 0, k)
}

func (b *binder) bindCheck(create *CreateTable, c declaredConstraint) catalog.Constraint {
	check := catalog.Constraint{Name: c.Conname, Kind: catalog.Check, Table: create.Name.Name}
	row := b.external(new(plan.External), create.Columns)
	row.name(check.Table, nil)
	check.Condition = b.textToStore(b.statement.Check(c.Location), func() { b.checkCondition(c.RawExpr, row) })
	for i, column := range create.Columns {
		if b.factsOf(row.columns[i].value.Column).input {
			check.Columns, check.Names = append(check.Columns, column.ID), append(check.Names, column.Name)
		}
	}
	return check
}

func (b *binder) checkCondition(node *ast.Node, row *source) *expr.Expr {
	b.enterLevel(clauseCheck)
	b.see(row)
	condition := b.bindCondition(node, "CHECK")
	b.leaveLevel()
	return condition
}

// checkOf binds a stored CHECK on a row of its table.
func (b *binder) checkOf(check *catalog.Constraint, relation *catalog.Relation, row *source) (condition *expr.Expr) {
	read := new(source)
	for i, id := range check.Columns {
		c := row.columns[relation.Ordinal(id)]
		read.columns = append(read.columns, &column{name: check.Names[i], provenance: c.provenance, renames: c})
	}
	read.name(check.Table, nil)
	b.inStoredText(nil, func() { condition = b.checkCondition(parseDefault(check.Condition), read) })
	return condition
}

// bindForeignKey accepts one that is NOT ENFORCED and names what exists. Nothing is kept of it.
func (b *binder) bindForeignKey(create *CreateTable, c declaredConstraint) {
	if c.enforced {
		fail(c.Location, sqlerr.Unsupported("an enforced FOREIGN KEY").WithHint("Declare it NOT ENFORCED."))
	}
	own := c.ordinals(create.Columns, c.FkAttrs)
	referenced := &catalog.Relation{Name: create.Name.Name, Columns: create.Columns}
	if nameOf(c.Pktable) != create.Name {
		referenced = b.targetTable(c.Pktable)
	}
	if len(c.PkAttrs) > 0 && len(targetOrdinals(referenced, c.PkAttrs)) != len(own) {
		failf(noLocation, sqlerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
}

// constraintName makes up a name that is not taken, as PostgreSQL would, and takes it.
func constraintName(create *CreateTable, c *catalog.Constraint, taken map[string]bool) string {
	var names []string
	if c.Kind == catalog.Unique || c.Kind == catalog.Check && len(c.Columns) == 1 {
		for _, id := range c.Columns {
			names = append(names, create.Columns[slices.IndexFunc(create.Columns, func(c catalog.Column) bool { return c.ID == id })].Name)
		}
	}
	label := map[catalog.ConstraintKind]string{catalog.Check: "_check", catalog.PrimaryKey: "_pkey", catalog.Unique: "_key"}[c.Kind]
	for n, suffix := 1, label; ; n, suffix = n+1, label+strconv.Itoa(n) {
		first, second := create.Name.Name, strings.Join(append([]string{""}, names...), "_")
		for len(first)+len(second)+len(suffix) > maxNameBytes {
			if len(first) >= len(second) {
				first = first[:len(first)-1]
			} else {
				second = second[:len(second)-1]
			}
		}
		if name := strings.ToValidUTF8(first+second, "") + suffix; !taken[name] {
			taken[name] = true
			return name
		}
	}
}
