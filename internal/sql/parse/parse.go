// Package parse reads SQL text with a port of PostgreSQL's grammar. It shields that parser from
// text that would exhaust it, and gives its errors PostgreSQL's codes and places.
package parse

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Statement is one parsed statement. Its tree is never changed, so it may be bound many times.
type Statement struct {
	// Node's locations are byte offsets in the whole text that was parsed.
	Node *ast.Node
	// Command is set instead of Node for a statement of Basalt's own.
	Command *Command
	// Text is this statement alone.
	Text string

	// offset is at one end of the statement, and so orders it among the others.
	offset int
}

// Statements parses statements that semicolons separate. Empty ones are dropped.
func Statements(sql string) (statements []Statement, err error) {
	defer sqlerr.Recover(&err)
	if err := checkText(sql); err != nil {
		return nil, err
	}
	if statements, err = ordinary(sql); err != nil {
		return withCommands(sql, err)
	}
	return statements, nil
}

// ordinary parses text that is all in PostgreSQL's grammar.
func ordinary(sql string) ([]Statement, error) {
	tree, err := oliphant.Parse(sql)
	if err != nil {
		return nil, locate(sql, err)
	}
	statements := make([]Statement, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		text := sql[raw.StmtLocation:]
		if raw.StmtLen > 0 {
			text = text[:raw.StmtLen]
		}
		text = strings.TrimRightFunc(text, unicode.IsSpace)
		statements[i] = Statement{Node: raw.Stmt, Text: strings.TrimSpace(text), offset: int(raw.StmtLocation) + len(text)}
	}
	return statements, nil
}

func checkText(sql string) error {
	if len(sql) > MaxBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "query text is longer than %d bytes", MaxBytes).
			WithHint("Load large amounts of data with COPY.")
	}
	if !utf8.ValidString(sql) || strings.IndexByte(sql, 0) >= 0 {
		for at, r := range sql {
			if r == 0 || r == utf8.RuneError && !strings.HasPrefix(sql[at:], string(utf8.RuneError)) {
				return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, sql[at]).At(at)
			}
		}
	}
	return guard(sql)
}

// maxRetries bounds the work of finding a syntax error in nested subqueries.
const maxRetries = 8

// locate finds the real place of a syntax error. The parser blames one inside a subquery on that
// subquery's first keyword; parsed alone, the subquery shows its own fault.
func locate(sql string, err error) *sqlerr.Error {
	blamed := convert(sql, 0, err)
	for range maxRetries {
		at := blamed.Position - 1
		if at <= 0 || !strings.HasPrefix(blamed.Message, "syntax error") {
			break
		}
		open, end, ok := subqueryAround(sql, at)
		if !ok {
			break
		}
		if _, err = oliphant.Parse(sql[open:end]); err == nil {
			break // The subquery is sound, but may not stand here.
		}
		inner := convert(sql, open, err)
		if inner.Position != 0 && inner.Position <= blamed.Position {
			break
		}
		blamed = inner
	}
	return blamed
}

// subqueryAround finds the parentheses of the subquery whose first keyword is at an offset.
func subqueryAround(sql string, at int) (open, end int, ok bool) {
	s := skimmer{sql: sql}
	previous, depth := tokenEnd, 1
	for t := s.next(); s.start < at && t != tokenEnd; t = s.next() {
		previous, open = t, s.start
	}
	if previous != tokenOpen || sql[open] != '(' || classify(sql[s.start:s.end]) != tokenQuery {
		return 0, 0, false
	}
	for depth > 0 {
		switch s.next() {
		case tokenOpen:
			depth++
		case tokenClose:
			depth--
		case tokenEnd:
			depth = 0
		}
	}
	return open, s.end, true
}

// convert takes the parser's error for the text that starts at offset.
func convert(sql string, offset int, err error) *sqlerr.Error {
	cause, ok := errors.AsType[*parser.Error](err)
	if !ok {
		return sqlerr.From(err)
	}
	e := sqlerr.New(codeOf(cause.Message), "%s", cause.Message)
	if cause.Cursorpos == 0 {
		return e
	}
	for range cause.Cursorpos - 1 { // The parser counts characters.
		_, size := utf8.DecodeRuneInString(sql[offset:])
		offset += size
	}
	return e.At(offset)
}

// codeOf recovers the SQLSTATE, which the parser drops, of the few errors that are not 42601.
func codeOf(message string) sqlerr.Code {
	switch {
	case strings.Contains(message, " at or near "):
	case strings.HasPrefix(message, "invalid byte sequence"):
		return sqlerr.CharacterNotInRepertoire
	case strings.HasPrefix(message, "invalid Unicode escape"):
		return sqlerr.InvalidEscapeSequence
	case strings.HasPrefix(message, "precision for type float"):
		return sqlerr.InvalidParameterValue
	case strings.HasSuffix(message, "not yet implemented"), strings.HasSuffix(message, "no longer supported"):
		return sqlerr.FeatureNotSupported
	}
	return sqlerr.SyntaxError
}
