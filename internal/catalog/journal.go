package catalog

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// swapTimeout is how long a reply may take before its outcome counts as unknown.
	swapTimeout = 30 * time.Second
	// An unknown outcome is given resolveAttempts tries, with a pause that starts at
	// resolvePause and doubles.
	resolveAttempts = 6
	resolvePause    = 5 * time.Millisecond
)

var errFenced = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another server has taken over the metadata")

// journal writes commits of any size to a Backend, atomically. One goroutine uses it.
type journal struct {
	backend Backend
	stored
	// inDoubt says that the backend may differ from stored, which must be loaded again.
	inDoubt bool
}

func (j *journal) load() error {
	ctx, cancel := context.WithTimeout(context.Background(), swapTimeout)
	defer cancel()
	records, err := j.backend.Load(ctx)
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "could not read the metadata in %q: %w", j.backend.Name(), err)
	}
	loaded, err := decodeAll(records, j.backend.Name())
	if err == nil {
		j.stored = loaded
	}
	return err
}

// settle ends any doubt, and finishes a staged commit. It must succeed before the next commit.
func (j *journal) settle() error {
	if j.inDoubt {
		writer := j.head.Writer
		// Whichever way this goes, the head has moved on, so no earlier write can still land.
		if _, _, err := j.fence(); err != nil {
			return sqlerr.New(sqlerr.IOError, "the metadata in %q cannot be reached: %w", j.backend.Name(), err)
		}
		reloaded := journal{backend: j.backend}
		if err := reloaded.load(); err != nil {
			return err
		}
		if reloaded.head.Writer != writer {
			return errFenced
		}
		*j = reloaded
	}
	if err := j.drain(&j.unfinished, j.head); err != nil {
		return err
	}
	unstaged := j.head
	unstaged.Staged = 0
	return j.drain(&j.leftovers, unstaged)
}

// drain applies writes whose effect on the catalog is nil, in as many swaps as they need.
func (j *journal) drain(writes *[]Write, next head) error {
	for len(*writes) > 0 {
		n := fitting(*writes)
		if err := j.swap(next, (*writes)[:n]); sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
			return notCommitted(errors.Unwrap(err))
		} else if err != nil {
			return err
		}
		*writes = (*writes)[n:]
	}
	return nil
}

// commit makes next the head, and applies writes.
func (j *journal) commit(next head, writes []Write) error {
	for _, w := range writes {
		next.Digest += checksumOf(w.Value) - j.checksums[w.Key]
	}
	if err := j.swapAll(next, writes); err != nil {
		return err
	}
	for _, w := range writes {
		if j.checksums[w.Key] = checksumOf(w.Value); w.Value == nil {
			delete(j.checksums, w.Key)
		}
	}
	return nil
}

// swapAll is swap for any number of writes. When they are too many for one, they are staged
// first; the swap that counts the stage records in the head is then the commit.
func (j *journal) swapAll(next head, writes []Write) error {
	if fitting(writes) == len(writes) {
		return j.swap(next, writes)
	}
	var stage []Write
	for piece := range slices.Chunk(encode(stagePrefix, writes), maxRecordBytes) {
		key := stageKey(len(stage))
		stage, j.leftovers = append(stage, Write{key, piece}), append(j.leftovers, Write{Key: key})
	}
	next.Staged = len(stage)
	if err := j.drain(&stage, j.head); err != nil {
		return err
	}
	if err := j.swap(next, nil); err != nil {
		return err
	}
	j.unfinished = writes
	return nil
}

// swap is one atomic write. Only the code TransactionResolutionUnknown leaves its outcome open.
func (j *journal) swap(next head, writes []Write) error {
	next.Version, next.Fence = j.head.Version+1, false
	raw := encode(headKey, next)
	j.inDoubt = true
	now, cause := j.send(raw, writes)
	if cause != nil {
		// Race a fence against the lost request. The head then says which of them won.
		fence, after, err := j.fence()
		if now = after; err == nil && bytes.Equal(now, encode(headKey, fence)) {
			j.head, j.rawHead, j.inDoubt = fence, now, false
			return notCommitted(cause)
		}
	}
	switch {
	case bytes.Equal(now, raw):
		j.head, j.rawHead, j.inDoubt = next, raw, false
		return nil
	case cause == nil:
		return errFenced
	}
	return sqlerr.New(sqlerr.TransactionResolutionUnknown, "it is not known whether the transaction committed: %w", cause)
}

// fence tries to move the head on without changing anything. It returns the head that it
// offered, and the one that the backend has afterwards.
func (j *journal) fence() (offered head, now []byte, err error) {
	offered = j.head
	offered.Version, offered.Fence = offered.Version+1, true
	for attempt := range resolveAttempts {
		if now, err = j.send(encode(headKey, offered), nil); err == nil {
			break
		}
		time.Sleep(resolvePause << attempt)
	}
	return offered, now, err
}

func (j *journal) send(head []byte, writes []Write) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), swapTimeout)
	defer cancel()
	return j.backend.Swap(ctx, j.rawHead, head, writes)
}

func notCommitted(cause error) error {
	return sqlerr.New(sqlerr.IOError, "could not write the metadata, so the transaction did not commit: %w", cause)
}
