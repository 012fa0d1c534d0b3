package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/jackc/pgx/v5"
)

const help = `Statements end with a semicolon. Tab completes a word, and Ctrl-C cancels.

  \d [NAME]                      list the tables and views, or the columns of one
  \dt                            list the tables and views
  \copy TABLE FROM 'FILE' [...]  load a file from this machine, with COPY's options
  \copy TABLE TO 'FILE' [...]    save a table or a (query) to a file on this machine
  \format [table|csv|json]       choose how rows are printed
  \timing [on|off]               print how long each statement takes
  \?                             show this help
  \q                             quit
`

const listTables = `SELECT schema_name AS schema, table_name AS name, kind FROM sys.tables ORDER BY 1, 2`

// command runs a line that starts with a backslash.
func (s *Shell) command(ctx context.Context, line string, stdin func() io.Reader) error {
	line = strings.TrimSuffix(line, ";")
	name := strings.Fields(line)[0]
	argument := strings.TrimSpace(line[len(name):])
	switch {
	case name == `\q`:
		return errQuit
	case name == `\?`:
		fmt.Fprint(s.streams.Out, help)
	case (name == `\d` || name == `\dt`) && argument == "":
		return s.execute(ctx, request{sql: listTables})
	case name == `\d`:
		return s.describeTable(ctx, argument)
	case name == `\copy`:
		return s.copyFile(ctx, argument, stdin)
	case name == `\format` && argument == "":
		fmt.Fprintf(s.streams.Err, "The format is %s.\n", s.Format)
	case name == `\format`:
		return s.Format.Set(argument)
	case name == `\timing` && (argument == "" || argument == "on" || argument == "off"):
		s.Timing = argument == "on" || argument == "" && !s.Timing
		if s.interactive {
			fmt.Fprintf(s.streams.Out, "Timing is %s.\n", map[bool]string{true: "on", false: "off"}[s.Timing])
		}
	default:
		return fmt.Errorf(`invalid command %s: \? lists the commands`, line)
	}
	return nil
}

// tokens cuts text at the edges of words, quotes and punctuation. Joined, they are the text.
func tokens(text string) (all []string) {
	for sc := (&script{rest: text}); sc.rest != ""; {
		start := sc.rest
		// A doubled quote reopens at once.
		for again := true; again && sc.rest != ""; {
			n, _ := sc.token()
			sc.rest = sc.rest[n:]
			again = sc.closer != "" || (start[0] == '\'' || start[0] == '"') && strings.HasPrefix(sc.rest, start[:1])
		}
		all = append(all, start[:len(start)-len(sc.rest)])
	}
	return all
}

// unquote removes the given quote from around a token, and reports whether it was there.
func unquote(token, quote string) (string, bool) {
	if len(token) < 2 || !strings.HasPrefix(token, quote) || !strings.HasSuffix(token, quote) {
		return token, false
	}
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote), true
}

// Literal quotes text as a SQL string.
func Literal(text string) string {
	quoted := "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
	if strings.Contains(text, `\`) {
		return "E" + quoted
	}
	return quoted
}

func (s *Shell) describeTable(ctx context.Context, written string) error {
	var name pgx.Identifier
	for _, token := range tokens(written) {
		if part, quoted := unquote(token, `"`); quoted {
			name = append(name, part)
		} else if token != "." {
			name = append(name, strings.ToLower(token))
		}
	}
	if len(name) == 0 || len(name) > 2 {
		return errors.New(`\d takes the name of one table, such as events or public."Events"`)
	}
	// The server words the error for a table that is not there.
	if _, err := s.conn.Prepare(ctx, "", "SELECT * FROM "+name.Sanitize(), nil); err != nil {
		return err
	}
	where := "table_name = " + Literal(name[len(name)-1])
	if len(name) == 2 {
		where += " AND schema_name = " + Literal(name[0])
	}
	return s.execute(ctx, request{sql: `SELECT schema_name AS schema, column_name AS "column", type, not_null, default_value AS "default"
FROM sys.columns WHERE ` + where + ` ORDER BY schema_name, position`})
}

// copyCommand is a \copy, cut around its file.
type copyCommand struct {
	subject, direction, file, options string
	// inline says that the file is the word stdin or stdout.
	inline bool
}

func parseCopy(text string) (c copyCommand, err error) {
	depth, offset := 0, 0
	for _, token := range tokens(text) {
		word := strings.ToUpper(token)
		if depth += strings.Count(token[:1], "(") - strings.Count(token[:1], ")"); depth == 0 && (word == "FROM" || word == "TO") {
			c.subject, c.direction = strings.TrimSpace(text[:offset]), word
			text = strings.TrimSpace(text[offset+len(token):])
			break
		}
		offset += len(token)
	}
	if c.subject == "" || text == "" {
		return c, errors.New(`write \copy TABLE FROM 'FILE' or \copy TABLE TO 'FILE', and then any of COPY's options`)
	}
	written := tokens(text)[0]
	file, quoted := unquote(written, "'")
	if !quoted {
		written = strings.Fields(text)[0]
		file, c.inline = written, strings.EqualFold(written, "stdin") || strings.EqualFold(written, "stdout")
		if strings.EqualFold(written, "program") {
			return c, errors.New(`\copy does not run programs: pipe the data to basalt sql -c "COPY ... FROM STDIN"`)
		}
	}
	if rest, found := strings.CutPrefix(file, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return c, err
		}
		file = filepath.Join(home, rest)
	}
	c.file, c.options = file, text[len(written):]
	return c, nil
}

func (s *Shell) copyFile(ctx context.Context, text string, stdin func() io.Reader) error {
	c, err := parseCopy(text)
	if err != nil {
		return err
	}
	req := request{upload: stdin, download: s.out}
	req.sql = "COPY " + c.subject + map[string]string{"FROM": " FROM STDIN", "TO": " TO STDOUT"}[c.direction] + c.options
	switch {
	case c.inline:
		return s.execute(ctx, req)
	case c.direction == "TO":
		return s.save(ctx, req, c.file)
	}
	file, err := os.Open(c.file)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	req.upload = func() io.Reader { return s.progress.follow(file) }
	err = s.execute(ctx, req)
	if e, ok := errors.AsType[*statementError](err); ok && e.Where != "" {
		e.Where = c.file + ": " + e.Where // The server knows the file only as STDIN.
	}
	return err
}

// save writes a COPY's output beside the file and then renames it, so that a failure leaves
// neither a part of the new contents nor a loss of the old.
func (s *Shell) save(ctx context.Context, req request, path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	var file io.Writer
	commit := func() error { return nil }
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() { // A pipe or device is written as it is.
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer func() { _ = device.Close() }()
		file = device
	} else {
		pending, err := renameio.NewPendingFile(path,
			renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
		if err != nil {
			return fmt.Errorf("could not write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
		}
		defer func() { _ = pending.Cleanup() }()
		file, commit = pending, pending.CloseAtomicallyReplace
	}
	w := bufio.NewWriterSize(file, copyDataSize)
	req.download = w
	req.downloaded = func() error {
		if err := w.Flush(); err != nil {
			return err
		}
		return commit()
	}
	return s.execute(ctx, req)
}
