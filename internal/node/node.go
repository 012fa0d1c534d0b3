// Package node assembles Basalt's parts into a running process: the memory budget, the store with
// its metadata, background maintenance, and the server that clients connect to.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"sync"

	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/pgwire"
	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// The user and the database that the first start creates.
const (
	Superuser = "basalt"
	Database  = session.FirstDatabase
)

// Config describes a node.
type Config struct {
	// Dir is the data directory. The first start creates it.
	Dir string
	// Listen is the host and port for clients. If empty, only LocalConfig reaches the node.
	Listen string
	// MemoryBytes is the budget; zero takes a share of the machine's or cgroup's memory.
	MemoryBytes int64
	// Password is the superuser's, at the first start. If empty, one is generated.
	Password string
	Limits   pgwire.Limits
}

// Node is a running cluster of one.
type Node struct {
	engine *session.Engine
	server *pgwire.Server
	addr   string

	passwordFile    string
	passwordIgnored bool

	// undo has what stops each part, in the order of starting.
	undo   []func() error
	closed sync.Once
}

// Start returns a node that is ready for clients. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Node, error) {
	n := new(Node)
	if err := n.start(ctx, config); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context, config Config) (err error) {
	defer sqlerr.Recover(&err)
	if config.Dir == "" {
		return errors.New("no data directory was given")
	}
	address, err := loopback(config.Listen)
	if err != nil {
		return err
	}
	budget, err := memoryBudget(config.MemoryBytes)
	if err != nil {
		return err
	}
	paceCollector(budget)

	e := new(session.Engine)
	if e.Dir, err = filepath.Abs(config.Dir); err != nil {
		return err
	}
	if e.Pool, err = memory.NewPool(budget); err != nil {
		return err
	}
	n.engine, n.undo = e, append(n.undo, e.Pool.Close)
	if e.Store, err = table.Open(ctx, table.Config{Dir: e.Dir, Pool: e.Pool}); err != nil {
		return err
	}
	n.undo = append(n.undo, e.Store.Close)
	if err := n.bootstrap(ctx, config.Password); err != nil {
		return err
	}
	e.Maintainer = maintain.Start(e.Store)
	e.Remote = remote.Start(e.Store, e.Pool, e.Dir)
	n.server = pgwire.NewServer(e, config.Limits)
	n.undo = append(n.undo, func() error {
		n.server.Close()
		e.Maintainer.Close()
		return nil
	})
	if address == nil {
		return nil
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	n.addr = listener.Addr().String()
	n.server.Listen(listener)
	return nil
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

// Close ends every session, rolling back what it has open, and stops the node. It may be called again.
func (n *Node) Close() (err error) {
	n.closed.Do(func() {
		for i := len(n.undo) - 1; i >= 0; i-- {
			err = errors.Join(err, n.undo[i]())
		}
	})
	return err
}

// Addr is the host and port that the node listens on, or empty.
func (n *Node) Addr() string { return n.addr }

// URL is where the superuser connects. It has no password.
func (n *Node) URL() string {
	return (&url.URL{Scheme: "postgres", User: url.User(Superuser), Host: n.addr, Path: Database}).String()
}

// MemoryBytes is the memory budget.
func (n *Node) MemoryBytes() int64 { return n.engine.Pool.Limit() }

// PasswordFile is where the superuser's password is kept, or empty if it was not generated.
func (n *Node) PasswordFile() string { return n.passwordFile }

// PasswordIgnored reports whether Config.Password is not the password that an earlier start set.
func (n *Node) PasswordIgnored() bool { return n.passwordIgnored }
