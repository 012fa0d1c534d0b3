package bind

import (
	"math"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
)

// maxMissingBytes bounds a default that the definition holds for earlier rows. A longer one is
// written into them.
const maxMissingBytes = 1 << 10

func (a *Alteration) find(name string) int {
	return slices.IndexFunc(a.was.Columns, func(c catalog.Column) bool { return c.Name == name })
}

func (a *Alteration) noColumn(name string) error {
	return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, a.was.Name)
}

func (a *Alteration) ordinal(name string) int {
	ordinal := a.find(name)
	if ordinal < 0 {
		panic(a.noColumn(name))
	}
	return ordinal
}

func (a *Alteration) nameTaken(name string) error {
	if a.find(name) < 0 {
		return nil
	}
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name, a.was.Name)
}

// skipOrFail ends the step, quietly if it says IF EXISTS or IF NOT EXISTS.
func (a *Alteration) skipOrFail(command *ast.AlterTableCmd, err error) {
	if a.Skipped = err; !command.MissingOk {
		panic(err)
	}
}

// scanAltered starts a query of the table as it was, and puts its columns in scope.
func (b *binder) scanAltered(a *Alteration) *source {
	b.enterLevel("transform expressions")
	src := b.scanTable(a.was)
	src.name(a.was.Name, nil)
	b.see(src)
	return src
}

// rewrite has the rows written again, with one column of the new definition computed.
func (b *binder) rewrite(a *Alteration, src *source, ordinal int, value *expr.Expr) {
	a.Next.Rules++
	rows, p := &plan.Query{Columns: b.columns}, projection{b: b}
	for i, c := range a.Next.Columns {
		e := value
		if i != ordinal {
			e = b.convertFor(b.columnAt(src, i), c, "expression")
		}
		a.Next.Columns[i].Missing = nil
		rows.Output = append(rows.Output, p.column(c.Name, e))
	}
	rows.Root = p.over(src.node)
	b.leaveLevel()
	// Only the constraints of that column need testing again.
	tested := *a.Next
	tested.Constraints = a.Next.ConstraintsOn(a.Next.Columns[ordinal].ID)
	a.Rows = b.appendRows(&changeTarget{relation: &tested}, rows, nil)
}

func (b *binder) columnAt(src *source, ordinal int) operand {
	return operand{Expr: b.valueOf(src.columns[ordinal], b.scope.level), provenance: src.columns[ordinal].provenance}
}

// forbid has the table searched for some rows.
func (b *binder) forbid(a *Alteration, rows plan.Node, violation error) {
	a.Next.Rules++
	a.Searches = append(a.Searches, Search{&plan.Query{Root: rows, Columns: b.columns}, violation})
}

func (a *Alteration) errNulls(name string) error {
	return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", name, a.was.Name)
}

// addColumnSteps add a column and then, unless that is skipped, the constraints that stand in it.
func addColumnSteps(command *ast.AlterTableCmd) []alterStep {
	added := false
	steps := []alterStep{func(b *binder, a *Alteration) {
		b.addColumn(a, command)
		added = a.Skipped == nil
	}}
	for _, constraint := range constraintsIn(command.Def.GetColumnDef()) {
		steps = append(steps, func(b *binder, a *Alteration) {
			if added {
				b.addConstraint(a, constraint)
			}
		})
	}
	return steps
}

func (b *binder) addColumn(a *Alteration, command *ast.AlterTableCmd) {
	def := command.Def.GetColumnDef()
	if err := a.nameTaken(def.Colname); err != nil {
		a.skipOrFail(command, err)
		return
	}
	a.Next.AddColumn(b.bindColumnDefinition(a.was.Name, def))
	last := len(a.Next.Columns) - 1
	added := &a.Next.Columns[last]
	value := b.defaultOf(*added)
	if !value.IsVolatile() {
		if constant := must(expr.Fold(value, b.Env)); len(constant.Bytes) <= maxMissingBytes {
			if added.Missing = segment.ConstantOf(constant); constant.Null && added.NotNull {
				b.forbid(a, b.scanAltered(a).node, a.errNulls(added.Name))
			}
			return
		}
	}
	b.rewrite(a, b.scanAltered(a), last, value)
}

func (a *Alteration) dropColumn(command *ast.AlterTableCmd) {
	if command.MissingOk && a.find(command.Name) < 0 {
		a.Skipped = a.noColumn(command.Name)
		return
	}
	ordinal := a.ordinal(command.Name)
	id, options := a.was.Columns[ordinal].ID, &a.was.Options
	if id == options.TimeKey || slices.Contains(options.ClusteringKey, id) {
		fail(noLocation, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop column %q because it is part of a key that lays out table %q", command.Name, a.was.Name).
			WithHint("First change timekey or clustering_key, with ALTER TABLE ... SET or RESET."))
	}
	refuseIf(len(a.was.Columns) == 1, noLocation, "a table with no columns")
	if command.Behavior == ast.DropBehavior_DROP_CASCADE {
		a.Cascade = id
	}
	a.Next.DropColumn(ordinal)
}

