package maintain

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/table"
)

var tasksMethod = rpc.Method[struct{}, []Task]{Plane: rpc.Admin, Name: "maintain.tasks"}

// Task is a rewrite that is under way, or the work on a table that is put off.
type Task struct {
	Table catalog.ID
	// Kind is conversion or compaction, and State running, waiting or failed.
	Kind, State string
	Node        string
	Since       time.Time
	Parts       int
	Input       catalog.Tally
	Error       string `json:",omitempty"`
}

// board lists a node's tasks.
type board struct {
	mu      sync.Mutex
	running map[*Task]bool
	putOff  map[catalog.ID]Task
}

func taskOf(inputs task, state string) Task {
	t := Task{Table: inputs[0].Table, Kind: "compaction", State: state, Since: time.Now(), Parts: len(inputs)}
	if inputs[0].Run != nil {
		t.Kind = "conversion"
	}
	for _, part := range inputs {
		t.Input.Rows, t.Input.Bytes = t.Input.Rows+part.Size().Rows, t.Input.Bytes+part.Size().Bytes
	}
	return t
}

// putOff describes a task that an error has kept from its end.
func putOff(inputs task, err error) *Task {
	t := taskOf(inputs, "waiting")
	if t.Error = err.Error(); !errors.Is(err, errThrottled) && !errors.Is(err, table.ErrBusy) {
		t.State = "failed"
	}
	return &t
}

// run lists a rewrite while it lasts.
func (b *board) run(inputs task, rewrite func() error) error {
	t := taskOf(inputs, "running")
	b.change(func() { b.running[&t] = true })
	defer b.change(func() { delete(b.running, &t) })
	return rewrite()
}

// notePutOff replaces what a table waits with, if anything.
func (b *board) notePutOff(table catalog.ID, t *Task) {
	b.change(func() {
		if delete(b.putOff, table); t != nil {
			b.putOff[table] = *t
		}
	})
}

func (b *board) change(step func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	step()
}

func (m *Maintainer) serveTasks(context.Context, struct{}) (tasks []Task, _ error) {
	b, snapshot := &m.board, m.store.Catalog()
	b.change(func() {
		maps.DeleteFunc(b.putOff, func(table catalog.ID, _ Task) bool { return snapshot.Contents(table).Rows() == 0 })
		if term := m.term.Load(); term == nil || (*term).Err() == nil {
			tasks = slices.Collect(maps.Values(b.putOff))
		}
		for t := range b.running {
			tasks = append(tasks, *t)
		}
	})
	return tasks, nil
}

// Tasks lists the maintenance of the admin nodes that answer, oldest first.
func (m *Maintainer) Tasks(ctx context.Context) (all []Task) {
	for _, node := range member.Up(m.store.Roster(), member.Admin) {
		var tasks []Task
		if node == m.store.Endpoint().Name() {
			tasks, _ = m.serveTasks(ctx, struct{}{})
		} else {
			tasks, _ = tasksMethod.Call(ctx, m.store.Endpoint(), node, struct{}{})
		}
		for _, t := range tasks {
			t.Node = node
			all = append(all, t)
		}
	}
	slices.SortFunc(all, func(a, b Task) int { return a.Since.Compare(b.Since) })
	return all
}
