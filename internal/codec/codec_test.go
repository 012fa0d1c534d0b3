package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

var everyType = []types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8,
	types.Numeric, types.NumericOf(4, 2), types.NumericOf(18, 0), types.NumericOf(18, 18), types.NumericOf(3, 20), types.NumericOf(38, 10),
	types.NumericOf(50, 2), types.NumericOf(5, -2), types.Text, {Kind: types.KindVarchar, Width: 3}, {Kind: types.KindChar, Width: 3}, types.Bytea,
	types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval, types.UUID,
}

var spellings = strings.Split(`t|0|-0|7|-32768|12345678|123456789|-9223372036854775808|99.995|-.5|1234567.123456789|0.000000000000000001|1e-5|NaN|é  |\x00ff|a\\\101|`+
	`2024-02-29|0001-01-01|2024-03-10 02:30:00|2024-11-03T01:30:00.123456Z|1999-12-31 23:59:59.5-03:30|23:59:59.999999|1 mon -2 days 03:04:05|`+
	`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{A0EEBC999C0B4EF8BB6D6BB9BD380A11}`, "|")

func newYork(t testing.TB) *types.Env {
	env := types.DefaultEnv()
	var err error
	if env.Zone, err = datetime.LoadZone("America/New_York"); err != nil {
		t.Fatal(err)
	}
	return env
}

func readBinary(typ types.Type, raw []byte, env *types.Env) (types.Value, error) {
	out := vector.New(typ, 1)
	if _, err := ParseBinary(vector.Of(types.Bytea, types.BytesValue(string(raw))), out, env); err != nil {
		return types.Null, err
	}
	return out.Value(0), nil
}

// checkRoundTrips prints a value as text and as binary, and reads both back.
func checkRoundTrips(t *testing.T, typ types.Type, value types.Value, env *types.Env) {
	text := Format(typ, value, env)
	if typ == types.Interval && value.Word == math.MinInt64 {
		return // PostgreSQL cannot read its own print of the least time either.
	}
	same := func(back types.Value) bool { return back == value || text == "NaN" && Format(typ, back, env) == text }
	if back, err := Parse(typ, text, env); err != nil || !same(back) {
		t.Fatalf("%s %q reads back as %v (%v), want %v", typ, text, back, err, value)
	}
	raw := BinaryPrinter(typ, env)(nil, vector.Of(typ, value), 0)
	if back, err := readBinary(typ, raw, env); err != nil || !same(back) {
		t.Fatalf("%s %q, as %x, reads back as %v (%v)", typ, text, raw, back, err)
	}
}

func checkRefusal(t *testing.T, typ types.Type, input any, err error) {
	if code := sqlerr.From(err).Code; !strings.HasPrefix(string(code), "22") && code != sqlerr.ProtocolViolation && code != sqlerr.FeatureNotSupported {
		t.Fatalf("%s %q: %s %v", typ, input, code, err)
	}
}

// checkText holds the scanners, which read past a field's ends, to the full parser's answer.
func checkText(t *testing.T, text string, env *types.Env) {
	if _, err := CheckUTF8([]byte(text)); err != nil {
		return
	}
	neighbour := types.BytesValue("9.9-9:999")
	row := new(vector.Vector)
	row.Slice(vector.Of(types.Text, neighbour, types.BytesValue(text), neighbour), 1, 2)
	for _, typ := range everyType {
		got, want := vector.New(typ, 1), vector.New(typ, 1)
		_, err := ParseText(row, got, env)
		if typ.IsString() {
			want = got
		} else {
			full := parser{in: row, out: want, env: env}
			if typ == types.TimestampTZ {
				full.zone = datetime.NewZone(env.Zone)
			}
			if wantErr := full.parse(0); (err == nil) != (wantErr == nil) {
				t.Fatalf("%s %q: %v, but in full %v", typ, text, err, wantErr)
			}
		}
		switch {
		case err != nil:
			checkRefusal(t, typ, text, err)
		case got.Value(0) != want.Value(0):
			t.Fatalf("%s %q scans as %v, but parses as %v", typ, text, got.Value(0), want.Value(0))
		default:
			checkRoundTrips(t, typ, got.Value(0), env)
		}
	}
}

func checkBinary(t *testing.T, raw []byte, env *types.Env) {
	for _, typ := range everyType {
		if value, err := readBinary(typ, raw, env); err != nil {
			checkRefusal(t, typ, raw, err)
		} else {
			checkRoundTrips(t, typ, value, env)
		}
	}
}

func TestMisspellings(t *testing.T) {
	const alphabet = "0123456789012399-.:+ T/e_"
	r, env := rand.New(rand.NewPCG(1, 0)), newYork(t)
	for range 5000 {
		text := spellings[r.IntN(len(spellings))]
		for range 1 + r.IntN(2) {
			at, letter := r.IntN(len(text)+1), r.IntN(len(alphabet))
			text = text[:at] + alphabet[letter:letter+r.IntN(2)] + text[min(at+r.IntN(2), len(text)):]
		}
		checkText(t, text, env)
	}
}

func TestRandomBits(t *testing.T) {
	r, env := rand.New(rand.NewPCG(2, 0)), newYork(t)
	for range 5000 {
		var raw []byte
		for range 2 {
			raw = binary.BigEndian.AppendUint64(raw, uint64(int64(r.Uint64())>>r.IntN(2)>>(r.IntN(2)*r.IntN(64))))
		}
		checkBinary(t, raw[:1<<r.IntN(5)], env)
	}
}

func TestBadRowIsNamedAndNullsAreSkipped(t *testing.T) {
	for _, typ := range []types.Type{types.Int4, types.Numeric, types.NumericOf(9, 2), types.Float8} {
		var values []types.Value
		for text := range strings.SplitSeq("1|no number|+2|3|no number|4", "|") {
			values = append(values, types.BytesValue(text))
		}
		in, out := vector.Of(types.Text, values...), vector.New(typ, len(values))
		in.SetNull(1)
		row, err := ParseText(in, out, types.DefaultEnv())
		if row != 4 || !sqlerr.Is(err, sqlerr.InvalidTextRepresentation) || !out.IsNull(1) {
			t.Errorf("%s: row %d: %v", typ, row, err)
		}
		for row, want := range map[int]string{0: "1", 2: "2", 3: "3"} {
			if got := Format(typ, out.Value(row), types.DefaultEnv()); strings.TrimSuffix(got, ".00") != want {
				t.Errorf("%s: row %d is %s", typ, row, got)
			}
		}
	}
}

func TestLongTextIsRefused(t *testing.T) {
	for _, unit := range []string{"7", "1 ", "1_", "a-", "P1Y"} {
		text := strings.Repeat(unit, 1e6)
		for _, typ := range everyType {
			if _, err := Parse(typ, text, types.DefaultEnv()); err == nil && typ != types.Text && typ != types.Bytea {
				t.Errorf("%s accepts a million times %q", typ, unit)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range spellings {
		f.Add(seed)
	}
	env := newYork(f)
	f.Fuzz(func(t *testing.T, text string) { checkText(t, text, env) })
}

func FuzzBinary(f *testing.F) {
	env := newYork(f)
	for _, text := range spellings {
		if value, err := Parse(types.Numeric, text, env); err == nil {
			f.Add(BinaryPrinter(types.Numeric, env)(nil, vector.Of(types.Numeric, value), 0))
		}
	}
	for _, size := range []int{1, 2, 4, 8, 16} {
		f.Add(bytes.Repeat([]byte{1}, size))
	}
	f.Fuzz(func(t *testing.T, raw []byte) { checkBinary(t, raw, env) })
}
