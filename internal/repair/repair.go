// Package repair keeps each storage space as safe as it promises to be. On the elected admin it
// scrubs every file, restores those that are damaged or on lost nodes, empties drained nodes, and
// evens out zones and bytes.
//
// A round surveys the catalog and the roster, has package plan choose the jobs, and carries them
// out. Each move is a commit of its own, so no work is recorded anywhere: a new admin finds what
// is left by looking.
package repair

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/repair/plan"
	"github.com/basalt/basalt/internal/table"
)

// Settings are the choices that ALTER SYSTEM makes.
type Settings struct {
	// GracePeriod is how long a node may be down before its files are rebuilt elsewhere.
	GracePeriod time.Duration
	// ScrubInterval is the longest rest between two scrubs. Zero stops them.
	ScrubInterval time.Duration
	// ScrubRate is the bytes a second that each node verifies, and RepairRate those that it is sent.
	ScrubRate, RepairRate int64
}

// Config describes a node's part in repair.
type Config struct {
	Store *table.Store
	// Settings returns the values in force. It is called often.
	Settings func() Settings
	// ConfirmRoster brings the store's roster up to date.
	ConfirmRoster func(context.Context)
	// Maintainer does what takes more than moving files: it converts pages, and codes groups anew.
	Maintainer *maintain.Maintainer
}

// The pace of the background work.
const (
	// roundInterval is the least time between surveys, and probeInterval between looks for missing files.
	roundInterval = time.Second
	probeInterval = 10 * time.Second
	// freshTime is how long a new group is left where it is, since compaction may soon replace it.
	freshTime = 10 * time.Second
	// firstRetry is the wait after a group's first failure.
	firstRetry = 2 * time.Second
	// leastScrubRest keeps a small store from being read without pause.
	leastScrubRest = 30 * time.Second
)

// restFactor is how many times longer than it took a periodic task rests, so that its cost stays
// small however much is stored.
const restFactor = 20

// Repairer is a node's part in repair. Every node has one, which reports damage and answers for
// its own files. It is safe for concurrent use.
type Repairer struct {
	Config

	findings findings
	// stop ends the forwarding of reports.
	stop func()
	// term is set while this node is the elected admin.
	term atomic.Pointer[term]
	// mu orders the end of a term with the calls that join its tasks.
	mu sync.Mutex
}

// term is what the elected admin knows beyond the catalog. Losing it only costs time.
type term struct {
	*Repairer
	ctx context.Context
	// tasks has all that must end with the term.
	tasks      sync.WaitGroup
	converting atomic.Bool
	// turn lets one round run at a time.
	turn *semaphore.Weighted
	// news asks for a round, and the running one to give way.
	news chan struct{}

	mu sync.Mutex
	// yield makes the running round start no more jobs, and drop those that only tidy.
	yield func()
	// hurry makes it drop all throttled jobs too.
	hurry func()
	// urgent counts the REBUILD CLUSTER statements that wait, by storage space.
	urgent  map[catalog.ID]int
	records map[groupKey]*record
	written map[catalog.ID]Written
	// moving has the file of each member that is being written again: true if to restore its group.
	moving fileSet
	// faulty and silent are from the last probe: the files that are missing or short, and since when each
	// node that the roster takes to be up has not answered.
	faulty    map[fileID]plan.Condition
	silent    map[string]time.Time
	nextProbe time.Time
}

// New starts serving the other nodes, and passing on the damage that this node's reads find.
func New(config Config) *Repairer {
	r := &Repairer{Config: config, findings: newFindings()}
	r.serve()
	r.Store.OnDamage(r.findings.report)
	ctx, cancel := context.WithCancel(context.Background())
	var forwarder sync.WaitGroup
	forwarder.Go(func() { r.forward(ctx) })
	r.stop = func() {
		cancel()
		forwarder.Wait()
	}
	return r
}

// Close stops what New started. Run must have returned.
func (r *Repairer) Close() { r.stop() }

// Run does the elected admin's work until ctx ends.
func (r *Repairer) Run(ctx context.Context) {
	t := &term{
		Repairer: r, ctx: ctx, turn: semaphore.NewWeighted(1), news: make(chan struct{}, 1), yield: func() {}, hurry: func() {},
		urgent: map[catalog.ID]int{}, written: map[catalog.ID]Written{}, moving: fileSet{},
	}
	r.term.Store(t)
	defer func() {
		r.mu.Lock()
		r.term.Store(nil)
		r.mu.Unlock()
		t.tasks.Wait()
	}()
	t.tasks.Go(func() { t.scrubAlways(ctx) })
	t.tasks.Go(func() { t.watchRoster(ctx) })
	for ctx.Err() == nil {
		outcome, err := t.round(ctx, nil)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a round of repair failed", "error", err)
		}
		if outcome.again {
			continue
		}
		select {
		case <-ctx.Done():
		case <-t.news:
		case <-time.After(max(roundInterval, restFactor*outcome.planning)):
		}
	}
}

func (t *term) watchRoster(ctx context.Context) {
	for {
		select {
		case <-t.Store.Roster().Changed():
			t.lookAgain()
		case <-ctx.Done():
			return
		}
	}
}

// lookAgain has the files probed and the work planned afresh, since something more urgent may
// have come up.
func (t *term) lookAgain() {
	t.mu.Lock()
	t.nextProbe = time.Time{}
	t.yield()
	t.mu.Unlock()
	signal(t.news)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
