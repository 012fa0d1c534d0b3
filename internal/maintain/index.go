package maintain

import (
	"context"
	"slices"
)

// fitIndexes gives indexes to the groups that were committed while one was being created, and
// takes those of dropped ones away.
func (c *compaction) fitIndexes(ctx context.Context) error {
	snapshot := c.store.Catalog()
	relation := snapshot.RelationByID(c.id)
	if relation == nil || len(slices.DeleteFunc(slices.Collect(snapshot.Contents(c.id).Parts()), relation.IndexesFit)) == 0 {
		return nil
	}
	txn := c.store.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(ctx)
	if err != nil || statement.Catalog().RelationByID(c.id) == nil {
		return err
	}
	if err := statement.BuildIndexes(ctx, relation); err != nil {
		return err
	}
	return txn.Commit(ctx)
}
