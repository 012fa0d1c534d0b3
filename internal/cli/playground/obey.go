package playground

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/cluster"
	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/sqlerr"
)

// order goes to a node's standard input.
type order struct {
	// CatchUp brings the roster up to date.
	CatchUp bool
	// Statements run as the superuser.
	Statements []string
	// Accept lets clients in.
	Accept bool
}

// Report comes from a node's standard output: one when it is up, and one for each order.
type Report struct {
	Failure string
	Dropped bool

	Addr, URL, AdminAddr string
	Password             node.Password
}

// Obey runs a node for a playground. It stops when the orders end, so even a playground that is
// killed leaves no node behind.
func Obey(ctx context.Context, config node.Config, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	orders := make(chan order)
	go func() {
		defer stop()
		for decoder := json.NewDecoder(in); ; {
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	report := func(r Report, err error) {
		if err != nil {
			r.Failure, r.Dropped = err.Error(), cluster.IsDropped(err)
			if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Hint != "" {
				r.Failure += "\n" + e.Hint
			}
		}
		_ = json.NewEncoder(out).Encode(r) // If the playground is gone, so are the orders.
	}
	config.Held = true
	n, err := node.Start(ctx, config)
	if err != nil {
		report(Report{}, err)
		return nil
	}
	report(Report{Addr: n.Addr(), URL: n.URL(), AdminAddr: n.AdminAddr(), Password: n.Password()}, nil)
	go func() {
		for o := range orders {
			report(Report{}, o.carryOut(ctx, n))
		}
	}()
	return n.Run(ctx)
}

func (o order) carryOut(ctx context.Context, n *node.Node) error {
	switch {
	case o.CatchUp:
		return n.CatchUp(ctx)
	case o.Accept:
		n.Accept()
		return nil
	}
	config, err := n.LocalConfig()
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, statement := range o.Statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
