package shell

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxStatementBytes is the most that one message of the protocol can carry.
const maxStatementBytes = 1 << 30

// item is a statement or a backslash command.
type item struct {
	text      string
	isCommand bool
	// line is where the text starts.
	line int
	// unfinished says that the input ended before a semicolon did.
	unfinished bool
}

// script cuts its input into items. It knows only as much of SQL as hides a semicolon: quotes
// and comments.
type script struct {
	input *bufio.Reader
	line  int
	// rest is what remains of the current line.
	rest string

	statement strings.Builder
	firstLine int
	// closer ends the open quote, if there is one. In an E'' string, a backslash escapes.
	closer       string
	escapes      bool
	commentDepth int
}

func newScript(r io.Reader) *script { return &script{input: bufio.NewReaderSize(r, 64<<10)} }

// next returns the next item, or io.EOF.
func (s *script) next() (item, error) {
	for {
		if s.rest == "" {
			if err := s.readLine(); errors.Is(err, io.EOF) && (s.statement.Len() > 0 || s.commentDepth > 0) {
				if s.statement.Len() == 0 {
					s.statement.WriteString("/*") // The server words the complaint.
				}
				last := s.take()
				last.unfinished, s.commentDepth = true, 0
				return last, nil
			} else if err != nil {
				return item{}, err
			}
		}
		if s.closer == "" && s.commentDepth == 0 && s.rest[0] == '\\' {
			command := item{text: strings.TrimSpace(s.rest), isCommand: true, line: s.line}
			s.rest = ""
			return command, nil
		}
		n, significant := s.token()
		token := s.rest[:n]
		if s.rest = s.rest[n:]; significant && token == ";" {
			if s.statement.Len() > 0 {
				return s.take(), nil
			}
			continue
		}
		if s.statement.Len() == 0 {
			s.firstLine = s.line
		}
		if significant || s.statement.Len() > 0 {
			s.statement.WriteString(token)
		}
	}
}

func (s *script) readLine() error {
	var line []byte
	for {
		piece, err := s.input.ReadSlice('\n')
		line = append(line, piece...)
		switch {
		case bytes.IndexByte(piece, 0) >= 0:
			return fmt.Errorf("line %d has a zero byte: a script must be text in UTF-8", s.line+1)
		case s.statement.Len()+len(line) > maxStatementBytes:
			return fmt.Errorf("the statement at line %d is longer than the limit of 1 GiB", s.line+1)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)):
			return err
		}
		if s.line++; s.line == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if s.rest = string(line); s.rest == "" {
			return io.EOF
		}
		return nil
	}
}

func (s *script) take() item {
	statement := item{text: strings.TrimRight(s.statement.String(), "\r\n"), line: s.firstLine}
	s.statement.Reset()
	return statement
}

var dollarQuote = regexp.MustCompile(`^\$([A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)

func isWordByte(b byte) bool {
	return b|0x20-'a' < 26 || b-'0' < 10 || b == '_' || b == '$' || b >= 0x80
}

// token measures the next piece of the line. It is significant if it is outside quotes, and
// neither white space nor a comment.
func (s *script) token() (n int, significant bool) {
	rest := s.rest
	switch {
	case s.closer != "":
		return s.quoted(), false
	case strings.HasPrefix(rest, "/*"):
		s.commentDepth++
		return 2, false
	case s.commentDepth > 0 && strings.HasPrefix(rest, "*/"):
		s.commentDepth--
		return 2, false
	case s.commentDepth > 0, strings.IndexByte(" \t\r\n\f", rest[0]) >= 0:
		return 1, false
	case strings.HasPrefix(rest, "--"):
		if end := strings.IndexByte(rest, '\r'); end >= 0 {
			return end, false
		}
		return len(rest), false
	case rest[0] == '\'' || rest[0] == '"':
		s.closer, s.escapes = rest[:1], false
		return 1, true
	case rest[0]|0x20 == 'e' && strings.HasPrefix(rest[1:], "'"):
		s.closer, s.escapes = "'", true
		return 2, true
	case rest[0] == '$':
		s.closer, s.escapes = dollarQuote.FindString(rest), false
		return max(len(s.closer), 1), true
	}
	for n < len(rest) && isWordByte(rest[n]) {
		n++
	}
	return max(n, 1), true
}

// quoted measures the line up to and including the open quote's end.
func (s *script) quoted() int {
	for i := 0; i < len(s.rest); i++ {
		switch rest := s.rest[i:]; {
		case s.escapes && (rest[0] == '\\' || strings.HasPrefix(rest, "''")):
			i++
		case strings.HasPrefix(rest, s.closer):
			i += len(s.closer)
			s.closer = ""
			return i
		}
	}
	return len(s.rest)
}

// inlineData reads the lines of a script up to one that is \. alone.
type inlineData struct {
	script        *script
	pending       []byte
	midLine, done bool
}

func (d *inlineData) Read(p []byte) (n int, err error) {
	// It returns what it has rather than wait, because a person may be typing.
	for n < len(p) && (n == 0 || len(d.pending) > 0 || d.script.input.Buffered() > 0) {
		if len(d.pending) == 0 {
			if d.done {
				return n, io.EOF
			}
			line, err := d.script.input.ReadSlice('\n')
			partial := errors.Is(err, bufio.ErrBufferFull)
			if d.done = errors.Is(err, io.EOF); err != nil && !d.done && !partial {
				return n, err
			}
			if !d.midLine && string(bytes.TrimRight(line, "\r\n")) == `\.` {
				line, d.done = nil, true
			}
			if d.pending, d.midLine = line, partial; !partial {
				d.script.line++
			}
		}
		copied := copy(p[n:], d.pending)
		n, d.pending = n+copied, d.pending[copied:]
	}
	return n, nil
}

// isComplete reports whether what was typed so far is ready to run.
func isComplete(text string) bool {
	for s := newScript(strings.NewReader(text)); ; {
		switch it, err := s.next(); {
		case err != nil:
			return true
		case it.unfinished:
			return false
		case it.isCommand && s.input.Buffered() == 0:
			return true
		}
	}
}
