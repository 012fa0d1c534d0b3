package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

// foundations names the Foundation nodes, whether up or down.
func (e *Engine) foundations() (names []string) {
	for _, m := range e.Store.Roster().Members() {
		if m.Roles.Has(member.Foundation) {
			names = append(names, m.Name)
		}
	}
	return names
}

func (e *Engine) checkFoundation(name string, location int) error {
	switch m, ok := member.Find(e.Store.Roster(), name); {
	case !ok:
		return sqlerr.New(sqlerr.UndefinedObject, "node %q does not exist", name).At(location).WithHint("See sys.nodes.")
	case !m.Roles.Has(member.Foundation):
		return sqlerr.New(sqlerr.WrongObjectType, "a cluster has only Foundation nodes, and %q is not one", name).At(location)
	}
	return nil
}

// nodeList reads an option that lists Foundation nodes.
func (e *Engine) nodeList(option bind.Option) (names []string, err error) {
	for name := range strings.SplitSeq(option.Value, ",") {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(names, name) {
			return nil, sqlerr.From(invalidValue("%s must list nodes once each, separated by commas: %q", option.Name, option.Value)).At(option.Location)
		}
		if err := e.checkFoundation(name, option.Location); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (p *Portal) cluster(c *bind.Command) (*catalog.Cluster, error) {
	if cluster := p.snapshot.Catalog().Cluster(c.Name.Text); cluster != nil {
		return cluster, nil
	}
	return nil, p.session.failOrSkip(sqlerr.New(sqlerr.UndefinedObject, "cluster %q does not exist", c.Name.Text).At(c.Name.Location), c.Conditional)
}

func (p *Portal) createCluster(c *bind.Command) error {
	if err := cmp.Or(c.Accept(catalog.SpaceOption, "participants"), require(c, catalog.SpaceOption)); err != nil {
		return err
	}
	engine := p.session.engine
	option, _ := c.Option(catalog.SpaceOption)
	space, err := p.space(option.Value, option.Location)
	if err != nil {
		return err
	}
	cluster := catalog.Cluster{Name: c.Name.Text, SpaceID: space.ID}
	if option, ok := c.Option("participants"); ok {
		nodes, err := engine.nodeList(option)
		if err != nil {
			return err
		}
		cluster = cluster.Only(nodes)
	}
	exists, foundations := p.snapshot.Catalog().Cluster(cluster.Name) != nil, engine.foundations()
	err = p.snapshot.Alter(func(e *catalog.Edit) error { return e.CreateCluster(&cluster, foundations) })
	return p.session.failOrSkip(err, c.Conditional && exists)
}

// clusterChanges has what ALTER CLUSTER can do with a list of nodes, by action or option.
var clusterChanges = map[string]func(catalog.Cluster, []string) catalog.Cluster{
	"ADD": catalog.Cluster.Adding, "DRAIN": catalog.Cluster.Draining, "participants": catalog.Cluster.Only,
}

func (p *Portal) alterCluster(c *bind.Command) error {
	if err := c.Accept("participants"); err != nil {
		return err
	}
	if c.Action == "" && len(c.Given) == 0 {
		return sqlerr.New(sqlerr.SyntaxError, "ALTER CLUSTER needs ADD NODE, DRAIN NODE or SET (participants = ...)")
	}
	cluster, err := p.cluster(c)
	if cluster == nil {
		return err
	}
	engine, change := p.session.engine, clusterChanges[c.Action]
	var nodes []string
	for _, target := range c.Targets {
		nodes, err = append(nodes, target.Text), cmp.Or(err, engine.checkFoundation(target.Text, target.Location))
	}
	for _, option := range c.Given {
		change = clusterChanges[option.Name]
		nodes, err = engine.nodeList(option)
	}
	if err != nil {
		return err
	}
	foundations := engine.foundations()
	return p.snapshot.Alter(func(e *catalog.Edit) error {
		return e.AlterCluster(cluster.ID, foundations, func(old catalog.Cluster) catalog.Cluster { return change(old, nodes) })
	})
}

func (p *Portal) dropCluster(c *bind.Command) error {
	cluster, err := p.cluster(c)
	if cluster == nil {
		return err
	}
	return p.snapshot.Alter(func(e *catalog.Edit) error { return e.DropCluster(cluster.ID) })
}

func (p *Portal) rebuildCluster(c *bind.Command) error {
	if err := p.requireAlone(c.Tag); err != nil {
		return err
	}
	cluster, err := p.cluster(c)
	if cluster == nil {
		return err
	}
	if err := p.commitAndGoOn(); err != nil {
		return err
	}
	written, err := p.session.engine.Repairer.Rebuild(p.ctx, cluster.SpaceID)
	if err == nil {
		p.session.notify(notice, sqlerr.New(sqlerr.SuccessfulCompletion, "segments rebuilt or moved: %d (%d bytes)", written.Segments, written.Bytes))
	}
	return err
}
