// Package foundation is the storage side of a Foundation node: it keeps segments and page logs
// under names that are never reused, and knows nothing of what they hold.
package foundation

import (
	"context"
	"fmt"
	"io"

	"github.com/basalt/basalt/internal/storage/blob"
)

// Node stores files. It is safe for concurrent use. Its errors name the file.
type Node interface {
	Name() string
	// Create starts a file.
	Create(ctx context.Context, id FileID) (File, error)
	// Open returns a reader of a file's first size bytes. A missing file fails when it is read.
	Open(id FileID, size int64) blob.Reader
	// Size is the length of a file.
	Size(ctx context.Context, id FileID) (int64, error)
	// List returns every file, finished or not.
	List(ctx context.Context) ([]FileID, error)
	// Remove deletes a file. Only the collector calls it.
	Remove(ctx context.Context, id FileID) error
	// Stamp returns what SetStamp last recorded, or the zero Stamp on a new disk.
	Stamp(ctx context.Context) (Stamp, error)
	SetStamp(ctx context.Context, stamp Stamp) error
}

// File is a file that grows at its end, written by one goroutine at a time. After any error,
// nothing more reaches it: a second fsync could succeed although the bytes are gone.
type File interface {
	io.WriteCloser
	// Sync makes the file's name and the bytes written so far durable.
	Sync() error
}

// Stamp ties a disk to the metadata that describes it.
type Stamp struct {
	Cluster string
	// Version is a version that the metadata has reached, so older metadata can be told.
	Version uint64
}

// Kind is what a file holds, and the extension of its name.
type Kind string

// The kinds of file.
const (
	Segment Kind = "segment"
	Parity  Kind = "parity"
	PageLog Kind = "pages"
)

// FileID names a file for ever: an epoch has one owner, which counts its files.
type FileID struct {
	Epoch    uint32
	Sequence uint64
	Kind     Kind
}

const fileNameFormat = "%08x-%08x.%s"

func (id FileID) String() string { return fmt.Sprintf(fileNameFormat, id.Epoch, id.Sequence, id.Kind) }

// MarshalText gives the file's name.
func (id FileID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText accepts only names that String gives.
func (id *FileID) UnmarshalText(name []byte) error {
	_, err := fmt.Sscanf(string(name), "%x-%x.%s", &id.Epoch, &id.Sequence, &id.Kind)
	if err != nil || id.String() != string(name) || id.Kind != Segment && id.Kind != Parity && id.Kind != PageLog {
		return fmt.Errorf("%q is not the name of a data file", name)
	}
	return nil
}
