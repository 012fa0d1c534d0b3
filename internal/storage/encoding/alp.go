package encoding

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// maxDecimals is the greatest power of ten that a float64 holds exactly.
	maxDecimals = 22
	// alpSampleRows are tried at every exponent.
	alpSampleRows = 64
	// exceptionBits is what an exception costs: its row and its value.
	exceptionBits = 32 + 64
)

// decimals is adaptive lossless floating-point coding (ALP; Afroozeh, Kuffo and Boncz, SIGMOD 2024).
// Most floats began as short decimals, so they are stored as integers and a power of ten, and the
// rest as exceptions. Dividing, where the paper multiplies twice, gives the float that a parser
// would, so one exponent fits every value with that many decimals or fewer.
type decimals struct {
	power  float64
	single bool // the values are reals, rounded to float32

	exceptionRows   []uint32
	exceptionValues []int64
	divisors        []float64
}

func (d *decimals) reset(r *field.Reader, rows int, single bool) {
	d.power, d.single = math.Pow10(r.Count("a decimal exponent", 0, maxDecimals)), single
	n := r.Count("the count of exceptions", 0, rows)
	d.exceptionRows, d.exceptionValues = memory.View[uint32](r.Bytes(4*n)), readWords[int64](r, n)
}

// restore turns the decoded integers of the kept rows of [from, to) into floats.
func (d *decimals) restore(words []int64, from, to int, keep vector.Mask) {
	if n := min(len(words), vector.BatchRows); len(d.divisors) < n || d.divisors[0] != d.power {
		d.divisors = memory.Resize(nil, d.divisors[:0], n)
		memory.Fill(d.divisors, d.power)
	}
	for part := range slices.Chunk(words, len(d.divisors)) {
		floats := memory.View[float64](part)
		kernel.IntToFloat(floats, part)
		kernel.DivFloat(floats, floats, d.divisors[:len(part)])
		if d.single {
			for i, f := range floats {
				floats[i] = float64(float32(f))
			}
		}
	}
	d.patch(words, from, to, keep)
}

func (d *decimals) patch(words []int64, from, to int, keep vector.Mask) {
	i, _ := slices.BinarySearch(d.exceptionRows, uint32(from))
	counted, before := 0, 0 // the kept rows in the first counted words
	for ; i < len(d.exceptionRows) && int(d.exceptionRows[i]) < to; i++ {
		row := int(d.exceptionRows[i]) - from
		switch {
		case row < counted<<6:
			panic(damaged("the exceptions of a float column are out of order"))
		case keep == nil:
			words[row] = d.exceptionValues[i]
		case keep.Has(row):
			before += keep[counted : row>>6].Count()
			counted = row >> 6
			words[before+vector.Mask{keep[counted] & (1<<(row&63) - 1)}.Count()] = d.exceptionValues[i]
		}
	}
}

// asDecimal returns the integer that restores to exactly f, if there is one.
func asDecimal(f, power float64, single bool) (int64, bool) {
	scaled := math.RoundToEven(f * power)
	if !(math.Abs(scaled) < 1<<53) {
		return 0, false
	}
	restored := float64(int64(scaled)) / power
	if single {
		restored = float64(float32(restored))
	}
	return int64(scaled), math.Float64bits(restored) == math.Float64bits(f)
}

// chooseExponent returns the exponent at which a sample is smallest, if that clearly beats its raw bits.
func chooseExponent(values []float64, single bool) (exponent int, ok bool) {
	bestBits := 48.0
	if single {
		bestBits = 26
	}
	for e := 0; e <= maxDecimals; e++ {
		var tried, failed float64
		least, most := int64(1<<53), int64(-1<<53)
		for i := 0; i < len(values); i += len(values)/alpSampleRows | 1 {
			tried++
			if n, exact := asDecimal(values[i], math.Pow10(e), single); exact {
				least, most = min(least, n), max(most, n)
			} else {
				failed++
			}
		}
		if size := math.Log2(float64(max(most-least, 1))) + failed/tried*exceptionBits; size < bestBits {
			bestBits, exponent, ok = size, e, true
		}
		if failed == 0 {
			break
		}
	}
	return exponent, ok
}

// appendDecimals writes the header and exceptions of floats, and sets integers for the stream that follows.
func appendDecimals(dst []byte, integers []int64, values []float64, exponent int, single bool) []byte {
	var rows []uint32
	var exceptions []float64
	power, previous := math.Pow10(exponent), int64(0)
	for i, f := range values {
		if n, exact := asDecimal(f, power, single); exact {
			if len(rows) == i {
				memory.Fill(integers[:i], n)
			}
			previous = n
		} else {
			rows, exceptions = append(rows, uint32(i)), append(exceptions, f)
		}
		integers[i] = previous // An exception repeats its neighbour, so as not to widen the block.
	}
	dst = field.AppendCount(field.AppendCount(dst, exponent), len(rows))
	return appendWords(appendWords(dst, rows), exceptions)
}
