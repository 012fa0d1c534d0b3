package catalog

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// Every write replaces the one head, so a busy or near node could win every race. A node that has
// lost one therefore leaves a ticket, and the others let older tickets go first. Tickets are a
// courtesy: no outcome depends on them.
const (
	// leastPatience is how long a ticket holds the others up, if its node has died.
	leastPatience = 500 * time.Millisecond
	// A node that gives way reads the head after a pause, which doubles.
	leastPoll   = 200 * time.Microsecond
	longestPoll = 5 * time.Millisecond
)

// ticket is a node's place among those that wait to commit.
type ticket struct {
	// Since is the version at which it began to wait.
	Since uint64
	// Patience is how long its commit may take, once its turn has come.
	Patience time.Duration
}

func ticketsOf(tail map[string][]byte) (tickets map[string]ticket) {
	for key, record := range tail {
		if !strings.HasPrefix(key, waitingPrefix) {
			continue
		}
		if tickets == nil {
			tickets = map[string]ticket{}
		}
		var t ticket
		_ = decode(key, record, &t) // A damaged ticket has no patience, and is soon removed.
		tickets[key] = t
	}
	return tickets
}

func (j *journal) ticketKey() string { return waitingPrefix + strconv.FormatUint(j.writer, 16) }

func (j *journal) showTicket() Write { return Write{j.ticketKey(), encode(j.ticketKey(), j.ticket)} }

// first returns the oldest ticket, which may be our own.
func (j *journal) first() (key string, oldest ticket) {
	j.mu.Lock()
	defer j.mu.Unlock()
	key, oldest = j.ticketKey(), j.ticket
	for other, t := range j.tickets {
		if other != j.ticketKey() && (t.Since < oldest.Since || t.Since == oldest.Since && other < key) {
			key, oldest = other, t
		}
	}
	return key, oldest
}

// awaitTurn returns when no older ticket is left. It removes those that outstay their patience.
func (j *journal) awaitTurn() error {
	var (
		awaited ticket
		holder  string
		since   time.Time
	)
	for pause := leastPoll; ; pause = min(2*pause, longestPoll) {
		key, oldest := j.first()
		if key == j.ticketKey() {
			return nil
		}
		if key != holder || oldest.Since != awaited.Since {
			holder, awaited, since, pause = key, oldest, time.Now(), leastPoll
		}
		var err error
		if time.Since(since) > oldest.Patience {
			err = j.removeTicket(key)
		} else {
			time.Sleep(pause)
			err = j.confirm(context.Background())
		}
		if err != nil {
			return err
		}
	}
}

// withdraw removes our ticket, if a commit ended without the write that does so.
func (j *journal) withdraw() error {
	j.mu.Lock()
	_, shown := j.tickets[j.ticketKey()]
	j.mu.Unlock()
	if !shown {
		return nil
	}
	return j.removeTicket(j.ticketKey())
}

func (j *journal) removeTicket(key string) error {
	before, removal := j.current.Load(), []Write{{Key: key}}
	tail, err := j.insist(Swap{Then: removal, Else: removal, From: commitKey(before.head.Version + 1)})
	if err != nil {
		return j.unreachable(err)
	}
	return j.absorb(context.Background(), before, tail)
}
