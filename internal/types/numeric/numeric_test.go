package numeric

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func mustParse(t testing.TB, text string) Number {
	t.Helper()
	n, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%.40s: %v", text, err)
	}
	return n
}

func exactly(n Number) *big.Rat { return new(big.Rat).SetFrac(n.Big(), bigPow10(n.Scale())) }

// rounded spells r to some decimals, with halves away from zero and no negative zero.
func rounded(r *big.Rat, scale int) string {
	text := r.FloatString(scale)
	if strings.Trim(text, "-0.") == "" {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

// randomNumber favours the coefficients at which a representation ends.
func randomNumber(r *rand.Rand) Number {
	c := new(big.Int)
	switch r.IntN(4) {
	case 0:
		c.Lsh(big.NewInt(1), []uint{0, 53, 63, 64, 126, 127, 128}[r.IntN(7)]).Add(c, big.NewInt(r.Int64N(3)-1))
	case 1:
		c.Add(bigPow10(r.IntN(41)), big.NewInt(r.Int64N(3)-1))
	default:
		for range 1 + r.IntN(3) {
			c.Lsh(c, 63).Add(c, big.NewInt(r.Int64()))
		}
		c.Rsh(c, r.UintN(130))
	}
	if r.IntN(2) == 0 {
		c.Neg(c)
	}
	return FromBig(c, []int{0, 2, r.IntN(19), r.IntN(45)}[r.IntN(4)])
}

func TestArithmeticAgreesWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 10000 {
		a, b := randomNumber(r), randomNumber(r)
		x, y, scale := exactly(a), exactly(b), max(a.Scale(), b.Scale())
		check := func(name string, f func(Number, Number) (Number, error), want *big.Rat, scale int) {
			if got, err := f(a, b); err != nil || got.String() != rounded(want, scale) {
				t.Fatalf("%s %s %s = %s (%v), want %s", a, name, b, got, err, rounded(want, scale))
			}
		}
		check("+", Number.Add, new(big.Rat).Add(x, y), scale)
		check("-", Number.Sub, new(big.Rat).Sub(x, y), scale)
		check("*", Number.Mul, new(big.Rat).Mul(x, y), a.Scale()+b.Scale())
		decimals := r.IntN(45)
		check(fmt.Sprint("rounded to ", decimals, ", ignoring"), func(a, _ Number) (Number, error) { return a.Round(decimals, Nearest) }, x, decimals)
		if keys := bytes.Compare(AppendKey(nil, a.Append(nil)), AppendKey(nil, b.Append(nil))); a.Compare(b) != x.Cmp(y) || keys != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d, and their keys as %d", a, b, a.Compare(b), keys)
		}
		want, _ := x.Float64()
		if got, _ := a.Float(64); got != want {
			t.Fatalf("%s as a float is %v, want %v", a, got, want)
		}
		if b.Sign() == 0 {
			continue
		}
		ratio := new(big.Rat).Quo(x, y)
		whole := new(big.Rat).SetInt(new(big.Int).Quo(ratio.Num(), ratio.Denom()))
		quotient, _ := a.Div(b)
		check("/", Number.Div, ratio, quotient.Scale())
		check("div", Number.Quotient, whole, 0)
		check("%", Number.Mod, new(big.Rat).Sub(x, new(big.Rat).Mul(whole, y)), scale)
	}
}

func TestWordsAgreeWithNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	word := func() (Word, Number) {
		for {
			n := randomNumber(r)
			if w, ok := DecodeWord(n.Append(nil)); ok {
				return w, n
			}
		}
	}
	ops := []struct {
		name    string
		small   func(Word, Word) (types.Int128, int, bool)
		general func(Number, Number) (Number, error)
	}{{"+", Word.Add, Number.Add}, {"-", Word.Sub, Number.Sub}, {"*", Word.Mul, Number.Mul}, {"/", Word.Div, Number.Div}}
	const pairs = 30000
	declined := 0
	for range pairs {
		v, a := word()
		w, b := word()
		for _, op := range ops {
			want, err := op.general(a, b)
			if c, scale, ok := op.small(v, w); !ok {
				declined++
			} else if err != nil || New(c, scale) != want {
				t.Fatalf("%s %s %s = %s, want %s (%v)", a, op.name, b, New(c, scale), want, err)
			}
		}
	}
	if declined > pairs/2 {
		t.Errorf("%d of %d quotients were declined", declined, pairs)
	}
}

func TestDivisor(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for range 20000 {
		by := max(r.Int64()>>r.IntN(63), 2)
		d, multiple := NewDivisor(uint64(by)), r.Int64()/by*by
		for _, n := range []int64{0, -1, math.MinInt64, math.MaxInt64, multiple, multiple - 1, -multiple, 1 - multiple} {
			floored := n/by + (n%by)>>63
			if d.Truncated(n) != n/by || d.Floored(n) != floored {
				t.Fatalf("%d / %d is %d truncated and %d floored", n, by, d.Truncated(n), d.Floored(n))
			}
		}
	}
}

