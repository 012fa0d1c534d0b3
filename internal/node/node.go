// Package node assembles Basalt's parts into a running process: its place in the cluster, the memory
// budget, the store, background maintenance, and the server that clients connect to.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/cluster"
	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/pgwire"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
)

// The user and the database that the first start creates.
const (
	Superuser = "basalt"
	Database  = session.FirstDatabase
)

// DefaultListen is where clients connect unless the node was ever told otherwise.
const DefaultListen = "127.0.0.1:5432"

// Config describes a node. The first start creates its Dir.
type Config struct {
	cluster.Config
	// Private is for a node that only LocalConfig reaches. Its memory budget is not remembered.
	Private bool
	// Held makes clients wait until Accept.
	Held bool
	// Password is the superuser's, at the first start of a cluster. If empty, one is generated.
	Password string
	Limits   pgwire.Limits
}

// Node is a running node.
type Node struct {
	cluster *cluster.Cluster
	engine  *session.Engine
	// server is nil without the SQL role, and listener on a private node too.
	server   *pgwire.Server
	listener net.Listener

	password Password

	// undo has what stops each part, in the order of starting.
	undo   []func() error
	closed sync.Once
}

// Start returns a node that is up. The context bounds only the start, which waits for admin nodes.
func Start(ctx context.Context, config Config) (*Node, error) {
	n := &Node{engine: new(session.Engine)}
	if err := n.start(ctx, config); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context, config Config) (err error) {
	defer sqlerr.Recover(&err)
	if err := n.prepare(config); err != nil {
		return err
	}
	n.onClose(n.cluster.Close)
	if err := n.cluster.Open(ctx, n.Addr()); err != nil {
		return err
	}
	if err := n.openStore(ctx); err != nil {
		return err
	}
	if n.password.Elsewhere = !n.cluster.Founder(); n.cluster.Founder() {
		if err := n.bootstrap(ctx, config.Password); err != nil {
			return err
		}
	}
	n.startRoles(config)
	if err := n.cluster.Announce(ctx); err != nil {
		return err
	}
	n.onClose(n.cluster.Hurry)
	if !config.Held {
		n.Accept()
	}
	return nil
}

// prepare takes what this machine might refuse, before the cluster hears of the node.
func (n *Node) prepare(config Config) (err error) {
	if config.Dir == "" {
		return errors.New("no data directory was given")
	}
	given := config.MemoryBytes
	if _, err := loopback(config.Listen); err != nil {
		return err
	}
	if _, err := MemoryBudget(cmp.Or(given, MinBudgetBytes)); err != nil {
		return err
	}
	e := n.engine
	if e.Dir, err = filepath.Abs(config.Dir); err != nil {
		return err
	}
	unlock, err := LockFolder(e.Dir)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, unlock)
	if config.Dir = e.Dir; config.Private {
		config.MemoryBytes = 0
	}
	if n.cluster, err = cluster.New(config.Config); err != nil {
		return err
	}
	settings := n.cluster.Settings()
	budget, err := MemoryBudget(cmp.Or(given, settings.MemoryBytes))
	if err != nil {
		return err
	}
	paceCollector(budget)
	if e.Pool, err = memory.NewPool(budget); err != nil {
		return err
	}
	e.Cluster, n.undo = n.cluster, append(n.undo, e.Pool.Close)

	switch servesSQL := settings.Roles.Has(member.SQL); {
	case config.Private && !servesSQL:
		return fmt.Errorf("node %q does not have the sql role: connect to one that has", settings.Name)
	case config.Private || !servesSQL:
		return nil
	}
	address, err := loopback(cmp.Or(settings.Listen, DefaultListen))
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err == nil {
		n.listener = listener
		n.onClose(func() { _ = listener.Close() })
	}
	return err
}

