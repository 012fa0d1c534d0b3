package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// lookup finds a table, view or system relation.
func (b *binder) lookup(rv *ast.RangeVar) Entry {
	refuseIf(rv.Catalogname != "" && rv.Catalogname != b.Env.Database, rv.Location, "a reference to another database")
	name := nameOf(rv)
	var entry Entry
	if b.view != nil {
		entry = b.lookupForView(name)
	} else {
		entry = must(b.Catalog.Lookup(b.Ctx, name))
	}
	if entry.Relation == nil && entry.System == nil {
		failf(rv.Location, sqlerr.UndefinedTable, `relation "%s" does not exist`, strings.TrimPrefix(name.Schema+"."+name.Name, "."))
	}
	return entry
}

// bindRelation binds a name in FROM. ONLY changes nothing, since no table inherits from another.
func (b *binder) bindRelation(rv *ast.RangeVar) (src *source) {
	if c := b.ctes.find(rv.Relname); c != nil && rv.Schemaname == "" {
		src = sourceOf(b.readCTE(c, rv.Location))
		src.name(rv.Relname, rv.Alias)
		return src
	}
	entry := b.lookup(rv)
	switch relation := entry.Relation; {
	case relation == nil:
		system := entry.System
		src = b.external(&plan.External{Name: entry.Schema + "." + rv.Relname, Rows: system.Rows, Open: system.Open}, system.Columns)
	case relation.IsView():
		src = b.expandView(relation)
	default:
		src = b.scanTable(relation)
	}
	switch {
	case entry.Relation == nil:
	case b.view != nil:
		src.columns = columnsAsViewKnows(b.view, entry.Relation, src.columns)
	case b.respellings != nil:
		b.named = append(b.named, namedRelation{entry, src.node})
	}
	if t := src.name(rv.Relname, rv.Alias); rv.Alias == nil {
		t.schema = entry.Schema
	}
	return src
}

// scanTable starts a scan of no columns; each is added when it is first read.
func (b *binder) scanTable(relation *catalog.Relation) *source {
	scan := &plan.Scan{Name: relation.Name, View: must(b.Catalog.View(b.Ctx, relation))}
	b.spend(len(relation.Columns))
	columns := make([]column, len(relation.Columns))
	src := &source{node: scan, columns: make([]*column, len(columns))}
	for i, c := range relation.Columns {
		columns[i] = column{name: c.Name, scan: scan, provenance: provenance{modifiersOf(c.Type), relation.ID, i + 1}}
		src.columns[i] = &columns[i]
	}
	return src
}

// scanColumn adds a column to a scan, with no more digits than its values have.
func (b *binder) scanColumn(scan *plan.Scan, ordinal int) plan.Column {
	stored := scan.View.Relation().Columns[ordinal]
	t, digits := stored.Type, 0
	if t.IsFixed() || t.IsInteger() {
		if stats := scan.View.Stats(ordinal); !stats.Min.Null && !stats.Max.Null {
			digits = max(digitsOf(t, stats.Min), digitsOf(t, stats.Max))
		}
	}
	if t.IsFixed() && digits != 0 {
		t.Digits = min(t.Digits, uint8(digits))
	}
	c := b.columns.New(stored.Name, t)
	b.factsOf(c.ID).digits = digits
	scan.Columns, scan.Ordinals = append(scan.Columns, c), append(scan.Ordinals, ordinal)
	return c
}

func (b *binder) external(node *plan.External, columns []catalog.Column) *source {
	src := &source{node: node}
	for _, c := range columns {
		value := b.columns.New(c.Name, c.Type)
		node.Columns = append(node.Columns, value)
		src.columns = append(src.columns, &column{name: c.Name, value: value.Expr(), provenance: provenance{modified: modifiersOf(c.Type)}})
	}
	return src
}

func (b *binder) expandView(view *catalog.Relation) (src *source) {
	if slices.Contains(b.openViews, view.ID) {
		failf(noLocation, sqlerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, view.Name)
	}
	const bytesPerWork = 4
	b.spend(len(view.Query) / bytesPerWork)
	b.openViews = append(b.openViews, view.ID)
	b.inStoredText(view, func() { src = sourceOf(b.bindQuery(parseQuery(view.Query), false)) })
	b.openViews = b.openViews[:len(b.openViews)-1]

	// A star in the text means more columns if a file's header has changed.
	matches := len(src.columns) == len(view.Columns)
	for i := 0; matches && i < len(view.Columns); i++ {
		c, stored := src.columns[i], view.Columns[i]
		matches = c.value.Type.Kind == stored.Type.Kind
		c.name, c.relation, c.number = stored.Name, view.ID, i+1
	}
	if !matches {
		fail(noLocation, sqlerr.New(sqlerr.InvalidObjectDefinition, `the query of view "%s" no longer gives the view's columns`, view.Name).
			WithHint("Create the view again."))
	}
	return src
}
