package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// Alter is ALTER TABLE or ALTER VIEW. Each step sees what those before it did, so the session has
// them bound one at a time, once it holds the table's lock.
type Alter struct {
	Name     Name
	IfExists bool
	// Kind is as catalog.Relation spells it. With AlsoViews, ALTER TABLE accepts a view.
	Kind      string
	AlsoViews bool

	statement parse.Statement
	steps     []alterStep
}

type alterStep func(b *binder, a *Alteration)

// Alteration is one step of an Alter.
type Alteration struct {
	was *catalog.Relation
	// Next is the new definition.
	Next *catalog.Relation
	// Skipped, if set, says why IF EXISTS or IF NOT EXISTS makes the step do nothing.
	Skipped error
	// Cascade is the ID of a column whose views are dropped with it, or zero.
	Cascade uint32
	// Searches look for the rows that Next does not allow.
	Searches []Search
	// Rows, if set, inserts the table's rows in Next's columns, to replace those that it has.
	Rows *Change
	// Schema and Space, if set, name the relation's new schema and storage space.
	Schema string
	Space  *Option
}

// Search is a query whose first row, if it has any, means Violation.
type Search struct {
	Query     *plan.Query
	Violation error
}

// Steps counts the steps.
func (a *Alter) Steps() int { return len(a.steps) }

// Bind binds a step against the definition that the steps before it have left.
func (a *Alter) Bind(c *Context, step int, relation *catalog.Relation) (_ *Alteration, err error) {
	defer sqlerr.Recover(&err)
	alteration := &Alteration{was: relation, Next: relation.Revise()}
	a.steps[step](&binder{Context: c, statement: a.statement, columns: new(plan.Columns)}, alteration)
	return alteration, nil
}

func (b *binder) newAlter(object ast.ObjectType, rv *ast.RangeVar, ifExists bool) *Alter {
	kind := strings.ReplaceAll(strings.TrimPrefix(object.String(), "OBJECT_"), "_", " ")
	refuseIf(kind != "TABLE" && kind != "VIEW", noLocation, "this ALTER of a "+strings.ToLower(kind))
	return &Alter{Name: nameOf(rv), IfExists: ifExists, Kind: strings.ToLower(kind), statement: b.statement}
}

// alterPasses is the order in which PostgreSQL takes the parts of one statement. Others come last.
var alterPasses = map[ast.AlterTableType]int{
	ast.AlterTableType_AT_DropColumn: -3, ast.AlterTableType_AT_DropNotNull: -3, ast.AlterTableType_AT_DropConstraint: -3,
	ast.AlterTableType_AT_AlterColumnType: -2, ast.AlterTableType_AT_AddColumn: -1,
}

func passOf(node *ast.Node) int {
	command := node.GetAlterTableCmd()
	if command.Subtype == ast.AlterTableType_AT_ColumnDefault && command.Def == nil {
		return alterPasses[ast.AlterTableType_AT_DropColumn]
	}
	return alterPasses[command.Subtype]
}

func (b *binder) bindAlterTable(s *ast.AlterTableStmt) *Alter {
	alter := b.newAlter(s.Objtype, s.Relation, s.MissingOk)
	refuseIf(alter.Kind == "view", noLocation, "this form of ALTER VIEW")
	var retyped []string
	for _, node := range slices.SortedStableFunc(slices.Values(s.Cmds), func(x, y *ast.Node) int { return cmp.Compare(passOf(x), passOf(y)) }) {
		var step alterStep
		switch command := node.GetAlterTableCmd(); command.Subtype {
		case ast.AlterTableType_AT_AddColumn:
			alter.steps = append(alter.steps, addColumnSteps(command)...)
			continue
		case ast.AlterTableType_AT_AddConstraint:
			constraint := command.Def.GetConstraint()
			step = func(b *binder, a *Alteration) {
				b.addConstraint(a, declaredConstraint{Constraint: constraint, enforced: constraint.IsEnforced})
			}
		case ast.AlterTableType_AT_DropConstraint:
			step = func(_ *binder, a *Alteration) { a.dropConstraint(command) }
		case ast.AlterTableType_AT_DropColumn:
			step = func(_ *binder, a *Alteration) { a.dropColumn(command) }
		case ast.AlterTableType_AT_ColumnDefault:
			step = func(b *binder, a *Alteration) { b.setDefault(a, command) }
		case ast.AlterTableType_AT_SetNotNull:
			step = func(b *binder, a *Alteration) { b.setNotNull(a, command.Name) }
		case ast.AlterTableType_AT_DropNotNull:
			step = func(_ *binder, a *Alteration) { a.dropNotNull(command.Name) }
		case ast.AlterTableType_AT_AlterColumnType:
			refuseIf(slices.Contains(retyped, command.Name), noLocation, "changing the type of one column twice in a statement")
			earlier := retyped
			step, retyped = func(b *binder, a *Alteration) { b.changeType(a, command, earlier) }, append(retyped, command.Name)
		case ast.AlterTableType_AT_SetIdentity, ast.AlterTableType_AT_DropIdentity:
			step = func(_ *binder, a *Alteration) { a.alterIdentity(command) }
		case ast.AlterTableType_AT_SetRelOptions, ast.AlterTableType_AT_ResetRelOptions:
			step = func(_ *binder, a *Alteration) { a.setOptions(command) }
		default:
			fail(noLocation, sqlerr.Unsupported("this form of ALTER TABLE").
				WithHint("ALTER TABLE can add and drop columns and constraints, rename and change columns, and set options."))
		}
		alter.steps = append(alter.steps, step)
	}
	return alter
}

func (b *binder) bindRename(s *ast.RenameStmt) *Alter {
	object, step := s.RenameType, alterStep(func(_ *binder, a *Alteration) {
		if a.was.Name == s.Newname {
			failf(noLocation, sqlerr.DuplicateTable, "relation %q already exists", s.Newname)
		}
		a.Next.Name = s.Newname
	})
	if object == ast.ObjectType_OBJECT_COLUMN {
		object, step = s.RelationType, func(_ *binder, a *Alteration) {
			ordinal := a.ordinal(s.Subname)
			if err := a.nameTaken(s.Newname); err != nil {
				panic(err)
			}
			a.Next.RenameColumn(ordinal, s.Newname)
		}
	}
	alter := b.newAlter(object, s.Relation, s.MissingOk)
	alter.AlsoViews, alter.steps = true, []alterStep{step}
	return alter
}

func (b *binder) bindSetSchema(s *ast.AlterObjectSchemaStmt) *Alter {
	alter := b.newAlter(s.ObjectType, s.Relation, s.MissingOk)
	alter.AlsoViews, alter.steps = true, []alterStep{func(_ *binder, a *Alteration) { a.Schema = s.Newschema }}
	return alter
}

func (a *Alteration) setOptions(command *ast.AlterTableCmd) {
	var set []catalog.Option
	var reset []string
	for _, node := range command.Def.GetList().GetItems() {
		element := node.GetDefElem()
		option := bindOption(element)
		option.Name = strings.TrimPrefix(element.Defnamespace+"."+option.Name, ".")
		if command.Subtype == ast.AlterTableType_AT_SetRelOptions {
			if set = append(set, option.Option); option.Name == catalog.SpaceOption {
				a.Space = &option
			}
			continue
		}
		if element.Arg != nil {
			failf(noLocation, sqlerr.SyntaxError, "RESET must not include values for parameters")
		}
		refuseIf(option.Name == catalog.SpaceOption, element.Location, "RESET of a table's storage space")
		reset = append(reset, option.Name)
	}
	if err := a.Next.SetOptions(set, reset); err != nil {
		panic(err)
	}
}
