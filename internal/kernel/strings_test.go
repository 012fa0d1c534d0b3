package kernel

import (
	"bytes"
	"slices"
	"testing"
)

// nearlyUniform returns text in which many substrings are equal, or differ in one byte.
func (c *trial) nearlyUniform(n, rarity int) []byte {
	return guarded(c, n, func(int) byte { return "ab\x00"[c.IntN(3)*int(boolBit(c.IntN(rarity) == 0))] })
}

func (c *trial) spans(data []byte, length func(i int) int) []uint64 {
	return guarded(c, c.n, func(i int) uint64 {
		n := length(i)
		return uint64(min(c.IntN(2*len(data)), len(data)-n))<<spanLengthBits | uint64(n)
	})
}

func TestStrings(t *testing.T) {
	forSizes(t, func(c *trial) {
		size := []int{5, 40, 300}[c.IntN(3)]
		aData, bData := c.nearlyUniform(size, 40), c.nearlyUniform(size, 40)
		a := c.spans(aData, func(int) int { return c.IntN(min(size, 100) + 1) })
		b := c.spans(bData, func(i int) int { return max(len(spanIn(aData, a[i]))-c.IntN(5)/4, 0) })
		expectFilter(c, "FilterStringsEq", func(k []uint64) { FilterStringsEq(k, a, aData, b, bData) },
			func(i int) bool { return bytes.Equal(spanIn(aData, a[i]), spanIn(bData, b[i])) })

		hashes, seen, want := output[int64](c, c.n), map[int64][]byte{}, []byte{0x55, 0x55, 0x55}
		HashStrings(hashes, a, aData)
		for i, span := range a {
			s := spanIn(aData, span)
			expectValue(c, "HashStrings", hashes[i], int64(mix(foldString(s)+combineFactor)))
			if other, ok := seen[hashes[i]]; ok && !bytes.Equal(s, other) {
				c.Fatalf("%q and %q collide", s, other)
			}
			seen[hashes[i]], want = s, append(want, s...)
		}

		before, dst := slices.Clone(a), output[byte](c, len(want))
		CopyStrings(dst, 3, a, aData)
		expectValue(c, "CopyStrings", string(dst), string(want))
		for i := range a {
			expectValue(c, "copied span", string(spanIn(dst, a[i])), string(spanIn(aData, before[i])))
		}
	})
}

func TestIndex(t *testing.T) {
	forSizes(t, func(c *trial) {
		for _, size := range []int{0, 1, 2, 3, 4, 7, 20, 64, 65} {
			text, needle := c.nearlyUniform(c.n, 9), c.nearlyUniform(size, 3)
			expectValue(c, "Index", Index(text, needle), bytes.Index(text, needle))
			if size <= c.n {
				copy(text[c.n-size:], needle)
				expectValue(c, "Index at the end", Index(text, needle), bytes.Index(text, needle))
			}
		}
	})
}

func TestIsASCII(t *testing.T) {
	forSizes(t, func(c *trial) {
		text := guarded(c, c.n, func(int) byte { return 0x7f })
		expectValue(c, "ASCII", IsASCII(text), true)
		for i := range text {
			text[i] = 0x80
			expectValue(c, "not ASCII", IsASCII(text), false)
			text[i] = 0
		}
	})
}

func TestByteKernels(t *testing.T) {
	forSizes(t, func(c *trial) {
		text := guarded(c, c.n, func(int) byte { return []byte{byte(c.Uint32()), 0, 1, 0x80, ','}[c.IntN(5)] })
		for _, b := range []byte{0, 0x80, ','} {
			mask := output[uint64](c, (c.n+63)/64)
			MatchBytes(mask, text, b)
			expectMask(c, "MatchBytes", mask, func(i int) bool { return text[i] == b })
		}
		for _, first := range []byte("Aa") {
			flipped := output[byte](c, c.n)
			FlipCase(flipped, text, first)
			expect(c, "FlipCase", flipped, func(i int) byte {
				if text[i] >= first && text[i] < first+26 {
					return text[i] ^ 0x20
				}
				return text[i]
			})
		}
	})
}
