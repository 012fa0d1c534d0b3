package fsst

import (
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/vector"
)

const (
	// rounds lets symbols double to their full length, and then settle.
	rounds = 8
	// sampleBytesPerSymbol sizes the sample so that a symbol worth having occurs in it several times.
	sampleBytesPerSymbol = 64
	// pieceBytes is the most that one string adds to a sample, so that a few huge ones do not fill it.
	pieceBytes = 512
	probeBytes = 16 << 10
	// lengthBias tempers the lead of long symbols, whose parts would have saved much of what they save.
	lengthBias = 4
)

// Trainer builds tables. It keeps its buffers between calls; the zero Trainer is ready.
type Trainer struct {
	Compressor

	sample     []vector.Span
	codes      []uint16
	counts     []int64
	pairs      []pairCount
	candidates []symbol
	ranking    []uint64
}

// pairCount says how often one code followed another.
type pairCount struct{ pair, count uint32 }

// Train fills t with symbols that suit the strings, which have totalBytes in all.
func (tr *Trainer) Train(t *Table, spans []vector.Span, data []byte, totalBytes int) {
	// The table is stored beside the codes, so less text affords fewer symbols.
	limit := 1 << min(max(bits.Len(uint(totalBytes))-7, 9), maxCodeBits)
	t.reset()
	for round := range rounds {
		// Early rounds find short, frequent symbols, for which a small sample will do.
		sampleBytes := limit * sampleBytesPerSymbol >> max(0, (rounds-1-round)/2)
		sampled := tr.compressSample(t, spans, data, totalBytes, sampleBytes, round)
		tr.rankCandidates(t, float64(totalBytes)/float64(max(sampled, 1)), round < rounds-1)
		t.reset()
		for _, rank := range slices.Backward(tr.ranking) {
			if t.count < limit {
				t.add(tr.candidates[uint32(rank)])
			}
		}
	}
	tr.orderByLength(t)
}

// Ratio estimates by what factor t shrinks the strings, leaving out the size of t itself.
func (tr *Trainer) Ratio(t *Table, spans []vector.Span, data []byte, totalBytes int) float64 {
	sampled := tr.compressSample(t, spans, data, totalBytes, probeBytes, rounds)
	return float64(8*sampled) / float64(max(len(tr.codes), 1)*t.CodeBits())
}

// compressSample compresses about wantBytes of the strings, chosen by seed, and returns how many.
func (tr *Trainer) compressSample(t *Table, spans []vector.Span, data []byte, totalBytes, wantBytes, seed int) int {
	tr.sample = tr.sample[:0]
	sampled := 0
	// Pieces are taken at even steps through the bytes, so long strings get their share.
	step := max(float64(totalBytes)/float64(wantBytes), 1)
	credit := float64(seed) / (rounds + 1) * (step - 1) * -float64(min(totalBytes/len(spans), pieceBytes))
	for _, span := range spans {
		for at := 0; at < span.Len(); at += pieceBytes {
			n := min(span.Len()-at, pieceBytes)
			if credit >= 0 {
				tr.sample = append(tr.sample, vector.NewSpan(span.Offset()+at, n))
				sampled += n
				credit -= float64(n) * step
			}
			credit += float64(n)
		}
	}
	tr.codes = slices.Grow(tr.codes[:0], sampled)[:sampled]
	tr.counts = slices.Grow(tr.counts[:0], len(tr.sample))[:len(tr.sample)]
	tr.codes = tr.codes[:tr.Compress(t, tr.codes, tr.counts, tr.sample, data)]
	return sampled
}

// rankCandidates orders by gain the symbols that the sample used and, if merge is set, the joins
// of neighbours. One occurrence in the sample stands for scale in the whole.
func (tr *Trainer) rankCandidates(t *Table, scale float64, merge bool) {
	tr.candidates, tr.ranking = tr.candidates[:0], tr.ranking[:0]
	propose := func(s symbol, count uint32) {
		if float64(count)*scale > float64(s.length) { // Otherwise storing it costs more than it saves.
			tr.ranking = append(tr.ranking, uint64(count)*uint64(s.length+lengthBias)<<32|uint64(len(tr.candidates)))
			tr.candidates = append(tr.candidates, s)
		}
	}
	var uses [maxSymbols]uint32
	for _, code := range tr.codes {
		uses[code]++
	}
	for code := singleBytes; code < t.count; code++ {
		propose(t.symbol(code), uses[code])
	}
	if merge {
		tr.countPairs()
		for _, p := range tr.pairs {
			if p.count < 2 {
				continue
			}
			a, b := t.symbol(int(p.pair>>maxCodeBits)), t.symbol(int(p.pair%maxSymbols))
			if a.length+b.length <= maxSymbolBytes && a.lo != filler && b.lo != filler {
				propose(join(a, b), p.count)
			}
		}
	}
	slices.Sort(tr.ranking)
}

func (tr *Trainer) countPairs() {
	tableBits := bits.Len(uint(len(tr.codes) * 3 / 2))
	tr.pairs = slices.Grow(tr.pairs[:0], 1<<tableBits)[:1<<tableBits]
	clear(tr.pairs)
	codes := tr.codes
	for _, n := range tr.counts {
		for i := int64(1); i < n; i++ {
			pair := uint32(codes[i-1])<<maxCodeBits | uint32(codes[i])
			at := int(pair * 0x9e3779b1 >> (32 - tableBits))
			for tr.pairs[at].pair != pair && tr.pairs[at].count != 0 {
				at = (at + 1) & (len(tr.pairs) - 1)
			}
			tr.pairs[at] = pairCount{pair, tr.pairs[at].count + 1}
		}
		codes = codes[n:]
	}
}

func join(a, b symbol) symbol {
	shift := uint(8 * a.length)
	if shift >= 64 {
		return symbol{a.lo, a.hi | b.lo<<(shift-64), a.length + b.length}
	}
	return symbol{a.lo | b.lo<<shift, b.lo>>(64-shift) | b.hi<<shift, a.length + b.length}
}

// orderByLength renumbers the symbols as the stored form needs.
func (tr *Trainer) orderByLength(t *Table) {
	tr.candidates = tr.candidates[:0]
	for length := 2; length <= maxSymbolBytes; length++ {
		for code := singleBytes; code < t.count; code++ {
			if int(t.lengths[code]) == length {
				tr.candidates = append(tr.candidates, t.symbol(code))
			}
		}
	}
	t.reset()
	for _, s := range tr.candidates {
		t.add(s)
	}
}
