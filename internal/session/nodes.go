package session

import (
	"context"
	"slices"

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

func (p *Portal) dropNode(c *bind.Command) error {
	if err := p.requireAlone(c.Tag); err != nil {
		return err
	}
	if err := c.Accept(); err != nil {
		return err
	}
	err := p.session.engine.Cluster.Drop(p.ctx, c.Name.Text)
	if sqlerr.Is(err, sqlerr.UndefinedObject) {
		return p.session.failOrSkip(err, c.Conditional)
	}
	return err
}