func (b *binder) setDefault(a *Alteration, command *ast.AlterTableCmd) {
	c := &a.Next.Columns[a.ordinal(command.Name)]
	a.refuseIdentity(c)
	if c.Default, c.Sequence = "", nil; command.Def != nil {
		refuseIf(locationOf(command.Def) < 0, noLocation, "this expression in SET DEFAULT")
		c.Default = b.textToStore(b.statement.DefaultAround(locationOf(command.Def)), func() { b.defaultValue(command.Def, *c) })
	}
}

func (b *binder) setNotNull(a *Alteration, name string) {
	ordinal := a.ordinal(name)
	if a.was.Columns[ordinal].NotNull {
		return
	}
	a.Next.Columns[ordinal].NotNull = true
	src := b.scanAltered(a)
	isNull := expr.Predicate(expr.OpIsNull, b.valueOf(src.columns[ordinal], b.scope.level))
	b.forbid(a, &plan.Filter{Input: src.node, Conditions: []*expr.Expr{isNull}}, a.errNulls(name))
	b.leaveLevel()
}

func (a *Alteration) dropNotNull(name string) {
	c := &a.Next.Columns[a.ordinal(name)]
	a.refuseIdentity(c)
	if slices.ContainsFunc(a.was.ConstraintsOn(c.ID), func(k catalog.Constraint) bool { return k.Kind == catalog.PrimaryKey }) {
		failf(noLocation, sqlerr.InvalidTableDefinition, "column %q is in a primary key", name)
	}
	c.NotNull = false
}

// changeType is given the columns whose types the statement has changed already.
func (b *binder) changeType(a *Alteration, command *ast.AlterTableCmd, retyped []string) {
	def, ordinal := command.Def.GetColumnDef(), a.ordinal(command.Name)
	was, c := a.was.Columns[ordinal], &a.Next.Columns[ordinal]
	refuseCollation(def.CollClause)
	c.Type = bindType(def.TypeName)
	src := b.scanAltered(a)
	old := b.columnAt(src, ordinal)
	if def.RawDefault != nil {
		old = b.bindExpr(def.RawDefault)
		refuseIf(old.Any(func(e *expr.Expr) bool { return e.Subquery != nil }), locationOf(def.RawDefault), "a subquery in USING")
		for _, name := range retyped {
			refuseIf(src.columns[a.ordinal(name)].value != nil, locationOf(def.RawDefault), "USING a column whose type the same statement changes")
		}
	}
	value := b.coerce(old, c.Type, cast.Assignment)
	if value == nil {
		fail(noLocation, sqlerr.New(sqlerr.DatatypeMismatch, "column %q cannot be cast automatically to type %s", c.Name, c.Type).
			WithHint("You might need to specify \"USING %s::%s\".", catalog.QuoteName(c.Name), c.Type))
	}
	b.retypeDefault(c, was.Type)
	if err := a.Next.SetOptions(nil, nil); err != nil {
		panic(err)
	}
	checked := slices.ContainsFunc(a.was.ConstraintsOn(c.ID), func(k catalog.Constraint) bool { return k.Kind == catalog.Check })
	if def.RawDefault != nil || checked || !widens(was.Type, c.Type) {
		b.rewrite(a, src, ordinal, value)
	}
}

// retypeDefault checks a default against its column's new type. A bare string has been a value of the old one.
func (b *binder) retypeDefault(c *catalog.Column, old types.Type) {
	if c.IsIdentity() {
		retypeIdentity(c, old)
	}
	if c.Default != "" && parseDefault(c.Default).GetAConst().GetSval() != nil {
		c.Default += "::" + old.Kind.CatalogName()
		if old.Kind.IsMap() {
			c.Default += "(text, " + old.Kind.Scalar().CatalogName() + ")"
		}
	}
	b.defaultOf(*c)
}

// widens reports whether every value of one type is stored just as the same value of another.
func widens(from, to types.Type) bool {
	length := func(t types.Type) int32 {
		if t.Width == 0 {
			return math.MaxInt32
		}
		return t.Width
	}
	isText := func(t types.Type) bool { return t.Kind == types.KindText || t.Kind == types.KindVarchar }
	return from == to || isText(from) && isText(to) && length(from) <= length(to) ||
		from.IsInteger() && to == types.Int8 || from == types.Int2 && to == types.Int4
}
