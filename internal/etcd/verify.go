package etcd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

// verifyMember looks for the damage that etcd would not report: it ends the process on a broken
// database file, and waits for ever on a log that has lost its end.
func verifyMember(dir string) error {
	var applied, logged uint64
	database, log := filepath.Join(dir, "snap", "db"), filepath.Join(dir, "wal")
	if err := verify(database, func() (err error) {
		applied, err = walkDatabase(database)
		return err
	}); err != nil {
		return err
	}
	return verify(log, func() (err error) {
		if logged, err = lastLogged(log); err == nil && logged < applied {
			err = fmt.Errorf("it ends at entry %d, but entry %d was applied", logged, applied)
		}
		return err
	})
}

// verify lays a check's error or panic, even a fault in a mapped file, at the door of a path.
func verify(path string, check func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%q is damaged or unreadable: %w", path, err)
		}
	}()
	return check()
}

// walkDatabase visits every key, and returns the last entry of the log that the file reflects.
func walkDatabase(path string) (applied uint64, err error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return 0, nil // etcd rebuilds it if the log still can.
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer func() { _ = db.Close() }()
	err = db.View(func(tx *bbolt.Tx) error {
		err := tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			if stats := bucket.Stats(); int64(stats.BranchAlloc+stats.LeafAlloc) > tx.Size() {
				return errors.New("its pages are longer than the file")
			}
			var previous []byte
			return bucket.ForEach(func(key, value []byte) error {
				if bytes.Compare(previous, key) >= 0 || value == nil || !bytes.Equal(bucket.Get(key), value) {
					return errors.New("its keys are out of order")
				}
				previous = key
				return nil
			})
		})
		if err != nil {
			return err
		}
		// This runs on other goroutines, so it must not be the first to touch a page.
		for fault := range tx.Check() {
			err = fault
		}
		if meta := tx.Bucket(schema.Meta.Name()); meta != nil && meta.Get(schema.MetaConsistentIndexKeyName) != nil {
			applied = binary.BigEndian.Uint64(meta.Get(schema.MetaConsistentIndexKeyName))
		}
		return err
	})
	return applied, err
}

// lastLogged returns the index of the log's last whole entry.
func lastLogged(dir string) (uint64, error) {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
	if err != nil {
		return 0, err
	}
	if len(snapshots) == 0 {
		return 0, wal.ErrSnapshotNotFound
	}
	from := snapshots[len(snapshots)-1]
	log, err := wal.OpenForRead(zap.NewNop(), dir, from)
	if err != nil {
		return 0, err
	}
	defer func() { _ = log.Close() }()
	_, _, entries, err := log.ReadAll()
	return from.GetIndex() + uint64(len(entries)), err
}
