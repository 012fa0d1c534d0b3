package session

import (
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// maxPrepared bounds the statements that a session keeps. Drivers cache a few hundred.
const maxPrepared = 10_000

// ErrResultChanged fails a prepared statement whose columns are no longer those it described.
var ErrResultChanged = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")

// Statement is a parsed statement. It is bound afresh for each execution, so it never reads a
// stale schema, and the optimiser sees its arguments as constants.
type Statement struct {
	tree parse.Statement
	text string
	// batched is set if it came in one message with others, which makes them a transaction block.
	batched bool

	// A prepared statement has told its client of its parameters and fields.
	prepared   bool
	parameters []types.Type
	fields     []bind.Field
}

// Text is the SQL to which the positions of errors refer.
func (s *Statement) Text() string { return s.text }

// Empty reports whether the text held only blanks, comments and semicolons.
func (s *Statement) Empty() bool { return s.tree.Node == nil && s.tree.Command == nil }

// Parameters are the types of a prepared statement's $1, $2, ...
func (s *Statement) Parameters() []types.Type { return s.parameters }

// Fields describe a prepared statement's rows. They are nil if it returns none.
func (s *Statement) Fields() []bind.Field { return s.fields }

// Parse reads the statements of a simple query, which ends the life of the unnamed prepared one.
func (s *Session) Parse(sql string) ([]*Statement, error) {
	s.CloseStatement("")
	trees, err := parse.Statements(sql)
	statements := make([]*Statement, len(trees))
	for i, tree := range trees {
		statements[i] = &Statement{tree: tree, text: sql, batched: len(trees) > 1}
	}
	return statements, err
}

// Prepare parses one statement, finds the types of its parameters and rows, and keeps it under a
// name. The OIDs are those of the leading parameters, or zero for a type to be inferred.
func (s *Session) Prepare(name, sql string, oids []uint32) error {
	s.CloseStatement("")
	if s.statements[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	if len(s.statements) >= maxPrepared {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session may have at most %d prepared statements", maxPrepared)
	}
	trees, err := parse.Statements(sql)
	if err != nil {
		return err
	}
	if len(trees) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	params := &bind.Params{Types: make([]types.Type, len(oids)), Infer: true}
	for i, oid := range oids {
		kind, known := types.KindByOID(oid)
		if !known && oid != 0 {
			return sqlerr.Unsupported("the type of parameter $%d (OID %d)", i+1, oid)
		}
		params.Types[i].Kind = kind
	}
	statement := &Statement{text: sql, prepared: true}
	if len(trees) == 1 {
		statement.tree = trees[0]
	}
	portal := s.newPortal(statement)
	defer portal.close()
	if err := portal.bind(params, Arguments{}); err != nil {
		return err
	}
	statement.parameters, statement.fields = params.Types, portal.fields
	s.statements[name] = statement
	return nil
}

// Statement finds a prepared statement.
func (s *Session) Statement(name string) (*Statement, error) {
	if statement := s.statements[name]; statement != nil {
		return statement, nil
	}
	if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

// Describe finds a prepared statement whose fields are to be described, which a failed
// transaction does not allow.
func (s *Session) Describe(name string) (*Statement, error) {
	statement, err := s.Statement(name)
	if err == nil && s.txn.failed && statement.fields != nil {
		return nil, errFailedTransaction
	}
	return statement, err
}

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) { delete(s.statements, name) }

func sameShape(a, b []bind.Field) bool {
	return slices.EqualFunc(a, b, func(a, b bind.Field) bool { return a.Name == b.Name && a.Type == b.Type })
}

// Formats say which of a list of values are binary (1) and which text (0). No format means text,
// and one stands for all.
type Formats []int16

// Binary reports whether value i is binary.
func (f Formats) Binary(i int) bool { return len(f) > 0 && f[min(i, len(f)-1)] == 1 }

func (f Formats) check(values int, what string) error {
	if len(f) > 1 && len(f) != values {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d formats for %d %s", len(f), values, what)
	}
	for _, code := range f {
		if code != 0 && code != 1 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

// Arguments are the values of a statement's parameters, as the client sent them. Nil is NULL.
type Arguments struct {
	Values  [][]byte
	Formats Formats
}

// decoder turns arguments into values, in vectors that it reuses.
type decoder struct{ raw, typed vector.Vector }

func (d *decoder) decode(arguments Arguments, parameters []types.Type, env *types.Env) ([]types.Value, error) {
	if len(arguments.Values) != len(parameters) {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but the prepared statement requires %d",
			len(arguments.Values), len(parameters))
	}
	if err := arguments.Formats.check(len(parameters), "parameters"); err != nil {
		return nil, err
	}
	values := make([]types.Value, len(parameters))
	for i, data := range arguments.Values {
		var err error
		if values[i], err = d.decodeOne(data, arguments.Formats.Binary(i), parameters[i], env); err != nil {
			return nil, sqlerr.From(err).In("parameter $%d", i+1)
		}
	}
	return values, nil
}

func (d *decoder) decodeOne(data []byte, binary bool, t types.Type, env *types.Env) (_ types.Value, err error) {
	const keptBytes = 64 << 10
	if data == nil {
		return types.Null, nil
	}
	if len(data) > keptBytes {
		d = new(decoder)
	}
	d.raw.Reset(types.Text, 1)
	d.raw.SetBytes(0, data)
	d.typed.Reset(t, 1)
	if binary {
		_, err = codec.ParseBinary(&d.raw, &d.typed, env)
	} else if _, err = codec.CheckUTF8(data); err == nil {
		_, err = codec.ParseText(&d.raw, &d.typed, env)
	}
	if err != nil {
		return types.Null, err
	}
	return d.typed.Value(0), nil
}
