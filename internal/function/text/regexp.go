package text

import (
	"bytes"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/text/regex"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const docMatch = "Whether a regular expression matches some part of text"
	text, integer := types.Text, types.Int4
	for _, t := range []types.Type{text, types.Char} {
		defineTest("~", docMatch+".", regexpTest(false), t, text).TotalFor = hasValidPattern
		defineTest("~*", docMatch+", whatever the case of ASCII letters.", regexpTest(true), t, text).TotalFor = hasValidPattern
	}
	defineTest("regexp_like", docMatch+".", regexpTest(false), text, text).TotalFor = hasValidPattern
	defineTest("regexp_like", docMatch+".", regexpTest(false), text, text, text)

	// define registers a signature for each number of the optional parameters.
	define := func(name, doc string, f regexpFunc, result types.Type, required int, optional ...parameter) {
		args := []types.Type{text, text, text}[:required]
		for given := 0; ; given++ {
			if given > 0 || name != "regexp_replace" || len(function.Lookup(name)) == 0 { // Its two forms share the shortest.
				function.Define(name, doc, regexpKernel(name, f, required, optional[:given]), result, args...)
			}
			if given == len(optional) {
				return
			}
			t := integer
			if optional[given] == flagsParameter {
				t = text
			}
			args = append(args[:len(args):len(args)], t)
		}
	}
	const docReplace = `Text with the first, the nth or (with the flag g) every match of a regular expression replaced, where \1 is a group and \& the match.`
	define("regexp_replace", docReplace, regexpReplace, text, 3, flagsParameter)
	define("regexp_replace", docReplace, regexpReplace, text, 3, startParameter, nthParameter, flagsParameter)
	define("regexp_count", "The number of matches of a regular expression.", regexpCount, integer, 2, startParameter, flagsParameter)
	define("regexp_substr", "A match of a regular expression, or one of its groups.", regexpSubstr, text, 2,
		startParameter, nthParameter, flagsParameter, groupParameter)
	define("regexp_instr", "Where a match of a regular expression starts or ends, or zero.", regexpInstr, integer, 2,
		startParameter, nthParameter, endParameter, flagsParameter, groupParameter)
	define("substring", "The first match of a regular expression, or its first group if it has one.", regexpSubstring, text, 2)
}

// parameter is an optional parameter, by the name that messages give it.
type parameter string

const (
	startParameter parameter = "start"
	nthParameter   parameter = "n"
	endParameter   parameter = "endoption"
	flagsParameter parameter = "flags"
	groupParameter parameter = "subexpr"
)

// regexpCall is one worker's use of a regular expression, with the arguments of the current row.
type regexpCall struct {
	name string
	*regex.Regexp
	// start counts characters from 1. An nth of zero means every match.
	start, nth, end, group int

	ignoreCase     bool
	pattern, flags string
	global         bool
	// compiled spares a column of a few patterns from being compiled for each row.
	compiled map[[2]string]*regex.Regexp
	scratch  []byte
}

// regexpFunc writes one row of out.
type regexpFunc func(c *regexpCall, args vectors, out *vector.Vector, row int) error

func (c *regexpCall) compile(pattern, flags []byte) (err error) {
	const maxCompiled = 32
	if c.Regexp != nil && c.pattern == string(pattern) && c.flags == string(flags) {
		return nil
	}
	c.Regexp, c.pattern, c.flags, c.global = nil, string(pattern), string(flags), bytes.ContainsRune(flags, 'g')
	options := regex.Options{IgnoreCase: c.ignoreCase}
	for _, flag := range c.flags {
		if flag != 'g' && !options.Set(flag) {
			return invalid(`invalid regular expression option: "%c"`, flag)
		}
	}
	if c.global && c.name != "regexp_replace" {
		return invalid(`%s() does not support the "global" option`, c.name)
	}
	key := [2]string{c.pattern, c.flags}
	if c.Regexp = c.compiled[key]; c.Regexp != nil {
		return nil
	}
	if c.Regexp, err = regex.Compile(c.pattern, options); err != nil {
		return err
	}
	if c.compiled == nil || len(c.compiled) == maxCompiled {
		c.compiled = map[[2]string]*regex.Regexp{}
	}
	c.compiled[key] = c.Regexp
	return nil
}

// read takes the pattern and the optional arguments of a row.
func (c *regexpCall) read(args, optional vectors, parameters []parameter, row int) error {
	var flags []byte
	c.start, c.nth, c.end, c.group = 1, -1, 0, 0
	for i, p := range parameters {
		n, ok := intAt(optional[i], row), true
		switch p {
		case startParameter:
			c.start, ok = n, n > 0
		case nthParameter:
			c.nth, ok = n, n > 0 || n == 0 && c.name == "regexp_replace"
		case endParameter:
			c.end, ok = n, n == 0 || n == 1
		case groupParameter:
			c.group, ok = n, n >= 0
		default:
			flags = optional[i].Bytes(row)
		}
		if !ok {
			return invalid(`invalid value for parameter "%s": %d`, p, n)
		}
	}
	err := c.compile(args[1].Bytes(row), flags)
	if c.nth < 0 {
		if c.nth = 1; c.global {
			c.nth = 0
		}
	}
	return err
}

