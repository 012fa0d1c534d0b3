package vfs

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// ReplaceFile durably gives a file new contents, whole or not at all. Only its owner can read it.
func ReplaceFile(path string, contents []byte) error {
	dir, err := OpenDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(path, contents, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return dir.Sync()
}
