package text

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	total("lower", "Text with its ASCII letters in lower case.", changeCase('A'), types.Text, types.Text)
	total("casefold", "Text with its ASCII letters in lower case.", changeCase('A'), types.Text, types.Text)
	total("upper", "Text with its ASCII letters in upper case.", changeCase('a'), types.Text, types.Text)
	total("initcap", "Text with a capital at the start of each word, and nowhere else.", eachRow(initcap), types.Text, types.Text)
}

// changeCase gives the other case to the alphabet that starts at a letter.
func changeCase(first byte) preparer {
	return function.Stateless(func(args vectors, out *vector.Vector) error {
		copy(out.Words, args[0].Words)
		for row := range out.Nulls.Rows() {
			out.Words[row] = 0
		}
		spans := memory.View[uint64](out.Words)
		size, _ := kernel.MeasureSpans(spans)
		data := out.GrowData(size)
		kernel.CopyStrings(data, 0, spans, args[0].Data)
		kernel.FlipCase(data, data, first)
		return nil
	})
}

// lowered returns s in lower case, in the memory of scratch, which may be s itself.
func lowered(scratch, s []byte) []byte {
	scratch = memory.Resize(nil, scratch[:0], len(s))
	kernel.FlipCase(scratch, s, 'A')
	return scratch
}

func isDigit(b byte) bool { return b-'0' < 10 }

func initcap(args vectors, out *vector.Vector, row int) error {
	const caseBit = 'a' - 'A'
	s := args[0].Bytes(row)
	result, inWord := out.AllocBytes(row, len(s)), false
	for i, b := range s {
		letter := (b|caseBit)-'a' < 26
		if letter && inWord {
			b |= caseBit
		} else if letter {
			b &^= caseBit
		}
		result[i], inWord = b, letter || isDigit(b)
	}
	return nil
}
