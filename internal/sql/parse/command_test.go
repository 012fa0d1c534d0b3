package parse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/sqlerr"
)

func TestCommands(t *testing.T) {
	for sql, want := range map[string]string{
		"create storagespace Wide with (width = 9, Parity_Width = '2')": "CREATE STORAGESPACE false {wide 20} [] width@31 parity_width@42",
		`/* é */ CREATE CLUSTER IF NOT EXISTS "A""b"`:                   `CREATE CLUSTER true {A"b 38} []`,
		"drop node if exists foundation-3--gone":                        "DROP NODE true {foundation-3 20} []",
		"drop node 'it''s;';":                                           "DROP NODE false {it's; 10} []",
		"drop cluster if":                                               "DROP CLUSTER false {if 13} []",
		"alter cluster c drain node a, 'B'":                             "ALTER CLUSTER false {c 14} DRAIN[{a 27} {B 30}]",
		"alter cluster c set (add = 'a')":                               "ALTER CLUSTER false {c 14} [] add@21",
	} {
		statements, err := Statements(sql)
		if err != nil || len(statements) != 1 {
			t.Fatalf("%s: got %v, %v", sql, statements, err)
		}
		c := statements[0].Command
		got := fmt.Sprintf("%s %v %v %s%v", c.Tag, c.Conditional, c.Name, c.Action, c.Targets)
		for _, option := range c.Options {
			got += fmt.Sprintf(" %s@%d", option.Defname, option.Location)
		}
		if got != want {
			t.Errorf("%s: got %s", sql, got)
		}
	}
}

func TestCommandsAmongStatements(t *testing.T) {
	texts := []string{"drop node é", "select 'drop node a;', x", "rebuild cluster b", "create cluster c with (a = ';')", "select 2", "drop node d"}
	sql := strings.Join(texts, " ;; ")
	statements, err := Statements(sql)
	if err != nil || len(statements) != len(texts) {
		t.Fatalf("got %v, %v", statements, err)
	}
	for i, s := range statements {
		if s.Text != texts[i] || (s.Command == nil) != strings.HasPrefix(s.Text, "select") {
			t.Errorf("statement %d is %+v", i, s)
		}
	}
	if at := statements[1].Node.GetSelectStmt().TargetList[1].GetResTarget().Location; sql[at] != 'x' {
		t.Errorf("the column is at %d", at)
	}
}

// A caret marks the place of each error.
func TestCommandErrorPositions(t *testing.T) {
	for _, marked := range []string{
		"drop node^", "drop node ^;", "drop node ^''", "drop node ^'open", "drop node a ^b", "drop node a ^with (b)",
		"create cluster if ^exists a", "create cluster a with^", "create cluster a with (^)", "create cluster a with (b = 1^; select 1",
		"select 'é'; create cluster é with (b = 'é', ^= 2)", "create cluster a with (b) ^c", "alter cluster a add b,^",
		"drop node é; select from ^from", "^selec 1; drop node", "select (1^; drop node a", "explain ^drop node a",
	} {
		_, err := Statements(strings.Replace(marked, "^", "", 1))
		if !sqlerr.Is(err, sqlerr.SyntaxError) || sqlerr.From(err).Position != strings.Index(marked, "^")+1 {
			t.Errorf("%q: got %#v", marked, err)
		}
	}
}
