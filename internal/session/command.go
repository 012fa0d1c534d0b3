package session

import (
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

// commands carries out the statements of Basalt's own, by tag.
var commands = map[string]func(*Portal, *bind.Command) error{
	"CREATE STORAGESPACE": (*Portal).createSpace,
	"ALTER STORAGESPACE":  (*Portal).alterSpace,
	"DROP STORAGESPACE":   (*Portal).dropSpace,
	"CREATE CLUSTER":      (*Portal).createCluster,
	"ALTER CLUSTER":       (*Portal).alterCluster,
	"DROP CLUSTER":        (*Portal).dropCluster,
	"REBUILD CLUSTER":     (*Portal).rebuildCluster,
}

// administer runs a statement of Basalt's own. They all change the whole cluster.
func (p *Portal) administer(c *bind.Command) error {
	run := commands[c.Tag]
	if run == nil {
		return sqlerr.Unsupported("%s", c.Tag)
	}
	if err := p.requireWritable(c.Tag); err != nil {
		return err
	}
	if err := p.session.requireSuperuser("run " + c.Tag); err != nil {
		return err
	}
	// Listing the nodes brings the roster up to date, so that one which has just joined counts.
	p.session.engine.Cluster.Nodes(p.ctx)
	return run(p, c)
}