func regexpKernel(name string, f regexpFunc, required int, parameters []parameter) preparer {
	return func(*function.Call) (function.Kernel, error) {
		c := &regexpCall{name: name}
		return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
			if err := c.read(args, args[required:], parameters, row); err != nil {
				return err
			}
			return f(c, args, out, row)
		}), nil
	}
}

// search starts on a row's text.
func (c *regexpCall) search(s []byte) {
	from := inChars.head(s, c.start-1)
	if from == len(s) && c.start-1 > inChars.count(s) || !c.Anchored && kernel.Index(s[from:], c.Literal) < 0 {
		from = len(s) + 1
	}
	c.Search(s, from)
}

// find returns a group of the nth match.
func (c *regexpCall) find(s []byte, group int) (r regex.Range, found bool) {
	c.search(s)
	for range c.nth {
		if r, found = c.Next(); !found {
			return r, false
		}
	}
	if group == 0 || group == 1 && c.Groups == 0 {
		return r, true
	}
	if group > c.Groups {
		return r, false
	}
	r = c.Split(r)[group]
	return r, r.From >= 0
}

func regexpSubstr(c *regexpCall, args vectors, out *vector.Vector, row int) error {
	if r, found := c.find(args[0].Bytes(row), c.group); found {
		out.Data, out.Spans()[row] = args[0].Data, vector.NewSpan(args[0].Spans()[row].Offset()+r.From, r.To-r.From)
	} else {
		out.SetNull(row)
	}
	return nil
}

func regexpSubstring(c *regexpCall, args vectors, out *vector.Vector, row int) error {
	c.group = 1
	return regexpSubstr(c, args, out, row)
}

func regexpInstr(c *regexpCall, args vectors, out *vector.Vector, row int) error {
	s := args[0].Bytes(row)
	out.Words[row] = 0
	if r, found := c.find(s, c.group); found {
		out.Words[row] = int64(inChars.count(s[:[]int{r.From, r.To}[c.end]]) + 1)
	}
	return nil
}

func regexpCount(c *regexpCall, args vectors, out *vector.Vector, row int) error {
	c.search(args[0].Bytes(row))
	out.Words[row] = 0
	for _, found := c.Next(); found; _, found = c.Next() {
		out.Words[row]++
	}
	return nil
}

func regexpReplace(c *regexpCall, args vectors, out *vector.Vector, row int) error {
	s, dst, copied := args[0].Bytes(row), c.scratch[:0], 0
	c.search(s)
	for n := 1; c.nth == 0 || n <= c.nth; n++ {
		match, found := c.Next()
		if !found {
			break
		}
		if n < c.nth {
			continue
		}
		dst = c.appendReplacement(append(dst, s[copied:match.From]...), args[2].Bytes(row), s, match)
		if copied = match.To; len(dst) > maxResultBytes {
			return errTooLong
		}
	}
	c.scratch = append(dst, s[copied:]...)
	out.SetBytes(row, c.scratch)
	return nil
}

func (c *regexpCall) appendReplacement(dst, template, s []byte, match regex.Range) []byte {
	var groups []regex.Range
	for i := 0; i < len(template) && len(dst) <= maxResultBytes; i++ {
		if template[i] != '\\' || i+1 == len(template) {
			dst = append(dst, template[i])
			continue
		}
		switch i++; {
		case template[i] == '&':
			dst = append(dst, s[match.From:match.To]...)
		case template[i] == '\\':
			dst = append(dst, '\\')
		case template[i]-'1' >= 9:
			dst = append(dst, '\\', template[i])
		case int(template[i]-'0') <= c.Groups:
			if groups == nil {
				groups = c.Split(match)
			}
			if r := groups[template[i]-'0']; r.From >= 0 {
				dst = append(dst, s[r.From:r.To]...)
			}
		}
	}
	return dst
}

func hasValidPattern(call *function.Call) bool {
	if call.Consts[1] == nil {
		return false
	}
	_, err := regex.Compile(call.Consts[1].Bytes, regex.Options{})
	return err == nil
}

func regexpTest(ignoreCase bool) func(*function.Call) (function.Test, error) {
	return func(call *function.Call) (function.Test, error) {
		c, padded := &regexpCall{name: "regexp_like", ignoreCase: ignoreCase}, call.Args[0].Width != 0 && call.Args[0].Kind == types.KindChar
		parameters := []parameter{flagsParameter}[:len(call.Args)-2]
		var finder finder
		return func(args vectors, keep vector.Mask) error {
			constant, first := args[1].Const && args[len(args)-1].Const, true
			for row := range keep.Rows() {
				if first || !constant {
					if err := c.read(args, args[2:], parameters, row); err != nil {
						return err
					}
					if constant && !padded && len(c.Literal) > 1 && finder.filter(keep, args[0], c.Literal, false, c.Matches) {
						return nil
					}
				}
				s := args[0].Bytes(row)
				if padded {
					c.scratch = appendSpaces(append(c.scratch[:0], s...), padding(call.Args[0], s))
					s = c.scratch
				}
				if first = false; !c.Matches(s) {
					keep.Clear(row)
				}
			}
			return nil
		}, nil
	}
}
