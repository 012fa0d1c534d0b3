package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/basalt/basalt/internal/types"
)

// csvPrinter tells NULL from the empty string as COPY does, which encoding/csv cannot.
type csvPrinter struct {
	w       *bufio.Writer
	columns []Column
	line    []byte
}

func newCSVPrinter(w *bufio.Writer, columns []Column) *csvPrinter {
	p := &csvPrinter{w: w, columns: make([]Column, len(columns))}
	names := make([][]byte, len(columns))
	for i, column := range columns {
		names[i] = []byte(column.Name)
	}
	p.Row(names)
	p.columns = columns
	return p
}

func (p *csvPrinter) Row(values [][]byte) {
	line := p.line[:0]
	for i, value := range values {
		if i > 0 {
			line = append(line, ',')
		}
		if kind := p.columns[i].Kind; (kind == types.KindUnknown || types.Type{Kind: kind}.IsString()) && isFormula(value) {
			value = append([]byte{'\''}, value...)
		}
		if value != nil && len(value) == 0 || bytes.ContainsAny(value, ",\"\r\n") {
			line = append(append(append(line, '"'), bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...), '"')
		} else {
			line = append(line, value...)
		}
	}
	p.line = append(line, '\n')
	put(p.w, p.line)
}

func (p *csvPrinter) End() {}

var signedNumber = regexp.MustCompile(`^[-+][0-9.]*$`)

// isFormula reports whether a spreadsheet would run the text instead of showing it.
func isFormula(text []byte) bool {
	return len(text) > 1 && strings.IndexByte("=+-@\t\r", text[0]) >= 0 && !signedNumber.Match(text)
}

// jsonPrinter prints an array with an object on each line. Numbers keep all their digits.
type jsonPrinter struct {
	w       *bufio.Writer
	columns []Column
	keys    [][]byte
	started bool
	line    bytes.Buffer
	encoder *json.Encoder
}

func newJSONPrinter(w *bufio.Writer, columns []Column) *jsonPrinter {
	p := &jsonPrinter{w: w, columns: columns}
	p.encoder = json.NewEncoder(&p.line)
	p.encoder.SetEscapeHTML(false)
	taken := map[string]bool{}
	for _, column := range columns {
		// Readers keep only one of two equal keys.
		name := column.Name
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		p.line.Reset()
		p.writeString(name)
		p.keys = append(p.keys, append(bytes.Clone(p.line.Bytes()), ':'))
	}
	return p
}

func (p *jsonPrinter) writeString(s string) {
	_ = p.encoder.Encode(s) // A string into a buffer cannot fail.
	p.line.Truncate(p.line.Len() - len("\n"))
}

func (p *jsonPrinter) Row(values [][]byte) {
	p.line.Reset()
	if p.started {
		p.line.WriteString(",\n{")
	} else {
		p.line.WriteString("[\n{")
	}
	p.started = true
	for i, value := range values {
		if i > 0 {
			p.line.WriteByte(',')
		}
		p.line.Write(p.keys[i])
		switch column := p.columns[i]; {
		case value == nil:
			p.line.WriteString("null")
		case column.Kind == types.KindBool && string(value) == "t":
			p.line.WriteString("true")
		case column.Kind == types.KindBool:
			p.line.WriteString("false")
		case column.isNumber() && json.Valid(value): // NaN and Infinity are not.
			p.line.Write(value)
		default:
			p.writeString(string(value))
		}
	}
	p.line.WriteByte('}')
	put(p.w, p.line.Bytes())
}

func (p *jsonPrinter) End() {
	if p.started {
		put(p.w, []byte("\n]\n"))
	} else {
		put(p.w, []byte("[]\n"))
	}
}
