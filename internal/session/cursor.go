package session

import (
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// cursor runs a portal that is read some rows at a time. The statement has a goroutine of its own,
// which sleeps inside its output between fetches, so nothing piles up. It takes turns with the
// session's goroutine: the channels are unbuffered, and each wakes the other side.
type cursor struct {
	portal *Portal
	// wanted is how many rows the current fetch still takes, or negative for all.
	wanted int
	part   *vector.Batch
	resume chan struct{}
	paused chan struct{}
	ended  chan struct{}
	err    error
}

func (p *Portal) startCursor() *cursor {
	c := &cursor{portal: p, resume: make(chan struct{}), paused: make(chan struct{}), ended: make(chan struct{})}
	c.part = vector.NewBatch(nil, make([]types.Type, len(p.fields)))
	go func() {
		defer close(c.ended)
		defer sqlerr.Recover(&c.err)
		if c.err = c.await(); c.err == nil {
			c.err = p.produce(c.emit)
		}
	}()
	return c
}

// fetch passes on up to limit rows, or all if it is zero, and reports whether it met the limit.
func (c *cursor) fetch(limit int) (suspended bool, err error) {
	if c.wanted = limit; limit == 0 {
		c.wanted = -1
	}
	select {
	case c.resume <- struct{}{}:
	case <-c.ended:
		return false, c.err
	}
	select {
	case <-c.paused:
		return true, nil
	case <-c.ended:
		return false, c.err
	}
}

func (c *cursor) await() error {
	select {
	case <-c.resume:
		return nil
	case <-c.portal.ctx.Done():
		return c.portal.ctx.Err()
	}
}

func (c *cursor) emit(batch *vector.Batch) error {
	part := c.part
	for from := 0; from < batch.Len; from += part.Len {
		to := batch.Len
		if c.wanted > 0 {
			to = min(to, from+c.wanted)
		}
		part.Slice(batch, from, to)
		if err := c.portal.emit(part); err != nil {
			return err
		}
		if c.wanted -= part.Len; c.wanted == 0 {
			c.paused <- struct{}{}
			if err := c.await(); err != nil {
				return err
			}
		}
	}
	return nil
}
