package repair_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/table/tabletest"
)

// deleteSome deletes a tenth of a table's first slab at random, and returns how many rows are left.
func (w *world) deleteSome(s *stocked) int64 {
	txn := w.sql.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(w.Context())
	w.must(err)
	view, err := statement.View(w.Context(), s.Relation)
	w.must(err)
	changer, err := statement.NewChanger(w.Context(), view)
	w.must(err)
	rows := w.random.Perm(view.Slabs()[0].Rows())
	for _, row := range rows[:len(rows)/10] {
		w.must(changer.Delete([]int64{int64(row)}))
	}
	w.must(changer.Close())
	w.must(txn.Commit(w.Context()))
	return view.Rows() - int64(len(rows)/10)
}

func TestDeltasAreScrubbedAndRebuilt(t *testing.T) {
	inWorld(t, 6, 4, 2, func(w *world) {
		s := w.create(codedRows)
		rows := w.deleteSome(s)
		copies := func() []catalog.Member {
			return slices.Collect(w.snapshot().Contents(s.ID).Parts())[0].Deltas()[0].File.Members()
		}
		before := copies()
		intact := w.read(before[0].Node, before[0].File)
		w.flip(before[0].Node, before[0].File, 0.5)
		w.Network.Down(before[1].Node)
		w.set(func(s *repair.Settings) { s.ScrubInterval = time.Second })
		time.Sleep(grace + moment)
		for _, m := range copies() {
			if m.Node == before[1].Node || !bytes.Equal(w.read(m.Node, m.File), intact) {
				w.Fatalf("the copy on %s was not restored", m.Node)
			}
		}
		if got := tabletest.View(w, w.nodes["standby"].Store, s.Relation).Rows(); len(copies()) != 3 || got != rows {
			w.Fatalf("%d copies leave %d rows, want %d", len(copies()), got, rows)
		}
	})
}
