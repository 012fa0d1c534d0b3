package repair_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// codedRows of random integers are enough for parity, and copiedRows for a group.
	codedRows, copiedRows = 150_000, 1000
	grace                 = time.Minute
	// moment is long enough for repair to act on what it knows, but not for a probe to come round.
	moment = 3 * time.Second
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// world is a cluster on a simulated clock: Foundation nodes f0, f1, ..., the SQL node sql, and
// the admins admin and standby, of which the first leads.
type world struct {
	*testing.T
	*tabletest.Cluster
	space    catalog.ID
	nodes    map[string]*node
	sql      *node
	settings atomic.Pointer[repair.Settings]
	resign   func()
	random   *rand.Rand
	tables   []*stocked
	// unannounced nodes are up, which the roster learns only when it is confirmed.
	unannounced []string
}

type node struct {
	*tabletest.Node
	*repair.Repairer
	maintainer *maintain.Maintainer
}

// stocked is a table, and a digest of the rows that it was given.
type stocked struct {
	*catalog.Relation
	digest int64
}

// inWorld runs a test with no scrub, until it asks for one.
func inWorld(t *testing.T, foundations, width, parity int, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // The bubble must outlast the endpoints' timers.
		w := &world{T: t, Cluster: tabletest.NewCluster(t), nodes: map[string]*node{}, random: rand.New(rand.NewPCG(1, 2)), resign: func() {}}
		w.settings.Store(&repair.Settings{GracePeriod: grace, ScrubRate: 1 << 30, RepairRate: 1 << 30})
		w.add("admin", member.Admin)
		w.add("standby", member.Admin)
		w.sql = w.add("sql", member.SQL|member.Loader)
		for i := range foundations {
			w.add(fmt.Sprint("f", i), member.Foundation)
		}
		if width > 0 {
			w.space = tabletest.CreateSpace(t, w.sql.Store, "wide", width, parity)
		}
		w.elect("admin")
		defer func() { w.resign() }()
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) add(name string, roles member.Role) *node {
	n := &node{Node: w.Add(name, roles)}
	n.maintainer = maintain.New(n.Store)
	n.maintainer.Grace = 0
	n.Repairer = repair.New(repair.Config{
		Store: n.Store, Maintainer: n.maintainer, Settings: func() repair.Settings { return *w.settings.Load() },
		ConfirmRoster: func(context.Context) {
			for _, name := range w.unannounced {
				w.Network.Heal(name)
			}
		},
	})
	w.Cleanup(n.Close)
	w.nodes[name] = n
	return n
}

