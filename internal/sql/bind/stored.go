package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// Views and defaults are stored as SQL, and bound again at each use.

// respelling is a date or time literal, and a spelling that means the same in every session.
// As written it may depend on the time zone, the DateStyle and, as 'today' does, the time.
type respelling struct{ written, fixed string }

// textToStore binds a part of the statement, and returns its text with such literals respelled.
func (b *binder) textToStore(part parse.Excerpt, bind func()) string {
	outer, bare := b.Context, *b.Context
	bare.Params = nil // They belong to this execution alone.
	b.Context, b.respellings = &bare, map[int32]respelling{}
	bind()
	var text strings.Builder
	rest := 0
	for _, location := range slices.Sorted(maps.Keys(b.respellings)) {
		r, at := b.respellings[location], int(location-part.Location)
		if r.written == r.fixed {
			continue
		}
		refuseIf(!strings.HasPrefix(part.Text[at:], r.written), location, "storing a date or time that is not in plain quotes")
		text.WriteString(part.Text[rest:at] + r.fixed)
		rest = at + len(r.written)
	}
	b.Context, b.respellings = outer, nil
	return text.String() + part.Text[rest:]
}

// respell notes the value that a literal was read as, if its text is to be stored.
func (b *binder) respell(node *ast.Node, t types.Type, value types.Value) {
	literal := node.GetAConst()
	if b.respellings == nil || b.view != nil || literal == nil || categories[t.Kind.Scalar()] != categoryDatetime {
		return
	}
	r := respelling{"'" + literal.GetSval().GetSval() + "'", "'" + strings.ReplaceAll(codec.Format(t, value, types.DefaultEnv()), "'", "''") + "'"}
	earlier, ok := b.respellings[literal.Location]
	refuseIf(ok && earlier != r, literal.Location, "storing a literal that is read as two types")
	b.respellings[literal.Location] = r
}

// parseQuery parses a query that the catalog holds.
func parseQuery(sql string) *ast.SelectStmt {
	return must(parse.Statements(sql))[0].Node.GetSelectStmt()
}

// inStoredText binds SQL from the catalog, in which the statement's names and parameters mean
// nothing. Errors lose their positions, which are not in the client's text.
func (b *binder) inStoredText(view *catalog.Relation, bind func()) {
	outer, c := b.names, b.Context
	b.names, b.Context = names{view: view}, &Context{Ctx: c.Ctx, Env: c.Env, Catalog: c.Catalog}
	err := func() (err error) {
		defer sqlerr.Recover(&err)
		bind()
		return nil
	}()
	if err != nil {
		e := *sqlerr.From(err)
		e.Position = 0
		panic(&e)
	}
	b.names, b.Context = outer, c
}