// openStore gives the node its tables. Every node has them, whatever its roles.
func (n *Node) openStore(ctx context.Context) (err error) {
	c, e := n.cluster, n.engine
	config := table.ClusterConfig{Backend: catalog.NewEtcd(c.Metadata()), Endpoint: c.Endpoint(), Roster: c.Roster(), Pool: e.Pool, Alone: c.Alone()}
	if self := c.Roster().Self(); self.Roles.Has(member.Foundation) {
		data, err := vfs.OpenDir(filepath.Join(e.Dir, "data"))
		if err != nil {
			return sqlerr.New(sqlerr.IOError, "could not open the data folder: %w", err)
		}
		config.Disk = foundation.NewLocal(self.Name, data)
	}
	if e.Store, err = table.Join(ctx, config); err != nil {
		return err
	}
	n.undo = append(n.undo, func() error {
		c.Leave()
		c.Endpoint().StopServing()
		return e.Store.Close()
	})
	return nil
}

func (n *Node) startRoles(config Config) {
	e, roles := n.engine, n.Settings().Roles
	e.Maintainer, e.Remote = maintain.New(e.Store), remote.Start(e.Store, e.Pool, e.Dir)
	e.Repairer = repair.New(repair.Config{
		Store: e.Store, Settings: e.RepairSettings, Maintainer: e.Maintainer,
		ConfirmRoster: func(ctx context.Context) { n.cluster.Nodes(ctx) },
	})
	n.onClose(e.Repairer.Close)
	if roles.Has(member.Admin) {
		n.lead(e.Maintainer.Run)
		n.lead(e.Repairer.Run)
	}
	if roles.Has(member.SQL) {
		n.server = pgwire.NewServer(e, config.Limits)
		n.onClose(n.server.Close)
	}
}

// lead runs work whenever this is the elected admin node.
func (n *Node) lead(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.cluster.Lead(ctx, work) })
	n.onClose(func() {
		stop()
		running.Wait()
	})
}

func (n *Node) onClose(stop func()) {
	n.undo = append(n.undo, func() error {
		stop()
		return nil
	})
}

// Accept lets clients in. It is called once, on a node that was Held.
func (n *Node) Accept() {
	if n.listener != nil {
		n.server.Listen(n.listener)
	}
}

// loopback resolves the address to listen on, if there is one. Connections are not encrypted, so
// beyond this machine the network could read the data and take over a session after its login.
func loopback(listen string) (*net.TCPAddr, error) {
	if listen == "" {
		return nil, nil
	}
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", listen, err)
	}
	if !address.IP.IsLoopback() {
		return nil, fmt.Errorf("cannot listen on %q: Basalt has no TLS, so it listens only on loopback; "+
			"use 127.0.0.1:%d, and reach it through an SSH tunnel or a TLS proxy", listen, address.Port)
	}
	return address, nil
}

// CatchUp makes a node of a cluster know of every other that is up.
func (n *Node) CatchUp(ctx context.Context) error { return n.cluster.CatchUp(ctx) }

// Run waits until ctx ends or the node cannot go on, as after DROP NODE, and closes it.
func (n *Node) Run(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case <-n.cluster.Context().Done():
		err = context.Cause(n.cluster.Context())
	}
	return errors.Join(err, n.Close())
}

// Close ends every session, rolling back what it has open, and stops the node. It may be called again.
func (n *Node) Close() (err error) {
	n.closed.Do(func() {
		for i := len(n.undo) - 1; i >= 0; i-- {
			err = errors.Join(err, n.undo[i]())
		}
	})
	return err
}

// Addr is the host and port on which the node listens for clients, or empty.
func (n *Node) Addr() string {
	if n.listener == nil {
		return ""
	}
	return n.listener.Addr().String()
}

// Settings are those in force.
func (n *Node) Settings() cluster.Settings { return n.cluster.Settings() }

// AdminAddr is where other nodes reach this one, or empty if it is alone.
func (n *Node) AdminAddr() string { return n.cluster.AdminAddr() }

// URL is where the superuser connects. It has no password.
func (n *Node) URL() string {
	return (&url.URL{Scheme: "postgres", User: url.User(Superuser), Host: n.Addr(), Path: Database}).String()
}

// MemoryBytes is the memory budget.
func (n *Node) MemoryBytes() int64 { return n.engine.Pool.Limit() }

// Password says where the superuser's password is to be found.
func (n *Node) Password() Password { return n.password }
