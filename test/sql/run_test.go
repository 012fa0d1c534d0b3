package sql_test

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/types"
)

const (
	separator = " | "
	null      = "NULL"
	// patience ends a statement that hangs.
	patience = time.Minute
)

// outcome is what a server made of a record.
type outcome struct {
	params []uint32
	fields []pgconn.FieldDescription
	rows   [][][]byte
	err    *pgconn.PgError
}

// run returns an error only if the connection is lost.
func (r *record) run(ctx context.Context, conn *pgconn.PgConn) (o outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	read := func(reader *pgconn.ResultReader) error {
		o.fields = slices.Clone(reader.FieldDescriptions())
		result := reader.Read()
		o.rows = result.Rows
		return result.Err
	}
	if params := r.params(); params != nil {
		var prepared *pgconn.StatementDescription
		if prepared, err = conn.Prepare(ctx, "", r.sql, nil); err == nil {
			err = read(conn.ExecPrepared(ctx, "", params, nil, nil))
			o.params, o.fields = prepared.ParamOIDs, prepared.Fields
		}
	} else {
		results := conn.Exec(ctx, r.sql)
		for results.NextResult() && read(results.ResultReader()) == nil {
		}
		err = results.Close()
	}
	if errors.As(err, &o.err) {
		err = nil
	}
	return o, err
}

// check describes how an outcome differs from what the record expects, if it does.
func (r *record) check(o outcome) string {
	if r.command[0] == "statement" && r.command[1] == "error" {
		if o.err == nil {
			return "no error"
		}
		if got := errorCommand(o.err); len(got) < len(r.command) || !slices.Equal(got[:len(r.command)], r.command) {
			return fmt.Sprintf("got %s: %s", strings.Join(got[1:], " "), o.err.Message)
		}
		return ""
	}
	if o.err != nil {
		return o.err.Error()
	}
	if r.command[0] == "statement" {
		return ""
	}
	if got := r.render(o); !slices.Equal(got, r.want) {
		return "got:\n" + strings.Join(got, "\n")
	}
	return ""
}

// adopt makes the record expect an outcome.
func (r *record) adopt(o outcome) {
	switch {
	case r.check(o) == "":
	case o.err != nil:
		r.command = errorCommand(o.err)
	case r.command[0] == "query":
		r.want = r.render(o)
	default:
		r.command = []string{"statement", "ok"}
	}
}

func errorCommand(err *pgconn.PgError) []string {
	command := []string{"statement", "error", err.Code}
	if err.Position > 0 {
		command = append(command, "at", strconv.Itoa(int(err.Position)))
	}
	return command
}

func (r *record) render(o outcome) (lines []string) {
	letters := r.typeLetters()
	rows := make([][]string, len(o.rows))
	for i, row := range o.rows {
		for column, value := range row {
			letter := byte(0)
			if column < len(letters) {
				letter = letters[column]
			}
			rows[i] = append(rows[i], renderValue(value, letter))
		}
	}
	if slices.Contains(r.command, "rowsort") {
		slices.SortFunc(rows, slices.Compare)
	}
	if letters != "" {
		return r.listOrHash(slices.Concat(rows...))
	}
	for i, oid := range o.params {
		lines = append(lines, fmt.Sprintf("$%d %s", i+1, typeName(oid, -1)))
	}
	var header []string
	for _, f := range o.fields {
		header = append(header, f.Name+" "+typeName(f.DataTypeOID, f.TypeModifier))
	}
	lines = append(lines, "["+strings.Join(header, separator)+"]")
	for _, row := range rows {
		if len(row) == 0 {
			row = []string{"(no columns)"}
		}
		lines = append(lines, strings.Join(row, separator))
	}
	return lines
}

func (r *record) listOrHash(values []string) []string {
	if slices.Contains(r.command, "valuesort") {
		slices.Sort(values)
	}
	if len(r.want) == 1 && strings.Contains(r.want[0], " values hashing to ") {
		return []string{fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum([]byte(strings.Join(values, "\n")+"\n")))}
	}
	return values
}

// renderValue prints numbers as SQLite does where a letter asks for it, and keeps spaces visible.
func renderValue(value []byte, letter byte) string {
	text := string(value)
	if value == nil {
		return null
	}
	if text == "" {
		return "(empty)"
	}
	number, _ := strconv.ParseFloat(text, 64) // To SQLite, other text is zero.
	if _, notInteger := strconv.ParseInt(text, 10, 64); letter == 'I' && notInteger != nil {
		return strconv.FormatInt(int64(number), 10)
	} else if letter == 'R' {
		return strconv.FormatFloat(number, 'f', 3, 64)
	}
	if letter == 0 && (strings.TrimSpace(text) != text || strings.Contains(text, "\n")) {
		return strconv.Quote(text)
	}
	return text
}

func typeName(oid uint32, modifier int32) string {
	const header = 4
	kind, ok := types.KindByOID(oid)
	switch name := kind.CatalogName(); {
	case !ok:
		return fmt.Sprintf("oid %d", oid)
	case modifier < 0 || kind == types.KindInterval: // Basalt has no modifiers for intervals.
		return name
	case kind == types.KindNumeric:
		return fmt.Sprintf("%s(%d,%d)", name, (modifier-header)>>16, (modifier-header)&0xffff)
	case types.Type{Kind: kind}.IsString():
		return fmt.Sprintf("%s(%d)", name, modifier-header)
	default:
		return fmt.Sprintf("%s(%d)", name, modifier)
	}
}
