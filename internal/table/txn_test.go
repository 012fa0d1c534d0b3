package table_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func TestOnlyATransactionSeesItsRows(t *testing.T) {
	for _, commit := range []bool{true, false} {
		w := newWorld(t)
		relation := w.create("t")
		must(t, w.insert(relation, 0))
		txn, next := w.begin(), int64(1)
		// Pages that join, a bulk write, and more pages than a transaction keeps in memory.
		for _, count := range slices.Concat([]int64{1, 2, bulkRows, 3}, slices.Repeat([]int64{bulkRows * 3 / 5}, 10)) {
			must(t, write(txn, relation, span(next, count)...))
			if next += count; count < 10 {
				w.expect(txn, relation, span(0, next)...)
			}
		}
		must(t, w.Vacuum(t.Context()))
		w.expect(txn, relation, span(0, next)...)
		w.expect(nil, relation, 0)
		if commit {
			must(t, txn.Commit(t.Context()))
		} else {
			txn.Rollback()
			next = 1
		}
		wantCode(t, txn.Commit(t.Context()), sqlerr.NoActiveSQLTransaction)
		w.expect(nil, relation, span(0, next)...)
		w.expectTidy()
	}
}

func TestSnapshots(t *testing.T) {
	w := newWorld(t)
	relation := w.create("t")
	must(t, w.insert(relation, 1))
	committed, repeatable := w.begin(), w.begin()
	repeatable.KeepSnapshot()
	must(t, write(committed, relation, 2))
	must(t, write(repeatable, relation, 3))
	must(t, w.insert(relation, 4))
	w.expect(committed, relation, 1, 4, 2)
	must(t, w.Vacuum(t.Context()))
	w.expect(repeatable, relation, 1, 3)
	must(t, errors.Join(repeatable.Commit(t.Context()), committed.Commit(t.Context())))
	w.expect(nil, relation, 1, 4, 3, 2)
}

func TestDefinitionsCommitWithRows(t *testing.T) {
	w := newWorld(t)
	old := w.create("t")
	must(t, w.insert(old, 1))
	for _, commit := range []bool{false, true} {
		txn, fresh := w.begin(), &catalog.Relation{Name: "t", SchemaID: old.SchemaID, Columns: columns()}
		must(t, write(txn, old, 2))
		must(t, alter(txn, drop(old)))
		must(t, alter(txn, create(fresh)))
		must(t, write(txn, fresh, 3))
		wantCode(t, write(txn, old, 4), sqlerr.UndefinedTable)
		w.expect(txn, fresh, 3)
		w.expect(nil, w.find("t"), 1)
		if commit {
			must(t, txn.Commit(t.Context()))
		}
		txn.Rollback()
	}
	w.expect(nil, w.find("t"), 3)
	w.expectTidy()
}

func TestTheLoserOfAConflictLeavesNothing(t *testing.T) {
	type step func(*table.Txn, *catalog.Relation) error
	var (
		insert    step = func(txn *table.Txn, r *catalog.Relation) error { return write(txn, r, 2) }
		dropTable step = func(txn *table.Txn, r *catalog.Relation) error { return alter(txn, drop(r)) }
		reload    step = func(txn *table.Txn, r *catalog.Relation) error { return errors.Join(truncate(txn, r), insert(txn, r)) }
		define    step = func(txn *table.Txn, r *catalog.Relation) error {
			return alter(txn, create(&catalog.Relation{Name: "new", SchemaID: r.SchemaID}))
		}
	)
	for _, c := range []struct {
		winner, loser step
		code          sqlerr.Code
	}{
		{dropTable, insert, sqlerr.UndefinedTable},
		{dropTable, dropTable, sqlerr.UndefinedTable},
		{dropTable, truncate, sqlerr.UndefinedTable},
		{define, define, sqlerr.DuplicateTable},
		{reload, reload, sqlerr.SerializationFailure},
	} {
		w := newWorld(t)
		contested, other := w.create("t"), w.create("other")
		must(t, w.insert(other, 1))
		winner, loser := w.begin(), w.begin()
		must(t, errors.Join(write(loser, other, 2), c.loser(loser, contested), c.winner(winner, contested), winner.Commit(t.Context())))
		wantCode(t, loser.Commit(t.Context()), c.code)
		// The loser's page lies between these two in the log.
		must(t, w.insert(other, 3))
		w.expect(nil, other, 1, 3)
		w.expectTidy()
		w.expect(nil, other, 1, 3)
	}
}

