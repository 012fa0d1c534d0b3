package catalog

import (
	"errors"
	"strings"

	"github.com/basalt/basalt/internal/sqlerr"
)

// state is a Backend at one version, decoded. It is immutable.
type state struct {
	head     head
	rawHead  []byte // nil in a new backend
	snapshot *Snapshot
	// staged is the writes of the commit that the head calls staged.
	staged []Write
}

// checksums has the terms of a head's digest, by key.
type checksums map[string]uint64

// change is what some writes add to the digest.
func (c checksums) change(writes []Write) (sum uint64) {
	for _, w := range writes {
		sum += checksumOf(w.Value) - c[w.Key]
	}
	return sum
}

func (c checksums) apply(writes []Write) {
	for _, w := range writes {
		if c[w.Key] = checksumOf(w.Value); w.Value == nil {
			delete(c, w.Key)
		}
	}
}

// followedBy returns the state after a write of the head, which committed writes if there are any.
func (s *state) followedBy(h head, rawHead []byte, writes []Write, edited Snapshot) *state {
	edited.version, edited.Counters = h.Version, h.Counters
	next := &state{head: h, rawHead: rawHead, snapshot: &edited}
	if h.Staged && s.head.Staged {
		next.staged = s.staged
	} else if h.Staged {
		next.staged = writes
	}
	return next
}

// replay is followedBy for a write that is known only by its records.
func (s *state) replay(rawHead []byte, writes []Write, sums checksums) (*state, error) {
	var h head
	if err := decode(headKey, rawHead, &h); err != nil {
		return nil, err
	}
	e := Edit{Snapshot: *s.snapshot}
	for _, w := range writes {
		if err := e.replay(w); err != nil {
			return nil, err
		}
	}
	if s.head.Digest+sums.change(writes) != h.Digest {
		return nil, errors.New("a record is missing or out of date")
	}
	sums.apply(writes)
	return s.followedBy(h, rawHead, writes, e.Snapshot), nil
}

// decodeAll builds the state from every record of a backend.
func decodeAll(records map[string][]byte, source string) (*state, checksums, error) {
	empty, sums := &state{snapshot: new(emptySnapshot())}, checksums{}
	if len(records) == 0 {
		return empty, sums, nil
	}
	var h head
	if err := decode(headKey, records[headKey], &h); err != nil {
		return nil, nil, damaged(source, err)
	}
	if h.Format != format {
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, "the metadata in %q has format %d, and this version reads format %d", source, h.Format, format)
	}
	var staged, all []Write
	if h.Staged {
		var text []byte
		for i := range h.Pieces {
			text = append(text, records[stageKey(i)]...)
		}
		if err := decode(stagePrefix, text, &staged); err != nil {
			return nil, nil, damaged(source, err)
		}
	}
	for _, w := range staged {
		w.apply(records)
	}
	for key, record := range records {
		if !strings.HasPrefix(key, stagePrefix) && !strings.HasPrefix(key, tailPrefix) {
			all = append(all, Write{key, record})
		}
	}
	s, err := empty.replay(records[headKey], all, sums)
	if err != nil {
		return nil, nil, damaged(source, err)
	}
	s.staged = staged
	return s, sums, nil
}

func damaged(source string, cause error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the metadata in %q is damaged: %w", source, cause)
}
