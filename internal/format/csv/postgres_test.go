package csv

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"github.com/basalt/basalt/internal/sqlerr"
)

// postgres connects to the server that judges, which has the table t (a text, b text, n serial).
func postgres(t *testing.T) *pgconn.PgConn {
	url := os.Getenv("BASALT_TEST_POSTGRES")
	if url == "" {
		t.Skip("BASALT_TEST_POSTGRES is not set")
	}
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	if err := conn.Exec(t.Context(), "SET client_encoding = 'UTF8'; CREATE TEMP TABLE t (a text, b text, n serial)").Close(); err != nil {
		t.Fatal(err)
	}
	return conn
}

func optionsSQL(pairs []string) string {
	var list []string
	for _, option := range written(pairs) {
		if option.Value != "*" {
			option.Value = "$$" + option.Value + "$$"
		}
		list = append(list, option.Name+" "+option.Value)
	}
	if list == nil {
		return ""
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func TestAgreesWithPostgres(t *testing.T) {
	conn, ctx, columns := postgres(t), t.Context(), textColumns("a", "b")
	rapid.Check(t, func(t *rapid.T) {
		dialect := rapid.SampledFrom(dialects).Draw(t, "dialect")
		opts := copyOptions(t, true, dialect...)
		// Fields are raw, so that they make both odd files and bad ones.
		var input string
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		field := rapid.OneOf(awkward(2, `\N`, `\7`), rapid.Map(awkward(3), func(s string) string { return `"` + s + `"` }))
		for _, row := range rapid.SliceOfN(rapid.SliceOfN(field, 2, 2), 1, 2).Draw(t, "rows") {
			input += strings.Join(row, string(opts.Delimiter)) + lineEnd
		}
		if strings.HasSuffix(input, lineEnd+endMarker+lineEnd) && opts.Format == CSV {
			t.Skip("we take this for an old client's end of data")
		}
		input = strings.TrimSuffix(input, rapid.SampledFrom([]string{"", lineEnd}).Draw(t, "cut"))

		got, err := readEveryWay(t, input, columns, opts)
		if opts.Header == HasHeader && err != nil && strings.HasSuffix(err.Error(), "quoted field (in, line 1)") {
			t.Skip("PostgreSQL takes the whole file for a header, and loads nothing without a word")
		}
		_, wantErr := conn.CopyFrom(ctx, strings.NewReader(input), "DELETE FROM t; COPY t (a, b) FROM STDIN "+optionsSQL(dialect))
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got %q, %v; PostgreSQL: %v", input, got, err, wantErr)
		} else if err != nil {
			return
		}
		var want [][]string
		for _, row := range conn.ExecParams(ctx, "SELECT coalesce(a, $1), coalesce(b, $1) FROM t ORDER BY n", [][]byte{[]byte(null)}, nil, nil, nil).Read().Rows {
			want = append(want, []string{string(row[0]), string(row[1])})
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %q, want %q", input, got, want)
		}
		var wantFile strings.Builder
		if _, err := conn.CopyTo(ctx, &wantFile, "COPY (SELECT a, b FROM t ORDER BY n) TO STDOUT "+optionsSQL(dialect)); err != nil {
			t.Fatal(err)
		}
		if file := write(t, got, columns, opts); file != wantFile.String() {
			t.Fatalf("wrote %q, want %q", file, &wantFile)
		}
	})
}

func TestOptionsAgreeWithPostgres(t *testing.T) {
	conn, ctx := postgres(t), t.Context()
	choices := [][]string{
		{"delimiter", ",,"}, {"delimiter", "a"}, {"delimiter", "\n"}, {"delimiter", `"`}, {"delimiter", "|"}, {"null", ","}, {"null", `"`},
		{"null", "\r"}, {"header", "match"}, {"header", "maybe"}, {"header", "off"}, {"header", "on"}, {"quote", ","}, {"quote", ""},
		{"escape", "x"}, {"force_quote", "*"}, {"force_null", "*"}, {"force_not_null", "x"}, {"format", "xml"}, {"colour", "red"},
	}
	for _, name := range []string{"text", "csv", "binary"} {
		for _, choice := range choices {
			pairs := append([]string{"format", name}, choice...)
			_, wantErr := conn.CopyTo(ctx, new(strings.Builder), "COPY t TO STDOUT "+optionsSQL(pairs))
			_, err := CopyOptions(written(pairs), []string{"a", "b"}, false)
			if want, refused := errors.AsType[*pgconn.PgError](wantErr); refused != (err != nil) {
				t.Errorf("%q: got %v, want %v", pairs, err, wantErr)
			} else if refused && name == "csv" && !sqlerr.Is(err, sqlerr.Code(want.Code)) {
				t.Errorf("%q: got %s %v, want %v", pairs, sqlerr.From(err).Code, err, want)
			}
		}
	}
}
