package table

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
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

	// Commits slow down once a table has backlogBytes of pages, or narrowBacklogBytes while fewer
	// nodes are up than its space is wide. At twice as much, each waits for longestDelay.
	backlogBytes       = 256 << 20
	narrowBacklogBytes = 4 * logBytes
	longestDelay       = time.Second
)

// pageLog is the first stage of a commit that has pages. It writes all waiting commits with one
// fsync on each copy, and hands them to the catalog in log order, so the next group's fsync
// overlaps this group's round trip to etcd. Each storage space has a log of its own.
type pageLog struct {
	store   *Store
	queue   chan *commit
	stopped chan struct{}
	open    map[catalog.ID]*openLog
}

type openLog struct {
	*page.Log
	id     foundation.FileID
	copies *copies
}

func startPageLog(s *Store) *pageLog {
	l := &pageLog{store: s, queue: make(chan *commit, logQueueLength), stopped: make(chan struct{}), open: map[catalog.ID]*openLog{}}
	go l.run()
	return l
}

func (l *pageLog) close() {
	close(l.queue)
	<-l.stopped
}

// commit writes a transaction's pages, and then commits it.
func (l *pageLog) commit(ctx context.Context, c *commit) error {
	if delay := l.delay(c); delay > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
		}
	}
	err := l.submit(c)
	if errors.Is(err, catalog.ErrFenced) && len(c.lots) == 0 {
		// Only the log was given up, and we still have the pages.
		err = l.submit(c)
	}
	return err
}

// delay is the back-pressure on a commit, which lets conversion keep up.
func (l *pageLog) delay(c *commit) (delay time.Duration) {
	snapshot := l.store.catalog.Snapshot()
	for _, a := range c.appends {
		backlog, limit := snapshot.Contents(a.table.ID).PageBytes(), int64(narrowBacklogBytes)
		if a.group != nil || backlog <= limit {
			continue
		}
		if len(l.store.Eligible(a.space)) >= a.space.Width {
			limit = backlogBytes
		}
		delay = max(delay, longestDelay*time.Duration(min(backlog-limit, limit))/time.Duration(limit))
	}
	return delay
}

func (l *pageLog) submit(c *commit) error {
	c.err, c.done = nil, make(chan error, 1)
	l.queue <- c
	return <-c.done
}

func (l *pageLog) run() {
	defer close(l.stopped)
	defer l.sealFrom(0)
	var group []*commit
	for first := range l.queue {
		group = append(group[:0], first)
		for range len(l.queue) {
			group = append(group, <-l.queue)
		}
		if slices.ContainsFunc(group, func(c *commit) bool { return c.seal }) {
			l.sealFrom(0)
		}
		l.write(group)
		for _, c := range group {
			switch {
			case c.err != nil:
				c.finish(c.err)
			case c.seal:
				l.store.catalog.Submit(nil, c.finish)
			default:
				l.store.catalog.Submit(c.apply, c.finish)
			}
		}
		clear(group)
		l.sealFrom(logBytes)
	}
}

// write makes the pages of some commits durable, or sets their errors.
func (l *pageLog) write(group []*commit) {
	type batch struct {
		pages   []*addition
		commits []*commit
	}
	bySpace := map[catalog.ID]batch{}
	for _, c := range group {
		for i := range c.appends {
			if a := &c.appends[i]; a.group == nil {
				b := bySpace[a.space.ID]
				bySpace[a.space.ID] = batch{append(b.pages, a), append(b.commits, c)}
			}
		}
	}
	for _, b := range bySpace {
		if err := l.writeSpace(b.pages[len(b.pages)-1].space, b.pages); err != nil {
			for _, c := range b.commits {
				c.err = err
			}
		}
	}
}

// writeSpace appends pages to a space's log. If a copy fails, it starts a log on other nodes.
func (l *pageLog) writeSpace(space catalog.Space, pages []*addition) (err error) {
	defer sqlerr.Recover(&err)
	epoch, err := l.store.epoch(context.Background())
	if err != nil {
		return err
	}
	nodes := l.store.Eligible(space)
	if log := l.open[space.ID]; log != nil && (log.id.Epoch != epoch || !log.copies.serve(space, nodes)) {
		l.seal(space.ID)
	}
	for {
		if l.open[space.ID] == nil {
			if len(nodes) < space.Copies() {
				return l.store.tooFewNodes(space, err)
			}
			l.start(space, nodes)
		}
		log := l.open[space.ID]
		for _, a := range pages {
			a.page.Log, a.page.Nodes, a.page.Space = log.id, log.copies.nodes, space.ID
			a.page.Frame, a.page.Previous = log.Add(uint32(a.table.ID), a.encoded)
		}
		if err = log.Sync(); err == nil {
			return nil
		}
		l.seal(space.ID)
		// A log that was open before may have failed only because its node has restarted since.
		if fresh := pages[0].page.Frame.Offset == 0; fresh || !isOutage(err) {
			nodes = slices.DeleteFunc(nodes, func(m member.Member) bool { return log.copies.failed(m.Name) })
		}
	}
}

func (l *pageLog) start(space catalog.Space, nodes []member.Member) {
	s := l.store
	id := (&namer{lot: s.files.hold()}).next(foundation.PageLog)
	files := s.createCopies(id, s.placeLog(nodes, space.Copies()))
	l.open[space.ID] = &openLog{page.NewLog(files, s.files.identity(id)), id, files}
}

// sealFrom seals the logs that have reached a size.
func (l *pageLog) sealFrom(size int64) {
	for space, log := range l.open {
		if log.Size() >= size {
			l.seal(space)
		}
	}
}

// seal closes a log, and lets go of it once the commits before are decided.
func (l *pageLog) seal(space catalog.ID) {
	log := l.open[space]
	delete(l.open, space)
	if err := log.copies.Close(); err != nil && !isOutage(err) {
		slog.Warn("could not close a page log, whose committed pages were synced", "error", err)
	}
	l.store.catalog.Submit(nil, func(error) { l.store.files.release(lotOf(log.id)) })
}
