package render

import (
	"bufio"
	"fmt"

	"github.com/rivo/uniseg"
)

const (
	// The widths of columns come from the first rows, so that the rest can stream.
	measuredRows  = 1000
	measuredBytes = 4 << 20
	// maxWidth keeps one long value from padding every row. No value is ever cut.
	maxWidth = 120
)

type tablePrinter struct {
	w       *bufio.Writer
	columns []Column
	widths  []int
	// held has the header and the rows being measured, and is nil once they are printed.
	held            [][]string
	heldBytes, rows int
	line            []byte
}

func newTablePrinter(w *bufio.Writer, columns []Column) *tablePrinter {
	p := &tablePrinter{w: w, columns: columns, widths: make([]int, len(columns))}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = Printable(column.Name)
	}
	p.hold(names)
	return p
}

func (p *tablePrinter) Row(values [][]byte) {
	cells := make([]string, len(values))
	for i, value := range values {
		if cells[i] = "NULL"; value != nil {
			cells[i] = Printable(string(value))
		}
	}
	if p.rows++; p.held == nil {
		p.print(cells)
	} else if p.hold(cells); p.rows == measuredRows || p.heldBytes > measuredBytes {
		p.release()
	}
}

func (p *tablePrinter) End() {
	if p.held != nil {
		p.release()
	}
	if p.rows == 1 {
		fmt.Fprint(p.w, "(1 row)\n")
	} else {
		fmt.Fprintf(p.w, "(%d rows)\n", p.rows)
	}
}

func (p *tablePrinter) hold(cells []string) {
	for i, cell := range cells {
		p.widths[i] = max(p.widths[i], min(Width(cell), maxWidth))
		p.heldBytes += len(cell)
	}
	p.held = append(p.held, cells)
}

func (p *tablePrinter) release() {
	p.print(p.held[0])
	var rule []byte
	for i, width := range p.widths {
		if i > 0 {
			rule = append(rule, '+')
		}
		rule = repeat(rule, '-', width+2)
	}
	put(p.w, append(rule, '\n'))
	for _, cells := range p.held[1:] {
		p.print(cells)
	}
	p.held = nil
}

func (p *tablePrinter) print(cells []string) {
	line := p.line[:0]
	for i, cell := range cells {
		if i > 0 {
			line = append(line, " |"...)
		}
		line = append(line, ' ')
		switch padding := p.widths[i] - Width(cell); {
		case p.columns[i].isNumber():
			line = append(repeat(line, ' ', padding), cell...)
		case i < len(cells)-1:
			line = repeat(append(line, cell...), ' ', padding)
		default:
			line = append(line, cell...)
		}
	}
	p.line = append(line, '\n')
	put(p.w, p.line)
}

// Width is how many cells of a terminal some printable text takes.
func Width(s string) int {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return uniseg.StringWidth(s)
		}
	}
	return len(s)
}

func repeat(dst []byte, b byte, n int) []byte {
	for range n {
		dst = append(dst, b)
	}
	return dst
}
