package csv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/basalt/basalt/internal/format/formattest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const null = formattest.Null

func textColumns(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Name: name, Type: types.Text})
	}
	return columns
}

// copyOptions takes names and values in turn.
func copyOptions(t rapid.TB, from bool, pairs ...string) Options {
	t.Helper()
	opts, err := CopyOptions(written(pairs), []string{"a", "b"}, from)
	if err != nil {
		t.Fatal(err)
	}
	return opts
}

func written(pairs []string) (options []CopyOption) {
	for pair := range slices.Chunk(pairs, 2) {
		options = append(options, CopyOption{Name: pair[0], Value: pair[1]})
	}
	return options
}

func read(input string, columns []Column, opts Options, morselBytes, workers int) ([][]string, error) {
	s := newSource(context.Background(), strings.NewReader(input), "in", columns, opts, types.DefaultEnv())
	s.morselBytes = morselBytes
	return formattest.ReadAll(s, workers)
}

// readEveryWay checks that no size of morsel changes the rows or the error.
func readEveryWay(t rapid.TB, input string, columns []Column, opts Options) ([][]string, error) {
	t.Helper()
	want, wantErr := read(input, columns, opts, len(input)+1, 1)
	if sqlerr.Is(wantErr, sqlerr.Internal) {
		t.Fatalf("%q: %v", input, wantErr)
	}
	for size := 1; size <= len(input); size += 1 + size/64 {
		got, err := read(input, columns, opts, size, 3)
		if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) || err != nil && err.Error() != wantErr.Error() {
			t.Fatalf("%q in morsels of %d: got %q, %v; in one: %q, %v", input, size, got, err, want, wantErr)
		}
	}
	return want, wantErr
}

func TestRead(t *testing.T) {
	csv := func(more ...string) []string { return append([]string{"format", "csv"}, more...) }
	for _, test := range []struct {
		input   string
		options []string
		want    [][]string
	}{
		{"", csv(), nil},
		{"1,2\n3,4", csv(), [][]string{{"1", "2"}, {"3", "4"}}},
		{"\xef\xbb\xbf\"1\",2\r\n3,4\r\n", csv(), [][]string{{"1", "2"}, {"3", "4"}}},
		{"1,\"\n\"\r3,4\r", csv(), [][]string{{"1", "\n"}, {"3", "4"}}},
		{",\"\"\n", csv(), [][]string{{null, ""}}},
		{",\"\"\n", csv("force_null", "*", "force_not_null", "*"), [][]string{{"", null}}},
		{"NA,\"NA\"\n,x", csv("null", "NA"), [][]string{{null, "NA"}, {"", "x"}}},
		{`"a""b,",x"y,"z` + "\n" + `"""",""""""`, csv(), [][]string{{`a"b,`, "xy,z"}, {`"`, `""`}}},
		{`'a\'\\',\'b\c'`, csv("quote", "'", "escape", `\`), [][]string{{`a'\`, `\b\c`}}},
		{"\"x\ny\",z\n1,2\n", csv("header", "true"), [][]string{{"1", "2"}}},
		{"a,\"b\"\n1,2\n\\.\n", csv("header", "match"), [][]string{{"1", "2"}}},
		{"\\N\t\\\\N\n\\t\\101\\x41\\q\t\\\t\\\n\n", nil, [][]string{{null, `\N`}, {"\tAAq", "\t\n"}}},
		{"1\t2\n\\.\nignored", nil, [][]string{{"1", "2"}}},
	} {
		got, err := readEveryWay(t, test.input, textColumns("a", "b"), copyOptions(t, true, test.options...))
		if err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%q: got %q, %v; want %q", test.input, got, err, test.want)
		}
	}
}

func TestFirstFaultIsPlaced(t *testing.T) {
	columns := []Column{{Name: "a", Type: types.Text, NotNull: true}, {Name: "b", Type: types.Int2}}
	for _, test := range []struct {
		format      Format
		input       string
		code        sqlerr.Code
		where, says string
	}{
		{CSV, "x,1\ny,z\n,1\n", sqlerr.InvalidTextRepresentation, "line 2, column b", `"z"`},
		{CSV, "x,1\n,1\ny,z\n", sqlerr.NotNullViolation, "line 2, column a", "not-null"},
		{CSV, ",99999\n", sqlerr.NumericValueOutOfRange, "line 1, column b", "out of range"},
		{CSV, "\"x\"\"\n\n\",1\n\"\ny\",z\nshort\n", sqlerr.InvalidTextRepresentation, "line 5, column b", `"z"`},
		{CSV, "x,1\nshort\ny,z\n", sqlerr.BadCopyFileFormat, "line 2, column b", "missing data"},
		{CSV, "x,1\n\nx,1\n", sqlerr.BadCopyFileFormat, "line 2, column b", "missing data"},
		{CSV, "x,1,2\n", sqlerr.BadCopyFileFormat, "line 1", "extra data"},
		{CSV, "x,1\n\"x,1\nx,1\n", sqlerr.BadCopyFileFormat, "line 2", "unterminated"},
		{CSV, "x,1\nx,1\r\n", sqlerr.BadCopyFileFormat, "line 2, column b", "carriage return"},
		{CSV, "x,1\r\nx,1\n", sqlerr.BadCopyFileFormat, "line 2, column b", "newline"},
		{CSV, "x,1\r\r\nx,1\r\r\n", sqlerr.BadCopyFileFormat, "line 1, column b", "carriage return"},
		{CSV, "x,1\nx\xff,1\n", sqlerr.CharacterNotInRepertoire, "line 2, column a", "0xff"},
		{CSV, "\xf1\nx,1\n", sqlerr.CharacterNotInRepertoire, "line 1, column a", "0xf1"},
		{CSV, "x,1\nx,\x00\n", sqlerr.CharacterNotInRepertoire, "line 2, column b", "0x00"},
		{Text, "\\n\\n\t1\n\\377\t1\n", sqlerr.CharacterNotInRepertoire, "line 2, column a", "0xff"},
		{Text, "x\t1\nx\\.\t1\n", sqlerr.BadCopyFileFormat, "line 2", "end-of-copy"},
	} {
		_, err := readEveryWay(t, test.input, columns, Defaults(test.format))
		if !sqlerr.Is(err, test.code) || sqlerr.From(err).Where != "in, "+test.where || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%q: got %v, want %s about %s at %s", test.input, err, test.code, test.says, test.where)
		}
	}
}

