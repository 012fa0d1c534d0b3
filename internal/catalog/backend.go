package catalog

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"sync"
)

// What one Swap may carry, besides the journal's own records. A stock etcd allows 128 operations
// and 1.5 MiB.
const (
	maxSwapWrites = 120
	maxSwapBytes  = maxRecordBytes + 64<<10
)

// Backend is the linearizable store of the catalog's records. It is safe for concurrent use.
type Backend interface {
	// Read returns, as of one instant, the records whose keys do not sort before from.
	Read(ctx context.Context, from string) (map[string][]byte, error)
	// Swap atomically applies a swap, and then reads from swap.From. After an error the swap may
	// have happened, and may yet happen.
	Swap(ctx context.Context, swap Swap) (map[string][]byte, error)
	// Name says where the records are, for messages.
	Name() string
}

// Swap is a conditional write. The keys of each list are distinct.
type Swap struct {
	// Then is applied if the head record is Head, where nil stands for none, and otherwise Else.
	Head       []byte
	Then, Else []Write
	From       string
	// Terse lets the reply be nil if Then was applied, which spares the read.
	Terse bool
}

// Write puts a record, or deletes it if Value is nil.
type Write struct {
	Key   string
	Value []byte `json:",omitempty"`
}

func (w Write) apply(records map[string][]byte) {
	if w.Value == nil {
		delete(records, w.Key)
	} else {
		records[w.Key] = w.Value
	}
}

// fitting is how many of the first writes fit a count and a size.
func fitting(writes []Write, count, size int) int {
	for i, w := range writes {
		if size -= len(w.Key) + len(w.Value); i == count || size < 0 {
			return i
		}
	}
	return len(writes)
}

// Memory is a Backend for simulations, which start and copy it far faster than they could etcd.
// The zero Memory is empty.
type Memory struct {
	mu      sync.Mutex
	records map[string][]byte
}

// Name implements Backend.
func (m *Memory) Name() string { return "memory" }

// Clone returns an independent copy.
func (m *Memory) Clone() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Memory{records: maps.Clone(m.records)}
}

// Read implements Backend.
func (m *Memory) Read(_ context.Context, from string) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.read(from), nil
}

func (m *Memory) read(from string) map[string][]byte {
	found := map[string][]byte{}
	for key, record := range m.records {
		if key >= from {
			found[key] = record
		}
	}
	return found
}

// Swap implements Backend, within the limits of a stock etcd.
func (m *Memory) Swap(_ context.Context, swap Swap) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if fitting(swap.Then, 127, 1500<<10) < len(swap.Then) {
		return nil, fmt.Errorf("%d writes are too large for one transaction", len(swap.Then))
	}
	if m.records == nil {
		m.records = map[string][]byte{}
	}
	writes, matched := swap.Else, bytes.Equal(m.records[headKey], swap.Head)
	if matched {
		writes = swap.Then
	}
	for _, w := range writes {
		w.apply(m.records)
	}
	if matched && swap.Terse {
		return nil, nil
	}
	return m.read(swap.From), nil
}
