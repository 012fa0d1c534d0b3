package table

import (
	"context"
	"log/slog"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/page"
)

const (
	// logBytes is the size at which a page log is sealed, so that its pages can be converted.
	// It bounds what a view must decode after a restart.
	logBytes = 8 << 20
	// logQueueLength is how many commits can wait for the next fsync.
	logQueueLength = 1024
)

// pageLog is the first stage of a commit that has pages. It writes all waiting commits with one
// fsync and hands them to the catalog in log order, so the next group's fsync overlaps this
// group's round trip to etcd.
type pageLog struct {
	store   *Store
	nodes   []string
	queue   chan *commit
	stopped chan struct{}

	// The open log, if log is not nil.
	id   foundation.FileID
	file foundation.File
	log  *page.Log
}

// commit is what a transaction asks for.
type commit struct {
	changes []catalog.Change
	appends []addition
	// seal asks for the log to be sealed first.
	seal bool
	done chan error
}

// addition is a group or a page for the end of a table.
type addition struct {
	table   *catalog.Relation
	group   *catalog.Group
	encoded []byte
	page    catalog.Page
}

func (c *commit) apply(e *catalog.Edit) (err error) {
	for _, change := range c.changes {
		if err := change(e); err != nil {
			return err
		}
	}
	for _, a := range c.appends {
		if a.group != nil {
			err = e.AppendGroup(a.table, a.group)
		} else {
			err = e.AppendPage(a.table, a.page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) finish(err error) { c.done <- err }

func startPageLog(s *Store) *pageLog {
	l := &pageLog{store: s, nodes: []string{s.node.Name()}, queue: make(chan *commit, logQueueLength), stopped: make(chan struct{})}
	go l.run()
	return l
}

func (l *pageLog) close() {
	close(l.queue)
	<-l.stopped
}

func (l *pageLog) submit(c *commit) error {
	c.done = make(chan error, 1)
	l.queue <- c
	return <-c.done
}

// SealPages ends the open page log. When it returns, every page committed before is in a
// sealed run.
func (s *Store) SealPages() error { return s.log.submit(&commit{seal: true}) }

func (l *pageLog) run() {
	defer close(l.stopped)
	defer l.seal()
	var group []*commit
	for first := range l.queue {
		group = append(group[:0], first)
		for range len(l.queue) {
			group = append(group, <-l.queue)
		}
		for _, c := range group {
			if c.seal {
				l.seal()
			}
		}
		err := l.write(group)
		for _, c := range group {
			if err != nil && !c.seal {
				c.finish(err)
			} else {
				l.store.catalog.Submit(c.apply, c.finish)
			}
		}
		clear(group)
		if err != nil || l.log != nil && l.log.Size() >= logBytes {
			l.seal()
		}
	}
}

// write makes the pages of some commits durable.
func (l *pageLog) write(group []*commit) (err error) {
	defer sqlerr.Recover(&err)
	added := false
	for _, c := range group {
		for i := range c.appends {
			a := &c.appends[i]
			if a.group != nil {
				continue
			}
			if err := l.open(); err != nil {
				return err
			}
			a.page.Log, a.page.Nodes, added = l.id, l.nodes, true
			a.page.Frame, a.page.Previous = l.log.Add(uint32(a.table.ID), a.encoded)
		}
	}
	if !added {
		return nil
	}
	return l.log.Sync()
}

func (l *pageLog) open() (err error) {
	if l.log != nil {
		return nil
	}
	l.id = l.store.files.hold(foundation.PageLog)
	if l.file, err = l.store.node.Create(context.Background(), l.id); err != nil {
		l.store.files.release(l.id)
		return err
	}
	l.log = page.NewLog(l.file, l.store.files.identity(l.id))
	return nil
}

// seal closes the open log, and lets go of it once the commits before are decided.
func (l *pageLog) seal() {
	if l.log == nil {
		return
	}
	if err := l.file.Close(); err != nil {
		slog.Warn("could not close a page log, whose committed pages were synced", "error", err)
	}
	id := l.id
	l.log = nil
	l.store.catalog.Submit(new(commit).apply, func(error) { l.store.files.release(id) })
}
