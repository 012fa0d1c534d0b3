package table_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
)

func contentOf(t *testing.T, disk vfs.Dir, name string) []byte {
	size, err := disk.Size(name)
	must(t, err)
	data := make([]byte, size)
	_, err = disk.ReadAt(name, data, 0)
	must(t, err)
	return data
}

// replaceFile removes the file if data is nil.
func replaceFile(t *testing.T, disk vfs.Dir, name string, data []byte) {
	must(t, disk.Remove(name))
	if data != nil {
		f, err := disk.Create(name)
		must(t, err)
		_, err = f.WriteAt(data, 0)
		must(t, err)
	}
}

func TestDamageNamesTheFileAndLosesNothing(t *testing.T) {
	metadata := new(catalog.Memory)
	w := openWorld(t, metadata, vfs.NewMemory(), 256<<20)
	relation, healthy := w.create("t"), w.create("healthy")
	must(t, errors.Join(w.insert(relation, span(0, 20)...), w.insert(healthy, span(0, 20)...), w.Vacuum(t.Context())))
	must(t, errors.Join(w.insert(relation, 20, 21), w.insert(relation, 22)))
	segments, pages := w.describe()
	for name, used := range map[string]int{segments[0].File: int(segments[0].Bytes), pages[0].File: int(pages[0].Bytes)} {
		intact := contentOf(t, w.disk, name)[:used]
		versions := map[string][]byte{
			"missing": nil, "empty": {}, "cut": intact[:used-1], "zeroed": make([]byte, used), "swapped": contentOf(t, w.disk, segments[1].File),
		}
		for at := 0; at < used; at += 5 {
			flipped := slices.Clone(intact)
			flipped[at] ^= 1 << (at % 8)
			versions[fmt.Sprint("flipped at ", at)] = flipped
		}
		for _, how := range slices.Sorted(maps.Keys(versions)) {
			t.Run(name+" "+how, func(t *testing.T) {
				metadata, disk := metadata.Clone(), w.disk.Crash(nil)
				replaceFile(t, disk, name, versions[how])
				w := openWorld(t, metadata, disk, 256<<20)
				repairer := repair.New(repair.Config{Store: w.Store})
				defer repairer.Close()
				_, err := w.readAs(relation, rowOf)
				for _, err := range []error{err, w.Vacuum(t.Context())} {
					if err == nil || !strings.Contains(err.Error(), name) {
						t.Fatalf("got %v, want an error that names the file", err)
					}
				}
				w.expect(nil, healthy, span(0, 20)...)
				if got, want := stateOf(t, repairer, name), map[bool]repair.State{true: repair.Missing, false: repair.Damaged}[how == "missing"]; got != want {
					t.Errorf("the file is said to be %q", got)
				}
				if how != "missing" {
					replaceFile(t, disk, name, intact)
					w.expect(nil, relation, span(0, 23)...)
				}
				must(t, w.atomically(func(txn *table.Txn) error { return truncate(txn, relation) }))
				w.expectTidy()
			})
		}
	}
}

func stateOf(t *testing.T, r *repair.Repairer, file string) (state repair.State) {
	for _, part := range r.Inspect(t.Context(), r.Store.Catalog(), func(*catalog.Part) bool { return true }) {
		if m := part.Members[0]; m.Path == file {
			state = m.State
		}
	}
	return state
}
