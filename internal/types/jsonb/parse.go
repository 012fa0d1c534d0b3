package jsonb

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"unicode"
	"unicode/utf16"

	"github.com/go-faster/jx"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/types/numeric"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 500

var (
	errTooDeep = sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested deeper than the limit of %d levels", MaxDepth)
	errSyntax  = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json")
	errNUL     = sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)
)

// Parser reads JSON text, which is valid UTF-8. It serves one goroutine.
type Parser struct{ d jx.Decoder }

// Validate checks text as type json does: for syntax and depth alone.
func (p *Parser) Validate(text []byte) error {
	p.d.ResetBytes(text)
	return p.finish(p.skip(0))
}

// Parse appends the value of text to b.
func (p *Parser) Parse(b *nested.Builder, text []byte) error {
	p.d.ResetBytes(text)
	if err := p.finish(p.value(b, 0)); err != nil {
		return err
	}
	return CheckEscapes(text)
}

func (p *Parser) finish(err error) error {
	if err == nil {
		if p.d.Skip() == io.EOF { //nolint:errorlint // A wrapped EOF is the end of a second, unfinished value.
			return nil
		}
		return errSyntax.WithDetail("Expected the end of the input after the value.")
	}
	if ours, ok := errors.AsType[*sqlerr.Error](err); ok {
		return ours
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return errSyntax.WithDetail("The JSON has an error: %v.", err)
}

func (p *Parser) skip(depth int) error {
	switch next := p.d.Next(); {
	case next != jx.Array && next != jx.Object:
		return p.d.Skip()
	case depth == MaxDepth:
		return errTooDeep
	case next == jx.Array:
		return p.d.Arr(func(*jx.Decoder) error { return p.skip(depth + 1) })
	}
	return p.d.ObjBytes(func(*jx.Decoder, []byte) error { return p.skip(depth + 1) })
}

func (p *Parser) value(b *nested.Builder, depth int) (err error) {
	next := p.d.Next()
	if depth == MaxDepth && (next == jx.Array || next == jx.Object) {
		return errTooDeep
	}
	item := func(*jx.Decoder) error {
		err := p.value(b, depth+1)
		b.End()
		return err
	}
	switch next {
	case jx.Array:
		mark := Array.Begin(b)
		if err = p.d.Arr(item); err == nil {
			b.Close(mark)
		}
	case jx.Object:
		mark := Object.Begin(b)
		err = p.d.ObjBytes(func(d *jx.Decoder, key []byte) error {
			b.Buf = append(b.Buf, key...)
			b.End()
			return item(d)
		})
		if err == nil {
			b.ClosePairs(mark)
		}
	case jx.String:
		var s []byte
		s, err = p.d.StrBytes()
		String.Begin(b)
		b.Buf = append(b.Buf, s...)
	case jx.Number:
		var text []byte
		if text, err = p.d.Raw(); err == nil {
			err = AppendNumber(b, text)
		}
	case jx.Bool:
		var truth bool
		truth, err = p.d.Bool()
		AppendBool(b, truth)
	default:
		Null.Begin(b)
		err = p.d.Null()
	}
	return err
}

// AppendNumber appends a finite number, given its text.
func AppendNumber(b *nested.Builder, text []byte) error {
	n, err := numeric.Parse(text)
	Number.Begin(b)
	b.Buf = n.Append(b.Buf)
	return err
}

// AppendBool appends true or false.
func AppendBool(b *nested.Builder, truth bool) {
	if truth {
		True.Begin(b)
	} else {
		False.Begin(b)
	}
}

// CheckEscapes refuses, in valid JSON, the escapes that no text can hold: NUL, and half of a
// surrogate pair.
func CheckEscapes(text []byte) error {
	const escapeBytes = len(`\u0000`)
	unit := func(s []byte) rune {
		if !bytes.HasPrefix(s, []byte(`\u`)) {
			return -1
		}
		r, _ := strconv.ParseUint(string(s[2:escapeBytes]), 16, 16)
		return rune(r)
	}
	for at := bytes.IndexByte(text, '\\'); at >= 0; at = bytes.IndexByte(text, '\\') {
		switch r := unit(text[at:]); {
		case r == 0:
			return errNUL
		case !utf16.IsSurrogate(r):
			text = text[at+2:]
		case utf16.DecodeRune(r, unit(text[at+escapeBytes:])) == unicode.ReplacementChar:
			return errSyntax.WithDetail("A Unicode high surrogate must be followed by a low surrogate.")
		default:
			text = text[at+2*escapeBytes:]
		}
	}
	return nil
}
