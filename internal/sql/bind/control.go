package bind

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sqlerr"
)

// Begin starts a transaction block. Modes are settings that last as long as it does.
type Begin struct {
	Modes []Setting
	Tag   string
}

// End is COMMIT or ROLLBACK. With Chain, a new block starts in the same modes.
type End struct{ Commit, Chain bool }

// Savepoint is SAVEPOINT, Release is RELEASE, and RollbackTo is ROLLBACK TO.
type (
	Savepoint  struct{ Name string }
	Release    struct{ Name string }
	RollbackTo struct{ Name string }
)

// Setting gives a setting a list of values, or its first value again if the list is nil.
type Setting struct {
	Name   string
	Values []string
}

// Set is SET in any of its forms, or RESET of one setting.
type Set struct {
	Settings []Setting
	Local    bool
	Tag      string
}

// AlterSystem gives a setting its value for all sessions. With no name it is ALTER SYSTEM RESET ALL.
type AlterSystem struct{ Setting }

// ResetAll is RESET ALL.
type ResetAll struct{}

// Show prints a setting, or all if Name is empty. Name is in lower case.
type Show struct{ Name string }

// Discard is DISCARD ALL, or one of the other forms, for which a session holds nothing.
type Discard struct {
	All bool
	Tag string
}

// Deallocate forgets a prepared statement, or all if Name is empty.
type Deallocate struct{ Name string }

// Close closes a portal, or all if Name is empty.
type Close struct{ Name string }

// Controls reports whether a statement is about the session alone, and so takes no snapshot.
func Controls(s parse.Statement) bool {
	switch s.Node.GetNode().(type) {
	case *ast.Node_TransactionStmt, *ast.Node_VariableSetStmt, *ast.Node_VariableShowStmt,
		*ast.Node_DiscardStmt, *ast.Node_DeallocateStmt, *ast.Node_ClosePortalStmt:
		return true
	}
	return false
}

// Shows reports whether a statement is SHOW.
func Shows(s parse.Statement) bool { return s.Node.GetVariableShowStmt() != nil }

// EndsTransaction reports whether a statement is COMMIT, ROLLBACK or ROLLBACK TO, which a
// failed transaction accepts.
func EndsTransaction(s parse.Statement) bool {
	kind := s.Node.GetTransactionStmt().GetKind()
	return kind == ast.TransactionStmtKind_TRANS_STMT_COMMIT || kind == ast.TransactionStmtKind_TRANS_STMT_ROLLBACK ||
		kind == ast.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO
}

func bindTransaction(s *ast.TransactionStmt) Bound {
	switch s.Kind {
	case ast.TransactionStmtKind_TRANS_STMT_BEGIN:
		return &Begin{Modes: bindModes(s.Options, ""), Tag: "BEGIN"}
	case ast.TransactionStmtKind_TRANS_STMT_START:
		return &Begin{Modes: bindModes(s.Options, ""), Tag: "START TRANSACTION"}
	case ast.TransactionStmtKind_TRANS_STMT_COMMIT:
		return &End{Commit: true, Chain: s.Chain}
	case ast.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return &End{Chain: s.Chain}
	case ast.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return &Savepoint{Name: s.SavepointName}
	case ast.TransactionStmtKind_TRANS_STMT_RELEASE:
		return &Release{Name: s.SavepointName}
	case ast.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return &RollbackTo{Name: s.SavepointName}
	}
	panic(sqlerr.Unsupported("two-phase commit"))
}

// bindModes reads transaction modes, which the grammar names after their settings.
func bindModes(options []*ast.Node, prefix string) (modes []Setting) {
	for _, node := range options {
		option := node.GetDefElem()
		modes = append(modes, Setting{Name: prefix + option.Defname, Values: []string{optionText(option)}})
	}
	return modes
}

func bindSet(s *ast.VariableSetStmt) Bound {
	set := &Set{Settings: []Setting{{Name: s.Name}}, Local: s.IsLocal, Tag: "SET"}
	switch s.Kind {
	case ast.VariableSetKind_VAR_RESET_ALL:
		return &ResetAll{}
	case ast.VariableSetKind_VAR_RESET:
		set.Tag = "RESET"
	case ast.VariableSetKind_VAR_SET_DEFAULT:
	case ast.VariableSetKind_VAR_SET_VALUE:
		refuseIf(s.Name == "role" || s.Name == "session_authorization", noLocation, "changing a session's role")
		for _, arg := range s.Args {
			refuseIf(arg.GetAConst() == nil, locationOf(arg), "a setting's value that is not a word, string or number")
			set.Settings[0].Values = append(set.Settings[0].Values, constantText(arg.GetAConst()))
		}
	case ast.VariableSetKind_VAR_SET_MULTI:
		switch s.Name {
		case "TRANSACTION":
			set.Settings, set.Local = bindModes(s.Args, ""), true
		case "SESSION CHARACTERISTICS":
			set.Settings = bindModes(s.Args, "default_")
		default:
			refuseIf(true, noLocation, "SET "+s.Name)
		}
	default:
		refuseIf(true, noLocation, "SET ... FROM CURRENT")
	}
	return set
}

func bindAlterSystem(s *ast.AlterSystemStmt) *AlterSystem {
	if set, ok := bindSet(s.Setstmt).(*Set); ok {
		return &AlterSystem{set.Settings[0]}
	}
	return &AlterSystem{}
}

func bindShow(s *ast.VariableShowStmt) *Show {
	if s.Name == "all" {
		return &Show{}
	}
	return &Show{Name: strings.ToLower(s.Name)}
}

func bindDiscard(s *ast.DiscardStmt) *Discard {
	return &Discard{All: s.Target == ast.DiscardMode_DISCARD_ALL, Tag: strings.ReplaceAll(s.Target.String(), "_", " ")}
}
