package parse

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Command is a statement of Basalt's own, which PostgreSQL's grammar lacks:
//
//	keywords [IF [NOT] EXISTS] name [{WITH | SET} (option [= value], ...)]
//	keywords [IF EXISTS] name action name, ...
type Command struct {
	// Tag is the keywords, as forms spells them.
	Tag string
	// Conditional is set by IF NOT EXISTS after CREATE, or by IF EXISTS after any other verb.
	Conditional bool
	Name        Name
	Options     []*ast.DefElem
	// Action is the first word of one of the form's actions, and Targets is what it applies to.
	Action  string
	Targets []Name
}

// Name is an identifier or a string, and its offset in the whole text.
type Name struct {
	Text     string
	Location int
}

// form is the syntax of one Command.
type form struct {
	tag     string
	options bool
	// actions are phrases. Of two that start alike, the longer comes first.
	actions []string
}

// forms lists the commands. No statement of PostgreSQL's may start as one does.
var forms = []form{
	{tag: "CREATE STORAGESPACE", options: true},
	{tag: "ALTER STORAGESPACE", options: true},
	{tag: "DROP STORAGESPACE"},
	{tag: "CREATE CLUSTER", options: true},
	{tag: "ALTER CLUSTER", options: true, actions: []string{"ADD NODES", "ADD NODE", "ADD", "DRAIN NODES", "DRAIN NODE", "DRAIN"}},
	{tag: "DROP CLUSTER"},
	{tag: "REBUILD CLUSTER"},
	{tag: "DROP NODE"},
}

// withCommands parses text that the grammar refused, in case it holds commands. Each one is
// blanked out for a second attempt, which keeps the locations in the other statements.
func withCommands(sql string, refusal error) ([]Statement, error) {
	var statements []Statement
	rest := []byte(sql)
	r := commandReader{skimmer: skimmer{sql: sql}}
	for r.advance(); r.token != tokenEnd; r.advance() {
		start := r.start
		command, err := r.command()
		if err != nil {
			// A fault in an earlier statement is reported first.
			_, earlier := ordinary(string(rest[:start]))
			return nil, cmp.Or(earlier, err)
		}
		r.skipStatement()
		if command != nil {
			statements = append(statements, Statement{Command: command, Text: strings.TrimSpace(sql[start:r.start]), offset: start})
			copy(rest[start:], strings.Repeat(" ", r.end-start))
		}
	}
	if len(statements) == 0 {
		return nil, refusal
	}
	others, err := ordinary(string(rest))
	if err != nil {
		return nil, err
	}
	statements = append(statements, others...)
	slices.SortFunc(statements, func(a, b Statement) int { return cmp.Compare(a.offset, b.offset) })
	return statements, nil
}

// commandReader is a skimmer that stands on a token.
type commandReader struct {
	skimmer
	token token
}

func (r *commandReader) advance()     { r.token = r.next() }
func (r *commandReader) word() string { return r.sql[r.start:r.end] }
func (r *commandReader) atEnd() bool  { return r.token == tokenEnd || r.word() == ";" }

func (r *commandReader) skipStatement() {
	for !r.atEnd() {
		r.advance()
	}
}

// accept passes a phrase, if all its words come next.
func (r *commandReader) accept(phrase string) bool {
	before := *r
	for word := range strings.SplitSeq(phrase, " ") {
		if len(word) != r.end-r.start || !strings.EqualFold(word, r.word()) {
			*r = before
			return false
		}
		r.advance()
	}
	return true
}

func (r *commandReader) unexpected() error {
	if r.token == tokenEnd {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input").At(r.start)
	}
	return sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s"`, r.word()).At(r.start)
}

// command reads to the end of a command, or returns nil if none starts here.
func (r *commandReader) command() (c *Command, err error) {
	i := slices.IndexFunc(forms, func(f form) bool { return r.accept(f.tag) })
	if i < 0 {
		return nil, nil
	}
	f, condition := forms[i], "IF EXISTS"
	if strings.HasPrefix(f.tag, "CREATE ") {
		condition = "IF NOT EXISTS"
	}
	c = &Command{Tag: f.tag, Conditional: r.accept(condition)}
	if c.Name, err = r.name(); err != nil {
		return nil, err
	}
	if f.options && (r.accept("WITH") || r.accept("SET")) {
		c.Options, err = r.options()
	} else if i := slices.IndexFunc(f.actions, r.accept); i >= 0 {
		c.Action, _, _ = strings.Cut(f.actions[i], " ")
		c.Targets, err = r.names()
	}
	if err == nil && !r.atEnd() {
		err = r.unexpected()
	}
	return c, err
}

func (r *commandReader) names() (list []Name, err error) {
	for more := true; more && err == nil; more = r.accept(",") {
		var name Name
		name, err = r.name()
		list = append(list, name)
	}
	return list, err
}

// nameSyntax lets a bare name have hyphens, as the names of nodes do.
var nameSyntax = regexp.MustCompile(`^(?:"(?:[^"]|"")+"|'(?:[^']|'')+'|[A-Za-z_[:^ascii:]](?:-?[\w$[:^ascii:]])*)`)

func (r *commandReader) name() (Name, error) {
	name := Name{Text: nameSyntax.FindString(r.sql[r.start:]), Location: r.start}
	if name.Text == "" {
		return name, r.unexpected()
	}
	r.end = r.start + len(name.Text)
	r.advance()
	if quote := name.Text[:1]; quote == `"` || quote == "'" {
		name.Text = strings.ReplaceAll(name.Text[1:len(name.Text)-1], quote+quote, quote)
	} else {
		name.Text = strings.Map(lowerASCII, name.Text)
	}
	return name, nil
}

func lowerASCII(r rune) rune {
	if r >= 'A' && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// options has the grammar read the rest of the statement, as the end of one that it knows.
func (r *commandReader) options() ([]*ast.DefElem, error) {
	const carrier = "CREATE PUBLICATION p WITH "
	if r.word() != "(" {
		return nil, r.unexpected()
	}
	start := r.start
	r.skipStatement()
	text, shift := carrier+r.sql[start:r.end], start-len(carrier)
	tree, err := oliphant.Parse(text)
	if err != nil {
		moved := *convert(text, 0, err)
		if moved.Position > 0 {
			moved.Position += shift
		}
		return nil, &moved
	}
	var options []*ast.DefElem
	for _, node := range tree.Stmts[0].Stmt.GetCreatePublicationStmt().GetOptions() {
		option := node.GetDefElem()
		option.Location += int32(shift)
		options = append(options, option)
	}
	return options, nil
}
