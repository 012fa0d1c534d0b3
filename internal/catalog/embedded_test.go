package catalog_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/sqlerr"
)

func onEtcd(t *testing.T, dir string, body func(*fixture)) {
	t.Helper()
	meta, err := etcd.Start(t.Context(), dir, nil)
	must(t, err)
	defer meta.Close()
	open(t, catalog.NewEtcd(meta.KV, meta.Name), body)
}

func TestLargeCommitsFitEtcd(t *testing.T) {
	const groups = 10_000
	dir := t.TempDir()
	onEtcd(t, dir, func(f *fixture) {
		must(t, f.appendGroups(groups))
		define := func(name string, length int) error {
			view := newTable(f.table.SchemaID, name)
			view.Query = strings.Repeat("x", length)
			return f.commit(func(e *catalog.Edit) error { return e.CreateRelation(view) })
		}
		must(t, define("long", 1<<20-1000))
		wantCode(t, define("longer", 1<<20), sqlerr.ProgramLimitExceeded)
	})
	onEtcd(t, dir, func(f *fixture) {
		f.expectRows(groups)
		seen := f.Snapshot()
		must(t, f.commit(func(e *catalog.Edit) error { return e.Truncate(f.table, seen) }))
	})
	onEtcd(t, dir, func(f *fixture) { f.expectRows(0) })
}

func TestAnInterruptedFirstStartBeginsAgain(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "member", "wal"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "member", "wal", "0000000000000000-0000000000000000.wal"), []byte("torn"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "unfinished"), nil, 0o600))
	onEtcd(t, dir, func(f *fixture) { must(t, f.appendGroups(1)) })
	onEtcd(t, dir, func(f *fixture) { f.expectRows(1) })
}

func TestNodesRaceOnEtcd(t *testing.T) {
	meta, err := etcd.Start(t.Context(), t.TempDir(), nil)
	must(t, err)
	t.Cleanup(meta.Close)
	backend := catalog.NewEtcd(meta.KV, meta.Name)
	open(t, backend, func(*fixture) {})
	var nodes errgroup.Group
	for _, name := range []string{"a", "b", "c"} {
		f := join(t, backend, name)
		nodes.Go(func() (err error) {
			for _, groups := range []int{1, 1, stagedGroups, 1, 1} {
				err = errors.Join(err, f.appendGroups(groups))
			}
			return err
		})
	}
	must(t, nodes.Wait())
	join(t, backend, "d").expectRows(3 * (stagedGroups + 4))
}
