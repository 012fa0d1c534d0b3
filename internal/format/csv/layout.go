package csv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// The layout is judged from this many records, or from those in headBytes if they are long.
	headRecords = 200
	headBytes   = 1 << 20
	// headStepBytes is small so that little is read past the last record that is wanted.
	headStepBytes = 16 << 10
	// maxColumns is the most that a table can have.
	maxColumns = 1600
	// maxNameBytes is where SQL cuts a name, so that a longer one could not be written.
	maxNameBytes = 63
)

// delimiters are tried in this order, and the first wins a tie: commas are common inside values.
var delimiters = []byte("\t;|,")

// headRecord is a record from the top of a file that is not blank.
type headRecord struct {
	line int64
	// cells are trimmed, and empty for NULL.
	cells []string
	// used counts the cells up to the last that is not empty, and filled those that are not empty.
	used, filled int
	// spaced says that a space follows some delimiter, and tight that an unquoted value does.
	spaced, tight bool
	// broken says that the quotes make no sense with this delimiter.
	broken bool
}

// head is the top of a file as one delimiter splits it.
type head struct {
	delimiter byte
	records   []headRecord
	// usual is the commonest count of fields. Later records weigh more, since titles come first.
	usual int
}

// readHead splits the top of a file. A fault after the first record is left for the scan to report.
func readHead(ctx context.Context, file io.ReaderAt, size int64, name string, opts Options) (head, error) {
	s := newSource(ctx, io.NewSectionReader(file, 0, size), name, nil, opts, nil)
	s.morselBytes = headStepBytes
	m, h := newMorsel(nil, &opts), head{delimiter: opts.Delimiter}
	for read := 0; len(h.records) < headRecords && (read < headBytes || len(h.records) < 2); read += len(m.data) {
		if _, ok := s.claim(m); !ok {
			break
		}
		m.index()
		for m.more() && len(h.records) < headRecords {
			if rec, _ := m.next(1); !m.blankFrom(rec, 0) {
				h.records = append(h.records, m.headRecord(rec))
			}
		}
		if m.badUTF8 != nil {
			return h, s.locate(notUTF8(m.badUTF8), m.firstLine+m.linesBefore(m.badByte), -1)
		}
		if m.after != nil && len(h.records) == 0 {
			return h, m.after
		}
	}
	votes := map[int]int{}
	for i, r := range h.records {
		n := len(r.cells)
		if votes[n] += i + 1; votes[n] > votes[h.usual] || votes[n] == votes[h.usual] && n > h.usual {
			h.usual = n
		}
	}
	return h, nil
}

func (m *morsel) headRecord(rec record) headRecord {
	start, _ := m.bounds(rec.first)
	r := headRecord{line: m.firstLine + m.linesBefore(start)}
	for i := range min(rec.count, maxColumns+1) {
		from, to := m.bounds(rec.first + i)
		if i > 0 && from < to {
			r.spaced = r.spaced || m.data[from] == ' '
			r.tight = r.tight || m.data[from] != ' ' && m.data[from] != m.opts.Quote
		}
		span, err := m.value(from, to)
		cell := string(bytes.TrimSpace(span.In(m.data)))
		if cell == m.opts.Null {
			cell = ""
		} else if cell != "" {
			r.used, r.filled = i+1, r.filled+1
		}
		r.cells, r.broken = append(r.cells, cell), r.broken || err != nil
	}
	return r
}

// score says how much like a table the head is: by its records of the usual width, and then by
// its share of cells that are more than text.
func (h head) score() float64 {
	if h.usual < 2 {
		return 0
	}
	var agreeing, typed float64
	for i, r := range h.records {
		if len(r.cells) != h.usual || r.broken {
			continue
		}
		agreeing++
		for _, cell := range r.cells {
			if i >= len(h.records)-3 && profileOf(cell).isTyped() {
				typed++
			}
		}
	}
	return agreeing/float64(len(h.records)) + typed/float64(h.usual)/1e4
}

func profileOf(cell string) (p profile) {
	p.add([]byte(cell), dateRule{})
	return p
}

// width is the count of columns, without those at the right that are empty throughout.
func (h head) width() (width int) {
	for _, r := range h.records {
		if len(r.cells) == h.usual {
			width = max(width, r.used)
		}
	}
	return max(width, 1)
}

// headerEvidence compares record i with those below it. It is plain if none of its cells is more
// than text, and labels counts its cells that are text above a column that is not.
func (h head) headerEvidence(i int) (plain bool, labels int) {
	plain = true
	for column, cell := range h.records[i].cells {
		if profileOf(cell).isTyped() {
			plain = false
			continue
		}
		var below profile
		for _, r := range h.records[i+1:] {
			if column < len(r.cells) && !below.onlyText() {
				below.add([]byte(r.cells[column]), dateRule{})
			}
		}
		if with := below; cell != "" && below.isTyped() {
			if with.add([]byte(cell), dateRule{}); !with.isTyped() {
				labels++
			}
		}
	}
	return plain, labels
}

