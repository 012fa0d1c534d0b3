package text

import (
	"bytes"

	"github.com/basalt/basalt/internal/kernel"
)

// likePattern is a compiled pattern: the segments between its % signs. The first is tied to the
// start of the string and the last to its end. Each of the others is best matched as early as it
// can be, so nothing ever backtracks.
type likePattern struct {
	source   []byte
	unit     unit
	segments [][]likePiece
	// hasSkips is set if the pattern has a _. Otherwise each segment is one literal.
	hasSkips bool
	// seesPadding is set if spaces at the end of a string may change the answer.
	seesPadding bool
	// dangling is set if the pattern ends in its escape character. It then matches the strings
	// that get that far, which are errors.
	dangling bool

	pieces   []likePiece
	literals []byte
}

// likePiece is a run of _ and then a literal; either may be empty.
type likePiece struct {
	skip    int
	literal []byte
}

func (p *likePattern) compile(source []byte, u unit, fold bool) {
	if p.segments != nil && bytes.Equal(source, p.source) {
		return
	}
	*p = likePattern{source: append(p.source[:0], source...), unit: u, segments: p.segments[:0], pieces: p.pieces[:0], literals: p.literals[:0]}
	var piece likePiece
	segmentStart := 0
	endPiece := func() {
		p.seesPadding = p.seesPadding || bytes.HasSuffix(piece.literal, []byte(" "))
		p.pieces, piece = append(p.pieces, piece), likePiece{}
	}
	endSegment := func() {
		endPiece()
		p.segments, segmentStart = append(p.segments, p.pieces[segmentStart:]), len(p.pieces)
	}
	skip := func() {
		if len(piece.literal) > 0 {
			endPiece()
		}
		piece.skip++
		p.hasSkips = true
	}
	isEmpty := func() bool { return len(p.pieces) == segmentStart && piece.skip == 0 && len(piece.literal) == 0 }
	for i := 0; i < len(source); i++ {
		switch b := source[i]; {
		case b == '%':
			if len(p.segments) == 0 || !isEmpty() {
				endSegment()
			}
		case b == '_':
			skip()
		case b == '\\' && i == len(source)-1:
			p.dangling = true
			skip()
			endSegment()
		default:
			if b == '\\' {
				i++
				b = source[i]
			}
			if fold && b-'A' < 26 {
				b += 'a' - 'A'
			}
			p.literals = append(p.literals, b)
			piece.literal = p.literals[len(p.literals)-len(piece.literal)-1:]
		}
	}
	p.seesPadding = p.seesPadding || p.hasSkips || len(p.segments) == 0 || !isEmpty()
	endSegment()
}

// needle is a literal that every match contains: the first that is long enough to be rare, or
// else the longest.
func (p *likePattern) needle() (longest []byte) {
	const rareBytes = 5
	for _, piece := range p.pieces {
		if len(piece.literal) > len(longest) && len(longest) < rareBytes {
			longest = piece.literal
		}
	}
	return longest
}

func (p *likePattern) matches(s []byte) bool {
	s, ok := p.cutStart(s, p.segments[0])
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && len(s) == 0
	}
	s, ok = p.cutEnd(s, p.segments[last])
	for i := 1; ok && i < last; i++ {
		s, ok = p.cutThrough(s, p.segments[i])
	}
	return ok
}

// skip removes n units from the start of s.
func (p *likePattern) skip(s []byte, n int) (rest []byte, ok bool) {
	if n == 0 {
		return s, true
	}
	size := p.unit.head(s, n)
	return s[size:], size < len(s) || p.unit.count(s) == n
}

func (p *likePattern) cutStart(s []byte, segment []likePiece) (rest []byte, ok bool) {
	for _, piece := range segment {
		if s, ok = p.skip(s, piece.skip); !ok || !bytes.HasPrefix(s, piece.literal) {
			return nil, false
		}
		s = s[len(piece.literal):]
	}
	return s, true
}

func (p *likePattern) cutEnd(s []byte, segment []likePiece) (rest []byte, ok bool) {
	for i := len(segment) - 1; i >= 0; i-- {
		s, ok = bytes.CutSuffix(s, segment[i].literal)
		end := p.unit.tail(s, segment[i].skip)
		if !ok || end < 0 {
			return nil, false
		}
		s = s[:end]
	}
	return s, true
}

// cutThrough removes everything up to the end of a segment's first match.
func (p *likePattern) cutThrough(s []byte, segment []likePiece) (rest []byte, ok bool) {
	literal := segment[0].literal
	if s, ok = p.skip(s, segment[0].skip); !ok {
		return nil, false
	}
	for {
		at := kernel.Index(s, literal)
		if at < 0 {
			return nil, false
		}
		if rest, ok = p.cutStart(s[at+len(literal):], segment[1:]); ok {
			return rest, true
		}
		s = s[at+1:]
	}
}
