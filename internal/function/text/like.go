package text

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	for _, t := range []types.Type{types.Text, types.Char} {
		defineTest("~~", "LIKE: whether text matches a pattern, in which _ is any character and % any run of them.", like(false), t, types.Text).TotalFor = hasWholePattern
		defineTest("~~*", "ILIKE: LIKE, whatever the case of ASCII letters.", like(true), t, types.Text).TotalFor = hasWholePattern
	}
	defineTest("~~", "LIKE: whether bytes match a pattern.", like(false), types.Bytea, types.Bytea).TotalFor = hasWholePattern
	for _, t := range stringTypes {
		function.Define("like_escape", "A LIKE pattern with another escape character, rewritten to use the backslash.", appending(likeEscape), t, t, t)
	}
	for _, name := range []string{"starts_with", "^@"} {
		defineTest(name, "Whether text begins with a prefix.", startsWith, types.Text, types.Text).Total = true
	}
}

var (
	errDanglingEscape = sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	errEscapeString   = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
)

func hasWholePattern(call *function.Call) bool {
	return call.Consts[1] != nil && !strings.HasSuffix(call.Consts[1].Bytes, `\`)
}

// likeTest is one worker's LIKE or ILIKE.
type likeTest struct {
	subject types.Type
	fold    bool
	pattern likePattern
	finder  finder
	affixes affixFilter
	scratch []byte
}

func like(fold bool) func(*function.Call) (function.Test, error) {
	return func(call *function.Call) (function.Test, error) {
		t := &likeTest{subject: call.Args[0], fold: fold}
		return t.run, nil
	}
}

func (t *likeTest) run(args vectors, keep vector.Mask) error {
	subjects, patterns, p := args[0], args[1], &t.pattern
	constant := patterns.Const && patterns.Len > 0
	if constant {
		if p.compile(patterns.Bytes(0), unitOf(t.subject), t.fold); t.filterBatch(keep, subjects) {
			return nil
		}
	}
	for row := range keep.Rows() {
		if !constant {
			p.compile(patterns.Bytes(row), unitOf(t.subject), t.fold)
		}
		s := subjects.Bytes(row)
		if t.fold {
			t.scratch = lowered(t.scratch, s)
			s = t.scratch
		}
		if p.seesPadding && t.subject.Width != 0 {
			t.scratch = appendSpaces(append(t.scratch[:0], s...), padding(t.subject, s))
			s = t.scratch
		}
		if !p.matches(s) {
			keep.Clear(row)
		} else if p.dangling {
			return errDanglingEscape
		}
	}
	return nil
}

// filterBatch returns false if the rows must still be matched one by one.
func (t *likeTest) filterBatch(keep vector.Mask, v *vector.Vector) bool {
	p := &t.pattern
	if p.dangling || p.seesPadding && t.subject.Width != 0 {
		return false
	}
	if !t.fold && !p.hasSkips {
		first, last := p.segments[0][0].literal, p.segments[len(p.segments)-1][0].literal
		if len(p.segments) == 1 {
			t.affixes.filterEqual(keep, memory.View[uint64](v.Words), v.Data, first)
			return true
		}
		if len(first) > 0 {
			t.affixes.filter(keep, v, first, false)
		}
		if len(last) > 0 {
			t.affixes.filter(keep, v, last, true)
		}
		if len(first) > 0 || len(last) > 0 {
			return len(p.segments) == 2 && (len(first) == 0 || len(last) == 0)
		}
	}
	needle, verify := p.needle(), p.matches
	if len(p.segments) == 3 && !p.hasSkips && len(p.segments[1][0].literal) == len(p.literals) {
		verify = nil
	}
	return len(needle) > 0 && t.finder.filter(keep, v, needle, t.fold, verify)
}

func startsWith(*function.Call) (function.Test, error) {
	var affixes affixFilter
	return func(args vectors, keep vector.Mask) error {
		if args[1].Const && args[1].Len > 0 {
			affixes.filter(keep, args[0], args[1].Bytes(0), false)
			return nil
		}
		for row := range keep.Rows() {
			if !bytes.HasPrefix(args[0].Bytes(row), args[1].Bytes(row)) {
				keep.Clear(row)
			}
		}
		return nil
	}, nil
}

func likeEscape(dst []byte, args vectors, row int) ([]byte, error) {
	pattern, escape, u := args[0].Bytes(row), args[1].Bytes(row), unitOf(args[0].Type)
	if u.count(escape) > 1 {
		return nil, errEscapeString
	}
	if string(escape) == "\\" {
		return append(dst, pattern...), nil
	}
	for escaped := false; len(pattern) > 0; {
		size := 1
		if u == inChars {
			_, size = utf8.DecodeRune(pattern)
		}
		switch char := pattern[:size]; {
		case !escaped && bytes.Equal(char, escape):
			dst, escaped = append(dst, '\\'), true
		case !escaped && char[0] == '\\':
			dst = append(dst, '\\', '\\')
		default:
			dst, escaped = append(dst, char...), false
		}
		pattern = pattern[size:]
	}
	return dst, nil
}
