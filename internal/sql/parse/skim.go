package parse

import "strings"

// token is as much as the guard needs to know of a token.
type token uint8

const (
	tokenEnd       token = iota
	tokenOther           //
	tokenOpen            // ( [
	tokenClose           // ) ]
	tokenSeparator       // , ;
	tokenQuery           // a keyword that starts a query
	tokenAmbiguous       // a function with two syntaxes
)

// skimmer cuts text into tokens without allocating, where the parser's own scanner would cost more
// than the parse. It agrees with that scanner on what is quoted or a comment, but may split
// operators and numbers.
type skimmer struct {
	sql        string
	start, end int
}

func (s *skimmer) next() token {
	s.start = s.skipSpace(s.end, true)
	if s.start == len(s.sql) {
		s.end = s.start
		return tokenEnd
	}
	s.end = s.start + 1
	switch c := s.sql[s.start]; {
	case c == '(' || c == '[':
		return tokenOpen
	case c == ')' || c == ']':
		return tokenClose
	case c == ',' || c == ';':
		return tokenSeparator
	case c == '\'' || c == '"':
		s.skipPast(s.sql[s.start:s.end]) // A doubled quote reads as two strings.
	case c == '$':
		s.skipDollar()
	case isDigit(c):
		s.skipWhile(func(c byte) bool { return isDigit(c) || isLetter(c) })
	case isLetter(c):
		s.skipWhile(func(c byte) bool { return isDigit(c) || isLetter(c) || c == '$' })
		word := s.sql[s.start:s.end]
		if (word == "e" || word == "E") && s.has(s.end, "'") {
			s.skipEscapeString()
			break
		}
		return classify(word)
	}
	return tokenOther
}

func classify(word string) token {
	is := func(keyword string) bool { return len(word) == len(keyword) && strings.EqualFold(word, keyword) }
	switch {
	case is("select"), is("values"), is("with"), is("table"):
		return tokenQuery
	case is("substring"), is("overlay"), is("json_object"):
		return tokenAmbiguous
	}
	return tokenOther
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func (s *skimmer) has(at int, prefix string) bool { return strings.HasPrefix(s.sql[at:], prefix) }

func (s *skimmer) skipWhile(test func(byte) bool) {
	for s.end < len(s.sql) && test(s.sql[s.end]) {
		s.end++
	}
}

func (s *skimmer) skipPast(delimiter string) {
	_, rest, _ := strings.Cut(s.sql[s.end:], delimiter)
	s.end = len(s.sql) - len(rest)
}

// skipDollar passes a parameter or a dollar-quoted string.
func (s *skimmer) skipDollar() {
	if s.end < len(s.sql) && isDigit(s.sql[s.end]) {
		s.skipWhile(isDigit)
		return
	}
	s.skipWhile(func(c byte) bool { return isDigit(c) || isLetter(c) })
	if s.has(s.end, "$") {
		s.end++
		s.skipPast(s.sql[s.start:s.end])
	} else {
		s.end = s.start + 1
	}
}

// skipEscapeString passes E'...', which goes on if another quote follows on a later line.
func (s *skimmer) skipEscapeString() {
	for s.end++; s.end < len(s.sql); s.end++ {
		switch s.sql[s.end] {
		case '\\':
			s.end++
		case '\'':
			after := s.end + 1
			next := s.skipSpace(after, false)
			if !s.has(next, "'") || next > after && !strings.ContainsAny(s.sql[after:next], "\r\n") {
				s.end = after
				return
			}
			s.end = next
		}
	}
	s.end = len(s.sql)
}

// skipSpace returns the offset past white space and comments.
func (s *skimmer) skipSpace(at int, blockComments bool) int {
	for at < len(s.sql) {
		switch c := s.sql[at]; {
		case c == ' ' || c >= '\t' && c <= '\r':
			at++
		case c == '-' && s.has(at, "--"):
			for at < len(s.sql) && s.sql[at] != '\n' && s.sql[at] != '\r' {
				at++
			}
		case c == '/' && blockComments && s.has(at, "/*"):
			at = s.skipBlockComment(at + 2)
		default:
			return at
		}
	}
	return at
}

func (s *skimmer) skipBlockComment(at int) int {
	for depth := 1; depth > 0 && at < len(s.sql); at++ {
		if s.has(at, "/*") {
			depth, at = depth+1, at+1
		} else if s.has(at, "*/") {
			depth, at = depth-1, at+1
		}
	}
	return at
}
