package bind

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Explain shows the plan of a *Select, a *Change or a *CreateTable with a query.
type Explain struct {
	Statement Bound
	Analyze   bool
	// Summary asks for the planning and execution times.
	Summary bool
}

// Vacuum is VACUUM or ANALYZE, of every table in the database if it names none.
type Vacuum struct {
	Tables           []Name
	Compact, Analyze bool
}

func (b *binder) bindUtility(node *ast.Node) Bound {
	switch n := node.Node.(type) {
	case *ast.Node_TransactionStmt:
		return bindTransaction(n.TransactionStmt)
	case *ast.Node_VariableSetStmt:
		return bindSet(n.VariableSetStmt)
	case *ast.Node_AlterSystemStmt:
		return bindAlterSystem(n.AlterSystemStmt)
	case *ast.Node_VariableShowStmt:
		return bindShow(n.VariableShowStmt)
	case *ast.Node_DiscardStmt:
		return bindDiscard(n.DiscardStmt)
	case *ast.Node_DeallocateStmt:
		return &Deallocate{Name: n.DeallocateStmt.Name}
	case *ast.Node_ClosePortalStmt:
		return &Close{Name: n.ClosePortalStmt.Portalname}
	case *ast.Node_CreatedbStmt:
		return bindCreateDatabase(n.CreatedbStmt)
	case *ast.Node_DropdbStmt:
		refuseIf(len(n.DropdbStmt.Options) > 0, noLocation, "DROP DATABASE with options")
		return &DropDatabase{Name: n.DropdbStmt.Dbname, IfExists: n.DropdbStmt.MissingOk}
	case *ast.Node_CreateSchemaStmt:
		return bindCreateSchema(n.CreateSchemaStmt)
	case *ast.Node_CreateStmt:
		return b.bindCreateTable(n.CreateStmt)
	case *ast.Node_CreateTableAsStmt:
		return b.bindCreateTableAs(n.CreateTableAsStmt)
	case *ast.Node_ViewStmt:
		return b.bindCreateView(n.ViewStmt)
	case *ast.Node_IndexStmt:
		return bindCreateIndex(n.IndexStmt)
	case *ast.Node_DropStmt:
		return bindDrop(n.DropStmt)
	case *ast.Node_AlterTableStmt:
		return b.bindAlterTable(n.AlterTableStmt)
	case *ast.Node_RenameStmt:
		return b.bindRename(n.RenameStmt)
	case *ast.Node_AlterObjectSchemaStmt:
		return b.bindSetSchema(n.AlterObjectSchemaStmt)
	case *ast.Node_TruncateStmt:
		return bindTruncate(n.TruncateStmt)
	case *ast.Node_CopyStmt:
		return b.bindCopy(n.CopyStmt)
	case *ast.Node_ExplainStmt:
		return b.bindExplain(n.ExplainStmt)
	case *ast.Node_VacuumStmt:
		return bindVacuum(n.VacuumStmt)
	}
	panic(sqlerr.Unsupported("%s", commandName(node)))
}

// commandNames has the statements whose node is not named as users know them.
var commandNames = map[string]string{
	"CreateSeq": "CREATE SEQUENCE", "CreateTrig": "CREATE TRIGGER",
	"Grant": "GRANT or REVOKE", "CreateEnum": "CREATE TYPE", "CompositeType": "CREATE TYPE", "CheckPoint": "CHECKPOINT",
	"Define": "CREATE of a type, operator, aggregate or collation", "Rule": "CREATE RULE", "ConstraintsSet": "SET CONSTRAINTS",
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// commandName names a statement after its node: an AlterTableStmt is ALTER TABLE.
func commandName(node *ast.Node) string {
	name := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", node.Node), "*ast.Node_"), "Stmt")
	if known, ok := commandNames[name]; ok {
		return known
	}
	return strings.ToUpper(wordStart.ReplaceAllString(name, " $0"))
}

func (b *binder) bindExplain(s *ast.ExplainStmt) *Explain {
	explain := new(Explain)
	var summary *ast.DefElem
	for _, node := range s.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "analyze":
			explain.Analyze = optionIsOn(option)
		case "summary":
			summary = option
		case "format":
			refuseIf(optionText(option) != "text", option.Location, "an EXPLAIN format other than text")
		case "verbose": // A plan has one form, which is the full one.
			optionIsOn(option)
		case "costs", "timing":
			refuseIf(!optionIsOn(option), option.Location, "EXPLAIN without "+strings.ToUpper(option.Defname))
		case "buffers", "wal", "settings", "memory", "generic_plan", "serialize":
			refuseIf(optionIsOn(option), option.Location, "EXPLAIN option "+strings.ToUpper(option.Defname))
		default:
			failf(option.Location, sqlerr.SyntaxError, "unrecognized EXPLAIN option %q", option.Defname)
		}
	}
	if explain.Summary = explain.Analyze; summary != nil {
		explain.Summary = optionIsOn(summary)
	}
	explain.Statement = b.bindStatement(s.Query)
	return explain
}

func bindVacuum(s *ast.VacuumStmt) *Vacuum {
	vacuum := &Vacuum{Compact: s.IsVacuumcmd, Analyze: !s.IsVacuumcmd}
	for _, node := range s.Options {
		switch option := node.GetDefElem(); {
		case s.IsVacuumcmd && option.Defname == "analyze":
			vacuum.Analyze = optionIsOn(option)
		case s.IsVacuumcmd && (option.Defname == "full" || option.Defname == "freeze"):
			optionIsOn(option) // Every VACUUM gives space back, and rows have no age to freeze.
		default:
			refuseIf(true, option.Location, "option "+strings.ToUpper(option.Defname)+" of VACUUM or ANALYZE")
		}
	}
	for _, node := range s.Rels {
		target := node.GetVacuumRelation()
		refuseIf(len(target.VaCols) > 0, target.Relation.Location, "ANALYZE of some columns")
		vacuum.Tables = append(vacuum.Tables, nameOf(target.Relation))
	}
	return vacuum
}

// optionText spells an option's value, whatever its form. An option with no value is "true".
func optionText(option *ast.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case nil:
		return "true"
	case *ast.Node_String_:
		return arg.String_.Sval
	case *ast.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *ast.Node_Float:
		return arg.Float.Fval
	case *ast.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	case *ast.Node_AStar:
		return "*"
	case *ast.Node_AConst:
		return constantText(arg.AConst)
	case *ast.Node_TypeName: // The grammar takes a bare word for a type's name.
		return strings.Join(stringsOf(arg.TypeName.Names), ".")
	}
	panic(sqlerr.New(sqlerr.SyntaxError, "%s requires a single value", option.Defname).At(int(option.Location)))
}

func constantText(constant *ast.A_Const) string {
	switch value := constant.Val.(type) {
	case *ast.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.GetIval()))
	case *ast.A_Const_Fval:
		return value.Fval.GetFval()
	}
	return constant.GetSval().GetSval()
}

func optionIsOn(option *ast.DefElem) bool {
	switch strings.ToLower(optionText(option)) {
	case "true", "on", "1":
		return true
	case "false", "off", "0":
		return false
	}
	panic(sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", option.Defname).At(int(option.Location)))
}
