package session

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

// maxPortals bounds the results that a session has open, each of which can hold threads and memory.
const maxPortals = 1000

var errTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")

// RowWriter takes a statement's rows. Calls come one at a time, from any goroutine.
type RowWriter interface {
	// WriteRows consumes a batch, which is valid only during the call.
	WriteRows(batch *vector.Batch) error
}

// Portal is one execution of a statement. It lives until it is closed or its transaction ends.
type Portal struct {
	session   *Session
	statement *Statement
	config    *config
	env       types.Env
	ctx       context.Context
	cancel    context.CancelCauseFunc
	// progress is set while the portal has something to report.
	progress atomic.Pointer[meter]

	// snapshot is nil for a statement that only controls the session. Tables lists what was read.
	snapshot *table.Statement
	tables   []catalog.ID
	params   *bind.Params
	bound    bind.Bound
	bindTime time.Duration
	fields   []bind.Field
	formats  Formats

	// numbersRows is set if a sequence gives values, which are to follow the order of the rows.
	numbersRows bool

	cursor *cursor
	// failed is set if Execute gave an error.
	done, failed bool
	// out takes the rows of the current Execute, and sent counts them.
	out  RowWriter
	sent int64
}

// Statement is what the portal executes.
func (p *Portal) Statement() *Statement { return p.statement }

// Fields describe the rows. They are nil if the statement returns none.
func (p *Portal) Fields() []bind.Field { return p.fields }

// Formats are those in which the client wants the rows.
func (p *Portal) Formats() Formats { return p.formats }

// Env has the settings by which to print the rows.
func (p *Portal) Env() *types.Env { return &p.env }

// Bind makes a portal, which replaces the last if it has no name.
func (s *Session) Bind(name string, statement *Statement, arguments Arguments, formats Formats) (*Portal, error) {
	switch {
	case name == "":
		s.ClosePortal(name)
	case s.portals[name] != nil:
		return nil, sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	case len(s.portals) >= maxPortals:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session may have at most %d open portals", maxPortals)
	}
	p := s.newPortal(statement)
	s.portals[name], p.formats = p, formats
	if !statement.prepared {
		return p, p.bind(nil, arguments)
	}
	if err := p.bind(&bind.Params{Types: statement.parameters}, arguments); err != nil {
		return nil, err
	}
	if !sameShape(p.fields, statement.fields) {
		return nil, ErrResultChanged
	}
	if p.fields == nil {
		return p, nil
	}
	return p, formats.check(len(p.fields), "result columns")
}

// Portal finds an open portal.
func (s *Session) Portal(name string) (*Portal, error) {
	if p := s.portals[name]; p != nil && (!s.txn.failed || bind.EndsTransaction(p.statement.tree)) {
		return p, nil
	}
	if s.txn.failed {
		return nil, errFailedTransaction
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

// ClosePortal closes a portal, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		delete(s.portals, name)
		p.close()
	}
}

func (s *Session) closePortals() {
	for name := range s.portals {
		s.ClosePortal(name)
	}
}

func (s *Session) newPortal(statement *Statement) *Portal {
	now := datetime.FromTime(time.Now())
	if s.txn.started == 0 {
		s.txn.started = now
	}
	p := &Portal{session: s, statement: statement}
	p.env = types.Env{TransactionTime: s.txn.started, StatementTime: now, User: s.user.Name, Database: s.database.Name, BackendID: s.id}
	p.configure()
	p.ctx, p.cancel = context.WithCancelCause(s.ctx)
	return p
}

// configure gives the statement the session's present settings.
func (p *Portal) configure() {
	c := p.session.settings.current
	p.config, p.env.Zone, p.env.DayFirst, p.env.ExtraFloatDigits, p.env.Setting = c, c.zone, c.dayFirst, c.extraFloatDigits, c.lookup
}

// close stops the statement and lets go of its snapshot. It may be called again.
func (p *Portal) close() {
	p.cancel(nil)
	if p.cursor != nil {
		<-p.cursor.ended
	}
	if p.snapshot != nil {
		p.snapshot.Close()
	}
	p.done, p.tables = true, nil
}