func (w *world) elect(name string) {
	w.resign()
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	n := w.nodes[name]
	running.Go(func() { n.Run(ctx) })
	running.Go(func() { n.maintainer.Run(ctx) })
	w.resign = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

func (w *world) set(change func(*repair.Settings)) {
	settings := *w.settings.Load()
	change(&settings)
	w.settings.Store(&settings)
}

// create makes a table of one group.
func (w *world) create(rows int) *stocked {
	s := &stocked{Relation: tabletest.CreateTableIn(w, w.sql.Store, w.space, fmt.Sprint("t", len(w.tables)), []catalog.Column{{Name: "n", Type: types.Int8}})}
	w.tables = append(w.tables, s)
	w.insert(s, rows)
	w.must(w.sql.maintainer.Convert(w.Context(), s.ID))
	return s
}

func (w *world) insert(s *stocked, rows int) {
	var batches []*vector.Batch
	for ; rows > 0; rows -= vector.BatchRows {
		v := vector.New(types.Int8, min(rows, vector.BatchRows))
		for i := range min(rows, vector.BatchRows) {
			n := int64(w.random.Uint64())
			v.Set(i, types.IntValue(n))
			s.digest += n
		}
		batches = append(batches, &vector.Batch{Len: min(rows, vector.BatchRows), Columns: []*vector.Vector{v}})
	}
	tabletest.Insert(w, w.sql.Store, s.Relation, batches...)
}

func (w *world) snapshot() *catalog.Snapshot {
	snapshot, err := w.sql.Confirm(w.Context())
	w.must(err)
	return snapshot
}

func (w *world) members(s *stocked) (list []catalog.Member) {
	for part := range w.snapshot().Contents(s.ID).Parts() {
		list = append(list, part.Members()...)
	}
	return list
}

func (w *world) holds(name string) bool {
	_, byNode := w.snapshot().Usage(w.space)
	return byNode[name] > 0
}

func (w *world) read(name string, file foundation.FileID) []byte {
	w.Helper()
	size, err := w.nodes[name].Folder.Size(file.String())
	w.must(err)
	data := make([]byte, size)
	_, err = w.nodes[name].Folder.ReadAt(file.String(), data, 0)
	w.must(err)
	return data
}

// contents is the bytes of a table's files, in the order of its members.
func (w *world) contents(s *stocked) (all [][]byte) {
	for _, m := range w.members(s) {
		for _, file := range m.Files() {
			all = append(all, w.read(m.Node, file))
		}
	}
	return all
}

func (w *world) remove(name string, file foundation.FileID) {
	w.must(w.nodes[name].Folder.Remove(file.String()))
}

// flip changes one bit, at a fraction of the part of a file that is not zeros.
func (w *world) flip(name string, file foundation.FileID, at float64) {
	data := w.read(name, file)
	data[int(at*float64(len(bytes.TrimRight(data, "\x00"))-1))] ^= 1
	w.remove(name, file)
	f, err := w.nodes[name].Folder.Create(file.String())
	w.must(err)
	_, err = f.WriteAt(data, 0)
	w.must(err)
}

// states lists those of a table's members, as the SQL node sees them.
func (w *world) states(s *stocked) string {
	var states []string
	for _, part := range w.health(s) {
		for _, m := range part.Members {
			states = append(states, string(m.State))
		}
	}
	return strings.Join(states, " ")
}

func (w *world) health(s *stocked) []repair.PartHealth {
	return w.sql.Inspect(w.Context(), w.snapshot(), func(part *catalog.Part) bool { return part.Table == s.ID })
}

func (w *world) expectRows(reader *table.Store, s *stocked) {
	w.Helper()
	txn := reader.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(w.Context())
	w.must(err)
	view, err := statement.View(w.Context(), s.Relation)
	w.must(err)
	w.expectView(view, s)
}

func (w *world) expectView(view *table.View, s *stocked) {
	w.Helper()
	var digest int64
	w.must(view.Each(w.Context(), func(batch *vector.Batch) error {
		for i := range batch.Len {
			digest += batch.Columns[0].Value(i).Word
		}
		return nil
	}))
	if digest != s.digest {
		w.Fatalf("table %s has other rows than it was given", s.Name)
	}
}

// expectWhole checks that a table has all its files, on distinct nodes that are up, with the given
// bytes unless those are nil, and that it reads right.
func (w *world) expectWhole(s *stocked, contents [][]byte) {
	w.Helper()
	for part := range w.snapshot().Contents(s.ID).Parts() {
		for _, m := range part.Group.Members() {
			w.must(w.sql.VerifyMember(w.Context(), part.Group, m, 0))
			if slices.ContainsFunc(part.Group.Stored().Peers(m), func(peer catalog.Member) bool { return peer != m && peer.Node == m.Node }) {
				w.Fatalf("node %s has two members of a group", m.Node)
			}
		}
	}
	if states := w.states(s); strings.Count(states, "intact") != len(w.members(s)) {
		w.Fatalf("table %s is %s", s.Name, states)
	}
	if contents != nil && !slices.EqualFunc(w.contents(s), contents, bytes.Equal) {
		w.Fatalf("the files of table %s are not as they were written", s.Name)
	}
	w.expectRows(w.sql.Store, s)
}

func (w *world) rebuild() (repair.Written, error) { return w.sql.Rebuild(w.Context(), w.space) }

func (w *world) mustRebuild() repair.Written {
	w.Helper()
	written, err := w.rebuild()
	w.must(err)
	return written
}

func (w *world) alterCluster(alter func(catalog.Cluster) catalog.Cluster) {
	nodes := member.Up(w.sql.Roster(), member.Foundation)
	w.must(w.sql.Alter(w.Context(), func(e *catalog.Edit) error { return e.AlterCluster(e.Cluster("wide").ID, nodes, alter) }))
}
