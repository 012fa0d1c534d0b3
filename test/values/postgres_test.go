package values_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// answerSQL words PostgreSQL's answers as call.answer words ours.
const answerSQL = `
CREATE FUNCTION pg_temp.answer(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
	EXECUTE format($q$SELECT coalesce(string_agg(format('%%s [%%s]', pg_typeof(v),
		CASE WHEN v IS NULL THEN 'NULL' ELSE format('%%s', v) END), '; '), '') FROM (SELECT %s AS v) AS t$q$, expression) INTO result;
	RETURN result;
EXCEPTION WHEN OTHERS THEN
	RETURN format('ERROR %s %s', SQLSTATE, SQLERRM);
END $$`

func connect(t *testing.T) *pgx.Conn {
	url := os.Getenv("BASALT_TEST_POSTGRES")
	if url == "" {
		t.Skip("BASALT_TEST_POSTGRES is not set")
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	if _, err := conn.Exec(t.Context(), "SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres;"+answerSQL); err != nil {
		t.Fatal(err)
	}
	return conn
}

func askPostgres(t *testing.T, conn *pgx.Conn, zone string, calls []call) (answers []string) {
	expressions := make([]string, len(calls))
	for i, c := range calls {
		expressions[i] = c.String()
	}
	_, err := conn.Exec(t.Context(), "SELECT set_config('TimeZone', $1, false)", zone)
	if err == nil {
		err = conn.QueryRow(t.Context(), "SELECT array(SELECT pg_temp.answer(e) FROM unnest($1::text[]) AS e)", expressions).Scan(&answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

// compare runs rounds of calls, each round in another zone.
func compare(t *testing.T, count int, round func(generator) []call) {
	conn, g := connect(t), newGenerator()
	for i := range count {
		zone, calls := zones[i%len(zones)], round(g)
		env := newEnv(t, zone)
		for j, want := range askPostgres(t, conn, zone, calls) {
			if got := calls[j].answer(env, int(g.Uint32())); got != want && !excused(calls[j], got, want) {
				t.Errorf("seed %d, %s: %s\n got: %.300s\nwant: %.300s", *seed, zone, calls[j], got, want)
			}
		}
	}
}

// excused allows the known differences.
func excused(c call, got, want string) bool {
	const refusal, badData = "ERROR 0A000 ", "ERROR 22"
	switch sql := c.String(); {
	case strings.HasPrefix(got, refusal+"NaN in type"), strings.HasPrefix(got, refusal+"extracting") && strings.HasSuffix(want, "Infinity]"):
		return true // Fixed-point holds neither.
	case c.isNested() && strings.HasPrefix(got, "ERROR") && strings.HasPrefix(want, got[:len(refusal)]):
		return true // The SQLSTATE is the same, and the words our own.
	case strings.HasPrefix(got, refusal+"unit") && strings.Contains(sql, "infinity"), strings.HasSuffix(got, "not recognized") && strings.Contains(sql, "infinity"):
		return true // PostgreSQL looks at an infinite value before the unit or zone.
	case strings.Contains(sql, "'epoch'::text, '294276"), strings.Contains(sql, "timezone('9223372036854775807 us"):
		return true // PostgreSQL loses digits here.
	case strings.HasPrefix(want, "time without") && strings.Contains(sql, "9223372036854775807 us"), strings.Contains(sql, "'quarter'::text, '-2147483648 mon"),
		c.name == "right" && c.args[1].text == "-2147483648":
		return true // PostgreSQL's integers wrap here.
	case c.name == "cast" && c.target == types.Interval && want == "interval [infinity]" && strings.HasPrefix(got, badData):
		return true // PostgreSQL lets weeks and decades stand beside infinity.
	case strings.HasPrefix(c.name, "make_timestamp") && strings.HasPrefix(got, "ERROR 22008") && strings.HasPrefix(want, "ERROR 22008"):
		return true // The message numbers a year before Christ as make_date does.
	case c.name == "cast" && c.args[0].t == types.Text && strings.HasPrefix(got, badData) && strings.HasPrefix(want, badData):
		return !*exact // Text with several faults may be refused for another of them.
	}
	// C libraries differ in the last bit of these.
	inexact := strings.Fields("cbrt ||/ sinh cosh tanh asinh acosh atanh log log10 exp ln ^ pow power sin cos tan cot asin acos atan atan2")
	read := func(answer string) float64 {
		f, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimPrefix(answer, "double precision ["), "]"), 64)
		if err != nil {
			return math.NaN()
		}
		return f
	}
	tolerance := 1e-15
	if slices.Contains([]string{"sin", "cos", "tan", "cot"}, c.name) && math.Abs(read(c.args[0].text)) > 1<<30 {
		tolerance = 1e-12 // A huge angle is reduced in 53 bits.
	}
	return !*exact && slices.Contains(inexact, c.name) && math.Abs(read(got)-read(want)) <= tolerance*math.Abs(read(want))
}

func (g generator) fillAll(shapes []call) []call {
	for i, c := range shapes {
		shapes[i] = g.fill(c)
	}
	return shapes
}

func (g generator) calls() []call { return append(g.fillAll(g.shapes()), g.series()...) }

func (g generator) casts() []call { return g.fillAll(g.castShapes()) }

var plainTypes = []types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Bytea,
	types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval, types.UUID,
}

func (g generator) spellings() (calls []call) {
	for _, to := range slices.Repeat(plainTypes, 40) {
		calls = append(calls, call{"cast", []literal{{types.Text, g.spelling(to)}}, to})
	}
	return calls
}

func TestFunctionsAgainstPostgres(t *testing.T) { compare(t, *rounds, generator.calls) }
func TestCastsAgainstPostgres(t *testing.T)     { compare(t, *rounds, generator.casts) }
func TestSpellingsAgainstPostgres(t *testing.T) { compare(t, *rounds, generator.spellings) }

func TestBinaryAgainstPostgres(t *testing.T) {
	conn, g, env := connect(t), newGenerator(), types.DefaultEnv()
	if _, err := conn.Exec(t.Context(), "SET TimeZone = UTC"); err != nil {
		t.Fatal(err)
	}
	for _, typ := range slices.Repeat(append(plainTypes, types.Numeric, types.Numeric, types.Text, types.JSON, types.JSONB, types.AnyArray, types.AnyArray), 4**rounds) {
		typ.Kind = typ.Kind.Instance(g.element())
		typ = g.variant(typ)
		arg := literal{typ, g.text(typ)}
		value, err := codec.Parse(typ, arg.text, env)
		if err != nil {
			continue
		}
		// The server reads our bytes, and we read the server's.
		ours := codec.BinaryPrinter(typ, env)([]byte{}, vector.Of(typ, value), 0)
		result := conn.PgConn().ExecParams(t.Context(), fmt.Sprintf("SELECT $1, %s", arg), [][]byte{ours}, []uint32{typ.Kind.OID()}, []int16{1}, []int16{0, 1}).Read()
		if result.Err != nil {
			t.Fatalf("%s: %v", arg, result.Err)
		}
		out := vector.New(typ, 1)
		_, err = codec.ParseBinary(vector.Of(types.Bytea, types.BytesValue(string(result.Rows[0][1]))), out, env)
		want := codec.Format(typ, value, env)
		if got := codec.Format(typ, out.Value(0), env); err != nil || got != want || string(result.Rows[0][0]) != want {
			t.Errorf("%s: we read %s (%v), and the server %s; want %s", arg, got, err, result.Rows[0][0], want)
		}
	}
}
