// Package catalog holds the schema and the list of each table's stored parts, and commits
// changes to them on etcd.
//
// Readers work on an immutable Snapshot. A Change is a function that edits one; the catalog
// runs it against the newest snapshot at commit, so each Edit method checks there whatever the
// change relies on. Changes that wait together share one etcd transaction.
//
// Any node commits, by replacing the one head record. If another came first, the reply brings
// the commits that the node lacked, and its changes run again.
package catalog
