package wire

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// maxRows bounds what a frame can make its reader allocate.
const maxRows = 1 << 22

// Decoder reads frames. The zero Decoder is ready for use by one goroutine.
type Decoder struct {
	dicts  []*vector.Vector
	words  []int64
	padded []byte
}

// Decode resets b, whose vectors have their types, to a frame's rows. They borrow from the frame,
// and from the decoder until its next use.
func (d *Decoder) Decode(b *vector.Batch, frame []byte) error {
	r := field.NewReader(frame)
	b.Len = r.Count("the count of rows", 0, maxRows)
	for len(d.dicts) < len(b.Columns) {
		d.dicts = append(d.dicts, new(vector.Vector))
	}
	for i, v := range b.Columns {
		if r.Err() == nil {
			d.readColumn(&r, v, d.dicts[i], b.Len)
		}
	}
	if err := r.End(); err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "rows from another node are malformed: %w", err)
	}
	return nil
}

func (d *Decoder) readColumn(r *field.Reader, v, dict *vector.Vector, rows int) {
	form := r.Byte()
	var nulls []byte
	if form&hasNulls != 0 {
		nulls = r.Bytes(8 * vector.MaskWords(rows))
	}
	switch form &^ hasNulls {
	case formFlat:
		d.readValues(r, v, v.Type, rows)
	case formConstant:
		if d.readValues(r, dict, v.Type, 1); r.Err() == nil {
			v.Fill(v.Type, dict.Value(0), rows)
		}
	case formDictionary:
		d.readValues(r, dict, v.Type, r.Count("the size of a dictionary", 1, rows))
		dict.ID = vector.NewID()
		v.ResetCodes(dict, rows)
		clear(v.Codes)
		kernel.AddKey(v.Codes, d.readIntegers(r, nil, rows), 0, 1)
		if int(kernel.Max32(v.Codes)) >= dict.Len {
			r.Fail("a code is outside its dictionary")
		}
	default:
		r.Fail("form %d is unknown", form)
	}
	if len(nulls) > 0 && r.Err() == nil {
		own := v.OwnNulls().All(rows)
		own.And(memory.View[uint64](nulls))
	}
}

func (d *Decoder) readValues(r *field.Reader, v *vector.Vector, t types.Type, n int) {
	v.ResetRaw(t, n)
	if t.Words() == 2 {
		for half := range 2 {
			for i, word := range d.readIntegers(r, nil, n) {
				v.Words[2*i+half] = word
			}
		}
		return
	}
	if d.readIntegers(r, v.Words, n); t.Layout() == types.LayoutBytes {
		end, union := kernel.SpansFromLengths(v.Words, 0)
		if union&^vector.MaxStringBytes != 0 {
			r.Fail("a string's length is out of range")
		}
		v.Data = r.Bytes(int(end))
	}
}

// readIntegers fills dst, or scratch space if that is nil.
func (d *Decoder) readIntegers(r *field.Reader, dst []int64, n int) []int64 {
	if dst == nil {
		d.words = memory.Resize(nil, d.words, n)
		dst = d.words
	}
	base, width := r.Varint(), r.Count("a width", 0, 64)
	packed := r.Bytes(kernel.PackedBytes(n, width))
	if r.Err() != nil {
		clear(dst)
		return dst
	}
	if cap(packed)-len(packed) < kernel.Padding {
		d.padded = memory.Resize(nil, d.padded, len(packed)+kernel.Padding)
		packed = d.padded[:copy(d.padded, packed)]
	}
	kernel.Unpack64(dst, packed[:len(packed)+kernel.Padding], base, width)
	return dst
}
