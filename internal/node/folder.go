package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
)

const (
	lockFileName = "lock"
	pidFileName  = "pid"
)

// LockFolder creates a folder if need be, keeps other processes out of it, and leaves this one's
// id in it until unlock.
func LockFolder(dir string) (unlock func() error, err error) {
	if _, err := vfs.OpenDir(dir); err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not open the data folder: %w", err)
	}
	lock, pidFile := flock.New(filepath.Join(dir, lockFileName)), filepath.Join(dir, pidFileName)
	if locked, err := lock.TryLock(); err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not lock the data folder: %w", err)
	} else if !locked {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "data folder %q is in use by another process", dir)
	}
	// A full disk must not keep a node from starting, since it takes one to drop a table.
	_ = os.WriteFile(pidFile, fmt.Appendln(nil, os.Getpid()), 0o600)
	return func() error {
		_ = os.Remove(pidFile)
		return lock.Unlock()
	}, nil
}

// FolderUser returns the id of the process that has a folder locked, or zero if none has. The pid
// file alone would not do: one that was killed leaves it behind, and its id is given out again.
func FolderUser(dir string) (pid int, err error) {
	lock := flock.New(filepath.Join(dir, lockFileName), flock.SetFlag(os.O_RDONLY))
	switch free, err := lock.TryLock(); {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case free:
		return 0, lock.Unlock()
	}
	text, err := os.ReadFile(filepath.Join(dir, pidFileName))
	if err != nil {
		return 0, err
	}
	if pid, err = strconv.Atoi(strings.TrimSpace(string(text))); err != nil || pid <= 1 {
		return 0, fmt.Errorf("%q has no process id", filepath.Join(dir, pidFileName))
	}
	return pid, nil
}