func (h head) isHeader(i int) bool {
	plain, labels := h.headerEvidence(i)
	return plain || labels > 0 || isRunOfYears(h.records[i].cells)
}

// isRunOfYears recognises a header such as country,2019,2020,2021.
func isRunOfYears(cells []string) bool {
	var years []int
	for _, cell := range cells {
		if year, err := strconv.Atoi(cell); err == nil && year >= 1800 && year <= 2200 {
			years = append(years, year)
		} else if len(years) > 0 || profileOf(cell).isTyped() {
			return false
		}
	}
	for i := 2; i < len(years); i++ {
		if years[i]-years[i-1] != years[1]-years[0] {
			return false
		}
	}
	return len(years) >= 2 && years[1] != years[0] && max(years[1]-years[0], years[0]-years[1]) <= 10
}

// titleRecords counts the records above the header. Records are only ever taken for a title if
// a header follows them, so data is not skipped.
func (h head) titleRecords() int {
	width := h.width()
	sparse := true
	for i, r := range h.records {
		if len(r.cells) >= width && (r.used == width || 2*r.filled > width) && !h.isGroupRow(i) {
			if plain, labels := h.headerEvidence(i); plain && (sparse || labels > 0) || isRunOfYears(r.cells) {
				return i
			}
			if i == 0 && !strings.HasSuffix(r.cells[0], ":") || r.used == width {
				return 0
			}
		}
		sparse = sparse && (r.filled <= 1 || len(r.cells) < width)
	}
	return 0
}

// isGroupRow reports whether record i has gaps and sits above a full header, as merged cells do.
func (h head) isGroupRow(i int) bool {
	if i+1 == len(h.records) || h.records[i].filled >= h.width() || h.records[i+1].filled < h.width() {
		return false
	}
	above, _ := h.headerEvidence(i)
	plain, labels := h.headerEvidence(i + 1)
	return above && plain && labels > 0
}

// findLayout sets the delimiter, the title and the header in opts, where the user has not.
// It returns the columns' names.
func (a *arguments) findLayout(ctx context.Context, file io.ReaderAt, size int64, name string) ([]string, error) {
	h, err := a.bestHead(ctx, file, size, name)
	if err != nil {
		return nil, err
	}
	opts := &a.opts
	opts.Delimiter = h.delimiter
	switch {
	case len(h.records) == 0:
		return nil, nil
	case h.usual > maxColumns:
		return nil, sqlerr.New(sqlerr.TooManyColumns, "%s has more than %d columns", name, maxColumns)
	}
	if !a.has("skip") && (!a.has("header") || opts.Header == HasHeader) {
		if title := h.titleRecords(); title > 0 {
			h.records = h.records[title:]
			opts.loose.skipLines = h.records[0].line - 1
		}
	}
	if !a.has("header") && h.isHeader(0) {
		opts.Header = HasHeader
	}
	opts.loose.spaced = h.records[0].spaced && !slices.ContainsFunc(h.records, func(r headRecord) bool { return r.tight })
	first := h.records[0]
	names := make([]string, max(h.width(), first.used))
	if opts.Header == HasHeader {
		if len(first.cells) < len(names) {
			return nil, badFormat("the header has %d fields, but most records have %d", len(first.cells), len(names)).In("%s, line %d", name, first.line).
				WithHint("If this line is a title, pass skip and header to read_csv. If the delimiter is not %q, pass delimiter.", h.delimiter)
		}
		copy(names, first.cells)
	}
	return distinctNames(names), nil
}

func (a *arguments) bestHead(ctx context.Context, file io.ReaderAt, size int64, name string) (best head, err error) {
	opts := a.opts
	opts.Header = NoHeader
	candidates := delimiters
	if a.has("delimiter") {
		candidates = []byte{opts.Delimiter}
	}
	bestScore := 0.0
	for _, opts.Delimiter = range candidates {
		h, fault := readHead(ctx, file, size, name, opts)
		// With no sign of any delimiter, the last candidate stands.
		if score := h.score(); score > bestScore || bestScore == 0 {
			best, bestScore, err = h, score, fault
		}
	}
	return best, err
}

// distinctNames names the columns that have no name, and numbers those that repeat one.
func distinctNames(names []string) []string {
	written, taken := slices.Clone(names), map[string]bool{}
	for i, name := range written {
		if name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '\r' || r == '\n' }), " "); name == "" {
			name = fmt.Sprintf("column%d", i+1)
		}
		names[i] = shorten(name, "")
		for n := 1; taken[names[i]] || names[i] != written[i] && slices.Contains(written, names[i]); n++ {
			names[i] = shorten(name, fmt.Sprintf("_%d", n))
		}
		taken[names[i]] = true
	}
	return names
}

func shorten(name, suffix string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes-len(suffix))], "") + suffix
}
