package foundation

import (
	"syscall"

	"github.com/basalt/basalt/internal/storage/vfs"
)

const (
	// writeBackBytes is how much of a segment gathers before the disk is asked to take it.
	writeBackBytes = 4 << 20
	// zeroBytes is how far a page log is zeroed ahead of its end. Syncing an overwrite needs no
	// commit of the file system's journal, which syncing an append does.
	zeroBytes = 128 << 10
	// headroomBytes of the disk are left to the metadata, so that a full disk still allows DROP.
	headroomBytes = 32 << 20
)

var zeros [zeroBytes]byte

type localFile struct {
	node  *local
	name  string
	file  vfs.File
	isLog bool

	end         int64
	checked     int64 // the disk was found to have room up to here
	zeroed      int64
	writtenBack int64
	nameSynced  bool
	err         error
}

func (f *localFile) Write(p []byte) (int, error) {
	if f.err == nil {
		f.err = f.node.fail("write", f.name, f.write(p))
	}
	if f.err != nil {
		return 0, f.err
	}
	return len(p), nil
}

func (f *localFile) write(p []byte) error {
	end := f.end + int64(len(p))
	if end > f.checked {
		free, err := f.node.dir.FreeBytes()
		if err != nil {
			return err
		}
		if free-int64(len(p)) < headroomBytes {
			return syscall.ENOSPC
		}
		f.checked = end + zeroBytes
	}
	if _, err := f.file.WriteAt(p, f.end); err != nil {
		return err
	}
	f.end = end
	switch {
	case f.isLog && end > f.zeroed && len(p) < zeroBytes/8:
		f.zeroed = end + zeroBytes
		_, err := f.file.WriteAt(zeros[:], end)
		return err
	case !f.isLog && end-f.writtenBack >= writeBackBytes:
		// Whole memory pages only: the next write would dirty a partial one again.
		end &^= 1<<16 - 1
		f.file.StartWriteBack(f.writtenBack, end-f.writtenBack)
		f.writtenBack = end
	}
	return nil
}

func (f *localFile) Sync() error {
	if f.err == nil {
		f.err = f.node.fail("sync", f.name, f.file.Sync())
	}
	if f.err == nil && !f.nameSynced {
		f.err = f.node.fail("sync the folder of", f.name, f.node.dir.Sync())
		f.nameSynced = true
	}
	return f.err
}

func (f *localFile) Close() error { return f.node.fail("close", f.name, f.file.Close()) }