func TestHeaderMatch(t *testing.T) {
	for _, input := range []string{"", "a\n", "a,c\n", "a,b,c\n", "b,a\n1,2\n"} {
		_, err := readEveryWay(t, input, textColumns("a", "b"), copyOptions(t, true, "format", "csv", "header", "match"))
		if !sqlerr.Is(err, sqlerr.BadCopyFileFormat) {
			t.Errorf("%q: got %v", input, err)
		}
	}
}

func TestManyBatchesAndMorsels(t *testing.T) {
	const rows = 3*vector.BatchRows + 1
	input := strings.Repeat("\"x\n\",7\n", rows)
	columns := []Column{{Name: "a", Type: types.Text}, {Name: "b", Type: types.Int4}}
	for _, size := range []int{1000, morselBytes} {
		if got, err := read(input, columns, Defaults(CSV), size, 4); err != nil || len(got) != rows {
			t.Errorf("got %d rows, %v", len(got), err)
		}
		if _, err := read(input+"x,y\n"+input+"z\n", columns, Defaults(CSV), size, 4); err == nil || sqlerr.From(err).Where != "in, line 12291, column b" {
			t.Errorf("got %v", err)
		}
	}
}

func TestInputThatNeverEndsWell(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct {
		ctx   context.Context
		input io.Reader
		want  sqlerr.Code
	}{
		{t.Context(), strings.NewReader("1\n\"" + strings.Repeat("2\n", 5000)), sqlerr.ProgramLimitExceeded},
		{t.Context(), io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(io.ErrUnexpectedEOF)), sqlerr.IOError},
		{cancelled, strings.NewReader("1\n"), sqlerr.QueryCanceled},
	} {
		s := newSource(test.ctx, test.input, "in", textColumns("a"), Defaults(CSV), types.DefaultEnv())
		s.morselBytes, s.maxRecordBytes = 100, 1000
		if _, err := formattest.ReadAll(s, 2); !sqlerr.Is(err, test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

// dialects are the options under which random data is tried.
var dialects = [][]string{
	{},
	{"delimiter", ","},
	{"format", "csv"},
	{"format", "csv", "null", "N", "header", "true"},
	{"format", "csv", "escape", `\`},
}

// awkward draws strings that are dense in the bytes that mean something.
func awkward(maxPieces int, more ...string) *rapid.Generator[string] {
	pieces := append([]string{",", "\t", `"`, `""`, `\`, "\n", "\r", "N", ".", " ", "x4", "é", strings.Repeat("y", 59)}, more...)
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, maxPieces), func(s []string) string { return strings.Join(s, "") })
}

func drawRows(t *rapid.T) [][]string {
	return rapid.SliceOfN(rapid.SliceOfN(rapid.OneOf(awkward(4), awkward(2), rapid.Just(null)), 2, 2), 1, 5).Draw(t, "rows")
}

func write(t rapid.TB, rows [][]string, columns []Column, opts Options) string {
	return string(formattest.WriteAll(t, NewWriter(columns, opts, types.DefaultEnv()), columns, rows))
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, columns := drawRows(t), textColumns("a", "b")
		opts := copyOptions(t, true, rapid.SampledFrom(dialects).Draw(t, "dialect")...)
		file := write(t, rows, columns, opts)
		if got, err := readEveryWay(t, file, columns, opts); err != nil || !reflect.DeepEqual(got, rows) {
			t.Fatalf("%q: got %q, %v", file, got, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	for dialect := range len(dialects) + 1 {
		f.Add("\"a\"\"\",b\r\n\\N\t\\x41\n\\.\n", uint8(dialect))
	}
	f.Fuzz(func(t *testing.T, input string, dialect uint8) {
		opts := Defaults(CSV)
		if int(dialect) < len(dialects) {
			opts = copyOptions(t, true, dialects[dialect]...)
		} else {
			opts.Header, opts.loose = Header(dialect&1), &looseRules{skipLines: int64(dialect >> 6), spaced: dialect&2 != 0}
		}
		_, _ = readEveryWay(t, input[:min(len(input), 200)], textColumns("a", "b"), opts)
	})
}

var spectrum = flag.String("spectrum", "", "a folder with the files of the csv-spectrum suite, each beside its answer")

func TestSpectrum(t *testing.T) {
	if *spectrum == "" {
		t.Skip("name the folder with -spectrum")
	}
	paths, _ := filepath.Glob(filepath.Join(*spectrum, "*.csv"))
	if len(paths) == 0 {
		t.Fatalf("%s has no CSV files", *spectrum)
	}
	for _, path := range paths {
		input, err := os.ReadFile(path)
		answer, err2 := os.ReadFile(strings.TrimSuffix(path, ".csv") + ".json")
		var want, got []map[string]string
		if err := errors.Join(err, err2, json.Unmarshal(answer, &want)); err != nil {
			t.Fatal(err)
		}
		header, _, _ := bytes.Cut(input, []byte("\n"))
		names := strings.Split(strings.TrimSpace(string(header)), ",")
		opts := Defaults(CSV)
		opts.Header = MatchHeader
		rows, err := readEveryWay(t, string(input), textColumns(names...), opts)
		for _, row := range rows {
			got = append(got, map[string]string{})
			for i, value := range row {
				got[len(got)-1][names[i]] = value
			}
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
}

func BenchmarkLineitem(b *testing.B) {
	price, char := types.NumericOf(15, 2), types.Type{Kind: types.KindChar, Width: 1}
	var columns []Column
	for _, t := range []types.Type{
		types.Int8, types.Int8, types.Int8, types.Int4, price, price, price, price, char, char,
		types.Date, types.Date, types.Date, types.Text, types.Text, types.Text,
	} {
		columns = append(columns, Column{Type: t, NotNull: true})
	}
	input := lineitem(200_000)
	b.SetBytes(int64(len(input)))
	for b.Loop() {
		r := NewSource(b.Context(), bytes.NewReader(input), "in", columns, Defaults(CSV), types.DefaultEnv()).NewReader(nil)
		for _, ok := r.Claim(); ok; _, ok = r.Claim() {
			for batch, err := r.Next(); batch != nil || err != nil; batch, err = r.Next() {
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	}
}

// lineitem imitates the rows of TPC-H's largest table.
func lineitem(rows int) (file []byte) {
	const words = "carefully final deposits detect slyly against the regular, ironic packages wake blithely even"
	n := rand.New(rand.NewPCG(1, 2)).IntN
	for i := range rows {
		file = fmt.Appendf(file, "%d,%d,%d,%d,%d.00,%d.%02d,0.%02d,0.%02d,N,O,", 1_000_000+i, n(200_000), n(10_000), n(7), 1+n(50), n(100_000), n(100), n(11), n(9))
		for range 3 {
			file = fmt.Appendf(file, "%d-%02d-%02d,", 1992+n(7), 1+n(12), 1+n(28))
		}
		comment := words[n(50):][:10+n(34)]
		if strings.Contains(comment, ",") {
			comment = `"` + comment + `"`
		}
		file = fmt.Appendf(file, "%s,%s,%s\n", []string{"NONE", "DELIVER IN PERSON", "COLLECT COD"}[n(3)], []string{"AIR", "TRUCK"}[n(2)], comment)
	}
	return file
}
