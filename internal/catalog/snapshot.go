package catalog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/benbjohnson/immutable"
)

// Snapshot is the catalog at one version. It is immutable, and shares all but the changed paths
// of its trees with the version before. Lookups return nil for what does not exist, and lists
// are sorted by name.
type Snapshot struct {
	version uint64
	Counters

	objects  *immutable.SortedMap[ID, object]
	contents *immutable.SortedMap[ID, *Contents]
	nodes    *immutable.SortedMap[string, Node]
	// These two are indexes of objects, and are not stored.
	names      *immutable.SortedMap[name, object]
	dependents *immutable.SortedMap[dependency, struct{}]
}

// object is a *Database, *Schema, *Relation, *User, *StorageSpace or *Cluster.
type object interface {
	identify() (*ID, name)
}

type objectKind string

const (
	kindDatabase objectKind = "database"
	kindSchema   objectKind = "schema"
	kindRelation objectKind = "relation"
	kindUser     objectKind = "role"
	// kindIndex is only a kind of name, which leads to the index's table.
	kindIndex objectKind = "index"
)

// name is what must be unique about an object.
type name struct {
	parent ID
	kind   objectKind
	text   string
}

func (d *Database) identify() (*ID, name) { return &d.ID, name{0, kindDatabase, d.Name} }
func (s *Schema) identify() (*ID, name)   { return &s.ID, name{s.DatabaseID, kindSchema, s.Name} }
func (r *Relation) identify() (*ID, name) { return &r.ID, name{r.SchemaID, kindRelation, r.Name} }
func (u *User) identify() (*ID, name)     { return &u.ID, name{0, kindUser, u.Name} }

// dependency holds a relation's ID in its high half, and that of a view of it in the low.
type dependency uint64

func dependencyOf(relation, view ID) dependency { return dependency(relation)<<32 | dependency(view) }

type comparer[K any] func(a, b K) int

func (c comparer[K]) Compare(a, b K) int { return c(a, b) }

func newMap[K cmp.Ordered, V any]() *immutable.SortedMap[K, V] {
	return immutable.NewSortedMap[K, V](comparer[K](cmp.Compare[K]))
}

func values[K, V any](m *immutable.SortedMap[K, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		for it := m.Iterator(); !it.Done(); {
			if _, value, _ := it.Next(); !yield(value) {
				return
			}
		}
	}
}

func emptySnapshot() Snapshot {
	return Snapshot{
		objects:    newMap[ID, object](),
		contents:   newMap[ID, *Contents](),
		Counters:   Counters{LastID: FirstID - 1},
		nodes:      newMap[string, Node](),
		dependents: newMap[dependency, struct{}](),
		names: immutable.NewSortedMap[name, object](comparer[name](func(a, b name) int {
			if a.parent != b.parent {
				return cmp.Compare(a.parent, b.parent)
			}
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.text, b.text))
		})),
	}
}

// Version grows with each commit. A transaction's own changes do not count.
func (s *Snapshot) Version() uint64 { return s.version }

func find[T object, K any](m *immutable.SortedMap[K, object], key K) T {
	found, _ := m.Get(key)
	typed, _ := found.(T)
	return typed
}

func children[T object](s *Snapshot, parent ID, kind objectKind) (list []T) {
	it := s.names.Iterator()
	for it.Seek(name{parent, kind, ""}); !it.Done(); {
		key, child, _ := it.Next()
		if key.parent != parent || key.kind != kind {
			break
		}
		list = append(list, child.(T))
	}
	return list
}

// Database finds a database.
func (s *Snapshot) Database(text string) *Database {
	return find[*Database](s.names, name{0, kindDatabase, text})
}

// Schema finds a schema.
func (s *Snapshot) Schema(database ID, text string) *Schema {
	return find[*Schema](s.names, name{database, kindSchema, text})
}

// Relation finds a table or view.
func (s *Snapshot) Relation(schema ID, text string) *Relation {
	return find[*Relation](s.names, name{schema, kindRelation, text})
}

// User finds a user.
func (s *Snapshot) User(text string) *User { return find[*User](s.names, name{0, kindUser, text}) }

// DatabaseByID finds a database.
func (s *Snapshot) DatabaseByID(id ID) *Database { return find[*Database](s.objects, id) }

// SchemaByID finds a schema.
func (s *Snapshot) SchemaByID(id ID) *Schema { return find[*Schema](s.objects, id) }

// RelationByID finds a table or view.
func (s *Snapshot) RelationByID(id ID) *Relation { return find[*Relation](s.objects, id) }

// Databases lists the databases.
func (s *Snapshot) Databases() []*Database { return children[*Database](s, 0, kindDatabase) }

// Schemas lists a database's schemas.
func (s *Snapshot) Schemas(database ID) []*Schema { return children[*Schema](s, database, kindSchema) }

// Relations lists a schema's tables and views.
func (s *Snapshot) Relations(schema ID) []*Relation {
	return children[*Relation](s, schema, kindRelation)
}

// Users lists the users.
func (s *Snapshot) Users() []*User { return children[*User](s, 0, kindUser) }

// Dependents lists the other views that depend on the given relations, nearest first.
func (s *Snapshot) Dependents(ids ...ID) (views []*Relation) {
	seen := map[ID]bool{}
	for _, id := range ids {
		seen[id] = true
	}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		it := s.dependents.Iterator()
		for it.Seek(dependencyOf(queue[0], 0)); !it.Done(); {
			key, _, _ := it.Next()
			if ID(key>>32) != queue[0] {
				break
			}
			if view := ID(key); !seen[view] {
				seen[view] = true
				queue, views = append(queue, view), append(views, s.RelationByID(view))
			}
		}
	}
	return views
}

// Contents returns a table's parts. It is never nil.
func (s *Snapshot) Contents(table ID) *Contents {
	if c, ok := s.contents.Get(table); ok {
		return c
	}
	return noContents
}

// Stored yields, in the order of their IDs, the tables that have rows.
func (s *Snapshot) Stored() iter.Seq2[*Relation, *Contents] {
	return func(yield func(*Relation, *Contents) bool) {
		for it := s.contents.Iterator(); !it.Done(); {
			if id, contents, _ := it.Next(); !yield(s.RelationByID(id), contents) {
				return
			}
		}
	}
}

// SameRows reports whether no table's parts have changed between two snapshots. It may miss that.
func (s *Snapshot) SameRows(other *Snapshot) bool { return s.contents == other.contents }
