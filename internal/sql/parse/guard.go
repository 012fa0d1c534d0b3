package parse

import "github.com/basalt/basalt/internal/sqlerr"

const (
	// MaxBytes bounds a query text.
	MaxBytes = 64 << 20
	// maxTokens bounds the tree, which takes some 150 bytes a token.
	maxTokens = 4_000_000
	// maxNesting bounds parentheses and brackets.
	maxNesting = 1000
	// maxChain bounds the tokens of an expression and of those around it, and with them the
	// parser's recursion.
	maxChain = 100_000
	// maxWork bounds backtracking, in tokens read. It is about two seconds' worth.
	maxWork = 4 * maxTokens
	// A failed attempt makes the parser count the characters before it; so many cost one token.
	bytesPerToken = 64
	// After each opening parenthesis the parser peeks past those that follow; so many cost one token.
	peeksPerToken = 8
)

// group is the text between a pair of parentheses.
type group struct {
	// reads is how often the parser may read each token.
	reads int
	// outerChain is the length of the expressions around the group.
	outerChain int
}

// guard refuses text on which the parser would take too much time, memory or stack.
//
// The parser tries each parenthesis of a run like "(((select" as a subquery before it tries it as
// an expression, and tries two syntaxes for a few functions. Nested attempts multiply.
func guard(sql string) error {
	var (
		s                        = skimmer{sql: sql}
		outer                    = make([]group, 0, 16)
		current                  = group{reads: 1}
		previous                 token
		tokens, work, chain, run int
	)
	for t := s.next(); t != tokenEnd; previous, t = t, s.next() {
		attempts := 1
		chain++
		switch t {
		case tokenOpen:
			outer = append(outer, current)
			current.outerChain = chain
			work += current.reads * run / peeksPerToken
			if previous == tokenAmbiguous {
				attempts = 2
			}
		case tokenClose:
			if last := len(outer) - 1; last >= 0 {
				chain, current, outer = current.outerChain, outer[last], outer[:last]
			}
		case tokenSeparator:
			chain = current.outerChain
		case tokenQuery:
			attempts = max(run, 1)
			// The outer parentheses of the run are read again too, even past the inner ones' end.
			for i := 1; i < run; i++ {
				outer[len(outer)-i].reads *= run - i
			}
		}
		if t == tokenOpen {
			run++
		} else {
			run = 0
		}
		work += current.reads * (attempts - 1) * (s.start / bytesPerToken)
		current.reads *= attempts
		work += current.reads
		tokens++

		switch {
		case tokens > maxTokens:
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "query text has more than %d tokens", maxTokens).
				WithHint("Load large amounts of data with COPY.")
		case len(outer) > maxNesting:
			return tooComplex(s.start).WithDetail("Parentheses may nest %d deep.", maxNesting)
		case chain > maxChain:
			return tooComplex(s.start).WithDetail("An expression may have %d tokens.", maxChain)
		case work > maxWork:
			return tooComplex(s.start).WithHint("Remove needless parentheses around subqueries, or name the subqueries with WITH.")
		}
	}
	return nil
}

func tooComplex(at int) *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").At(at)
}
