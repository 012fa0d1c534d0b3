package table_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/catalog/catalogtest"
	"github.com/basalt/basalt/internal/storage/vfs"
)

func TestFileCountLevelsOffAndIdlenessIsSilent(t *testing.T) {
	for _, options := range layouts[:3] {
		synctest.Test(t, func(t *testing.T) {
			metadata := &catalogtest.Flaky{Backend: new(catalog.Memory)}
			w := openWorld(t, metadata, vfs.NewMemory(), 256<<20)
			w.lead()
			relation := w.create("t", options...)
			const seconds = 900
			for id := range int64(seconds) {
				must(t, w.insert(relation, id))
				time.Sleep(time.Second)
				if files, _ := w.disk.List(); len(files) > 24 {
					t.Fatalf("after %d seconds there are %d files", id, len(files))
				}
			}
			time.Sleep(time.Minute)
			segments, pages := w.describe()
			if files, _ := w.disk.List(); len(pages) > 0 || len(files) != len(segments)+1 {
				t.Errorf("at rest there are %d runs, %d segments and the files %v", len(pages), len(segments), files)
			}
			w.expect(nil, relation, span(0, seconds)...)

			var writes atomic.Int64
			w.disk.SetFault(func(string) error { writes.Add(1); return nil })
			metadata.SetFault(func() catalogtest.Fault { writes.Add(1); return catalogtest.None })
			if time.Sleep(time.Minute); writes.Load() > 0 {
				t.Errorf("an idle store wrote %d times", writes.Load())
			}
		})
	}
}

func TestADamagedTableHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	damaged, healthy := w.create("damaged"), w.create("healthy")
	must(t, errors.Join(w.insert(damaged, 1), w.SealPages(w.Context()), w.insert(healthy, 2)))
	_, pages := w.describe()
	replaceFile(t, w.disk, pages[0].File, []byte{})
	failures := 0
	for range 100 {
		if w.Tick(t.Context()) != nil {
			failures++
		}
	}
	if segments, pages := w.describe(); len(segments) != 1 || len(pages) != 1 || failures == 0 || failures > 8 {
		t.Errorf("after %d failures there are %v and %v", failures, segments, pages)
	}
}

func TestPagesAreConvertedDuringALongCompaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		slow, other := w.create("slow"), w.create("other")
		must(t, errors.Join(w.insert(slow, span(0, bulkRows)...), w.insert(slow, span(bulkRows, bulkRows)...)))
		var stalled atomic.Bool
		w.disk.SetFault(func(string) error {
			if !stalled.Swap(true) {
				time.Sleep(time.Hour)
			}
			return nil
		})
		vacuumed := make(chan error, 1)
		go func() { vacuumed <- w.Vacuum(t.Context()) }()
		synctest.Wait()
		w.lead()
		must(t, w.insert(other, 1))
		if time.Sleep(30 * time.Second); len(vacuumed) > 0 || w.Catalog().Contents(other.ID).PageBytes() > 0 {
			t.Error("the page was not converted while the compaction ran")
		}
		must(t, <-vacuumed)
	})
}
