package session

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/basalt/basalt/internal/sqlerr"
)

// resolveFile is the one way by which a statement comes to read a file of the server.
func (s *Session) resolveFile(path string) (string, error) {
	return path, s.requireSuperuser("read a file of the server")
}

// writeFile is the one way by which a statement writes a file of the server. The file takes its
// name only once it is whole, so a statement that fails leaves what was there.
func (s *Session) writeFile(path string, fill func(*os.File) error) error {
	if err := s.requireSuperuser("write a file of the server"); err != nil {
		return err
	}
	target, mode, err := s.engine.exportTarget(path)
	if err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(target), ".basalt-"+rand.Text())
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return writeError(path, err)
	}
	if err = errors.Join(fill(file), file.Close()); err == nil {
		err = os.Rename(draft, target)
	}
	if err != nil {
		_ = os.Remove(draft)
		return writeError(path, err)
	}
	return nil
}

// exportTarget follows the links in path, and returns the permissions for a file there.
func (e *Engine) exportTarget(path string) (target string, mode fs.FileMode, err error) {
	if !filepath.IsAbs(path) {
		return "", 0, sqlerr.New(sqlerr.InvalidName, "relative path not allowed for COPY to file").
			WithHint(`The server writes this file. For a file on the client's machine, use \copy.`)
	}
	mode = 0o644
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() {
			return "", 0, sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path)
		}
		if err := unix.Access(path, unix.W_OK); err != nil {
			return "", 0, writeError(path, err)
		}
		mode = existing.Mode().Perm()
	}
	if target, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		dir, name := filepath.Split(path)
		dir, err = filepath.EvalSymlinks(dir)
		target = filepath.Join(dir, name)
	}
	if err != nil {
		return "", 0, writeError(path, err)
	}
	data, err := os.Stat(e.Dir)
	for dir := target; err == nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if info, _ := os.Stat(dir); info != nil && os.SameFile(info, data) {
			return "", 0, sqlerr.New(sqlerr.InsufficientPrivilege, "%q is inside the server's data directory", path)
		}
	}
	return target, mode, err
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
