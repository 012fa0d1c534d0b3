package codec_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var nestedTypes = []types.Type{
	types.JSON, types.JSONB, {Kind: types.KindInt8.Map()}, {Kind: types.KindText.Map()},
	types.ArrayOf(types.Text), types.ArrayOf(types.Int4), types.ArrayOf(types.Numeric), types.ArrayOf(types.JSONB),
}

func parseBinaryValue(t types.Type, b []byte) (types.Value, error) {
	out := vector.New(t, 1)
	_, err := codec.ParseBinary(vector.Of(types.Bytea, types.BytesValue(string(b))), out, types.DefaultEnv())
	return out.Value(0), err
}

// checkNested reads input in both formats. What is accepted must survive a trip through each.
func checkNested(t *testing.T, input string) {
	env := types.DefaultEnv()
	for _, typ := range nestedTypes {
		value, err := codec.Parse(typ, input, env)
		if typ == types.JSON && !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) && !sqlerr.Is(err, sqlerr.StatementTooComplex) && (err == nil) != json.Valid([]byte(input)) {
			t.Fatalf("%.99q as json: %v, unlike encoding/json", input, err)
		}
		if err != nil {
			if value, err = parseBinaryValue(typ, []byte(input)); err != nil {
				continue
			}
		}
		text := codec.Format(typ, value, env)
		fromText, errText := codec.Parse(typ, text, env)
		fromBinary, errBinary := parseBinaryValue(typ, codec.BinaryPrinter(typ, env)(nil, vector.Of(typ, value), 0))
		if errText != nil || errBinary != nil || codec.Format(typ, fromText, env) != text || codec.Format(typ, fromBinary, env) != text {
			t.Fatalf("%.99q as %s prints as %.99q, which does not come back: %v, %v", input, typ, text, errText, errBinary)
		}
	}
}

func FuzzNested(f *testing.F) {
	for _, seed := range []string{
		`{"b": [1, 2.5e3, {"": null}], "a": "\ud83d\ude00\n", "b": true}`, `{"k": 1, "j": null}`, `[1:2]={1, NULL}`, `{a b,"c\"",\NULL,""}`, "\x01[]",
		"\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x19\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x01a\xff\xff\xff\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(checkNested)
}

// TestNestedValuesOfEveryWidth crosses the sizes at which a list's entries widen.
func TestNestedValuesOfEveryWidth(t *testing.T) {
	for _, size := range []int{126, 127, 128, 254, 255, 256, 32766, 32767, 32768, 65534, 65535, 65536} {
		for _, text := range []string{fmt.Sprintf("{%s,NULL}", strings.Repeat("a", size)), fmt.Sprintf(`{%s""}`, strings.Repeat("NULL,", size))} {
			typ, env := types.ArrayOf(types.Text), types.DefaultEnv()
			if value, err := codec.Parse(typ, text, env); err != nil || codec.Format(typ, value, env) != text {
				t.Errorf("an array of %d bytes changed: %v", len(text), err)
			}
		}
	}
}

// TestStoredFormsStayReadable pins the bytes that docs/file-format.md describes.
func TestStoredFormsStayReadable(t *testing.T) {
	for _, c := range []struct {
		typ          types.Type
		text, stored string
	}{
		{types.ArrayOf(types.Int4), "{-1,NULL,256}", "\xff\x00\x01\x02\x03\x06\x03\x11"},
		{types.JSONB, `{"a": ["x", true]}`, "\x16a\x15\x11x\x14\x04\x06\x02\x11\x02\x12\x02\x11"},
		{types.Type{Kind: types.KindInt8.Map()}, `{"k": 7}`, "k\x07\x02\x04\x02\x11"},
	} {
		if got := codec.Format(c.typ, types.BytesValue(c.stored), types.DefaultEnv()); got != c.text {
			t.Errorf("%q reads as %s, want %s", c.stored, got, c.text)
		}
	}
}
