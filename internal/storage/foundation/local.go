package foundation

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"sync"
	"syscall"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/vfs"
)

const (
	stampName    = "stamp.json"
	newStampName = stampName + ".new"
	stampFormat  = 1
)

// NewLocal returns the node that keeps its files in dir.
func NewLocal(name string, dir vfs.Dir) Node { return &local{name: name, dir: dir} }

type local struct {
	name    string
	dir     vfs.Dir
	stampMu sync.Mutex
}

type storedStamp struct {
	Format int
	Stamp
}

func (l *local) Name() string { return l.name }

// fail gives a disk error its SQLSTATE and the file's name. It passes nil on.
func (l *local) fail(action, name string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	code := sqlerr.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = sqlerr.UndefinedFile
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		code = sqlerr.DiskFull
	}
	return sqlerr.New(code, "could not %s file %q: %w", action, l.dir.Path(name), err)
}

func (l *local) Create(_ context.Context, id FileID) (File, error) {
	f, err := l.dir.Create(id.String())
	if err != nil {
		return nil, l.fail("create", id.String(), err)
	}
	return &localFile{node: l, name: id.String(), file: f, isLog: id.Kind == PageLog}, nil
}

func (l *local) Open(id FileID, size int64) blob.Reader {
	return blob.NewReader(localReader{l, id.String()}, size, l.dir.Path(id.String()))
}

type localReader struct {
	node *local
	name string
}

func (r localReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.node.dir.ReadAt(r.name, p, offset)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, r.node.fail("read", r.name, err)
}

func (l *local) Size(_ context.Context, id FileID) (int64, error) {
	size, err := l.dir.Size(id.String())
	return size, l.fail("examine", id.String(), err)
}

// List passes over names that are not ours, so that they are never deleted.
func (l *local) List(context.Context) ([]FileID, error) {
	names, err := l.dir.List()
	var ids []FileID
	for _, name := range names {
		var id FileID
		if id.UnmarshalText([]byte(name)) == nil {
			ids = append(ids, id)
		}
	}
	return ids, l.fail("list", "", err)
}

func (l *local) Remove(_ context.Context, id FileID) error {
	return l.fail("remove", id.String(), l.dir.Remove(id.String()))
}

func (l *local) Stamp(context.Context) (Stamp, error) {
	const maxStampBytes = 1024
	data := make([]byte, maxStampBytes)
	n, err := l.dir.ReadAt(stampName, data, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return Stamp{}, nil
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return Stamp{}, l.fail("read", stampName, err)
	}
	var stored storedStamp
	if json.Unmarshal(data[:n], &stored) != nil || stored.Format != stampFormat {
		return Stamp{}, sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged, or is not in format %d", l.dir.Path(stampName), stampFormat)
	}
	return stored.Stamp, nil
}

func (l *local) SetStamp(_ context.Context, stamp Stamp) error {
	l.stampMu.Lock()
	defer l.stampMu.Unlock()
	return l.fail("write", stampName, l.replaceStamp(stamp))
}

func (l *local) replaceStamp(stamp Stamp) error {
	data, err := json.Marshal(storedStamp{stampFormat, stamp})
	if err != nil {
		return err
	}
	if err := l.dir.Remove(newStampName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := l.dir.Create(newStampName)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := l.dir.Rename(newStampName, stampName); err != nil {
		return err
	}
	return l.dir.Sync()
}
