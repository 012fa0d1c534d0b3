package text

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const docOverlay = "A string with the part at a position replaced by another string."
	for _, t := range stringTypes {
		function.Define("overlay", docOverlay, appending(overlay), t, t, t, types.Int4)
		function.Define("overlay", docOverlay, appending(overlay), t, t, t, types.Int4, types.Int4)
		total("reverse", "A string backwards.", eachRow(reverse), t, t)
	}
	for name, where := range map[string]string{"lpad": "start", "rpad": "end"} {
		doc := "Text cut to a length, or filled to it at its " + where + " with the given characters or spaces."
		function.Define(name, doc, eachRow(pad(name == "lpad")), types.Text, types.Text, types.Int4)
		function.Define(name, doc, eachRow(pad(name == "lpad")), types.Text, types.Text, types.Int4, types.Text)
	}
	function.Define("repeat", "Text several times over.", eachRow(repeat), types.Text, types.Text, types.Int4)
	total("replace", "Text with each occurrence of one string replaced by another.", eachRow(replace), types.Text, types.Text, types.Text, types.Text)
	total("translate", "Text with each character of one list replaced by its counterpart in another, or dropped if it has none.",
		translate, types.Text, types.Text, types.Text, types.Text)
	function.Define("chr", "The character with a code point.", appending(chr), types.Text, types.Int4)
}

func overlay(dst []byte, args vectors, row int) ([]byte, error) {
	s, insert, start, u := args[0].Bytes(row), args[1].Bytes(row), intAt(args[2], row), unitOf(args[0].Type)
	length := u.count(insert)
	if len(args) > 3 {
		length = intAt(args[3], row)
	}
	switch {
	case start <= 0:
		return nil, errNegativeLength
	case start+length > math.MaxInt32:
		return nil, cast.ErrOutOfRange(types.Int4)
	}
	dst = append(append(dst, s[:u.head(s, start-1)]...), insert...)
	return append(dst, s[u.head(s, start+length-1):]...), nil
}

func reverse(args vectors, out *vector.Vector, row int) error {
	s := args[0].Bytes(row)
	result := out.AllocBytes(row, len(s))
	if unitOf(out.Type) == inBytes || kernel.IsASCII(s) {
		copy(result, s)
		slices.Reverse(result)
		return nil
	}
	for len(s) > 0 {
		_, size := utf8.DecodeRune(s)
		copy(result[len(s)-size:], s[:size])
		s = s[size:]
	}
	return nil
}

// tile fills dst with copies of s.
func tile(dst, s []byte) {
	for done := copy(dst, s); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

func pad(atStart bool) func(args vectors, out *vector.Vector, row int) error {
	return func(args vectors, out *vector.Vector, row int) error {
		s, length, fill := args[0].Bytes(row), max(intAt(args[1], row), 0), []byte{' '}
		if len(args) > 2 {
			fill = args[2].Bytes(row)
		}
		s = s[:inChars.head(s, length)]
		size := 0
		if len(fill) > 0 {
			if length*utf8.UTFMax > maxResultBytes {
				return errTooLong
			}
			missing, each := length-inChars.count(s), inChars.count(fill)
			size = missing/each*len(fill) + inChars.head(fill, missing%each)
		}
		result := out.AllocBytes(row, len(s)+size)
		if atStart {
			tile(result[:size], fill)
			copy(result[size:], s)
		} else {
			tile(result[copy(result, s):], fill)
		}
		return nil
	}
}

func repeat(args vectors, out *vector.Vector, row int) error {
	s := args[0].Bytes(row)
	size := len(s) * max(intAt(args[1], row), 0)
	if size > maxResultBytes {
		return errTooLong
	}
	tile(out.AllocBytes(row, size), s)
	return nil
}

func replace(args vectors, out *vector.Vector, row int) error {
	s, old, replacement := args[0].Bytes(row), args[1].Bytes(row), args[2].Bytes(row)
	at := kernel.Index(s, old)
	if at < 0 || len(old) == 0 {
		out.SetBytes(row, s)
		return nil
	}
	count := 1 + bytes.Count(s[at+len(old):], old)
	size := len(s) + count*(len(replacement)-len(old))
	if size > maxResultBytes {
		return errTooLong
	}
	result := out.AllocBytes(row, size)[:0]
	for {
		result, s = append(append(result, s[:at]...), replacement...), s[at+len(old):]
		if count--; count == 0 {
			copy(result[len(result):size], s)
			return nil
		}
		at = kernel.Index(s, old)
	}
}

// translation maps characters to others, or to dropped.
type translation struct {
	from, to string
	ascii    [utf8.RuneSelf]rune
	others   map[rune]rune
}

const dropped = -1

func (t *translation) prepare(from, to []byte) {
	if t.others != nil && t.from == string(from) && t.to == string(to) {
		return
	}
	t.from, t.to, t.others = string(from), string(to), map[rune]rune{}
	for r := range t.ascii {
		t.ascii[r] = rune(r)
	}
	targets := []rune(t.to)
	for i, r := range slices.Backward([]rune(t.from)) { // The first mention of a character wins.
		target := rune(dropped)
		if i < len(targets) {
			target = targets[i]
		}
		if r < utf8.RuneSelf {
			t.ascii[r] = target
		} else {
			t.others[r] = target
		}
	}
}

func translate(*function.Call) (function.Kernel, error) {
	var t translation
	return function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		t.prepare(args[1].Bytes(row), args[2].Bytes(row))
		for _, r := range string(args[0].Bytes(row)) {
			if r < utf8.RuneSelf {
				r = t.ascii[r]
			} else if target, ok := t.others[r]; ok {
				r = target
			}
			if r != dropped {
				dst = utf8.AppendRune(dst, r)
			}
		}
		return dst, nil
	}), nil
}

func chr(dst []byte, args vectors, row int) ([]byte, error) {
	switch r := rune(args[0].Words[row]); {
	case r < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case r == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case r > utf8.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", r)
	case !utf8.ValidRune(r):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", r)
	default:
		return utf8.AppendRune(dst, r), nil
	}
}
