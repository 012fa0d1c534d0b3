package shell

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/reeflective/readline"

	"github.com/basalt/basalt/internal/cli/render"
)

var (
	commandNames = []string{`\?`, `\copy`, `\d`, `\dt`, `\format`, `\q`, `\timing`}
	keywords     = strings.Fields(`all analyze and as asc begin between bigint boolean by bytea case cast coalesce commit
		copy count create cross csv database date date_trunc default delimiter desc distinct double drop else end except
		exists explain extract false filter format from full generate_series group having header ilike in inner insert
		integer intersect interval into is join left like limit not null nulls numeric offset on or order outer precision
		read_csv right rollback schema select set show smallint stdin stdout table text then time timestamp timestamptz
		true truncate union using uuid vacuum values varchar view when where with`)
	// beforeTable are the words that the name of a table follows.
	beforeTable = []string{"from", "join", "into", "table", "view", "copy", "truncate", "vacuum", `\d`, `\copy`}

	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// completer suggests keywords, and names from the catalog, which it reads when first asked.
type completer struct {
	conn *pgconn.PgConn
	// columns has the names of each table's columns. It is nil until it is read.
	columns map[string][]string
}

// forget is called when the catalog may have changed.
func (c *completer) forget() {
	if c.conn.TxStatus() == 'I' {
		c.columns = nil
	}
}

func (c *completer) load(ctx context.Context) {
	// Inside a transaction, a query that failed would abort it.
	if c.columns != nil || c.conn.TxStatus() != 'I' {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	c.columns = map[string][]string{}
	// A server without these tables gets keywords only.
	for _, row := range c.conn.ExecParams(ctx, "SELECT schema_name, table_name, column_name FROM sys.columns", nil, nil, nil, nil).Read().Rows {
		table := identifier(row[1])
		if string(row[0]) != "public" {
			table = identifier(row[0]) + "." + table
		}
		c.columns[table] = append(c.columns[table], identifier(row[2]))
	}
}

func identifier(name []byte) string {
	if plainName.Match(name) && !slices.Contains(keywords, string(name)) {
		return string(name)
	}
	return render.Printable(pgx.Identifier{string(name)}.Sanitize())
}

func (c *completer) complete(ctx context.Context, before string) readline.Completions {
	c.load(ctx)
	word, candidates := c.candidates(before)
	completions := readline.CompleteValues(candidates...)
	completions.PREFIX = word
	return completions
}

// candidates returns the word that the text ends in, and the words that it could become.
func (c *completer) candidates(text string) (word string, found []string) {
	start := strings.LastIndexAny(text, " \t\n(),=<>+-*/|;:") + 1
	word = text[start:]
	earlier := strings.Fields(strings.ToLower(text[:start]))
	var tables, columns, mentioned []string
	for table, names := range c.columns {
		tables, columns = append(tables, table), append(columns, names...)
		if strings.Contains(text, table) {
			mentioned = append(mentioned, names...)
		}
	}
	if mentioned != nil {
		columns = mentioned
	}
	switch dot := strings.LastIndexByte(word, '.'); {
	case strings.HasPrefix(word, `\`):
		found = slices.Clone(commandNames)
	case len(earlier) > 0 && slices.Contains(beforeTable, earlier[len(earlier)-1]):
		found = append(tables, "read_csv", "generate_series")
	case dot >= 0:
		word, found = word[dot+1:], columns
	default:
		found = append(tables, columns...)
		for _, keyword := range keywords {
			if word == strings.ToUpper(word) {
				keyword = strings.ToUpper(keyword)
			}
			found = append(found, keyword)
		}
	}
	found = slices.DeleteFunc(found, func(candidate string) bool {
		return !strings.HasPrefix(strings.ToLower(candidate), strings.ToLower(word))
	})
	slices.Sort(found)
	return word, slices.Compact(found)
}
