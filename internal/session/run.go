package session

import (
	"cmp"
	"runtime"
	"time"

	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sql/execute"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

// quietTime is how long a statement runs before it reports progress.
const quietTime = 100 * time.Millisecond

// produce runs a statement that returns rows.
func (p *Portal) produce(emit func(*vector.Batch) error) error {
	switch b := p.bound.(type) {
	case *bind.Show:
		return p.session.show(b, emit)
	case *bind.Change:
		_, err := p.write(b, p.query, emit)
		return err
	case *bind.Explain:
		lines, err := p.explain(b)
		if err != nil {
			return err
		}
		return emit(textBatch(lines))
	}
	return p.query(p.bound.(*bind.Select).Query, emit)
}

// command runs a statement that returns no rows.
func (p *Portal) command() (tag string, err error) {
	s := p.session
	switch b := p.bound.(type) {
	case *bind.Change:
		rows, err := p.write(b, p.query, nil)
		return changeTag(b, rows), err
	case *bind.CopyFrom:
		rows, err := p.copyFrom(b)
		return countTag("COPY ", rows), err
	case *bind.CopyTo:
		rows, err := p.copyTo(b)
		return countTag("COPY ", rows), err
	case *bind.Begin:
		return b.Tag, s.begin(b)
	case *bind.End:
		return s.end(b)
	case *bind.Savepoint:
		return "SAVEPOINT", s.savepoint(b.Name)
	case *bind.Release:
		return "RELEASE", s.release(b.Name)
	case *bind.RollbackTo:
		return "ROLLBACK", s.rollbackTo(b.Name)
	case *bind.Set:
		return b.Tag, s.set(b, p.inBlock())
	case *bind.AlterSystem:
		return "ALTER SYSTEM", p.alterSystem(b)
	case *bind.ResetAll:
		s.settings.resetAll()
		return "RESET", nil
	case *bind.Discard:
		return b.Tag, s.discard(p, b)
	case *bind.Deallocate:
		return s.deallocate(b.Name)
	case *bind.Close:
		return s.closeCursor(b.Name)
	case *bind.CreateDatabase:
		return "CREATE DATABASE", p.createDatabase(b)
	case *bind.DropDatabase:
		return "DROP DATABASE", p.dropDatabase(b)
	case *bind.CreateSchema:
		return "CREATE SCHEMA", p.createSchema(b)
	case *bind.DropSchemas:
		return "DROP SCHEMA", p.dropSchemas(b)
	case *bind.CreateTable:
		return p.createTable(b, p.query)
	case *bind.CreateView:
		return "CREATE VIEW", p.createView(b)
	case *bind.DropRelations:
		return p.dropRelations(b)
	case *bind.CreateIndex:
		return "CREATE INDEX", p.createIndex(b)
	case *bind.DropIndexes:
		return "DROP INDEX", p.dropIndexes(b)
	case *bind.Truncate:
		return "TRUNCATE TABLE", p.truncate(b)
	case *bind.Alter:
		return p.alter(b)
	case *bind.Command:
		return b.Tag, p.administer(b)
	case *bind.Vacuum:
		return p.vacuum(b)
	}
	return "", sqlerr.New(sqlerr.Internal, "no way to run a %T", p.bound)
}

func (s *Session) deallocate(name string) (tag string, err error) {
	if name == "" {
		clear(s.statements)
		return "DEALLOCATE ALL", nil
	}
	_, err = s.Statement(name)
	s.CloseStatement(name)
	return "DEALLOCATE", err
}

func (s *Session) closeCursor(name string) (tag string, err error) {
	if name == "" {
		s.closePortals()
		return "CLOSE CURSOR ALL", nil
	}
	_, err = s.Portal(name)
	s.ClosePortal(name)
	return "CLOSE CURSOR", err
}

// runner runs a query. A statement that holds a query takes one, so that EXPLAIN can look on.
type runner func(query *plan.Query, emit func(*vector.Batch) error) error

func (p *Portal) query(query *plan.Query, emit func(*vector.Batch) error) error {
	program, err := p.compile(query)
	if err != nil {
		return err
	}
	return program.Run(p.ctx, emit)
}

func (p *Portal) compile(query *plan.Query) (*execute.Program, error) {
	options := execute.Options{Env: &p.env, Pool: p.session.engine.Pool, Workers: cmp.Or(p.config.threads, runtime.GOMAXPROCS(0))}
	if p.numbersRows {
		options.Workers = 1
	}
	options.Cluster, options.FewRows = p.session.engine.Remote, int64(p.config.distributeRows)
	if _, loading := p.bound.(*bind.CopyFrom); p.config.reportProgress && !loading {
		options.Progress = new(execute.Progress)
		p.reportProgress(options.Progress.Fraction)
	}
	return execute.Prepare(p.ctx, query, options)
}

func (p *Portal) reportProgress(fraction func() float64) {
	p.progress.Store(&meter{since: time.Now().Add(quietTime), fraction: fraction})
}

// meter measures a statement's progress, for any goroutine.
type meter struct {
	since    time.Time
	fraction func() float64
}
