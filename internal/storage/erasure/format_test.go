package erasure

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Stored parity must stay readable, so none of the expected values here may change.

func TestGoldenParity(t *testing.T) {
	r := newRig(t, 4)
	text := [][]byte{[]byte("basalt is a rock"), []byte("that cools in columns"), []byte("of six sides"), []byte("or five")}
	g := r.write(writing{Shape: Shape{Parity: 2}, blockBytes: 2}, text)
	if want := (Code{Version: 1, Parity: 2, Bands: 1, BlockBytes: 2, TailBlockBytes: 2}); g.Code != want {
		t.Errorf("got %+v, want %+v", g.Code, want)
	}
	const firstRecords = "425c535b563300bbc5ca823288625dd17b46254b7b9f5658996be350d71cd1e178dcad453bc3dbd827a51fa1f829db779cbe296a"
	if got := hex.EncodeToString(r.content(g.Segments[0].Node, g.Segments[0].Parity.File)[:52]); got != firstRecords {
		t.Errorf("got %s", got)
	}

	r = newRig(t, 10)
	g = r.write(writing{Shape: Shape{Parity: 2}}, randomSegments(600_000, 610_000, 590_001, 655_360, 524_288, 600_000, 640_000, 570_000, 600_123, 599_999))
	var got []string
	for _, s := range g.Segments {
		got = append(got, fmt.Sprintf("%d:%x", s.Parity.Bytes, s.Parity.Sum))
	}
	const sizesAndSums = "180800:6846b7a1139517b0 172536:4c19128b8cde6fa8 189064:8f3e7b16d1c62c5f 131216:4e9cf413463155b4 246912:51d070ab66438fc5 " +
		"131216:f652a6ac3be20317 131216:b901cc1b26b1be6d 131216:eb79a2e876937392 131216:78f819f635020d7d 131216:807e8e4a2e5371e0"
	if strings.Join(got, " ") != sizesAndSums {
		t.Errorf("got %s", strings.Join(got, " "))
	}
}

func multiply(a, b byte) (product byte) {
	for ; b > 0; b >>= 1 {
		product ^= a * (b & 1)
		a = a<<1 ^ 0x1d*(a>>7)
	}
	return product
}

func inverse(a byte) (b byte) {
	for b = 1; multiply(a, b) != 1; b++ {
	}
	return b
}

// The manual defines the code without the library: slot x is the value at x of the polynomial
// through the data slots.
func TestParityIsThePolynomialThroughTheData(t *testing.T) {
	for _, shape := range [][2]int{{8, 2}, {7, 2}, {1, 1}, {3, 1}, {12, 4}} {
		data, shards := shape[0], randomSegments(slices.Repeat([]int{64}, shape[0]+shape[1])...)
		c, err := newCoder([16]byte{}, data, shape[1])
		must(t, err)
		must(t, c.Encode(shards))
		for x := data; x < len(shards); x++ {
			want := make([]byte, 64)
			for i := range data {
				weight := byte(1)
				for j := range data {
					if j != i {
						weight = multiply(weight, multiply(byte(x^j), inverse(byte(i^j))))
					}
				}
				for at, b := range shards[i] {
					want[at] ^= multiply(weight, b)
				}
			}
			if !slices.Equal(shards[x], want) {
				t.Errorf("%v: slot %d differs", shape, x)
			}
		}
	}
}

func TestAWholeBandTurnsTheParity(t *testing.T) {
	rows := slices.Repeat([]string{""}, 5)
	for _, s := range wholeBand(5, 2, 1).stripes {
		for slot, b := range s {
			rows[b.member] += []string{fmt.Sprint(b.offset), "P", "Q"}[max(slot-2, 0)]
		}
	}
	if got, want := strings.Join(rows, " "), "012PP 2PP01 P012Q 12QQ0 QQ012"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBandsGiveEachMemberOneBlockOfAStripe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		sizes := make([]int64, 2+random.IntN(12))
		for i := range sizes {
			sizes[i] = random.Int64N(1 << random.IntN(9))
		}
		b, covered := newBand(1+random.IntN(len(sizes)-1), 8, sizes), make([]int64, len(sizes))
		for _, s := range b.stripes {
			seen := map[int]bool{}
			for slot, block := range s {
				if block.bytes == 0 && slot < b.data {
					continue
				}
				if seen[block.member] || block.bytes == 0 {
					t.Fatalf("sizes %v, parity %d: stripe %v", sizes, b.parity, s)
				}
				if seen[block.member] = true; slot < b.data {
					covered[block.member] += block.bytes
				}
			}
		}
		if !slices.Equal(covered, sizes) {
			t.Fatalf("sizes %v, parity %d: the stripes cover %v", sizes, b.parity, covered)
		}
	}
}