// Each half of SpreadDigits is computed alone, so these are all its cases.
func TestSpreadDigits(t *testing.T) {
	for half := range uint64(10000) {
		for _, n := range []uint64{half, half * 10000, half*10000 + 9999} {
			if got := string(appendPadded(nil, n, 8)); got != fmt.Sprintf("%08d", n) {
				t.Fatalf("%d prints as %s", n, got)
			}
		}
	}
}

type hugeCase struct {
	run func() (Number, error)
	// length is the result's in characters, or zero where it is out of range.
	length int
}

func hugeCases(t testing.TB) map[string]hugeCase {
	million, largest := strings.Repeat("7", 1e6), mustParse(t, strings.Repeat("9", MaxWholeDigits))
	parse := func(text string) func() (Number, error) { return func() (Number, error) { return Parse([]byte(text)) } }
	apply := func(f func(Number, Number) (Number, error), a, b string) func() (Number, error) {
		return func() (Number, error) { return f(mustParse(t, a), mustParse(t, b)) }
	}
	return map[string]hugeCase{
		"a million digits":      {parse(million), 0},
		"a million decimals":    {parse("0." + million), 0},
		"a million hex digits":  {parse("0x" + million), 0},
		"a million zeros":       {parse(strings.Repeat("0", 1e6)), 1},
		"a long exponent":       {parse("1e" + million), 0},
		"one digit too many":    {parse("1e131072"), 0},
		"the most digits":       {parse("1e131071"), MaxWholeDigits},
		"zero, far shifted":     {parse("0e1000000000"), 1},
		"largest + 1":           {func() (Number, error) { return largest.Add(one) }, 0},
		"largest squared":       {func() (Number, error) { return largest.Mul(largest) }, 0},
		"root of largest":       {largest.Sqrt, MaxWholeDigits/2 + 1},
		"logarithm of largest":  {largest.Ln, 18},
		"exp of largest":        {largest.Exp, 0},
		"exp at its limit":      {mustParse(t, "5999").Exp, 2606},
		"round to all decimals": {func() (Number, error) { return one.Round(math.MaxInt32, Nearest) }, MaxScale + 2},
		"round to no digits":    {func() (Number, error) { return one.Round(math.MinInt32, Nearest) }, 1},
		"a huge power":          {apply(Number.Pow, "2", "2000000000"), 0},
		"a vast power":          {apply(Number.Pow, "2", "1e100000"), 0},
		"a tiny power":          {apply(Number.Pow, "0.5", "2000000000"), maxResultScale + 2},
		"the greatest power":    {apply(Number.Pow, "10", "131071"), MaxWholeDigits},
		"largest factorial":     {func() (Number, error) { return Factorial(maxFactorial) }, 131068},
		"next factorial":        {func() (Number, error) { return Factorial(maxFactorial + 1) }, 0},
		"vast factorial":        {func() (Number, error) { return Factorial(math.MaxInt64) }, 0},
		"a base next to 1":      {apply(Number.Log, "1."+strings.Repeat("0", 16000)+"1", "2"), 17002},
		"a power next to 1":     {apply(Number.Pow, "1."+strings.Repeat("0", 16000)+"1", "1e16001"), maxResultScale + 2},
	}
}

func TestHugeNumbers(t *testing.T) {
	for name, c := range hugeCases(t) {
		n, err := c.run()
		if c.length == 0 && !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) || c.length > 0 && (err != nil || len(n.String()) != c.length) {
			t.Errorf("%s: %d characters (%v), want %d", name, len(n.String()), err, c.length)
		}
	}
}

func BenchmarkHugeNumbers(b *testing.B) {
	for name, c := range hugeCases(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = c.run()
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for seed := range strings.FieldsSeq("0 -1.50 .5e-3 1_000.0_1 0x_fF 0b101 +Infinity NaN 1e131072 170141183460469231731687303715884105728") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse([]byte(text))
		if err != nil {
			if !sqlerr.Is(err, sqlerr.InvalidTextRepresentation) && !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) {
				t.Fatal(err)
			}
			return
		}
		printed := n.String()
		if mustParse(t, printed).String() != printed || Decode(n.Append(nil)).String() != printed {
			t.Fatalf("%q does not survive as %s", text, printed)
		}
		if want, ok := new(big.Rat).SetString(strings.Trim(text, Spaces)); ok && want.Cmp(exactly(n)) != 0 {
			t.Fatalf("%q reads as %s, want %s", text, printed, want)
		}
	})
}
