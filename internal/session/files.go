package session

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/basalt/basalt/internal/sqlerr"
)

// resolveFile is the one way by which a statement comes to read a file of the server.
func (s *Session) resolveFile(path string) (string, error) {
	return path, s.requireSuperuser("read a file of the server")
}

// writeFile is the one way by which a statement writes a file of the server. The file takes its
// name only once it is whole, so a statement that fails leaves what was there.
func (s *Session) writeFile(path string, fill func(io.Writer) error) error {
	if err := s.requireSuperuser("write a file of the server"); err != nil {
		return err
	}
	target, err := s.engine.exportTarget(path)
	if err != nil {
		return writeError(path, err)
	}
	file, err := renameio.NewPendingFile(target,
		renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return writeError(path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if err = fill(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return writeError(path, err)
}

// exportTarget follows the links in path, and checks that a file there may be replaced.
func (e *Engine) exportTarget(path string) (target string, err error) {
	if !filepath.IsAbs(path) {
		return "", sqlerr.New(sqlerr.InvalidName, "relative path not allowed for COPY to file").
			WithHint(`The server writes this file. For a file on the client's machine, use \copy.`)
	}
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() {
			return "", sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path)
		}
		if err := unix.Access(path, unix.W_OK); err != nil {
			return "", err
		}
	}
	if target, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		dir, name := filepath.Split(path)
		dir, err = filepath.EvalSymlinks(dir)
		target = filepath.Join(dir, name)
	}
	if err != nil {
		return "", err
	}
	data, err := os.Stat(e.Dir)
	for dir := target; err == nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if info, _ := os.Stat(dir); info != nil && os.SameFile(info, data) {
			return "", sqlerr.New(sqlerr.InsufficientPrivilege, "%q is inside the server's data directory", path)
		}
	}
	return target, err
}

// writeError gives a code to a failure of the file system, and leaves other errors as they are.
func writeError(path string, err error) error {
	cause, ok := errors.AsType[syscall.Errno](err)
	if _, coded := errors.AsType[*sqlerr.Error](err); coded || !ok {
		return err
	}
	code := sqlerr.IOError
	switch cause {
	case syscall.ENOENT:
		code = sqlerr.UndefinedFile
	case syscall.EACCES, syscall.EPERM:
		code = sqlerr.InsufficientPrivilege
	case syscall.ENOSPC:
		code = sqlerr.DiskFull
	}
	return sqlerr.New(code, "could not write file %q: %w", path, cause)
}