func TestTruncateSparesLaterRows(t *testing.T) {
	w := newWorld(t)
	relation := w.create("t")
	must(t, errors.Join(w.insert(relation, span(100, bulkRows)...), w.insert(relation, 1)))
	txn := w.begin()
	must(t, errors.Join(write(txn, relation, 2), truncate(txn, relation), write(txn, relation, 3)))
	w.expect(txn, relation, 3)
	must(t, errors.Join(w.insert(relation, 4), w.Vacuum(t.Context()), w.insert(relation, 5)))
	must(t, txn.Commit(t.Context()))
	w.expect(nil, relation, 4, 5, 3)
	w.expectTidy()
	w.expect(nil, relation, 4, 5, 3)
}

func TestAFailedStatementAddsNothing(t *testing.T) {
	for _, options := range layouts {
		w := newWorld(t)
		relation := w.create("t", options...)
		nullID := batchesOf([]int64{1}, func(int64) [4]types.Value { return [4]types.Value{types.Null} })[0]
		txn := w.begin()
		must(t, write(txn, relation, 7))
		for _, before := range []int64{1, bulkRows} {
			for _, code := range []sqlerr.Code{sqlerr.NotNullViolation, sqlerr.QueryCanceled} {
				ctx, cancel := context.WithCancel(t.Context())
				wantCode(t, run(txn, func(s *table.Statement) error {
					writer, err := s.NewWriter(ctx, relation)
					must(t, err)
					must(t, appendAll(writer, batchesOf(span(0, before), rowOf)))
					if code == sqlerr.NotNullViolation {
						wantCode(t, writer.Append(nullID), code)
					} else {
						cancel()
						_ = appendAll(writer, batchesOf(span(0, bulkRows), rowOf)) // Close must fail either way.
					}
					return writer.Close()
				}), code)
				cancel()
			}
		}
		must(t, txn.Commit(t.Context()))
		if used := w.pool.Used(); used != 0 {
			t.Errorf("the writers left %d bytes in use", used)
		}
		w.expect(nil, relation, 7)
		w.expectTidy()
	}
}

func TestAReaderOutlivesItsTable(t *testing.T) {
	w := newWorld(t)
	relation, want := w.create("t"), span(0, bulkRows+1)
	must(t, errors.Join(w.insert(relation, want[:bulkRows]...), w.insert(relation, want[bulkRows])))
	reader := w.begin()
	statement, err := reader.Statement(t.Context())
	must(t, err)
	must(t, errors.Join(w.Vacuum(t.Context()), w.Alter(t.Context(), drop(relation)), w.Vacuum(t.Context())))
	view, err := statement.View(t.Context(), relation)
	must(t, err)
	if got, err := idsOf(view, rowOf); err != nil || !slices.Equal(got, want) {
		t.Errorf("read %d of %d rows: %v", len(got), len(want), err)
	}
	statement.Close()
	w.expectTidy()
	if used := w.pool.Used(); used != 0 {
		t.Errorf("%d bytes of deleted files are still cached", used)
	}
}

func TestATableWithNoColumnsCountsRows(t *testing.T) {
	w := newWorld(t)
	relation := tabletest.CreateTable(t, w.Store, "t", nil)
	for _, rows := range []int{3, 3_000_000, 1} {
		tabletest.Insert(t, w.Store, relation, &vector.Batch{Len: rows})
	}
	for range 2 {
		if got := tabletest.View(t, w.Store, relation).Rows(); got != 3_000_004 {
			t.Errorf("got %d rows", got)
		}
		must(t, w.Vacuum(t.Context()))
	}
}
