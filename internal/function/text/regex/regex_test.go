package regex

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/sqlerr"
)

// The answers themselves are compared with PostgreSQL's in package text.

func TestForgettingStatesKeepsAnswers(t *testing.T) {
	const pattern = "(a[ab]{16})c" // It needs a state for each of the last 17 characters read.
	re, err := Compile(pattern, Options{})
	if err != nil {
		t.Fatal(err)
	}
	judge, rng := regexp.MustCompile(pattern), rand.New(rand.NewPCG(1, 1))
	for range 200 {
		text := make([]byte, 201)
		for i := range text {
			text[i] = "ab"[rng.IntN(2)]
		}
		text[len(text)-1] = 'c'
		if got, want := re.Matches(text), judge.Match(text); got != want {
			t.Fatalf("%s: got %t, want %t", text, got, want)
		}
	}
	if words := re.anyEnd.cachedWords; words > maxCachedWords+1000 {
		t.Errorf("the automaton holds %d words", words)
	}
}

func TestHugePatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{strings.Repeat("(", 1e6), strings.Repeat("(a)", 1e4), strings.Repeat("a", 1e6), strings.Repeat("|", 1e6)} {
		if _, err := Compile(pattern, Options{}); !sqlerr.Is(err, sqlerr.InvalidRegularExpression) {
			t.Errorf("%.10s...: got %v", pattern, err)
		}
	}
}

func FuzzRegexp(f *testing.F) {
	f.Add(`^(a|b*?)+\m[^[:digit:]é-€]{1,2}(?:x(.))*$`, "ab éxy")
	f.Add(`(?ix) (\w+) \s* (#comment`+"\n"+`\x41)?`, "Hello a")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) || len(pattern)+len(text) > 100 {
			return
		}
		re, err := Compile(pattern, Options{})
		if sqlerr.Is(err, sqlerr.Internal) {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		re.Search([]byte(text), 0)
		match, found := re.Next()
		if found != re.Matches([]byte(text)) {
			t.Fatalf("Next found %t, unlike Matches", found)
		}
		for ; found; match, found = re.Next() {
			if !strings.Contains(text[match.From:match.To], string(re.Literal)) {
				t.Fatalf("match %v lacks %q", match, re.Literal)
			}
			for _, group := range re.Split(match) {
				if group.From >= 0 && (group.From < match.From || group.To < group.From || group.To > match.To) {
					t.Fatalf("group %v is outside match %v", group, match)
				}
			}
		}
	})
}
