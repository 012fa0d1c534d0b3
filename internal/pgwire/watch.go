package pgwire

import (
	"io"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sys/unix"

	"github.com/basalt/basalt/internal/sqlerr"
)

// watchInterval is how often a busy connection is looked at.
const watchInterval = 100 * time.Millisecond

// watch is a timer that runs while its connection works. It is left to lapse rather than
// stopped, so that a stream of short statements sets it only a few times a second.
type watch struct {
	mu             sync.Mutex
	timer          *time.Timer
	armed, working bool
}

func (c *conn) beginWork() {
	w := &c.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(watchInterval, c.tick)
	case !w.armed:
		w.timer.Reset(watchInterval)
	}
	w.armed, w.working = true, true
}

// endWork waits for a tick, so that progress never follows the statement's end.
func (c *conn) endWork() {
	c.watch.mu.Lock()
	defer c.watch.mu.Unlock()
	c.watch.working = false
}

func (c *conn) tick() {
	var logged error
	defer sqlerr.Recover(&logged)
	w := &c.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed = w.working; !w.armed {
		return
	}
	if c.clientIsGone() {
		c.hangUp(lost(io.EOF))
	} else if fraction, ok := c.session.Progress(); ok {
		c.out.send(&pgproto3.ParameterStatus{Name: "progress", Value: strconv.FormatFloat(fraction, 'f', 4, 64)})
		_ = c.out.flush() // The statement meets a failure at its next write.
	}
	w.timer.Reset(watchInterval)
}

// clientIsGone asks the kernel whether the client has closed its end, without reading.
func (c *conn) clientIsGone() (gone bool) {
	socket, ok := c.socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	err = raw.Control(func(fd uintptr) {
		polled := []unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}
		n, _ := unix.Poll(polled, 0)
		gone = n > 0
	})
	return gone || err != nil
}
