package number

import (
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// wordOp is an operator of numeric.Word.
type wordOp func(a, b numeric.Word) (coefficient types.Int128, scale int, ok bool)

// notWord is the scale that marks a number as too large for a Word.
const notWord = -1

// wordsFirst makes a kernel with an unconstrained result. It computes the rows that it can as
// words, and then the others in general.
func wordsFirst(fast wordOp, general func(a, b numeric.Number) (numeric.Number, error)) function.Kernel {
	var as, bs []numeric.Word
	var others []int
	return func(args []*vector.Vector, out *vector.Vector) error {
		as, bs, others = readWords(as, args[0]), readWords(bs, args[1]), others[:0]
		w := codec.NewNumberWriter(out)
		for row, a := range as {
			if b := bs[row]; a.Scale != notWord && b.Scale != notWord {
				if coefficient, scale, ok := fast(a, b); ok {
					w.Put(row, coefficient, scale)
					continue
				}
			}
			if !out.IsNull(row) {
				others = append(others, row)
			}
		}
		w.Close()
		for _, row := range others {
			if err := computePair(general, args, out, row); err != nil {
				return err
			}
		}
		return nil
	}
}

// readWords reads a numeric vector of any layout, reusing the memory of words.
func readWords(words []numeric.Word, v *vector.Vector) []numeric.Word {
	words = slices.Grow(words[:0], v.Len)[:v.Len]
	scale := int(v.Type.Scale)
	if scale > numeric.MaxWordScale {
		scale = notWord
	}
	switch v.Type.Layout() {
	case types.LayoutInt64:
		for row, c := range v.Words {
			words[row] = numeric.Word{Coefficient: c, Scale: scale}
		}
	case types.LayoutInt128:
		for row, c := range v.Wides() {
			if words[row] = (numeric.Word{Coefficient: int64(c.Lo), Scale: scale}); !c.IsInt64() {
				words[row].Scale = notWord
			}
		}
	default:
		for row, span := range v.Spans() {
			var ok bool
			if words[row], ok = numeric.DecodeWord(span.In(v.Data)); !ok {
				words[row].Scale = notWord
			}
		}
	}
	return words
}
