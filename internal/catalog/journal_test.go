package catalog_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/catalog/catalogtest"
	"github.com/basalt/basalt/internal/sqlerr"
)

// stagedGroups are too many for one swap.
const stagedGroups = 300

// Each swap of a small and of a staged commit meets each fault, alone or followed by an outage.
func TestTheAnswerOfACommitIsTrue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes := map[sqlerr.Code]bool{}
		for _, groups := range []int{1, stagedGroups} {
			for fault := catalogtest.LoseRequest; fault <= catalogtest.Delay; fault++ {
				for at := range 7 {
					outcomes[commitThrough(t, groups, fault, at, false)] = true
					outcomes[commitThrough(t, groups, fault, at, true)] = true
				}
			}
		}
		if want := []sqlerr.Code{"", sqlerr.TransactionResolutionUnknown, sqlerr.IOError}; !slices.Equal(slices.Sorted(maps.Keys(outcomes)), want) {
			t.Errorf("the outcomes were %v, want %v", outcomes, want)
		}
	})
}

func commitThrough(t *testing.T, groups int, fault catalogtest.Fault, at int, outage bool) (outcome sqlerr.Code) {
	memory := new(catalog.Memory)
	flaky := &catalogtest.Flaky{Backend: memory}
	var rows int64
	open(t, flaky, func(f *fixture) {
		swaps := 0
		flaky.SetFault(func() catalogtest.Fault {
			switch swaps++; {
			case swaps == at+1:
				return fault
			case swaps > at+1 && outage:
				return catalogtest.LoseRequest
			}
			return catalogtest.None
		})
		if err := f.appendGroups(groups); err != nil {
			outcome = sqlerr.From(err).Code
		}
		synctest.Wait()
		check := func(f *fixture) {
			rows = f.contents().Rows()
			whole, none := rows == int64(groups), rows == 0
			if !whole && !none || outcome == "" && none || outcome == sqlerr.IOError && whole || outcome == sqlerr.TransactionResolutionUnknown && !outage {
				t.Fatalf("fault %d at swap %d: the answer was %q, and %d of %d rows are there", fault, at, outcome, rows, groups)
			}
		}
		open(t, memory.Clone(), check)
		if outcome == sqlerr.TransactionResolutionUnknown {
			wantCode(t, f.Settle(t.Context()), sqlerr.IOError)
		}
		flaky.SetFault(nil)
		_ = f.commit(nil) // This one may still meet the outage.
		must(t, f.commit(nil))
		check(f)
		must(t, f.appendGroups(1))
	})
	open(t, memory, func(f *fixture) { f.expectRows(rows + 1) })
	records, _ := memory.Read(t.Context(), "")
	if want := 5 + int(rows) + 1; len(records) != want {
		t.Fatalf("fault %d at swap %d left %d records, want %d", fault, at, len(records), want)
	}
	return outcome
}

func TestAnEarlierWriterIsFenced(t *testing.T) {
	memory := new(catalog.Memory)
	open(t, memory, func(earlier *fixture) {
		open(t, memory, func(later *fixture) {
			for range 2 {
				wantCode(t, earlier.appendGroups(1), sqlerr.ObjectNotInPrerequisiteState)
			}
			_, err := earlier.Epoch(t.Context())
			wantCode(t, err, sqlerr.ObjectNotInPrerequisiteState)
			must(t, later.appendGroups(2))
			later.expectRows(2)
		})
	})
}

func TestAFailedChangeSparesItsNeighbours(t *testing.T) {
	memory := new(catalog.Memory)
	open(t, memory, func(f *fixture) {
		gate, results := make(chan struct{}), make(chan error, 3)
		f.Submit(func(*catalog.Edit) error { <-gate; return nil }, func(error) {})
		for i := range 3 {
			f.Submit(func(e *catalog.Edit) error {
				err := e.AppendGroup(f.table, groupOf(1<<i))
				if i == 1 {
					panic("half done")
				}
				return err
			}, func(err error) { results <- err })
		}
		close(gate)
		must(t, <-results)
		wantCode(t, <-results, sqlerr.Internal)
		must(t, <-results)
	})
	open(t, memory, func(f *fixture) { f.expectRows(1 + 4) })
}

// altered is a backend with one record changed, or lost if the value is nil.
type altered struct {
	catalog.Backend
	key   string
	value []byte
}

func (a altered) Read(ctx context.Context, from string) (map[string][]byte, error) {
	records, err := a.Backend.Read(ctx, from)
	if records[a.key] = a.value; a.value == nil {
		delete(records, a.key)
	}
	return records, err
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	memory := new(catalog.Memory)
	var older map[string][]byte
	open(t, memory, func(f *fixture) {
		must(t, f.appendGroups(2))
		older, _ = memory.Read(t.Context(), "")
		seen := f.Snapshot()
		must(t, f.commit(func(e *catalog.Edit) error { return e.Truncate(f.table, seen) }))
		must(t, f.appendGroups(2))
	})
	refused := func(key string, value []byte) {
		_, err := catalog.Open(t.Context(), altered{memory, key, value}, alone)
		if !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), memory.Name()) {
			t.Fatalf("with %q as record %s: got %v", value, key, err)
		}
	}
	records, _ := memory.Read(t.Context(), "")
	for key, record := range records {
		refused(key, nil)
		for at := range record {
			changed := slices.Clone(record)
			changed[at] ^= 1
			refused(key, changed)
		}
	}
	for key, record := range older {
		if !slices.Equal(record, records[key]) {
			refused(key, record)
		}
	}
}
