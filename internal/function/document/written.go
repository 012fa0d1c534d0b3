package document

import (
	"bytes"

	"github.com/go-faster/jx"

	"github.com/basalt/basalt/internal/types/jsonb"
)

// written reads type json, whose parts keep their spelling. Its text was validated when it came
// in, so the decoder cannot fail.
type written struct {
	d        jx.Decoder
	elements [][]byte
}

const whiteSpace = " \t\r\n"

func (w *written) root(v []byte) ([]byte, error) {
	return bytes.Trim(v, whiteSpace), jsonb.CheckEscapes(v)
}

func (w *written) kind(v []byte) jsonb.Kind {
	if len(v) == 0 { // What a dictionary may hold for NULL rows.
		return jsonb.Null
	}
	switch bytes.TrimLeft(v, whiteSpace)[0] {
	case '{':
		return jsonb.Object
	case '[':
		return jsonb.Array
	case '"':
		return jsonb.String
	case 't':
		return jsonb.True
	case 'f':
		return jsonb.False
	case 'n':
		return jsonb.Null
	}
	return jsonb.Number
}

func (w *written) field(v, key []byte) (last []byte) {
	if w.d.ResetBytes(v); w.kind(v) != jsonb.Object {
		return nil
	}
	_ = w.d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		value, err := d.Raw()
		if bytes.Equal(name, key) {
			last = bytes.Trim(value, whiteSpace)
		}
		return err
	})
	return last
}

func (w *written) length(array []byte) int {
	w.d.ResetBytes(array)
	w.elements = w.elements[:0]
	_ = w.d.Arr(func(d *jx.Decoder) error {
		value, err := d.Raw()
		w.elements = append(w.elements, value)
		return err
	})
	return len(w.elements)
}

func (w *written) element(v []byte, i int) []byte {
	if w.kind(v) != jsonb.Array {
		return nil
	}
	n := w.length(v)
	if i < -n || i >= n {
		return nil
	}
	return bytes.Trim(w.elements[(i+n)%n], whiteSpace)
}

func (w *written) step(v, step []byte) []byte {
	if i, ok := jsonb.Index(step); ok && w.kind(v) == jsonb.Array {
		return w.element(v, i)
	}
	return w.field(v, step)
}

func (w *written) appendUnquoted(dst, v []byte) []byte {
	if w.kind(v) != jsonb.String {
		return append(dst, v...)
	}
	w.d.ResetBytes(v)
	s, _ := w.d.StrBytes()
	return append(dst, s...)
}
