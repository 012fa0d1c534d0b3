package maintain

import (
	"context"
	"time"

	"github.com/basalt/basalt/internal/catalog"
)

// expire drops the buckets that have outlived the table's retention.
func (c *compaction) expire(ctx context.Context) error {
	snapshot, now := c.store.Catalog(), time.Now()
	relation := snapshot.RelationByID(c.id)
	if relation == nil || len(snapshot.Expired(relation, now)) == 0 {
		return nil
	}
	txn := c.store.Begin()
	defer txn.Rollback()
	if err := txn.Still(ctx, relation); err != nil {
		return err
	}
	return c.store.Alter(ctx, func(e *catalog.Edit) error {
		e.Expire(c.id, now)
		return nil
	})
}
