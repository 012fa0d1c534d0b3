package pgbinary

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/format/formattest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

var columns = []format.Column{{Name: "n", Type: types.Int2, NotNull: true}, {Name: "s", Type: types.Text}}

const (
	header = signature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	row    = "\x00\x02" + "\x00\x00\x00\x02\x01\x02" + "\x00\x00\x00\x01x"
	null   = "\xff\xff\xff\xff"
)

func read(t *testing.T, file string) ([][]string, error) {
	return formattest.ReadAll(NewSource(t.Context(), strings.NewReader(file), "in", columns, types.DefaultEnv()), 3)
}

func write(t *testing.T, rows [][]string) []byte {
	return formattest.WriteAll(t, NewWriter(columns, types.DefaultEnv()), columns, rows)
}

func TestLayout(t *testing.T) {
	rows := [][]string{{"258", "x"}}
	if got := write(t, rows); !bytes.Equal(got, []byte(header+row+"\xff\xff")) {
		t.Errorf("wrote %q", got)
	}
	for _, file := range []string{header + row, signature + "\x00\x00\x00\x01" + "\x00\x00\x00\x03ext" + row + "\xff\xff"} {
		if got, err := read(t, file); err != nil || !reflect.DeepEqual(got, rows) {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}

func TestRoundTripOverManyMorsels(t *testing.T) {
	rows := slices.Repeat([][]string{{"-1", ""}, {"2", formattest.Null}, {"3", "é"}}, 2000)
	rows[100] = []string{"4", strings.Repeat("long", morselBytes)}
	if got, err := read(t, string(write(t, rows))); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestFaults(t *testing.T) {
	for _, test := range []struct {
		file  string
		code  sqlerr.Code
		where string
	}{
		{"n,s\n", sqlerr.BadCopyFileFormat, "in"},
		{signature + "\x00\x01\x00\x00\x00\x00\x00\x00", sqlerr.BadCopyFileFormat, "in"},
		{header + row + "\x00\x03", sqlerr.BadCopyFileFormat, "in, row 2"},
		{header + row + "\xff\xff" + row, sqlerr.BadCopyFileFormat, "in, row 2"},
		{header + row + "\x00\x02" + null + null + "\x00", sqlerr.NotNullViolation, "in, row 2, column n"},
		{header + "\x00\x02\x7f\xff\xff\xff", sqlerr.ProgramLimitExceeded, "in, row 1, column n"},
		{header + strings.Repeat(row, 3000) + row[:len(row)-1] + "\xff", sqlerr.CharacterNotInRepertoire, "in, row 3001, column s"},
	} {
		if _, err := read(t, test.file); !sqlerr.Is(err, test.code) || sqlerr.From(err).Where != test.where {
			t.Errorf("%.60q: got %v, want %s at %s", test.file, err, test.code, test.where)
		}
	}
	for cut := 1; cut < len(row); cut++ {
		if _, err := read(t, header+row+row[:cut]); !sqlerr.Is(err, sqlerr.BadCopyFileFormat) {
			t.Errorf("a row cut at %d: got %v", cut, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(row + "\x00\x02\x00\x00\x00\x02ab" + null + "\xff\xff")
	f.Fuzz(func(t *testing.T, rows string) {
		if _, err := read(t, header+rows); sqlerr.Is(err, sqlerr.Internal) {
			t.Fatal(err)
		}
	})
}
