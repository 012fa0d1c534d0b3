package session

import (
	"context"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

func init() {
	commands["DROP NODE"] = (*Portal).dropNode
	systemTables["nodes"] = systemTable{slices.Concat(
		textColumns("name", "roles", "state"), columnsOf(types.TimestampTZ, "since"), textColumns("zone"),
		columnsOf(types.Bool, "leader"), textColumns("etcd", "sql_addr", "admin_addr", "data_addr", "version"),
		columnsOf(types.Int4, "protocol")), listNodes}
	systemTables["traffic"] = systemTable{slices.Concat(textColumns("node"), countColumns("sent_bytes", "received_bytes")), listTraffic}
}

func listNodes(ctx context.Context, p *Portal) (rows [][]types.Value) {
	for _, n := range p.session.engine.Cluster.Nodes(ctx) {
		state := "down"
		if n.Up {
			state = "up"
		}
		rows = append(rows, []types.Value{
			text(n.Name), text(n.Roles.String()), text(state), types.IntValue(datetime.FromTime(n.Since)), text(n.Zone),
			types.BoolValue(n.Leader), text(n.Etcd), text(n.SQLAddr), text(n.AdminAddr), text(n.DataAddr), text(n.Version),
			count(int64(n.Protocol.Current)),
		})
	}
	return rows
}

// listTraffic has a row for each node that answers.
func listTraffic(ctx context.Context, p *Portal) [][]types.Value {
	store := p.session.engine.Store
	nodes := member.Up(store.Roster(), 0)
	rows := make([][]types.Value, len(nodes))
	var asked sync.WaitGroup
	for i, node := range nodes {
		asked.Go(func() {
			if t, err := rpc.TrafficMethod.Call(ctx, store.Endpoint(), node, struct{}{}); err == nil {
				rows[i] = []types.Value{text(node), count(t.SentBytes), count(t.ReceivedBytes)}
			}
		})
	}
	asked.Wait()
	return slices.DeleteFunc(rows, func(row []types.Value) bool { return row == nil })
}

func (p *Portal) dropNode(c *bind.Command) error {
	if err := p.requireAlone(c.Tag); err != nil {
		return err
	}
	if err := c.Accept(); err != nil {
		return err
	}
	if err := p.requireDispensable(c.Name.Text); err != nil {
		return err
	}
	err := p.session.engine.Cluster.Drop(p.ctx, c.Name.Text)
	if sqlerr.Is(err, sqlerr.UndefinedObject) {
		return p.session.failOrSkip(err, c.Conditional)
	}
	return err
}

// requireDispensable refuses to give up a node without which some rows could never be read again.
func (p *Portal) requireDispensable(name string) error {
	snapshot, roster := p.snapshot.Catalog(), p.session.engine.Cluster.Roster()
	dropped := func(node string) bool {
		_, known := member.Find(roster, node)
		return !known
	}
	survives := func(part *catalog.Part, lost func(node string) bool) bool {
		if part.Run != nil {
			return slices.ContainsFunc(part.Run.Nodes, func(node string) bool { return !lost(node) })
		}
		return part.Group.Stored().Tolerance(func(m catalog.Member) bool { return lost(m.Node) }) >= 0
	}
	for table, contents := range snapshot.Stored() {
		for part := range contents.Units() {
			if survives(part, dropped) && !survives(part, func(node string) bool { return node == name || dropped(node) }) {
				return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop node %q, because rows of table %q would be lost", name, table.Name).
					WithHint("Start the node and drain it. If it is gone for good, truncate or drop the table first.")
			}
		}
	}
	return nil
}
