// Package sql_test runs SQL scripts, in sqllogictest's format, against a node over the wire.
//
// Blank lines separate a script's records:
//
//	statement ok                  the SQL that follows succeeds
//	statement error 42703 at 8    it fails with this SQLSTATE and, if given, position
//	query [rowsort]               it gives the lines after "----": the columns, then the rows
//	query ITR [rowsort|valuesort] SQLite's form: one value a line, or a hash of them
//
// Before a record, "onlyif basalt" or "skipif postgresql" says who runs it, and "given a | b"
// prepares it and passes those parameters, whose inferred types then head the result.
package sql_test

import (
	"fmt"
	"strings"
)

// record is a statement or query, and what to expect of it.
type record struct {
	line int
	// preamble has the comments and conditions, as written.
	preamble []string
	// command is the words of the "statement" or "query" line.
	command []string
	sql     string
	want    []string
}

func parseScript(text string) (records []*record, err error) {
	r, inResults := new(record), false
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n") {
		switch words := strings.Fields(line); {
		case len(words) == 0 && r.command != nil:
			records, r, inResults = append(records, r), new(record), false
		case len(words) == 0:
		case inResults:
			r.want = append(r.want, line)
		case r.command != nil && line == "----":
			inResults = true
		case r.command != nil:
			r.sql = strings.TrimPrefix(r.sql+"\n"+line, "\n")
		case words[0] == "statement" && len(words) > 1, words[0] == "query":
			r.line, r.command = i+1, words
		case line[0] == '#', words[0] == "onlyif", words[0] == "skipif", words[0] == "given", words[0] == "hash-threshold":
			r.preamble = append(r.preamble, line)
		default:
			return nil, fmt.Errorf("line %d: unknown command %q", i+1, line)
		}
	}
	return records, nil
}

func (r *record) String() string {
	lines := append(append([]string{}, r.preamble...), strings.Join(r.command, " "), r.sql)
	if r.command[0] == "query" {
		lines = append(append(lines, "----"), r.want...)
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r *record) isFor(engine string) bool {
	for _, line := range r.preamble {
		if words := strings.Fields(line); words[0] == "onlyif" && words[1] != engine || words[0] == "skipif" && words[1] == engine {
			return false
		}
	}
	return true
}

// params is nil unless the record is to be prepared.
func (r *record) params() (params [][]byte) {
	for _, line := range r.preamble {
		if list, ok := strings.CutPrefix(line, "given "); ok {
			for value := range strings.SplitSeq(list, separator) {
				if params = append(params, []byte(value)); value == null {
					params[len(params)-1] = nil
				}
			}
		}
	}
	return params
}

// typeLetters is empty unless the record is a query in SQLite's form.
func (r *record) typeLetters() string {
	if r.command[0] == "query" && len(r.command) > 1 && strings.Trim(r.command[1], "ITR") == "" {
		return r.command[1]
	}
	return ""
}
