package session

import (
	"context"
	"slices"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

// A client that has just closed its connection may still have a session, so DROP DATABASE looks
// again for a while before it gives up.
const (
	leaveTime     = 5 * time.Second
	leaveInterval = 10 * time.Millisecond
)

// FirstDatabase is the database that every cluster has.
const FirstDatabase = "basalt"

// NewDatabase is the change that creates a database, with its schema public.
func NewDatabase(name string) catalog.Change {
	database, public := &catalog.Database{Name: name}, &catalog.Schema{Name: "public"}
	return func(e *catalog.Edit) error {
		if err := e.CreateDatabase(database); err != nil {
			return err
		}
		if public.DatabaseID == 0 {
			public.DatabaseID = database.ID
		}
		return e.CreateSchema(public)
	}
}

func (p *Portal) mayAlterDatabases(command string) error {
	if err := p.requireAlone(command); err != nil {
		return err
	}
	if err := p.requireWritable(command); err != nil {
		return err
	}
	return p.session.requireSuperuser("create or drop a database")
}

func (p *Portal) createDatabase(create *bind.CreateDatabase) error {
	if err := p.mayAlterDatabases("CREATE DATABASE"); err != nil {
		return err
	}
	if err := p.snapshot.Alter(NewDatabase(create.Name)); err != nil {
		return err
	}
	return p.session.commit()
}

func (p *Portal) dropDatabase(drop *bind.DropDatabase) error {
	if err := p.mayAlterDatabases("DROP DATABASE"); err != nil {
		return err
	}
	s := p.session
	database := p.snapshot.Catalog().Database(drop.Name)
	switch {
	case database == nil:
		return s.failOrSkip(noDatabase(drop.Name), drop.IfExists)
	case database.ID == s.database.ID:
		return sqlerr.New(sqlerr.ObjectInUse, "cannot drop the currently open database")
	case database.Name == FirstDatabase:
		return sqlerr.New(sqlerr.ObjectInUse, "cannot drop database %q, to which the server's own tools connect", drop.Name)
	}
	for deadline := time.Now().Add(leaveTime); ; time.Sleep(leaveInterval) {
		err := p.dropUnused(database)
		switch {
		case !sqlerr.Is(err, sqlerr.ObjectInUse) || time.Now().After(deadline):
			return err
		case p.ctx.Err() != nil:
			return p.ctx.Err()
		}
	}
}

// inUseMethod asks a SQL node whether it has sessions in a database. It is served from the
// node's first session on.
var inUseMethod = rpc.Method[catalog.ID, bool]{Plane: rpc.Admin, Name: "session.in-use"}

func (e *Engine) inUse(_ context.Context, database catalog.ID) (bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.connected[database] > 0, nil
}

func (p *Portal) dropUnused(database *catalog.Database) error {
	engine := p.session.engine
	// A node that does not answer cannot keep the database. Its sessions find it empty.
	elsewhere := slices.ContainsFunc(member.Up(engine.Store.Roster(), member.SQL), func(node string) bool {
		used, _ := inUseMethod.Call(p.ctx, engine.Store.Endpoint(), node, database.ID)
		return used
	})
	engine.mu.Lock()
	defer engine.mu.Unlock()
	if elsewhere || engine.connected[database.ID] > 0 {
		return sqlerr.New(sqlerr.ObjectInUse, "database %q is being accessed by other users", database.Name)
	}
	if err := p.snapshot.Alter(func(e *catalog.Edit) error { return e.DropDatabase(database.ID) }); err != nil {
		return err
	}
	return p.session.commit()
}
