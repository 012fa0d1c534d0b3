package shell

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func items(text string) (all []item) {
	for s := newScript(strings.NewReader(text)); ; {
		it, err := s.next()
		if err != nil {
			return all
		}
		all = append(all, it)
	}
}

func TestScriptIsCut(t *testing.T) {
	got := items("\ufeff-- a; comment\nSELECT ';', \"a;\"\"\", E'\\';''\\';', '\\'; ;\n" +
		"/* x /* ; */ ; */ SELECT $1, a$b$, $q$;$$\n$q$ -- ;\n;\\timing on\nSELECT 3")
	want := []item{
		{text: `SELECT ';', "a;""", E'\';''\';', '\'`, line: 2},
		{text: "SELECT $1, a$b$, $q$;$$\n$q$ -- ;", line: 3},
		{text: `\timing on`, isCommand: true, line: 5},
		{text: "SELECT 3", line: 6, unfinished: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestInlineDataEndsAtItsMarker(t *testing.T) {
	data := strings.Repeat("x", 64<<10) + "\\.\nit's; data\n"
	s := newScript(strings.NewReader("COPY t FROM STDIN;\n" + data + "\\.\r\nSELECT 1;"))
	_, _ = s.next()
	got, err := io.ReadAll(&inlineData{script: s})
	if next, _ := s.next(); err != nil || string(got) != data || next != (item{text: "SELECT 1", line: 5}) {
		t.Errorf("got %d bytes, %v, and then %+v", len(got), err, next)
	}
}

func TestIsComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "-- x": true, `\dt`: true, "SELECT 1;": true, "SELECT 1; -- x": true, "SELECT\n\\q": true,
		"SELECT 1": false, "SELECT ';": false, "SELECT 1; SELECT": false, "/* ;": false,
	} {
		if isComplete(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("SELECT E'\\'', $a$;$a$ /* ; */;\\copy t from 'it''s' csv\n")
	f.Fuzz(func(t *testing.T, text string) {
		if got := strings.Join(tokens(text), ""); got != text {
			t.Errorf("the tokens join to %q", got)
		}
		_, _ = parseCopy(text)
		for _, it := range items(text) {
			if it.text == "" {
				t.Error("an item is empty")
			}
		}
	})
}

func TestParseCopy(t *testing.T) {
	for text, want := range map[string]copyCommand{
		`t (a, "to") from 'it''s a.csv' (format csv)`: {`t (a, "to")`, "FROM", "it's a.csv", " (format csv)", false},
		`(select ')' from t) TO out/a.csv csv`:        {`(select ')' from t)`, "TO", "out/a.csv", " csv", false},
		`t from STDIN`:                                {"t", "FROM", "STDIN", "", true},
	} {
		if got, err := parseCopy(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "t", "t from", "from 'a'", "t from program 'ls'"} {
		if got, err := parseCopy(text); err == nil {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestCaretCountsCells(t *testing.T) {
	got := pointAt("SELECT 1,\n'日本', oops\nFROM t", 16, 7)
	if want := "LINE 8: '日本', oops\n                ^\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCandidates(t *testing.T) {
	c := completer{columns: map[string][]string{"events": {"ts", "session"}, "sys.segments": {"size"}}}
	for text, want := range map[string][]string{
		"SEL":                              {"SELECT"},
		"select * from sys.s":              {"sys.segments"},
		"select * from ev":                 {"events"},
		"select * from events where se":    {"select", "session", "set"},
		"select * from events e where e.s": {"session"},
		`\ti`:                              {`\timing`},
	} {
		if _, got := c.candidates(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestHistoryIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	t.Setenv("BASALT_HISTORY", path)
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	history, err := openHistory()
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range []string{"SELECT 1;", "ALTER USER u PASSWORD 'x';"} {
		if _, err := history.Write(entry); err != nil {
			t.Fatal(err)
		}
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || history.Len() != 1 {
		t.Errorf("the mode is %v, with %d entries", info.Mode(), history.Len())
	}
}
