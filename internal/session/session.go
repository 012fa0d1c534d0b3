// Package session runs one client's statements: it keeps the settings, the transaction, the
// prepared statements and the portals, and carries out whatever the binder makes of a statement.
//
// The steps are those of PostgreSQL's extended protocol, and a simple query takes the same ones:
//
//	Parse or Prepare   text -> Statement
//	Bind               Statement, arguments and a snapshot -> Portal
//	Execute            Portal -> rows and a command tag
//	Sync               commits, unless a transaction block is open
//
// After any error the caller calls Fail.
package session

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/cluster"
	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// Engine is what a node's sessions share.
type Engine struct {
	Cluster    *cluster.Cluster
	Store      *table.Store
	Pool       *memory.Pool
	Maintainer *maintain.Maintainer
	Repairer   *repair.Repairer
	// Remote runs fragments of queries on other nodes.
	Remote *remote.Service
	// Dir is the data directory, which no statement may write into.
	Dir string

	// mu orders logins with DROP DATABASE.
	mu        sync.Mutex
	connected map[catalog.ID]int
}

// Login is who a session is for. The caller has checked the password.
type Login struct {
	ID             int32
	User, Database string
	// Settings are the client's own starting values, by lower-case name.
	Settings map[string]string
}

// Client is the other end of a session.
type Client interface {
	// Notice sends a NOTICE or WARNING.
	Notice(severity string, notice *sqlerr.Error)
	// CopyIn asks for the data of a COPY. Reads end with ctx.
	CopyIn(ctx context.Context, binary bool, columns int) (io.ReadCloser, error)
	// CopyOut starts sending the data of a COPY.
	CopyOut(binary bool, columns int) CopyWriter
}

// CopyWriter takes the data of a COPY TO.
type CopyWriter interface {
	// WriteRecords has appendRecord print records 0 to n-1.
	WriteRecords(n int, appendRecord func(dst []byte, i int) []byte) error
	// Close says that the data is complete.
	Close() error
}

// Session is one client's state. Apart from Cancel and Progress, one goroutine uses it.
type Session struct {
	engine   *Engine
	client   Client
	ctx      context.Context
	id       int32
	user     *catalog.User
	database *catalog.Database

	settings   settings
	txn        transaction
	statements map[string]*Statement
	portals    map[string]*Portal
	decoder    decoder
	// active is the portal that is being bound or executed.
	active atomic.Pointer[Portal]
}

// Verifier returns a user's stored password, or nothing if there is no such user.
func (e *Engine) Verifier(user string) string {
	if found := e.Store.Catalog().User(user); found != nil {
		return found.Verifier
	}
	return ""
}

// Connect starts a session, whose statements all end with ctx.
func (e *Engine) Connect(ctx context.Context, login Login, client Client) (_ *Session, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	snapshot := e.Store.Catalog()
	s := &Session{
		engine: e, client: client, ctx: ctx, id: login.ID, user: snapshot.User(login.User), database: snapshot.Database(login.Database),
		statements: map[string]*Statement{}, portals: map[string]*Portal{},
	}
	if s.user == nil {
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q does not exist", login.User)
	}
	if s.database == nil {
		return nil, noDatabase(login.Database)
	}
	if s.settings, err = newSettings(login, s.user.Superuser); err != nil {
		return nil, err
	}
	s.settings.adopt(snapshot.Settings())
	if e.connected == nil {
		e.connected = map[catalog.ID]int{}
		inUseMethod.Handle(e.Store.Endpoint(), e.inUse)
	}
	e.connected[s.database.ID]++
	return s, nil
}

// Close rolls back what is open, and ends the session.
func (s *Session) Close() {
	s.rollback()
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.connected[s.database.ID]--; e.connected[s.database.ID] == 0 {
		delete(e.connected, s.database.ID)
	}
}

// Cancel stops the statement that is running, if there is one.
func (s *Session) Cancel() {
	if p := s.active.Load(); p != nil {
		p.cancel(nil)
	}
}

// Progress is the fraction that is done of the running statement, if the session asks for reports.
func (s *Session) Progress() (fraction float64, ok bool) {
	if p := s.active.Load(); p != nil {
		if m := p.progress.Load(); m != nil && time.Now().After(m.since) {
			return min(m.fraction(), 1), true
		}
	}
	return 0, false
}

func (s *Session) notify(level string, message *sqlerr.Error) {
	if slices.Index(messageLevels, level) >= s.settings.current.messageLevel {
		s.client.Notice(strings.ToUpper(level), message)
	}
}

// failOrSkip returns err, unless IF EXISTS or IF NOT EXISTS makes a notice of it.
func (s *Session) failOrSkip(err error, skip bool) error {
	if !skip {
		return err
	}
	s.notify(notice, sqlerr.New(sqlerr.SuccessfulCompletion, "%s, skipping", err))
	return nil
}

func (s *Session) requireSuperuser(action string) error {
	if !s.user.Superuser {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", action).WithDetail("Only a superuser may.")
	}
	return nil
}
