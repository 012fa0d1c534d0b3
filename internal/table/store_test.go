package table_test

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/table/tabletest"
)

// onDisk runs body on a store with real etcd and real files.
func onDisk(t testing.TB, dir string, body func(*world)) {
	t.Helper()
	store, stop, err := tabletest.OpenDir(t.Context(), dir, tabletest.Pool(t, 4<<30))
	must(t, err)
	defer func() { must(t, stop()) }()
	if len(store.Catalog().Databases()) == 0 {
		tabletest.Bootstrap(t, store)
	}
	body(&world{TB: t, Store: store, Maintainer: maintain.New(store)})
}

func TestRestart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	want := span(0, 200_003)
	onDisk(t, dir, func(w *world) {
		relation := w.create("t")
		for _, ids := range [][]int64{want[:2], want[2:200_001], want[200_001:200_002], want[200_002:]} {
			must(t, w.insert(relation, ids...))
		}
		w.expect(nil, relation, want...)
	})
	onDisk(t, dir, func(w *world) {
		w.expect(nil, w.find("t"), want...)
		must(t, w.Vacuum(t.Context()))
	})
	onDisk(t, dir, func(w *world) {
		w.expect(nil, w.find("t"), want...)
		if segments, pages := w.describe(); len(segments) != 1 || len(pages) != 0 {
			t.Errorf("got %v and %v, want one segment", segments, pages)
		}
		var size int64
		must(t, filepath.Walk(filepath.Join(dir, "meta"), func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				size += info.Size()
			}
			return err
		}))
		if size > 3<<20 {
			t.Errorf("the metadata takes %d bytes", size)
		}
	})
}

// After a clean stop, damage to etcd's files is either harmless or refused.
func TestDamagedEtcdFiles(t *testing.T) {
	const pageBytes = 4096
	intact := t.TempDir()
	onDisk(t, intact, func(w *world) {
		relation := w.create("t")
		for id := range int64(100) {
			must(t, w.insert(relation, id))
		}
	})
	random := rand.New(rand.NewPCG(5, 6))
	for _, pattern := range []string{"snap/db", "wal/*.wal"} {
		refusals := 0
		for round := range 2 * *seeds {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(intact)))
			paths, _ := filepath.Glob(filepath.Join(dir, "meta", "member", pattern))
			data, err := os.ReadFile(paths[0])
			must(t, err)
			at := random.IntN(len(bytes.TrimRight(data, "\x00")))
			switch page := data[at/pageBytes*pageBytes:]; round % 4 {
			case 0:
				data[at] ^= 1 << random.IntN(8)
			case 1:
				page[random.IntN(32)] ^= 1 << random.IntN(8)
			case 2:
				clear(page[:pageBytes])
			case 3:
				data = data[:at]
			}
			must(t, os.WriteFile(paths[0], data, 0o600))
			store, stop, err := tabletest.OpenDir(t.Context(), dir, tabletest.Pool(t, leastBudget))
			if err == nil {
				w := &world{TB: t, Store: store}
				w.expect(nil, w.find("t"), span(0, 100)...)
				must(t, stop())
			} else if refusals++; !strings.Contains(err.Error(), filepath.Join(dir, "meta")) {
				t.Errorf("%v does not name the metadata", err)
			}
		}
		if refusals == 0 {
			t.Errorf("no damage to %s was noticed", pattern)
		}
	}
}

func TestWrongMetadataDeletesNothing(t *testing.T) {
	dir, other, backup := t.TempDir(), t.TempDir(), t.TempDir()
	meta, data := filepath.Join(dir, "meta"), filepath.Join(dir, "data")
	onDisk(t, other, func(*world) {})
	onDisk(t, dir, func(w *world) { w.create("t") })
	must(t, os.CopyFS(filepath.Join(backup, "older"), os.DirFS(meta)))
	onDisk(t, dir, func(w *world) { must(t, w.insert(w.find("t"), 1, 2)) })
	must(t, os.Rename(meta, filepath.Join(backup, "right")))
	names := func() []string {
		found, err := filepath.Glob(filepath.Join(data, "*"))
		must(t, err)
		return found
	}
	before := names()
	for complaint, source := range map[string]string{"missing": t.TempDir(), "older": filepath.Join(backup, "older"), "another cluster": filepath.Join(other, "meta")} {
		must(t, os.CopyFS(meta, os.DirFS(source)))
		for range 2 { // Trying must not make the metadata pass.
			_, _, err := tabletest.OpenDir(t.Context(), dir, nil)
			if err == nil || !strings.Contains(err.Error(), complaint) || !slices.Equal(names(), before) {
				t.Fatalf("got %v and files %v, want %q and %v", err, names(), complaint, before)
			}
		}
		must(t, os.RemoveAll(meta))
	}
	must(t, os.Rename(filepath.Join(backup, "right"), meta))
	onDisk(t, dir, func(w *world) { w.expect(nil, w.find("t"), 1, 2) })
}
