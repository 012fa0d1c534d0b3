package csv

import (
	"bytes"
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// The text format spells each of controlBytes as a backslash and its letter.
var (
	controlBytes   = []byte("\b\f\n\r\t\v")
	controlLetters = []byte("bfnrtv")
)

// quoting says, with a bit for each byte of some input that starts at a record, what its
// quotes and escapes do.
type quoting struct {
	arena *memory.Arena
	// hidden bytes are data even if they look like a delimiter or a line end.
	hidden vector.Mask
	// dropped bytes are the quotes and escapes that are no part of a value.
	dropped vector.Mask
	// open says that the input ends inside quotes.
	open bool

	escapes vector.Mask
}

// match returns the mask of the bytes equal to b, with clear words after it that cover the slack.
func (q *quoting) match(reuse vector.Mask, data []byte, b byte) vector.Mask {
	words := vector.MaskWords(len(data))
	mask := memory.Resize(q.arena, reuse[:0], vector.MaskWords(len(data)+slackBytes))
	kernel.MatchBytes(mask[:words], data, b)
	clear(mask[words:])
	return mask
}

func (q *quoting) mark(data []byte, opts *Options) {
	special := opts.Quote
	if opts.Format == Text {
		special = '\\'
	}
	q.dropped = q.match(q.dropped, data, special)
	if special == noQuote {
		clear(q.dropped)
	}
	q.hidden = memory.Resize(q.arena, q.hidden[:0], len(q.dropped))
	switch {
	case opts.Format == Text:
		q.markBackslashes(len(data))
	case opts.Escape == opts.Quote && opts.loose == nil:
		q.markQuoted(true)
	default:
		q.sortQuotes(data, opts)
		q.markQuoted(opts.Escape == opts.Quote)
		q.dropped.Or(q.escapes)
	}
}

// markBackslashes hides the byte after each backslash that is not itself hidden.
func (q *quoting) markBackslashes(n int) {
	clear(q.hidden)
	for at := range q.dropped.Rows() {
		if q.hidden.Has(at) {
			q.dropped.Clear(at)
		} else if at+1 < n {
			q.hidden.Set(at + 1)
		}
	}
}

// markQuoted hides all from each opening quote to just before its closing one: the running
// parity of the quotes in dropped. If doubled, a quote that reopens at once is kept as data.
func (q *quoting) markQuoted(doubled bool) {
	var inside, closedLast uint64
	hidden := q.hidden[:len(q.dropped)]
	for i, quotes := range q.dropped {
		if quotes == 0 {
			hidden[i], closedLast = inside, 0
			continue
		}
		parity := quotes ^ quotes<<1
		parity ^= parity << 2
		parity ^= parity << 4
		parity ^= parity << 8
		parity ^= parity << 16
		parity ^= parity<<32 ^ inside
		hidden[i], inside = parity, uint64(int64(parity)>>63)
		if doubled {
			closing := quotes &^ parity
			q.dropped[i], closedLast = quotes&^(closing<<1|closedLast), closing>>63
		}
	}
	q.open = inside != 0
}

// sortQuotes leaves in dropped only the quotes that open or close, and in escapes the escapes
// that act. It visits each in turn, for the dialects in which parity alone cannot tell.
func (q *quoting) sortQuotes(data []byte, opts *Options) {
	doubled := opts.Escape == opts.Quote
	if q.escapes = q.escapes[:0]; !doubled {
		q.escapes = q.match(q.escapes, data, opts.Escape)
	}
	inside, escaped, closed := false, -1, -2
	for i, word := range q.dropped {
		if !doubled {
			word |= q.escapes[i]
		}
		for ; word != 0; word &= word - 1 {
			at := i<<6 | bits.TrailingZeros64(word)
			switch {
			case data[at] != opts.Quote:
				if inside && at != escaped && at+1 < len(data) && (data[at+1] == opts.Quote || data[at+1] == opts.Escape) {
					escaped = at + 1
				} else {
					q.escapes.Clear(at)
				}
			case at == escaped:
				q.dropped.Clear(at)
			case inside:
				inside, closed = false, at
			case opts.loose == nil || doubled && at == closed+1 || startsField(data, at, opts.Delimiter):
				inside = true
			default: // such as the inch mark in 5" disk
				q.dropped.Clear(at)
			}
		}
	}
}

// startsField reports whether only spaces lie between a field's start and at.
func startsField(data []byte, at int, delimiter byte) bool {
	for at > 0 && data[at-1] == ' ' && delimiter != ' ' {
		at--
	}
	return at == 0 || data[at-1] == delimiter || isLineEnd(data[at-1])
}

// nextSet returns the first set bit of mask in [from, to), or to.
func nextSet(mask vector.Mask, from, to int) int {
	for from < to {
		if word := mask[from>>6] >> (from & 63); word != 0 {
			return min(from+bits.TrailingZeros64(word), to)
		}
		from = from | 63 + 1
	}
	return to
}

// unquote appends data[from:to] without its dropped bytes.
func (q *quoting) unquote(dst, data []byte, from, to int) []byte {
	for from < to {
		next := nextSet(q.dropped, from, to)
		dst, from = append(dst, data[from:next]...), next+1
	}
	return dst
}

// unescape appends the value of a field of the text format.
func unescape(dst, field []byte) []byte {
	for {
		plain, rest, _ := bytes.Cut(field, []byte{'\\'})
		dst = append(dst, plain...)
		if len(rest) == 0 {
			return dst
		}
		b, used := rest[0], 1
		if value, n := leadingDigits(rest, 8, 3); n > 0 {
			b, used = value, n
		} else if value, n := leadingDigits(rest[1:], 16, 2); b == 'x' && n > 0 {
			b, used = value, n+1
		} else if i := bytes.IndexByte(controlLetters, b); i >= 0 {
			b = controlBytes[i]
		}
		dst, field = append(dst, b), rest[used:]
	}
}

// leadingDigits reads up to limit digits in a base, and keeps the low byte of their value.
func leadingDigits(b []byte, base byte, limit int) (value byte, n int) {
	for ; n < min(limit, len(b)); n++ {
		digit := b[n] - '0'
		if letter := b[n] | 0x20 - 'a'; letter < 6 {
			digit = letter + 10
		} else if digit > 9 {
			break
		}
		if digit >= base {
			break
		}
		value = value*base + digit
	}
	return value, n
}
