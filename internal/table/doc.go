// Package table runs transactions over tables that are stored as pages and segment groups.
//
// A Store begins a Txn, and each of its Statements has a snapshot to read Views from and to
// write through. Rows stay with the transaction until it commits: a few as pages in memory, and
// many as segment groups that are on disk but not yet in the catalog. Commit appends the pages
// to the page log, and then makes everything visible with one change to the catalog.
//
// Every node has a Store. It hands bulk work to the Loaders, and tells the collector, through a
// Survey and a Verdict, which files it is writing and reading.
package table
