// Package playground runs a whole cluster on one machine, with a process for each node.
package playground

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/cluster"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/node"
)

const (
	// A node is killed if it takes this long to stop, which loses nothing that was committed.
	stopGrace     = 5 * time.Second
	leftoverGrace = time.Second
	tokenLifetime = time.Hour
)

// Config describes one start of a playground.
type Config struct {
	Dir string
	Layout
	// ProfileAddress is the first node's address for Go profiles, or empty.
	ProfileAddress string
	// Log takes the nodes' messages.
	Log io.Writer
}

// Playground is a running cluster.
type Playground struct {
	// SQL has the reports of the SQL nodes.
	SQL         []Report
	Password    node.Password
	MemoryBytes int64

	dir    string
	plan   plan
	nodes  []*process
	log    *log.Logger
	unlock func() error
}

// Start returns once every node is up and clients can connect.
func Start(ctx context.Context, config Config) (*Playground, error) {
	unlock, err := node.LockFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	p := &Playground{dir: config.Dir, log: log.New(config.Log, "", 0), unlock: unlock}
	if err := p.start(ctx, config); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Playground) start(ctx context.Context, config Config) (err error) {
	if p.plan, err = recall(config); err != nil {
		return err
	}
	if p.MemoryBytes, err = node.MemoryBudget(p.plan.MemoryBytes); err != nil {
		return err
	}
	if p.nodes, err = p.plan.nodes(config, p.MemoryBytes); err != nil {
		return err
	}
	if err := stopAll(p.nodes, leftoverGrace); err != nil {
		return err
	}
	if err := p.startNodes(ctx); err != nil {
		return err
	}
	var servers []*process
	for _, n := range p.running() {
		if err := n.command(ctx, order{CatchUp: true}); err != nil {
			return err
		}
		if n.watched.Store(true); n.role == member.SQL {
			servers, p.SQL = append(servers, n), append(p.SQL, n.up)
		} else if n.role == member.Admin && !n.up.Password.Elsewhere {
			p.Password = n.up.Password
		}
	}
	if len(servers) == 0 {
		return errors.New("every SQL node was dropped: add one with a larger --sql")
	}
	if nodes := p.count(member.Foundation); nodes > 1 && !p.plan.HasSpace {
		if err := servers[0].command(ctx, order{Statements: spaceStatements(nodes)}); err != nil {
			return err
		}
		p.plan.HasSpace = true
	}
	p.plan.Started = true
	if err := cluster.WriteFile(filepath.Join(p.dir, planFile), p.plan); err != nil {
		return err
	}
	for _, n := range servers {
		if err := n.command(ctx, order{Accept: true}); err != nil {
			return err
		}
	}
	return nil
}

// startNodes starts the admin nodes that the cluster has already, which need each other, and the
// rest as soon as one of those can take them in.
func (p *Playground) startNodes(ctx context.Context) error {
	first := slices.DeleteFunc(slices.Clone(p.nodes), func(n *process) bool { return n.role != member.Admin || !cluster.HasJoined(n.dir) })
	if len(first) == 0 && p.plan.Started {
		return fmt.Errorf("the admin nodes' folders in %q, which had the metadata, are missing", p.dir)
	} else if len(first) == 0 {
		first = p.nodes[:1]
	}
	group, ctx := errgroup.WithContext(ctx)
	hosts := make(chan *process, len(p.nodes))
	launch := func(n *process, join, token string) {
		started := n.start(join, token, p.log)
		group.Go(func() (err error) {
			if started != nil {
				return started
			}
			if n.up, err = n.await(ctx); err == nil && !n.up.Dropped {
				hosts <- n
			}
			return err
		})
	}
	for _, n := range first {
		launch(n, "", "")
	}
	select {
	case host := <-hosts:
		token, err := cluster.NewToken(host.dir, tokenLifetime)
		if err != nil {
			return err
		}
		for _, n := range p.nodes {
			if n.cmd == nil {
				launch(n, host.up.AdminAddr, token)
			}
		}
	case <-ctx.Done():
	}
	return group.Wait()
}

// running leaves out the nodes that were dropped.
func (p *Playground) running() []*process {
	return slices.DeleteFunc(slices.Clone(p.nodes), func(n *process) bool { return n.up.Dropped })
}

func (p *Playground) count(role member.Role) int {
	return len(slices.DeleteFunc(p.running(), func(n *process) bool { return n.role != role }))
}

// Summary lists the nodes, for people.
func (p *Playground) Summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Its nodes are %d sql, %d foundation, %d loader and %d admin.",
		p.count(member.SQL), p.count(member.Foundation), p.count(member.Loader), p.count(member.Admin))
	for _, n := range p.nodes {
		if n.up.Dropped {
			fmt.Fprintf(&text, "\n%s was dropped, and stays off.", n.name)
		} else if n.role == member.SQL && len(p.SQL) > 1 {
			fmt.Fprintf(&text, "\n%s is on %s.", n.name, n.up.Addr)
		}
	}
	return text.String()
}

// Close stops the nodes, each before those that it needs.
func (p *Playground) Close() (err error) {
	for _, roles := range []member.Role{member.SQL, member.Loader | member.Foundation, member.Admin} {
		err = errors.Join(err, stopAll(slices.DeleteFunc(slices.Clone(p.nodes), func(n *process) bool { return !roles.Has(n.role) }), stopGrace))
	}
	return errors.Join(err, p.unlock())
}

func stopAll(nodes []*process, grace time.Duration) error {
	failures := make([]error, len(nodes))
	var stopping sync.WaitGroup
	for i, n := range nodes {
		stopping.Go(func() { failures[i] = n.stop(grace) })
	}
	stopping.Wait()
	return errors.Join(failures...)
}
