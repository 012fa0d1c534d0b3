package text

import (
	"strings"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const doc = "A SIMILAR TO pattern as a regular expression."
	similar := appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		if len(args) == 1 {
			return appendSimilar(dst, args[0].Bytes(row), []byte(`\`))
		}
		return appendSimilar(dst, args[0].Bytes(row), args[1].Bytes(row))
	})
	function.Define("similar_to_escape", doc, similar, types.Text, types.Text)
	function.Define("similar_to_escape", doc, similar, types.Text, types.Text, types.Text)
	function.Define("substring", "The part of text that a SIMILAR TO pattern has between escaped double quotes.",
		similarSubstring, types.Text, types.Text, types.Text, types.Text)
}

func similarSubstring(*function.Call) (function.Kernel, error) {
	c := &regexpCall{start: 1, nth: 1}
	return function.EachRow(func(args vectors, out *vector.Vector, row int) (err error) {
		if c.scratch, err = appendSimilar(c.scratch[:0], args[1].Bytes(row), args[2].Bytes(row)); err != nil {
			return err
		}
		if err := c.compile(c.scratch, nil); err != nil {
			return err
		}
		return regexpSubstring(c, args, out, row)
	}), nil
}

var (
	// similarMarkers stand for the escaped double quotes: what is before the first takes as little
	// as it can, and what is between them as much.
	similarMarkers = [...]string{"){1,1}?(", "){1,1}(?:"}
	similarSymbols = map[rune]string{'%': ".*", '_': ".", '(': "(?:"}

	errSimilarMarkers = sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
)

// appendSimilar spells the regular expression as PostgreSQL does, since a query can ask for it.
func appendSimilar(dst, pattern, escape []byte) ([]byte, error) {
	if inChars.count(escape) > 1 {
		return nil, errEscapeString
	}
	escapeChar, _ := utf8.DecodeRune(escape)
	// A ] is an ordinary character straight after [ or [^.
	const afterBracket, afterCaret, inside = 0, 1, 2
	escaped, markers, brackets, place := false, similarMarkers[:], 0, inside
	dst = append(dst, "^(?:"...)
	for _, c := range string(pattern) {
		switch {
		case escaped && c == '"' && brackets == 0:
			if len(markers) == 0 {
				return nil, errSimilarMarkers
			}
			dst, markers, escaped = append(dst, markers[0]...), markers[1:], false
			continue
		case escaped:
			dst, place, escaped = append(dst, '\\'), inside, false
		case len(escape) > 0 && c == escapeChar:
			escaped = true
			continue
		case c == '\\':
			dst, place = append(dst, '\\'), inside
		case c == '[' && brackets == 0:
			brackets, place = 1, afterBracket
		case c == '[':
			brackets, place = brackets+1, inside
		case brackets > 0 && c == ']' && place == inside:
			brackets--
		case brackets > 0 && c == '^' && place == afterBracket:
			place = afterCaret
		case brackets > 0:
			place = inside
		case similarSymbols[c] != "":
			dst = append(dst, similarSymbols[c]...)
			continue
		case strings.ContainsRune(".^$", c):
			dst = append(dst, '\\')
		}
		dst = utf8.AppendRune(dst, c)
	}
	return append(dst, ")$"...), nil
}
