package render

import (
	"bufio"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/types"
)

func TestFormats(t *testing.T) {
	columns := []Column{{"n", types.KindNumeric}, {"s", types.KindText}, {"n", types.KindBool}}
	rows := [][][]byte{
		{[]byte("-9007199254740993"), []byte("日本\x1b[2J\u202e"), []byte("t")},
		{[]byte("NaN"), []byte(""), nil},
		{nil, []byte("=1+\"a\",\n"), []byte("f")},
	}
	for format, want := range map[Format]string{
		Table: `                 n | s                 | n
-------------------+-------------------+------
 -9007199254740993 | 日本\x1b[2J\u202e | t
               NaN |                   | NULL
              NULL | =1+"a",\n         | f
(3 rows)
`,
		CSV: "n,s,n\n-9007199254740993,日本\x1b[2J\u202e,t\nNaN,\"\",\n,\"'=1+\"\"a\"\",\n\",f\n",
		JSON: `[
{"n":-9007199254740993,"s":"日本\u001b[2J` + "\u202e" + `","n_":true},
{"n":"NaN","s":"","n_":null},
{"n":null,"s":"=1+\"a\",\n","n_":false}
]
`,
	} {
		var got strings.Builder
		w := bufio.NewWriter(&got)
		p := format.NewPrinter(w, columns)
		for _, row := range rows {
			p.Row(row)
		}
		p.End()
		if err := w.Flush(); err != nil || got.String() != want {
			t.Errorf("%s: %v\n%s\nwant\n%s", format, err, &got, want)
		}
	}
}

func TestTableStreams(t *testing.T) {
	var got strings.Builder
	w := bufio.NewWriter(&got)
	p := Table.NewPrinter(w, []Column{{"s", types.KindText}})
	for range measuredRows {
		p.Row([][]byte{[]byte("x")})
	}
	p.Row([][]byte{[]byte("late and wide")})
	if err := w.Flush(); err != nil || !strings.HasSuffix(got.String(), " x\n late and wide\n") {
		t.Errorf("before End, the output has %d bytes: %v", got.Len(), err)
	}
}
