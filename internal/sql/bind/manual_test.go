package bind

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
)

var rewrite = flag.Bool("rewrite", false, "write the manual's list of functions")

// TestManual holds the end of the manual to the registry.
func TestManual(t *testing.T) {
	const path, mark = "../../../docs/sql.md", "<!-- The rest is written by: go test ./internal/sql/bind -run Manual -rewrite -->\n"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, _ := strings.Cut(string(text), mark)
	if want := functionTables(); *rewrite {
		if err := os.WriteFile(path, []byte(prose+mark+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Error("docs/sql.md is out of date: go test ./internal/sql/bind -run Manual -rewrite")
	}
}

func functionTables() string {
	sections := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(aggregates)) {
		sections["Aggregates"] += referenceRows(aggregates[name].signatures)
	}
	for _, name := range slices.Sorted(maps.Keys(tableFunctions)) {
		f := tableFunctions[name]
		sections["Functions that return rows"] += fmt.Sprintf("| `%s` | %s | %s |\n", name, f.usage, f.doc)
	}
	for _, name := range function.Names() {
		signatures, section := function.Lookup(name), "Scalar functions"
		if signatures[0].Rows != nil {
			section = "Functions that return rows"
		} else if !unicode.IsLetter(rune(name[0])) {
			section = "Operators"
		}
		sections[section] += referenceRows(signatures)
	}
	text := ""
	for _, title := range slices.Sorted(maps.Keys(sections)) {
		text += "\n### " + title + "\n\n| Name | Arguments | Meaning |\n|---|---|---|\n" + sections[title]
	}
	return text
}

// referenceRows has a row for each meaning of one name.
func referenceRows(signatures []*function.Func) (rows string) {
	var docs []string
	lists := map[string][]string{}
	for _, f := range signatures {
		if lists[f.Doc] == nil {
			docs = append(docs, f.Doc)
		}
		if list := argumentList(f); !slices.Contains(lists[f.Doc], list) {
			lists[f.Doc] = append(lists[f.Doc], list)
		}
	}
	escape := strings.NewReplacer("|", `\|`).Replace
	for _, doc := range docs {
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", escape(signatures[0].Name), strings.Join(lists[doc], " "), escape(doc))
	}
	return rows
}

func argumentList(f *function.Func) string {
	var names []string
	for _, t := range f.Args {
		name := t.Kind.CatalogName()
		if t.Kind == types.KindUnknown {
			name = "any"
		}
		names = append(names, strings.TrimRight(name, "248"))
	}
	if f.Variadic {
		names = append(names, "…")
	}
	return "(" + strings.Join(names, ", ") + ")"
}
