package table_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/catalog/catalogtest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
)

// script has one step of each kind. A step adds the same rows to both of its tables in one
// transaction, perhaps after truncating them, or else does maintenance.
var script = []step{
	{ids: span(0, 1)}, {ids: span(1, 100)}, {}, {ids: span(200, 3)}, {}, {ids: span(300, 2), truncate: true},
	{ids: span(1000, bulkRows)}, {ids: span(400, 2), truncate: true}, {},
}

type step struct {
	ids      []int64
	truncate bool
}

func (s step) after(before []int64) []int64 {
	if s.truncate {
		return s.ids
	}
	return slices.Concat(before, s.ids)
}

func (w *world) createPair() {
	w.create("plain")
	w.create("keyed", option("timekey", "ts"), option("time_bucket", "2 days"), option("clustering_key", "id"))
}

func (w *world) pair() []*catalog.Relation {
	return []*catalog.Relation{w.find("plain"), w.find("keyed")}
}

func (w *world) play(s step) error {
	if s.ids == nil {
		return w.Vacuum(w.Context())
	}
	return w.atomically(func(txn *table.Txn) (err error) {
		for _, relation := range w.pair() {
			if s.truncate {
				err = errors.Join(err, truncate(txn, relation))
			}
			err = errors.Join(err, write(txn, relation, s.ids...))
		}
		return err
	})
}

func (w *world) expectPair(want []int64) {
	w.Helper()
	for _, relation := range w.pair() {
		w.expect(nil, relation, want...)
	}
}

// The power is cut before each operation on the disk or the metadata, and after each step.
func TestPowerCutAtEveryPoint(t *testing.T) {
	type wreck struct {
		metadata      *catalog.Memory
		disk          *vfs.Memory
		before, after []int64
	}
	var (
		metadata, disk = new(catalog.Memory), vfs.NewMemory()
		flaky          = &catalogtest.Flaky{Backend: metadata}
		random         = rand.New(rand.NewPCG(1, 2))
		mu             sync.Mutex
		before, after  []int64
		wrecks         []wreck
	)
	cut := func() {
		mu.Lock()
		defer mu.Unlock()
		wrecks = append(wrecks, wreck{metadata.Clone(), disk.Crash(nil), before, after}, wreck{metadata.Clone(), disk.Crash(random), before, after})
	}
	w := openWorld(t, flaky, disk, 256<<20)
	w.createPair()
	disk.SetFault(func(string) error { cut(); return nil })
	flaky.SetFault(func() catalogtest.Fault { cut(); return catalogtest.None })
	for _, s := range script {
		after = s.after(before)
		must(t, w.play(s))
		before = after
		cut()
	}
	disk.SetFault(nil)
	flaky.SetFault(nil)
	if len(wrecks) < 200 {
		t.Fatalf("only %d power cuts", len(wrecks))
	}
	for i, wreck := range wrecks {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			w := openWorld(t, wreck.metadata, wreck.disk, 256<<20)
			want := wreck.before
			if w.Catalog().Contents(w.find("plain").ID).Rows() == int64(len(wreck.after)) {
				want = wreck.after
			}
			w.expectPair(want)
			next := step{ids: span(500, 1), truncate: len(want) > bulkRows}
			must(t, w.play(next))
			w.expectTidy()
			w.expectPair(next.after(want))
		})
	}
}

// Each operation on the disk or the metadata fails in turn. A failed fsync also loses its bytes.
func TestFailureAtEveryPoint(t *testing.T) {
	for at, reached := int64(1), true; reached; at++ {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			metadata := new(catalog.Memory)
			flaky := &catalogtest.Flaky{Backend: metadata}
			w := openWorld(t, flaky, vfs.NewMemory(), 256<<20)
			w.createPair()
			var operations atomic.Int64
			defer func() { reached = operations.Load() >= at && !t.Failed() }()
			w.disk.SetFault(func(string) error {
				if operations.Add(1) == at {
					return syscall.ENOSPC
				}
				return nil
			})
			flaky.SetFault(func() catalogtest.Fault {
				if operations.Add(1) == at {
					return catalogtest.LoseRequest + catalogtest.Fault(at%4)
				}
				return catalogtest.None
			})
			var want []int64
			for i, s := range script {
				if len(s.ids) == bulkRows && operations.Load() >= at {
					s.ids = s.ids[:5] // The fault is past, and this is quicker.
				}
				failedBefore := operations.Load() >= at
				switch err := w.play(s); {
				case err == nil:
					want = s.after(want)
				case failedBefore || !sqlerr.Is(err, sqlerr.DiskFull) && !errors.Is(err, catalogtest.ErrLost):
					t.Fatalf("step %d: %v", i, err)
				}
				if !failedBefore && operations.Load() >= at {
					w.expectPair(want)
					openWorld(t, metadata.Clone(), w.disk.Crash(nil), 256<<20).expectPair(want)
				}
			}
			w.disk.SetFault(nil)
			flaky.SetFault(nil)
			w.expectTidy()
			w.expectPair(want)
		})
	}
}

func TestFilesStayWhileACommitIsInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flaky := &catalogtest.Flaky{Backend: new(catalog.Memory)}
		w := openWorld(t, flaky, vfs.NewMemory(), 256<<20)
		relation := w.create("t")
		flaky.SetFault(func() catalogtest.Fault { return catalogtest.LoseReply })
		wantCode(t, w.insert(relation, span(0, bulkRows)...), sqlerr.TransactionResolutionUnknown)
		wantCode(t, w.Tick(t.Context()), sqlerr.IOError)
		flaky.SetFault(nil)
		w.expectTidy()
		w.expect(nil, relation, span(0, bulkRows)...)
	})
}

func TestAFullDiskAllowsDrop(t *testing.T) {
	w := newWorld(t)
	relation := w.create("t")
	must(t, errors.Join(w.insert(relation, span(0, bulkRows)...), w.insert(relation, bulkRows)))
	w.disk.SetFault(func(operation string) error {
		if operation == "write" {
			return syscall.ENOSPC
		}
		return nil
	})
	wantCode(t, w.insert(relation, -1), sqlerr.DiskFull)
	w.expect(nil, relation, span(0, bulkRows+1)...)
	must(t, errors.Join(w.Alter(t.Context(), drop(relation)), w.Vacuum(t.Context())))
	if files, err := w.Disk("node").List(t.Context()); err != nil || len(files) > 0 {
		t.Errorf("the files %v are left: %v", files, err)
	}
}

// victimDir tells a child process to commit to a folder until it is killed.
const victimDir = "BASALT_TEST_VICTIM_DIR"

// A process with real etcd and real files is killed while it starts, and while it commits.
func TestKill(t *testing.T) {
	if dir := os.Getenv(victimDir); dir != "" {
		commitForever(t, dir)
	}
	random := rand.New(rand.NewPCG(3, 4))
	var dir string
	var acknowledged int64
	for round := range *seeds {
		if round%3 == 0 {
			dir, acknowledged = t.TempDir(), 0
		}
		victim := exec.Command(os.Args[0], "-test.run=^TestKill$")
		victim.Env, victim.Stderr = append(os.Environ(), victimDir+"="+dir), os.Stderr
		output, err := victim.StdoutPipe()
		must(t, errors.Join(err, victim.Start()))
		lines := bufio.NewScanner(output)
		for skip := round % 3 * random.Uint64N(30); lines.Scan(); {
			if _, err := fmt.Sscan(lines.Text(), &acknowledged); err != nil && lines.Text() != "starting" {
				t.Error(lines.Text())
			}
			if skip--; skip+1 == 0 {
				time.AfterFunc(time.Duration(random.IntN(20_000))*time.Microsecond, func() { _ = victim.Process.Kill() })
			}
		}
		_ = victim.Wait() // It was killed.
		onDisk(t, dir, func(w *world) {
			var rows int64
			if w.find("keyed") != nil {
				rows = w.Catalog().Contents(w.find("keyed").ID).Rows()
				w.expectPair(span(0, rows))
			}
			if rows != acknowledged && rows != acknowledged+victimRows {
				t.Fatalf("%d rows were acknowledged, and %d are there", acknowledged, rows)
			}
			acknowledged = rows
		})
	}
}

const victimRows = 7

func commitForever(t *testing.T, dir string) {
	fmt.Println("starting")
	onDisk(t, dir, func(w *world) {
		if w.find("keyed") == nil {
			if w.find("plain") != nil {
				must(t, w.Alter(t.Context(), drop(w.find("plain"))))
			}
			w.createPair()
		}
		go func() {
			for w.Vacuum(t.Context()) == nil {
			}
			fmt.Println("vacuum failed")
		}()
		for rows := w.Catalog().Contents(w.find("keyed").ID).Rows(); ; rows += victimRows {
			must(t, w.play(step{ids: span(rows, victimRows)}))
			fmt.Println(rows + victimRows)
		}
	})
}
