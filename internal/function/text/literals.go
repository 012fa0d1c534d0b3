package text

import "github.com/basalt/basalt/internal/function"

// Literals lists strings that the first argument of f must contain, in some case of its ASCII
// letters, for f to be true of it and a pattern. It knows LIKE, ILIKE and starts_with.
func Literals(f *function.Func, pattern string) (literals []string) {
	switch f.Name {
	case "starts_with", "^@":
		return []string{pattern}
	case "~~", "~~*":
		var p likePattern
		// A dangling escape is an error for the rows that get that far, so none may be left out.
		if p.compile([]byte(pattern), inChars, false); p.dangling {
			return nil
		}
		for _, piece := range p.pieces {
			literals = append(literals, string(piece.literal))
		}
	}
	return literals
}
