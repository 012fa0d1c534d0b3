package parse

import "strings"

// Excerpt is a part of a statement as it was written. What is stored for later is kept so, since
// spelling a tree out again can lose parentheses that matter.
type Excerpt struct {
	Text string
	// Location is where Text starts, as the tree counts.
	Location int32
}

// ViewQuery is the query of a CREATE VIEW that has no options.
func (s Statement) ViewQuery() Excerpt { return s.after("as", s.start(), s.offset, false) }

// Default is the expression of the column constraint at from. It ends with its column's
// definition, or at the location to if that comes first.
func (s Statement) Default(from, to int32) Excerpt {
	return s.after("default", int(from), min(int(to), s.offset), true)
}

// DefaultAround is the expression of a SET DEFAULT, given any location within it.
func (s Statement) DefaultAround(location int32) Excerpt {
	k, from := skimmer{sql: s.Text}, 0
	for previous := ""; k.next() != tokenEnd && s.start()+k.start < int(location); {
		word := k.sql[k.start:k.end]
		if strings.EqualFold(word, "default") && strings.EqualFold(previous, "set") {
			from = k.start
		}
		previous = word
	}
	return s.after("default", s.start()+from, s.offset, true)
}

// Check is the condition, in its parentheses, of the CHECK constraint at from.
func (s Statement) Check(from int32) Excerpt {
	e := s.after("check", int(from), s.offset, true)
	k := skimmer{sql: e.Text}
	for depth := 0; ; {
		switch k.next() {
		case tokenOpen:
			depth++
		case tokenClose:
			depth--
		case tokenEnd:
			return e
		}
		if depth == 0 {
			return Excerpt{Text: e.Text[:k.end], Location: e.Location}
		}
	}
}

func (s Statement) start() int { return s.offset - len(s.Text) }

// after returns the tokens that follow a reserved word between two locations.
func (s Statement) after(keyword string, from, to int, inList bool) Excerpt {
	k := skimmer{sql: s.Text[from-s.start() : to-s.start()]}
	for previous := ""; k.next() != tokenEnd; {
		word := k.sql[k.start:k.end]
		if strings.EqualFold(word, keyword) && previous != "." { // After a dot it is a name.
			break
		}
		previous = word
	}
	t := k.next()
	start, end := k.start, k.start
	for depth := 0; t != tokenEnd && (!inList || depth > 0 || t != tokenSeparator && t != tokenClose); t = k.next() {
		switch end = k.end; t {
		case tokenOpen:
			depth++
		case tokenClose:
			depth--
		}
	}
	return Excerpt{Text: k.sql[start:end], Location: int32(from + start)}
}
