// Package render prints query results as they arrive, as a table, CSV or JSON.
package render

import (
	"bufio"
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/types"
)

// Format is a way to print rows. It is also the value of a flag.
type Format string

// The formats.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

// Set chooses a format by name.
func (f *Format) Set(name string) error {
	switch chosen := Format(strings.ToLower(name)); chosen {
	case Table, CSV, JSON:
		*f = chosen
		return nil
	}
	return errors.New("the formats are table, csv and json")
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "FORMAT" }

// Column describes a column of a result. A type that Basalt lacks has KindUnknown.
type Column struct {
	Name string
	Kind types.Kind
}

func (c Column) isNumber() bool { return c.Kind >= types.KindInt2 && c.Kind <= types.KindNumeric }

// Printer prints one result. Write errors show when its bufio.Writer is flushed.
type Printer interface {
	// Row prints values in PostgreSQL's text form, where nil is NULL. It does not keep them.
	Row(values [][]byte)
	// End finishes a result that is complete.
	End()
}

// NewPrinter starts a result.
func (f Format) NewPrinter(w *bufio.Writer, columns []Column) Printer {
	switch f {
	case CSV:
		return newCSVPrinter(w, columns)
	case JSON:
		return newJSONPrinter(w, columns)
	}
	return newTablePrinter(w, columns)
}

// Printable spells as escapes the characters that would command a terminal or reorder its text.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, commandsTerminal) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if commandsTerminal(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PrintableLines is Printable for text whose line breaks are meant.
func PrintableLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

func commandsTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// put writes to a writer that keeps its first error for Flush.
func put(w *bufio.Writer, b []byte) { _, _ = w.Write(b) }
