package server_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// A conversation is the messages of one connection, and then the replies:
//
//	# What it shows
//	Parse s "SELECT $1::int"      Parse NAME SQL [OID...]
//	Bind "" s 0 1 7               Bind PORTAL STATEMENT ARGUMENT-FORMAT RESULT-FORMAT [ARGUMENT...]
//	Execute "" 0                  Execute PORTAL LIMIT
//	Sync
//	----
//	ParseComplete, BindComplete, DataRow "\x00\x00\x00\a", SELECT 1, ready I
//
// A line that names no message is a simple query. The conversations of a file share a database.
const repliesMark = "\n----\n"

var rewrite = flag.Bool("rewrite", false, "make the conversations expect PostgreSQL's replies")

func TestConversations(t *testing.T) {
	t.Parallel()
	converse(t, urlOf(nodetest.Start(t)), false)
}

// TestPostgresConversations proves that the expected replies are PostgreSQL's.
func TestPostgresConversations(t *testing.T) {
	url := os.Getenv("BASALT_TEST_POSTGRES")
	if url == "" {
		t.Skip("set BASALT_TEST_POSTGRES to the URL of a PostgreSQL 18 superuser")
	}
	converse(t, url, *rewrite)
}

func converse(t *testing.T, url string, rewriting bool) {
	paths := must(filepath.Glob("testdata/*.wire"))
	if len(paths) == 0 {
		t.Fatal("no conversations")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			config := newDatabase(t, url)
			cases := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n\n")
			for i, text := range cases {
				script, want, _ := strings.Cut(text, repliesMark)
				got := replies(t, config, script)
				if cases[i] = script + repliesMark + got; got != want && !rewriting {
					t.Errorf("%s\n---- got\n%s\n---- want\n%s", script, got, want)
				}
			}
			if rewriting {
				check(t, os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644))
			}
		})
	}
}

func newDatabase(t testing.TB, url string) *pgconn.Config {
	config := must(pgconn.ParseConfig(url))
	admin := must(pgconn.ConnectConfig(t.Context(), config.Copy()))
	config.Database = "wire_" + strings.ToLower(rand.Text())
	check(t, admin.Exec(t.Context(), "CREATE DATABASE "+config.Database+" TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'").Close())
	t.Cleanup(func() {
		check(t, admin.Exec(context.Background(), "DROP DATABASE "+config.Database).Close())
		_ = admin.Close(context.Background())
	})
	return config
}

// replies sends a whole script and spells what comes back, a line for each round trip.
func replies(t *testing.T, config *pgconn.Config, script string) string {
	wire := must(must(pgconn.ConnectConfig(t.Context(), config)).Hijack())
	defer func() { _ = wire.Conn.Close() }()
	check(t, wire.Conn.SetDeadline(time.Now().Add(patience)))
	for line := range strings.SplitSeq(script, "\n") {
		if !strings.HasPrefix(line, "#") {
			wire.Frontend.Send(messageOf(line))
		}
	}
	wire.Frontend.Send(&pgproto3.Terminate{})
	check(t, wire.Frontend.Flush())
	var text strings.Builder
	for {
		reply, err := wire.Frontend.Receive()
		if err != nil {
			return strings.TrimRight(text.String(), ", \n")
		}
		text.WriteString(spell(reply))
		if _, ready := reply.(*pgproto3.ReadyForQuery); ready {
			text.WriteString("\n")
		} else {
			text.WriteString(", ")
		}
	}
}

var wordPattern = regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)

func messageOf(line string) pgproto3.FrontendMessage {
	words := wordPattern.FindAllString(line, -1)
	word := func(i int) string {
		if unquoted, err := strconv.Unquote(words[i]); err == nil {
			return unquoted
		}
		return words[i]
	}
	formats := func(i int) (codes []int16) {
		for _, digit := range word(i) {
			codes = append(codes, int16(digit-'0'))
		}
		return codes
	}
	switch words[0] {
	case "Parse":
		parse := &pgproto3.Parse{Name: word(1), Query: word(2)}
		for _, oid := range words[3:] {
			parse.ParameterOIDs = append(parse.ParameterOIDs, uint32(must(strconv.Atoi(oid))))
		}
		return parse
	case "Bind":
		bind := &pgproto3.Bind{DestinationPortal: word(1), PreparedStatement: word(2), ParameterFormatCodes: formats(3), ResultFormatCodes: formats(4)}
		for i := 5; i < len(words); i++ {
			if bind.Parameters = append(bind.Parameters, nil); words[i] != "NULL" {
				bind.Parameters[i-5] = []byte(word(i))
			}
		}
		return bind
	case "Describe":
		return &pgproto3.Describe{ObjectType: word(1)[0], Name: word(2)}
	case "Close":
		return &pgproto3.Close{ObjectType: word(1)[0], Name: word(2)}
	case "Execute":
		return &pgproto3.Execute{Portal: word(1), MaxRows: uint32(must(strconv.Atoi(word(2))))}
	case "Sync":
		return &pgproto3.Sync{}
	case "Flush":
		return &pgproto3.Flush{}
	case "CopyData":
		return &pgproto3.CopyData{Data: []byte(word(1))}
	case "CopyDone":
		return &pgproto3.CopyDone{}
	case "CopyFail":
		return &pgproto3.CopyFail{Message: word(1)}
	case "Query":
		return &pgproto3.Query{String: word(1)}
	}
	return &pgproto3.Query{String: line}
}

// spell leaves out what may differ between servers: the wording of messages, and the OIDs of tables.
func spell(reply pgproto3.BackendMessage) string {
	text := strings.TrimPrefix(fmt.Sprintf("%T", reply), "*pgproto3.")
	switch m := reply.(type) {
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.NoticeResponse:
		return m.Severity
	case *pgproto3.ErrorResponse:
		if text = m.Severity + " " + m.Code; m.Position > 0 {
			text += fmt.Sprint(" at ", m.Position)
		}
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		text += fmt.Sprint(" ", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		for _, f := range m.Fields {
			text += fmt.Sprintf(" %s:%d", f.Name, f.DataTypeOID)
			if f.TableAttributeNumber != 0 || f.TypeModifier != -1 || f.Format != 0 {
				text += fmt.Sprintf("(column %d size %d modifier %d format %d)", f.TableAttributeNumber, f.DataTypeSize, f.TypeModifier, f.Format)
			}
		}
	case *pgproto3.DataRow:
		for _, value := range m.Values {
			if value == nil {
				text += " NULL"
			} else {
				text += fmt.Sprintf(" %q", value)
			}
		}
	case *pgproto3.CopyInResponse:
		text += fmt.Sprint(" ", m.OverallFormat, m.ColumnFormatCodes)
	case *pgproto3.CopyOutResponse:
		text += fmt.Sprint(" ", m.OverallFormat, m.ColumnFormatCodes)
	case *pgproto3.CopyData:
		text += fmt.Sprintf(" %q", m.Data)
	}
	return text
}
