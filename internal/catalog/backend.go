package catalog

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"sync"
)

// What one Swap may carry, besides the head. A stock etcd allows 128 operations and 1.5 MiB.
const (
	maxSwapWrites = 127
	maxSwapBytes  = maxRecordBytes + 64<<10
)

// Backend is the linearizable store of the catalog's records.
type Backend interface {
	// Load reads every record at one instant.
	Load(ctx context.Context) (map[string][]byte, error)
	// Swap atomically applies writes, to distinct keys, and replaces the head, if the head is
	// old; nil stands for none. It returns the head afterwards. After an error the swap may have
	// happened, and may yet happen.
	Swap(ctx context.Context, old, head []byte, writes []Write) ([]byte, error)
	// Name says where the records are, for messages.
	Name() string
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

// fitting is how many of the first writes fit one Swap.
func fitting(writes []Write) int {
	size := 0
	for i, w := range writes {
		if size += len(w.Key) + len(w.Value); i == maxSwapWrites || size > maxSwapBytes {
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

// Load implements Backend.
func (m *Memory) Load(context.Context) (map[string][]byte, error) { return m.Clone().records, nil }

// Swap implements Backend.
func (m *Memory) Swap(_ context.Context, old, head []byte, writes []Write) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if fitting(writes) < len(writes) {
		return nil, fmt.Errorf("%d writes are too large for one transaction", len(writes))
	}
	if m.records == nil {
		m.records = map[string][]byte{}
	}
	if bytes.Equal(m.records[headKey], old) {
		m.records[headKey] = head
		for _, w := range writes {
			w.apply(m.records)
		}
	}
	return m.records[headKey], nil
}
