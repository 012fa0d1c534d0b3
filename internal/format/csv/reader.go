package csv

import (
	"bytes"
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// reader turns morsels into batches.
type reader struct {
	*morsel
	source    *source
	converter *format.Converter
	indexed   bool
	// firsts has, for each row of the batch, the index in stops of its first field.
	firsts []uint32
	// fields and respelled have a vector for each column, since a batch may borrow from them.
	fields, respelled []vector.Vector
}

func (s *source) NewReader(arena *memory.Arena) vector.Reader { return s.newReader(arena) }

func (s *source) newReader(arena *memory.Arena) *reader {
	r := &reader{
		morsel: newMorsel(arena, &s.opts), source: s, converter: format.NewConverter(arena, s.columns),
		fields: make([]vector.Vector, len(s.columns)), respelled: make([]vector.Vector, len(s.columns)),
	}
	for i := range s.columns {
		r.fields[i].Arena, r.respelled[i].Arena = arena, arena
	}
	return r
}

func (r *reader) Claim() (int, bool) {
	r.indexed = false
	return r.source.claim(r.morsel)
}

func (r *reader) Next() (*vector.Batch, error) {
	if !r.indexed {
		r.index()
		r.indexed = true
	}
	if r.hasHeader {
		if err := r.readHeader(); err != nil {
			return nil, err
		}
	}
	// A bad value in the rows before a malformed record is the earlier fault.
	malformed := r.collectRecords()
	if len(r.firsts) == 0 {
		if malformed != nil {
			return nil, malformed
		}
		return nil, r.after
	}
	batch, fault := r.converter.Convert(len(r.firsts), r.parseColumn)
	if fault != nil {
		return nil, r.faultInField(fault.Err, int(r.firsts[fault.Row]), fault.Column)
	}
	if malformed != nil {
		return nil, malformed
	}
	return batch, nil
}

func (r *reader) faultInField(err error, first, column int) error {
	from, _ := r.bounds(first + column)
	return r.source.locate(err, r.firstLine+r.linesBefore(from), column)
}

// checkEncoding reports the morsel's first invalid byte if the record holds it.
func (r *reader) checkEncoding(rec record) error {
	if int(r.stops[rec.first+rec.count-1]) < r.badByte {
		return nil
	}
	column, _ := slices.BinarySearch(r.stops[rec.first:], uint32(r.badByte))
	return r.faultInField(notUTF8(r.badUTF8), rec.first, column)
}

func notUTF8(err error) error {
	return sqlerr.From(err).WithHint("The input must be uncompressed text in UTF-8. Convert it, or save it again as UTF-8.")
}

func (r *reader) readHeader() error {
	columns := r.source.columns
	for r.more() {
		rec, fault := r.next(1)
		if fault != nil {
			return r.faultInField(fault, rec.first, rec.count-1)
		}
		if r.opts.loose != nil && r.blankFrom(rec, 0) {
			continue
		}
		r.hasHeader = false
		if err := r.checkEncoding(rec); err != nil || r.opts.Header != MatchHeader {
			return err
		}
		return r.matchHeader(rec)
	}
	if r.opts.Header == MatchHeader && r.after == nil {
		return r.source.locate(badFormat("header line is missing: expected %d fields", len(columns)), r.firstLine, -1)
	}
	return nil
}

func (r *reader) matchHeader(rec record) error {
	columns := r.source.columns
	if rec.count != len(columns) {
		return r.source.locate(badFormat("wrong number of fields in header line: got %d, expected %d", rec.count, len(columns)), r.firstLine, -1)
	}
	for i, column := range columns {
		from, to := r.bounds(rec.first + i)
		isNull := string(r.data[from:to]) == r.opts.Null
		span, err := r.value(from, to)
		if name := string(span.In(r.data)); err == nil && (isNull || name != column.Name) {
			err = badFormat("column name mismatch in header line field %d: got %q, expected %q", i+1, name, column.Name)
		}
		if err != nil {
			return r.faultInField(err, rec.first, i)
		}
	}
	return nil
}

// collectRecords takes a batch of records, or those before one that is malformed.
func (r *reader) collectRecords() error {
	columns := r.source.columns
	r.firsts = r.firsts[:0]
	for len(r.firsts) < vector.BatchRows && r.more() {
		rec, fault := r.next(max(len(columns), 1))
		if fault != nil {
			return r.faultInField(fault, rec.first, rec.count-1)
		}
		if int(r.stops[rec.first+rec.count-1]) >= r.badByte {
			return r.checkEncoding(rec)
		}
		if r.opts.loose != nil && r.blankFrom(rec, 0) {
			continue
		}
		if rec.count != len(columns) {
			if r.isOldClientsMarker(rec) {
				continue
			}
			if err := r.checkFieldCount(rec); err != nil {
				return err
			}
		}
		r.firsts = append(r.firsts, uint32(rec.first))
	}
	return nil
}

// isOldClientsMarker reports whether rec is the \. line with which psql before version 18 ends
// CSV data. Here it has too few fields to be a row.
func (r *reader) isOldClientsMarker(rec record) bool {
	from, to := r.bounds(rec.first)
	return r.final && !r.more() && rec.count == 1 && string(r.data[from:to]) == endMarker
}

// checkFieldCount judges a record that has not exactly one field for each column.
func (r *reader) checkFieldCount(rec record) error {
	columns := r.source.columns
	var fault *sqlerr.Error
	column := -1
	switch from, to := r.bounds(rec.first); {
	case rec.count < len(columns):
		fault, column = badFormat("missing data for column %q", columns[rec.count].Name), rec.count
	case len(columns) == 0 && rec.count == 1 && from == to:
		return nil
	case r.opts.loose != nil && r.blankFrom(rec, len(columns)):
		return nil
	default:
		fault = badFormat("extra data after last expected column")
	}
	fault = fault.WithDetail("The record has %d fields separated by %q, and %d were expected.", rec.count, r.opts.Delimiter, len(columns))
	if r.opts.loose != nil {
		fault = fault.WithHint("If the layout was misjudged, pass delimiter, skip, header or quote to read_csv.")
	}
	from, _ := r.bounds(rec.first)
	return r.source.locate(fault, r.firstLine+r.linesBefore(from), column)
}

func (r *reader) parseColumn(column int, out *vector.Vector) (int, error) {
	fields := &r.fields[column]
	badRow, err := r.gather(column, fields)
	if loose := r.opts.loose; loose != nil && loose.spellings != nil {
		spelling := &loose.spellings[column]
		if row, misfit := spelling.verify(fields); misfit != nil && (err == nil || row < badRow) {
			badRow, err = row, misfit
		}
		fields = spelling.respell(fields, &r.respelled[column])
	}
	if row, parseErr := codec.ParseText(fields, out, r.source.env); parseErr != nil && (err == nil || row < badRow) {
		return row, parseErr
	}
	return badRow, err
}

// gather makes v one column of the batch's records, as strings that lie in the morsel.
func (r *reader) gather(column int, v *vector.Vector) (badRow int, err error) {
	v.ResetRaw(types.Text, len(r.firsts))
	v.Data = r.data[:len(r.data)+slackBytes/2]
	spans, null := v.Spans()[:len(r.firsts)], r.opts.Null
	stops := r.stops[column:]
	maybeNull := false
	for row, first := range r.firsts {
		from := stops[first-1] + 1
		length := stops[first] - from
		spans[row] = vector.NewSpan(int(from), int(length))
		if int(length) == len(null) {
			maybeNull = true
		}
	}
	if r.opts.loose != nil && r.opts.loose.spaced {
		for row, span := range spans {
			rest := len(bytes.TrimLeft(span.In(r.data), " "))
			spans[row], maybeNull = vector.NewSpan(span.Offset()+span.Len()-rest, rest), true
		}
	}
	if maybeNull && !slices.Contains(r.opts.ForceNotNull, column) {
		r.markNulls(v, null)
	}
	if r.anyDropped {
		forceNull := r.opts.loose != nil || slices.Contains(r.opts.ForceNull, column)
		for row, span := range spans {
			if v.IsNull(row) {
				continue
			}
			if spans[row], err = r.value(span.Offset(), span.Offset()+span.Len()); err != nil {
				return row, err
			}
			if forceNull && spans[row] != span && string(spans[row].In(r.data)) == null {
				v.SetNull(row)
			}
		}
	}
	return 0, nil
}

func (r *reader) markNulls(v *vector.Vector, null string) {
	var nulls vector.Mask
	for row, span := range v.Spans() {
		if span.Len() == len(null) && string(span.In(r.data)) == null {
			if nulls == nil {
				nulls = v.OwnNulls()
			}
			nulls.Set(row)
		}
	}
}
