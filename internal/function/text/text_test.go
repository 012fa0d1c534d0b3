package text_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random calls")
	rounds = flag.Int("rounds", 40, "random calls of each signature")
)

func newGenerator() generator { return generator{rand.New(rand.NewPCG(*seed, 0))} }

// answers are PostgreSQL's, as TestAgainstPostgres confirms, except for refusals.
var answers = []struct {
	call call
	want string
}{
	{callOf("~~", "special requests", "%special%requests%"), "t"},
	{callOf("~~", "aba", "ab%ba"), "f"},
	{callOf("~~", "é€", "__"), "t"},
	{callOf("~~", []byte("é"), []byte("_")), "f"},
	{callOf("~~", padded("ab"), "ab"), "f"},
	{callOf("~~", padded("ab"), "ab  %"), "t"},
	{callOf("~~", "ab", `a\`), "ERROR 22025 LIKE pattern must not end with escape character"},
	{callOf("~~", "b", `a\`), "f"},
	{callOf("~~*", "WINTER É", "%winter É"), "t"},
	{callOf("~~*", "É", "é"), "f"},
	{callOf("like_escape", `#%\`, "#"), `\%\\`},
	{callOf("similar_to_escape", "(a|b)%[_]."), `^(?:(?:a|b).*[_]\.)$`},
	{callOf("substring", "foobar", `%#"o_b#"%`, "#"), "oob"},
	{callOf("substring", "héllo", -1, 4), "hé"},
	{callOf("substring", "abcd", "(a|ab)(c|bcd)?(d*)"), "ab"},
	{callOf("substring", "XY1234Z", "Y*?([0-9]{1,3})"), "1"},
	{callOf("regexp_replace", "https://www.example.org/a/b", "^https?://(?:www[.])?([^/]+)/.*$", `\1`), "example.org"},
	{callOf("regexp_replace", "http://www./a", "^https?://(?:www[.])?([^/]+)/.*$", `\1`), "www."},
	{callOf("regexp_replace", "abc", "b*", "X", "g"), "XaXXcX"},
	{callOf("regexp_replace", "one two", `\m(.)`, `[\1]`, 1, 2), "one [t]wo"},
	{callOf("regexp_count", "é1é22", `\d+`, 3), "1"},
	{callOf("regexp_instr", "é1é22", `\d+`, 1, 2, 1), "6"},
	{callOf("regexp_like", "a\nb", "^b$", "n"), "t"},
	{callOf("~", "a", "a("), "ERROR 2201B invalid regular expression: parentheses () not balanced"},
	{callOf("~", "aa", `(a)\1`), "ERROR 0A000 a back reference in a regular expression is not supported"},
	{callOf("~", "aa", `a(?=a)`), "ERROR 0A000 lookahead or lookbehind in a regular expression is not supported"},
	{callOf("~", "a", "((a{255}){255}){255}"), "ERROR 2201B invalid regular expression: regular expression is too complex"},
	{callOf("||", "a", true), "atrue"},
	{callOf("concat", padded("a"), nil, true), "a     t"},
	{callOf("concat_ws", "-", nil, 1, "b"), "1-b"},
	{callOf("format", "%2$-3s|%1$L|%I", `it's`, "user"), `user|'it''s'|"user"`},
	{callOf("octet_length", padded("é")), "7"},
	{callOf("initcap", "hELLO wörld 1st"), "Hello WöRld 1st"},
	{callOf("upper", "straße and more"), "STRAßE AND MORE"},
	{callOf("split_part", "a,b,c", ",", -1), "c"},
	{callOf("btrim", "éxaxé", "xé"), "a"},
	{callOf("lpad", "x", 4, "é-"), "é-éx"},
	{callOf("translate", "12345", "143", "éx"), "é2x5"},
	{callOf("overlay", "Txxxxas", "hom", 2, 4), "Thomas"},
	{callOf("repeat", "ab", 1<<30), "ERROR 54000 requested length too large"},
	{callOf("md5", "abc"), "900150983cd24fb0d6963f7d28e17f72"},
	{callOf("decode", "YW Jj", "base64"), `\x616263`},
	{callOf("to_hex", -1), "ffffffff"},
}

func TestAnswers(t *testing.T) {
	for _, a := range answers {
		if got := a.call.answer(t); got != a.want {
			t.Errorf("%s\n got: %s\nwant: %s", a.call, got, a.want)
		}
	}
}

const answerSQL = `
CREATE FUNCTION pg_temp.answer(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
	EXECUTE format($q$SELECT CASE WHEN v IS NULL THEN 'NULL' ELSE format('%%s', v) END FROM (SELECT %s AS v) AS t$q$, expression) INTO result;
	RETURN result;
EXCEPTION WHEN OTHERS THEN
	RETURN format('ERROR %s %s', SQLSTATE, SQLERRM);
END $$`

func TestAgainstPostgres(t *testing.T) {
	url := os.Getenv("BASALT_TEST_POSTGRES")
	if url == "" {
		t.Skip("BASALT_TEST_POSTGRES is not set")
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(context.Background()) }()
	if _, err := conn.Exec(t.Context(), answerSQL); err != nil {
		t.Fatal(err)
	}
	var calls []call
	for _, a := range answers {
		calls = append(calls, a.call)
	}
	for g, round := newGenerator(), 0; round < *rounds; round++ {
		calls = append(calls, g.calls()...)
	}
	expressions := make([]string, len(calls))
	for i, c := range calls {
		expressions[i] = c.String()
	}
	var wanted []string
	if err := conn.QueryRow(t.Context(), "SELECT array(SELECT pg_temp.answer(e) FROM unnest($1::text[]) AS e)", expressions).Scan(&wanted); err != nil {
		t.Fatal(err)
	}
	for i, want := range wanted {
		// A pattern with several faults may be refused for another of them.
		const refusal, badPattern = "ERROR 0A000", "ERROR 2201B"
		got := calls[i].answer(t)
		if got != want && !strings.HasPrefix(got, refusal) && (!strings.HasPrefix(got, badPattern) || !strings.HasPrefix(want, badPattern)) {
			t.Errorf("seed %d: %q\n got: %.200q\nwant: %.200q", *seed, calls[i], got, want)
		}
	}
}

// TestBatchesAgreeWithRows checks the paths that constants and neighbouring strings open.
func TestBatchesAgreeWithRows(t *testing.T) {
	g := newGenerator()
	for range *rounds {
		for _, first := range g.calls() {
			checkBatch(t, g, first)
		}
	}
}

func checkBatch(t *testing.T, g generator, first call) {
	varying := pick(g, 1, 1, 1, len(first.values))
	var rows []call
	var want []string
	for range 12 {
		c := first
		c.values = slices.Clone(first.values)
		for i := range varying {
			c.values[i] = g.value(c.name, i, len(c.types), c.types[i])
		}
		if answer := c.answer(t); !strings.HasPrefix(answer, "ERROR") && len(answer) < 1000 {
			rows, want = append(rows, c), append(want, answer)
		}
	}
	if len(rows) == 0 {
		return
	}
	run := first.prepare(t)
	for _, count := range []int{len(rows), 150} {
		args := make([]*vector.Vector, len(first.values))
		for i, typ := range first.types {
			if args[i] = vector.New(typ, count); i >= varying {
				args[i].Fill(typ, first.values[i], count)
				continue
			}
			order := g.Perm(count)
			if g.IntN(4) > 0 {
				slices.Sort(order)
			}
			for _, row := range order {
				args[i].Set(row, rows[row%len(rows)].values[i])
				if typ.Layout() == types.LayoutBytes && g.IntN(4) == 0 {
					copy(args[i].GrowData(2), "ab") // Bytes of no row.
				}
			}
		}
		out, err := run(args)
		if err != nil {
			t.Fatalf("seed %d: a batch like %q: %v", *seed, first, err)
		}
		for row := range count {
			if got := show(out, row); got != want[row%len(rows)] {
				t.Fatalf("seed %d: %q is %q in a batch, but %q alone", *seed, rows[row%len(rows)], got, want[row%len(rows)])
			}
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	g := newGenerator()
	urls := vector.New(types.Text, vector.BatchRows)
	for row := range urls.Len {
		const words = "products/,search?q=,blog/,winter-,boots,price,2024/,sale-,coat,garden,&page=2,help/,lamp,Tea,table,shoes/,red-,new"
		url := pick(g, "https://www.", "https://", "http://") + pick(g, "search", "news", "shop") + ".example/" + g.words(16, words)
		if g.IntN(50) == 0 {
			url += "coffee"
		}
		urls.SetBytes(row, []byte(url))
	}
	for _, c := range []call{
		callOf("~~", "", "%coffee%"), callOf("~~", "", "%/products/%price%"), callOf("~~", "", "https://www.search.example/%"),
		callOf("~~", "", "%coffee"), callOf("~~*", "", "%COFFEE%"), callOf("~", "", "cof+ee$"), callOf("~", "", `\d{4}/(red|new)`),
		callOf("regexp_replace", "", "^https?://(?:www[.])?([^/]+)/.*$", `\1`), callOf("regexp_replace", "", `\d+`, "N", "g"),
		callOf("length", ""), callOf("lower", ""), callOf("substring", "", 1, 3), callOf("||", "", "/"), callOf("split_part", "", "/", 3),
	} {
		args := []*vector.Vector{urls}
		for i, value := range c.values[1:] {
			args = append(args, new(vector.Vector))
			args[i+1].Fill(c.types[i+1], value, urls.Len)
		}
		b.Run(strings.ReplaceAll(c.String(), "/", "|"), func(b *testing.B) {
			run := c.prepare(b)
			for b.Loop() {
				if _, err := run(args); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*urls.Len), "ns/row")
		})
	}
}
