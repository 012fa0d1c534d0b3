package parse

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqlc-dev/oliphant"

	"github.com/basalt/basalt/internal/sqlerr"
)

func TestStatementsAreSplit(t *testing.T) {
	statements, err := Statements(" select 'é;' ;; select 2\n")
	if err != nil || len(statements) != 2 || statements[0].Text != "select 'é;'" || statements[1].Text != "select 2" {
		t.Fatalf("got %v, %v", statements, err)
	}
}

// A caret marks where PostgreSQL puts each error.
func TestErrorPositions(t *testing.T) {
	for marked, code := range map[string]sqlerr.Code{
		"^selec 1":                   sqlerr.SyntaxError,
		"select 'ééé' from ^where":   sqlerr.SyntaxError,
		"select 1 +^":                sqlerr.SyntaxError,
		"select ^'open":              sqlerr.SyntaxError,
		"select (select 1 from ^) x": sqlerr.SyntaxError,
		"select ((select 1 +^) + 2)": sqlerr.SyntaxError,
		"select (select 1 from t^":   sqlerr.SyntaxError,
		"select count(^select 1)":    sqlerr.SyntaxError,
		"select 1; select 'a^\xff'":  sqlerr.CharacterNotInRepertoire,
		"select '\ufffd', 'a^\x00'":  sqlerr.CharacterNotInRepertoire,
		"select 1::float(^99)":       sqlerr.InvalidParameterValue,
		"select * from (select 'é' from t where a in (select 1 from u where ^order by 1)) x": sqlerr.SyntaxError,
	} {
		_, err := Statements(strings.Replace(marked, "^", "", 1))
		if !sqlerr.Is(err, code) || sqlerr.From(err).Position != strings.Index(marked, "^")+1 {
			t.Errorf("%q: got %#v", marked, err)
		}
	}
}

func nest(open, middle, end string, depth int) string {
	return "select " + strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func TestGuardRefuses(t *testing.T) {
	for name, sql := range map[string]string{
		"parentheses":        nest("(", "1", ")", maxNesting+1),
		"brackets":           nest("array[", "1", "]", maxNesting+1),
		"subqueries":         nest("((select ", "1", ")+1)", 40),
		"after subqueries":   nest("(((select 1) union select ", "1", ")+1)", 40),
		"substrings":         nest("substring(", "a", ",1)", 40),
		"many substrings":    nest("substring(a,1),", "1", "", 100_000),
		"prefixes":           nest("not ", "true", "", maxChain),
		"sums":               nest("1+", "1", "", maxChain),
		"cases":              nest("case when f(1,2) then ", "1", " end", maxChain/2),
		"hidden parentheses": nest("(E'\\')' /* ) */ || $a$)$a$ || -- )\n", "1", ")", maxNesting+1),
	} {
		if _, err := Statements(sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, sql := range []string{nest("1,", "1", "", maxTokens/2), strings.Repeat(" ", MaxBytes+1)} {
		if _, err := Statements(sql); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
			t.Errorf("%d bytes: got %v", len(sql), err)
		}
	}
}

func TestGuardAdmitsLargeStatements(t *testing.T) {
	for name, sql := range map[string]string{
		"parentheses":  nest("(", "1", ")", maxNesting),
		"subqueries":   nest("(select ", "1", ")", 200),
		"doubled":      nest("((select ", "1", ")+1)", 8),
		"prefixes":     nest("not ", "true", "", maxChain-10),
		"alternatives": nest("a = 1 or ", "true", "", 20_000),
		"rows":         "insert into t values " + strings.Repeat("(1, '(('),", 50_000) + "(1, '')",
	} {
		if _, err := Statements(sql); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The guard is sound only if the skimmer sees the punctuation that the parser's scanner sees.
func FuzzStatements(f *testing.F) {
	for _, seed := range []string{
		"select (a), b[1] from t; values (1)",
		"select e'\\'(' -- )\n ')\\'', 'a''(' \"(\"\"\", U&'\\0041(' x'0' /* ( /* ) */ ( */ (1)",
		"select $1, $a$ ( $b$ $a$, a$b$(, $$)$$, 1.e'(', 1 +-- (\n 2 */* ( */ 3",
		"select ((select ((select 1) + substring(a, 1)) from",
		"select 1; create cluster if not exists \"a\" with (b = 'c', d); alter cluster a drain node e-1, 'f'",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := Statements(sql); err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.Internal || e.Position > len(sql)+1 {
				t.Fatalf("got %#v", e)
			} else if e.Code == sqlerr.CharacterNotInRepertoire {
				return
			}
		}
		scanned, err := oliphant.Scan(sql)
		if err != nil {
			return
		}
		var want, got []int
		for _, token := range scanned.Tokens {
			if token.Token < 128 && strings.ContainsRune("()[],;", rune(token.Token)) {
				want = append(want, int(token.Start))
			}
		}
		s := skimmer{sql: sql}
		for token := s.next(); token != tokenEnd; token = s.next() {
			if token == tokenOpen || token == tokenClose || token == tokenSeparator {
				got = append(got, s.start)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("punctuation at %v, want %v", got, want)
		}
	})
}

func BenchmarkInsert(b *testing.B) {
	for b.Loop() {
		if _, err := Statements("insert into events values (17, '2024-01-01 10:00:00', 'checkout', 12.50)"); err != nil {
			b.Fatal(err)
		}
	}
}
