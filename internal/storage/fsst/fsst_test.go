package fsst

import (
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func vectorOf(texts []string) *vector.Vector {
	v := vector.New(types.Bytea, len(texts))
	for i, text := range texts {
		v.SetBytes(i, []byte(text))
	}
	return v
}

// roundTrip compresses texts with a table that was trained on others, and returns the stored size.
func roundTrip(t rapid.TB, trainedOn, texts []string) int {
	var trainer Trainer
	var table Table
	sample, v := vectorOf(trainedOn), vectorOf(texts)
	trainer.Train(&table, sample.Spans(), sample.Data, len(sample.Data))

	codes, counts := make([]uint16, len(v.Data)), make([]int64, v.Len)
	var wide []int64
	for _, code := range codes[:trainer.Compress(&table, codes, counts, v.Spans(), v.Data)] {
		wide = append(wide, int64(code))
	}
	packed := make([]byte, kernel.PackedBytes(len(wide), table.CodeBits())+kernel.Padding)
	kernel.Pack(packed, wide, 0, table.CodeBits())
	kernel.SpansFromLengths(counts, 0)

	var decoder Decoder
	stored := table.Append(nil)
	r := field.NewReader(stored)
	if decoder.Reset(&r); r.End() != nil || decoder.CodeBits() != table.CodeBits() {
		t.Fatalf("the table was not read back: %v", r.Err())
	}
	for _, dense := range []bool{false, true} {
		out := vector.New(types.Bytea, v.Len)
		if copy(out.Words, counts); !decoder.Decode(out, packed, dense) {
			t.Fatalf("decoding failed")
		}
		for i, want := range texts {
			if got := string(out.Bytes(i)); got != want {
				t.Fatalf("string %d: got %q, want %q", i, got, want)
			}
		}
		if string(out.Data) != string(v.Data) {
			t.Fatalf("the strings do not lie end to end")
		}
	}
	return len(stored) + len(packed)
}

func TestAnyTableRestoresAnyStrings(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "ab", "abcabc", "\x00", "\xff", "é", "0123456789abcdef"})
	texts := rapid.SliceOfN(rapid.Map(rapid.SliceOf(pieces), func(p []string) string { return strings.Join(p, "") }), 1, 300)
	rapid.Check(t, func(t *rapid.T) { roundTrip(t, texts.Draw(t, "sample"), texts.Draw(t, "texts")) })
}

func TestWordsTakeAboutOneCodeEach(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	vocabulary := make([]string, 200)
	for i := range vocabulary {
		for range 3 + r.IntN(8) {
			vocabulary[i] += string(rune('a' + r.IntN(26)))
		}
	}
	const wordsEach = 8
	texts := make([]string, 20_000)
	for i := range texts {
		for range wordsEach {
			texts[i] += vocabulary[r.IntN(len(vocabulary))] + " "
		}
	}
	if perWord := float64(roundTrip(t, texts, texts)) / float64(wordsEach*len(texts)); perWord > 2 {
		t.Errorf("a word takes %.2f bytes", perWord)
	}
}
