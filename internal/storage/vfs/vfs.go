// Package vfs is the storage layer's way to a disk, so that tests can lose unsynced writes and
// fail any call.
package vfs

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Dir is one folder of files. It is safe for concurrent use.
type Dir interface {
	// Create makes a file that does not exist yet. Its name is durable only after Sync.
	Create(name string) (File, error)
	// ReadAt reads from a file as io.ReaderAt does. It holds no descriptor between calls, so
	// the number of files is not bounded by the limit on descriptors.
	ReadAt(name string, p []byte, offset int64) (int, error)
	Size(name string) (int64, error)
	Rename(from, to string) error
	Remove(name string) error
	List() ([]string, error)
	// Sync makes creations, renames and removals durable.
	Sync() error
	// FreeBytes is the space left on the disk.
	FreeBytes() (int64, error)
	// Path spells a file's name for people.
	Path(name string) string
}

// File is a new file, used by one goroutine at a time.
type File interface {
	io.WriterAt
	io.Closer
	// Sync makes the bytes durable. After a failure, those since the last success are lost,
	// whatever later calls return.
	Sync() error
	// StartWriteBack hints that a range is final, so that Sync finds little left to do.
	StartWriteBack(offset, length int64)
}

// OpenDir returns a folder of the operating system, which it creates durably if need be.
func OpenDir(path string) (Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		return osDir(path), err
	}
	parent, err := OpenDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	return osDir(path), parent.Sync()
}

type osDir string

type osFile struct{ *os.File }

func (d osDir) Path(name string) string      { return filepath.Join(string(d), name) }
func (d osDir) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }
func (d osDir) Remove(name string) error     { return os.Remove(d.Path(name)) }

func (d osDir) Create(name string) (File, error) {
	f, err := os.OpenFile(d.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (d osDir) ReadAt(name string, p []byte, offset int64) (int, error) {
	f, err := os.Open(d.Path(name))
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	return f.ReadAt(p, offset)
}

func (d osDir) Size(name string) (int64, error) {
	info, err := os.Stat(d.Path(name))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (d osDir) List() ([]string, error) {
	f, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return f.Readdirnames(0)
}

func (d osDir) Sync() error {
	f, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return f.Sync()
}

func (d osDir) FreeBytes() (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(string(d), &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}
