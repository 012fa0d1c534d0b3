package csv

import (
	"bytes"
	"math"
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

// morsel is a run of whole records, and where their fields lie.
type morsel struct {
	quoting
	opts *Options

	// The source sets these.
	data      []byte
	firstLine int64
	lineEnd   string
	hasHeader bool
	final     bool
	// after is a fault that follows the last record.
	after error

	// stops holds -1 and then the position of each delimiter, CR and LF that is not hidden,
	// so field i lies between stops[i-1] and stops[i]. lineStops holds those of CR and LF.
	stops, lineStops       []uint32
	nextStop, nextLineStop int
	// tangled has the dropped bytes other than quotes that enclose a whole field.
	tangled                vector.Mask
	anyDropped, anyTangled bool
	// badByte is where the first invalid UTF-8 is, or past the end.
	badByte int
	badUTF8 error

	stopMask, lineMask vector.Mask
	scratch            []byte
	// rewritten corrects linesBefore for the line ends that value overwrote.
	rewritten []lineShift
}

// lineShift says that the field at a position now holds that many fewer line ends.
type lineShift struct{ at, lines int }

// record is count fields, the first of which ends at stops[first].
type record struct{ first, count int }

func newMorsel(arena *memory.Arena, opts *Options) *morsel {
	return &morsel{quoting: quoting{arena: arena}, opts: opts}
}

// lineByte is the byte that counts lines.
func lineByte(lineEnd string) byte {
	if lineEnd == "\r" {
		return '\r'
	}
	return '\n'
}

// linesBefore counts the physical lines that end before a position.
func (m *morsel) linesBefore(at int) int64 {
	lines := bytes.Count(m.data[:at], []byte{lineByte(m.lineEnd)})
	for _, shift := range m.rewritten {
		if shift.at < at {
			lines += shift.lines
		}
	}
	return int64(lines)
}

// afterLastLineEnd returns the end of the last whole record before a position.
func (m *morsel) afterLastLineEnd(at int, lineEnd string) int {
	for lineEnd != "" && at >= 0 {
		if at = bytes.LastIndexByte(m.data[:at], lineByte(lineEnd)); at >= 0 && !m.hidden.Has(at) {
			return at + 1
		}
	}
	return 0
}

// index finds the fields.
func (m *morsel) index() {
	m.lineMask = m.match(m.lineMask, m.data, '\n')
	m.tangled = m.match(m.tangled, m.data, '\r')
	m.stopMask = m.match(m.stopMask, m.data, m.opts.Delimiter)
	words := vector.MaskWords(len(m.data))
	lines, stops, tangled := m.lineMask[:words], m.stopMask[:words], m.tangled[:words]
	hidden, dropped := m.hidden[:words], m.dropped[:words]
	for i := range stops {
		lines[i] = (lines[i] | tangled[i]) &^ hidden[i]
		stops[i] = stops[i]&^hidden[i] | lines[i]
	}
	m.stops = memory.Resize(m.arena, m.stops[:0], 1+stops.Count())
	m.stops[0] = math.MaxUint32
	kernel.MaskRows(m.stops[1:], stops)
	m.lineStops = memory.Resize(m.arena, m.lineStops[:0], lines.Count())
	kernel.MaskRows(m.lineStops, lines)
	m.nextStop, m.nextLineStop = 1, 0

	m.anyDropped, m.anyTangled = dropped.Any(), false
	if m.anyDropped {
		copy(tangled, dropped)
		if m.opts.Format == CSV {
			m.untangleEnclosingQuotes(words)
		}
		m.anyTangled = tangled.Any()
	}
	if m.badByte, m.badUTF8 = codec.CheckUTF8(m.data); m.badUTF8 == nil {
		m.badByte = len(m.data)
	} else if end := bytes.IndexAny(m.data[m.badByte:], "\r\n"); end > 0 {
		// The message quotes a few bytes, which must not depend on where the morsel ends.
		_, m.badUTF8 = codec.CheckUTF8(m.data[m.badByte:][:end])
	}
}

// untangleEnclosingQuotes clears the quotes that open just after a stop or close just before one.
func (m *morsel) untangleEnclosingQuotes(words int) {
	stopBefore := uint64(1)
	for i, stops := range m.stopMask[:words] {
		afterStop, beforeStop := stops<<1|stopBefore, stops>>1|m.stopMask[i+1]<<63
		m.tangled[i] &^= afterStop&m.hidden[i] | beforeStop&^m.hidden[i]
		stopBefore = stops >> 63
	}
}

// bounds returns where the field that ends at stops[i] lies.
func (m *morsel) bounds(i int) (from, to int) { return int(m.stops[i-1] + 1), int(m.stops[i]) }

// more reports whether there is another record.
func (m *morsel) more() bool { return m.nextLineStop < len(m.lineStops) }

// next returns the next record, which probably has the expected count of fields. Under COPY's
// rules it is a fault for it to end otherwise than the first did.
func (m *morsel) next(expected int) (record, *sqlerr.Error) {
	first, end := m.nextStop, m.lineStops[m.nextLineStop]
	last := first + expected - 1
	if last >= len(m.stops) || m.stops[last] != end {
		last, _ = slices.BinarySearch(m.stops[first:], end)
		last += first
	}
	r, step := record{first, last + 1 - first}, 1
	if m.data[end] == '\r' && m.lineEnd != "\r" && int(end)+1 < len(m.data) && m.data[end+1] == '\n' {
		step = 2
	}
	m.nextStop, m.nextLineStop = last+step, m.nextLineStop+step
	if (step != len(m.lineEnd) || m.data[end] != m.lineEnd[0]) && m.opts.loose == nil {
		return r, m.strayLineEnd(m.data[end])
	}
	return r, nil
}

func (m *morsel) strayLineEnd(b byte) *sqlerr.Error {
	name, escape := "newline", `\n`
	if b == '\r' {
		name, escape = "carriage return", `\r`
	}
	if m.opts.Format == Text {
		return badFormat("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escape, name)
	}
	return badFormat("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name)
}

// isBlank reports whether data[from:to] has nothing but empty fields and spaces.
func (m *morsel) isBlank(from, to int) bool {
	for at := from; at < to; at++ {
		b := m.data[at]
		if !m.dropped.Has(at) && (m.hidden.Has(at) || b != m.opts.Delimiter && b != ' ' && b != '\t' && !isLineEnd(b)) {
			return false
		}
	}
	return true
}

// blankFrom reports whether a record has nothing in the given field and those after it.
func (m *morsel) blankFrom(r record, field int) bool {
	return m.isBlank(int(m.stops[r.first+field-1]+1), int(m.stops[r.first+r.count-1]))
}

// value returns the field at data[from:to] without its quotes and escapes. It may rewrite the
// field in place, so it is called once for each.
func (m *morsel) value(from, to int) (vector.Span, error) {
	if !m.anyTangled || nextSet(m.tangled, from, to) == to {
		if m.dropped.Has(from) {
			from, to = from+1, to-1
		}
		return vector.NewSpan(from, to-from), nil
	}
	field := m.data[from:to]
	if m.opts.Format == Text {
		m.scratch = unescape(m.scratch[:0], field)
		if _, err := codec.CheckUTF8(m.scratch); err != nil {
			return 0, err
		}
	} else {
		start, end := from, to
		if m.opts.loose != nil {
			start, end = nextSet(m.dropped, from, to), from+len(bytes.TrimRight(field, " "))
			if !m.dropped.Has(end - 1) {
				return 0, badFormat("text follows the closing quote").
					WithHint(`If quotes are ordinary characters in this file, pass quote => ''. If a backslash escapes them, pass escape => '\'.`)
			}
		}
		m.scratch = m.unquote(m.scratch[:0], m.data, start, end)
	}
	line := []byte{lineByte(m.lineEnd)}
	before := bytes.Count(field, line)
	copy(field, m.scratch)
	if lost := before - bytes.Count(field, line); lost != 0 {
		m.rewritten = append(m.rewritten, lineShift{from, lost})
	}
	return vector.NewSpan(from, len(m.scratch)), nil
}
