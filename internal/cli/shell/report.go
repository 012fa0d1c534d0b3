package shell

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/cli/render"
)

// report prints the failure of an item. A script's name, if there is one, and line come first.
func (s *Shell) report(err error, name string, it item) {
	if name != "" {
		fmt.Fprintf(s.streams.Err, "%s:%d: ", render.Printable(name), it.line)
	} else {
		it.line = 1
	}
	if e, ok := errors.AsType[*statementError](err); ok {
		fmt.Fprint(s.streams.Err, describe(e.PgError, e.sql, it.line))
	} else {
		fmt.Fprintf(s.streams.Err, "ERROR:  %s\n", render.PrintableLines(err.Error()))
	}
}

// describe lays out an error or notice about sql, which starts on the given line.
func describe(e *pgconn.PgError, sql string, firstLine int) string {
	text := fmt.Sprintf("%s:  %s", cmp.Or(e.Severity, "ERROR"), e.Message)
	if e.Severity == "ERROR" {
		text += fmt.Sprintf(" [%s]", e.Code)
	}
	text += "\n"
	if e.Position > 0 {
		text += pointAt(sql, int(e.Position)-1, firstLine)
	}
	for _, part := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if part[1] != "" {
			text += part[0] + ":  " + part[1] + "\n"
		}
	}
	return render.PrintableLines(text)
}

// pointAt shows the line of sql that has the given character, with a caret under that.
func pointAt(sql string, character, firstLine int) string {
	const beforeRunes, afterRunes = 50, 25
	offset := len(sql)
	for i := range sql {
		if character--; character < 0 {
			offset = i
			break
		}
	}
	label := fmt.Sprintf("LINE %d: ", firstLine+strings.Count(sql[:offset], "\n"))
	before := sql[strings.LastIndexByte(sql[:offset], '\n')+1 : offset]
	after, _, _ := strings.Cut(sql[offset:], "\n")
	if runes := []rune(before); len(runes) > beforeRunes {
		before = "..." + string(runes[len(runes)-beforeRunes:])
	}
	if runes := []rune(after); len(runes) > afterRunes {
		after = string(runes[:afterRunes]) + "..."
	}
	lead := render.PrintableLines(label + before)
	return lead + strings.TrimSuffix(after, "\r") + "\n" + strings.Repeat(" ", render.Width(lead)) + "^\n"
}
