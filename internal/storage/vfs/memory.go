package vfs

import (
	"bytes"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

// Memory is a Dir that knows which of its bytes and names would survive a power cut.
type Memory struct {
	mu            sync.Mutex
	names, synced map[string]*memoryFile
	fault         func(operation string) error
}

type memoryFile struct {
	dir          *Memory
	data, synced []byte
}

// NewMemory returns an empty folder.
func NewMemory() *Memory { return &Memory{names: map[string]*memoryFile{}} }

// SetFault has fault called before each operation that changes the disk: create, write, sync,
// rename, remove and syncdir. An error fails the operation.
func (m *Memory) SetFault(fault func(operation string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

// Crash returns what a power cut would leave. With a nil rng that is only what was synced.
// Otherwise some unsynced names and sectors survive too, as on a real disk.
func (m *Memory) Crash(rng *rand.Rand) *Memory {
	const sectorBytes = 512
	m.mu.Lock()
	defer m.mu.Unlock()
	lucky := func() bool { return rng != nil && rng.IntN(2) == 0 }
	names := m.synced
	if lucky() {
		names = m.names
	}
	after := NewMemory()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		f := names[name]
		data := slices.Clone(f.synced)
		for at := 0; at < len(f.data); at += sectorBytes {
			if lucky() {
				data = overwrite(data, f.data[at:min(at+sectorBytes, len(f.data))], at)
			}
		}
		after.names[name] = &memoryFile{dir: after, data: data, synced: slices.Clone(data)}
	}
	after.synced = maps.Clone(after.names)
	return after
}

func overwrite(data, p []byte, at int) []byte {
	if end := at + len(p); end > cap(data) {
		data = slices.Grow(data, 2*end-len(data))
	}
	data = append(data, make([]byte, max(0, at-len(data)))...)
	return append(data, p[copy(data[at:], p):]...)
}

// change runs an operation under the lock, unless it is made to fail.
func (m *Memory) change(operation string, run func() error) error {
	m.mu.Lock()
	fault := m.fault
	m.mu.Unlock()
	if fault != nil {
		if err := fault(operation); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return run()
}

// Create implements Dir.
func (m *Memory) Create(name string) (File, error) {
	f := &memoryFile{dir: m}
	return f, m.change("create", func() error {
		if m.names[name] != nil {
			return fs.ErrExist
		}
		m.names[name] = f
		return nil
	})
}

// ReadAt implements Dir.
func (m *Memory) ReadAt(name string, p []byte, offset int64) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names[name] == nil {
		return 0, fs.ErrNotExist
	}
	return bytes.NewReader(m.names[name].data).ReadAt(p, offset)
}

// Size implements Dir.
func (m *Memory) Size(name string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names[name] == nil {
		return 0, fs.ErrNotExist
	}
	return int64(len(m.names[name].data)), nil
}

// Rename implements Dir.
func (m *Memory) Rename(from, to string) error {
	return m.change("rename", func() error {
		if m.names[from] == nil {
			return fs.ErrNotExist
		}
		m.names[to] = m.names[from]
		delete(m.names, from)
		return nil
	})
}

// Remove implements Dir.
func (m *Memory) Remove(name string) error {
	return m.change("remove", func() error {
		if m.names[name] == nil {
			return fs.ErrNotExist
		}
		delete(m.names, name)
		return nil
	})
}

// List implements Dir.
func (m *Memory) List() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.names)), nil
}

// Sync implements Dir.
func (m *Memory) Sync() error {
	return m.change("syncdir", func() error {
		m.synced = maps.Clone(m.names)
		return nil
	})
}

// FreeBytes implements Dir.
func (m *Memory) FreeBytes() (int64, error) { return math.MaxInt64, nil }

// Path implements Dir.
func (m *Memory) Path(name string) string { return name }

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	err := f.dir.change("write", func() error {
		f.data = overwrite(f.data, p, int(offset))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// Sync drops the unsynced bytes when it fails, as Linux may.
func (f *memoryFile) Sync() error {
	err := f.dir.change("sync", func() error {
		f.synced = append(f.synced[:0], f.data...)
		return nil
	})
	if err != nil {
		f.dir.mu.Lock()
		defer f.dir.mu.Unlock()
		f.data = slices.Clone(f.synced)
	}
	return err
}

func (f *memoryFile) StartWriteBack(int64, int64) {}
func (f *memoryFile) Close() error                { return nil }
