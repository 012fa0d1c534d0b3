package format

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Open opens a regular file for reading. Pipes and devices are refused, because a read that
// waits on one could not be cancelled.
func Open(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		code := sqlerr.IOError
		if errors.Is(err, fs.ErrNotExist) {
			code = sqlerr.UndefinedFile
		} else if errors.Is(err, fs.ErrPermission) {
			code = sqlerr.InsufficientPrivilege
		}
		return nil, sqlerr.New(code, "could not open file %q for reading: %w", path, errors.Unwrap(err)).
			WithHint(`The server reads this file. For a file on the client's machine, use \copy.`)
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = f.Close()
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path)
	}
	return f, nil
}
