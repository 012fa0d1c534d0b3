// Package layout_test holds the source tree to its architecture.
package layout_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const internal = "github.com/basalt/basalt/internal/"

// layers lists the folders of internal/ from the top down. A package belongs
// to the line of its top-level folder, and may import that line or lower ones.
var layers = [][]string{
	{"cli"},
	{"node"},
	{"pgwire"},
	{"session"},
	{"cluster"},
	{"maintain", "repair"},
	{"sql"},
	{"exec"},
	{"format"},
	{"table"},
	{"catalog", "wire"},
	{"etcd"},
	{"storage"},
	{"expr"},
	{"function"},
	{"codec", "key", "order"},
	{"vector"},
	{"types", "memory", "kernel"},
	{"rpc", "member"},
	{"sqlerr"},
}

// confined lists the libraries that only some packages may import, so that
// they can be replaced.
var confined = map[string][]string{
	"github.com/sqlc-dev/oliphant": {"internal/sql/parse", "internal/sql/bind"},
	"go.etcd.io":                   {"internal/catalog", "internal/cluster", "internal/etcd"},
}

func TestImportsPointDown(t *testing.T) {
	for _, violation := range violations(t, os.DirFS("../..")) {
		t.Error(violation)
	}
}

func TestViolationsAreFound(t *testing.T) {
	file := func(imported string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, "package p\nimport _ %q", imported)}
	}
	got := violations(t, fstest.MapFS{
		"cmd/basalt/main.go":           file("go.etcd.io/etcd/client/v3"),
		"internal/catalog/etcd.go":     file("go.etcd.io/etcd/client/v3"),
		"internal/exec/join/down.go":   file(internal + "vector"),
		"internal/exec/join/up.go":     file(internal + "sql/plan"),
		"internal/exec/up_test.go":     file(internal + "sql/plan"),
		"internal/key/sideways.go":     file(internal + "codec"),
		"internal/misc/new.go":         file("fmt"),
		"internal/sql/parser/parse.go": file("github.com/sqlc-dev/oliphant/ast"),
	})
	want := []string{
		"cmd/basalt/main.go imports go.etcd.io/etcd/client/v3, which is only for [internal/catalog internal/cluster internal/etcd]",
		"internal/exec/join/up.go imports sql/plan, which is above it",
		"internal/misc/new.go is in no layer: add its folder to the list",
		"internal/sql/parser/parse.go imports github.com/sqlc-dev/oliphant/ast, which is only for [internal/sql/parse internal/sql/bind]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// violations reads the product's files for every platform, tests aside.
func violations(t *testing.T, tree fs.FS) []string {
	var found []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if !within(name, "cmd") && !within(name, "internal") || entry.Name() == "testdata" {
				return fs.SkipDir
			}
			return nil
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		var imports []string
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
			imports = append(imports, imported)
		}
		found = append(found, checkFile(name, imports)...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func checkFile(name string, imports []string) (found []string) {
	own := 0 // Commands stand on top.
	if rest, ok := strings.CutPrefix(name, "internal/"); ok {
		if own = layerOf(rest); own < 0 {
			return []string{name + " is in no layer: add its folder to the list"}
		}
	}
	for _, imported := range imports {
		if rest, ok := strings.CutPrefix(imported, internal); ok && layerOf(rest) >= 0 && layerOf(rest) < own {
			found = append(found, fmt.Sprintf("%s imports %s, which is above it", name, rest))
		}
		for library, owners := range confined {
			if within(imported, library) && !slices.ContainsFunc(owners, func(owner string) bool { return within(name, owner) }) {
				found = append(found, fmt.Sprintf("%s imports %s, which is only for %v", name, imported, owners))
			}
		}
	}
	return found
}

// layerOf takes a path below internal/, and returns -1 if no layer has it.
func layerOf(name string) int {
	folder, _, _ := strings.Cut(name, "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) })
}

func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, folder+"/")
}