// work runs a step that the client can cancel and that statement_timeout bounds.
func (p *Portal) work(spent time.Duration, step func() error) (err error) {
	p.session.active.Store(p)
	defer p.session.active.Store(nil)
	if timeout := p.session.settings.current.timeout; timeout > 0 {
		defer time.AfterFunc(timeout-spent, func() { p.cancel(errTimeout) }).Stop()
	}
	if err = step(); sqlerr.Is(err, sqlerr.QueryCanceled) && p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	return err
}

func (p *Portal) bind(params *bind.Params, arguments Arguments) error {
	s, tree := p.session, p.statement.tree
	if p.statement.Empty() {
		return nil
	}
	if s.txn.failed && !bind.EndsTransaction(tree) {
		return errFailedTransaction
	}
	return p.work(0, func() (err error) {
		start := time.Now()
		if params != nil && !params.Infer {
			if params.Values, err = s.decoder.decode(arguments, params.Types, &p.env); err != nil {
				return err
			}
		}
		if !bind.Controls(tree) {
			if p.snapshot, err = s.snapshot(p.ctx); err != nil {
				return err
			}
			p.followSystem(p.snapshot.Catalog())
			p.env.Schema = p.currentSchema()
		} else {
			p.followSystem(p.definitionsForControl())
		}
		p.params = params
		if p.bound, err = bind.Statement(p.bindContext(params), tree); err == nil {
			p.fields, err = p.describe()
		}
		p.bindTime = time.Since(start)
		return err
	})
}

func (p *Portal) bindContext(params *bind.Params) *bind.Context {
	return &bind.Context{Ctx: p.ctx, Env: &p.env, Catalog: names{p}, Params: params}
}

func (p *Portal) describe() ([]bind.Field, error) {
	switch b := p.bound.(type) {
	case *bind.Select:
		if b.Fields == nil {
			return []bind.Field{}, nil // Rows of no columns are still rows.
		}
		return b.Fields, nil
	case *bind.Change:
		return b.Fields, nil
	case *bind.Show:
		return p.config.showFields(b)
	case *bind.Explain:
		return textFields("QUERY PLAN"), nil
	}
	return nil, nil
}

// Execute runs the portal, and returns its command tag. If limit is not zero and that many rows
// have gone to out, it stops with no tag, and a later call goes on.
func (p *Portal) Execute(limit int, out RowWriter) (tag string, err error) {
	p.out, p.sent = out, 0
	switch {
	case p.done && p.fields == nil:
		return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the portal has run, and cannot be run again")
	case p.done:
		return p.rowsTag(), nil
	}
	suspended, reads := false, p.snapshot != nil
	defer func() {
		if !suspended {
			p.close()
		}
	}()
	err = p.work(p.bindTime, func() (err error) {
		if p.cursor == nil {
			if err := p.lockTarget(); err != nil {
				return err
			}
		}
		switch {
		case p.fields == nil:
			tag, err = p.command()
			return err
		case p.cursor == nil && limit == 0:
			err = p.produce(p.emit)
		default:
			if p.cursor == nil {
				p.cursor = p.startCursor()
			}
			suspended, err = p.cursor.fetch(limit)
		}
		if !suspended {
			tag = p.rowsTag()
		}
		return err
	})
	if txn := &p.session.txn; reads && txn.store != nil {
		txn.used = true
	}
	p.failed = err != nil
	return tag, err
}

func (p *Portal) emit(batch *vector.Batch) error {
	p.sent += int64(batch.Len)
	return p.out.WriteRows(batch)
}

func (p *Portal) rowsTag() string {
	switch b := p.bound.(type) {
	case *bind.Change:
		return changeTag(b, p.sent)
	case *bind.Show:
		return "SHOW"
	case *bind.Explain:
		return "EXPLAIN"
	}
	return countTag("SELECT ", p.sent)
}

func countTag(command string, rows int64) string { return command + strconv.FormatInt(rows, 10) }
