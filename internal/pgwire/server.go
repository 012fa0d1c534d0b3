// Package pgwire speaks PostgreSQL's wire protocol, versions 3.0 and 3.2, on behalf of sessions.
//
// One goroutine serves a connection: it reads a message, calls the session and appends the reply
// to a buffer, which is written once a round trip. Only a statement that runs for long is joined
// by a timer, which looks for a vanished client and reports progress.
package pgwire

import (
	"cmp"
	"container/list"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"log/slog"
	"math"
	"net"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	defaultMaxSessions  = 1000
	defaultMaxLogins    = 1000
	defaultLoginTimeout = 10 * time.Second
	// farewellTime is how long a closing connection waits for its client to take the last bytes.
	farewellTime = time.Second
	// acceptPause spaces the attempts to accept while the process is out of file descriptors.
	acceptPause = 50 * time.Millisecond
)

var (
	errShutdown   = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because the server is stopping")
	errCrowdedOut = sqlerr.New(sqlerr.TooManyConnections, "too many clients are logging in at once")
)

// Limits bounds what clients can hold. A zero field takes its default.
type Limits struct {
	// MaxSessions is how many clients may be logged in.
	MaxSessions int
	// MaxLogins is how many may be logging in. One more ends the oldest attempt, so that
	// connections which say nothing keep out neither a real client nor a cancellation.
	MaxLogins int
	// LoginTimeout is the time from connecting to being logged in.
	LoginTimeout time.Duration
}

// Server serves connections until it is closed.
type Server struct {
	engine *session.Engine
	limits Limits
	// secret makes up the salts of users who do not exist.
	secret string

	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu sync.Mutex
	// logins has the connections that are not yet sessions, oldest first.
	logins   list.List
	sessions map[uint32]*conn
	lastID   uint32
}

// NewServer returns a server whose sessions run on engine.
func NewServer(engine *session.Engine, limits Limits) *Server {
	limits.MaxSessions = cmp.Or(limits.MaxSessions, defaultMaxSessions)
	limits.MaxLogins = cmp.Or(limits.MaxLogins, defaultMaxLogins)
	limits.LoginTimeout = cmp.Or(limits.LoginTimeout, defaultLoginTimeout)
	s := &Server{engine: engine, limits: limits, secret: rand.Text(), sessions: map[uint32]*conn{}}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Listen serves the clients of l, who must give a password, in the background. The server owns l.
func (s *Server) Listen(l net.Listener) {
	s.running.Go(func() {
		<-s.ctx.Done()
		_ = l.Close()
	})
	s.running.Go(func() {
		for {
			socket, err := l.Accept()
			switch {
			case err == nil:
				s.start(socket, false)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				slog.Warn("accepting a connection", "error", err)
				time.Sleep(acceptPause)
			}
		}
	})
}

// ServeTrusted serves, in the background, a client that needs no password. The server owns socket.
func (s *Server) ServeTrusted(socket net.Conn) { s.start(socket, true) }

// Close cancels every statement, ends every connection, and waits for them.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(errShutdown)
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Server) start(socket net.Conn, trusted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		_ = socket.Close()
		return
	}
	if s.logins.Len() >= s.limits.MaxLogins {
		s.logins.Remove(s.logins.Front()).(*conn).hangUp(errCrowdedOut)
	}
	c := newConn(s, socket)
	c.queued = s.logins.PushBack(c)
	s.running.Go(func() {
		c.serve(trusted)
		s.mu.Lock()
		s.logins.Remove(c.queued)
		delete(s.sessions, c.id)
		s.mu.Unlock()
		_ = socket.Close()
	})
}

// admit gives c a place among the sessions, and its ID.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.limits.MaxSessions {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("The limit is %d connections.", s.limits.MaxSessions)
	}
	for c.id == 0 || s.sessions[c.id] != nil {
		s.lastID = s.lastID%math.MaxInt32 + 1
		c.id = s.lastID
	}
	s.logins.Remove(c.queued)
	s.sessions[c.id] = c
	return nil
}

// cancel serves a CancelRequest, which has no reply.
func (s *Server) cancel(id uint32, key []byte) {
	s.mu.Lock()
	c := s.sessions[id]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.cancelKey, key) == 1 && c.loggedIn.Load() {
		c.session.Cancel()
	}
}
