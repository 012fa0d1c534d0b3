package cluster

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	retryPause = 100 * time.Millisecond
	// patience is how long a statement looks for an admin node. It outlasts a paused one and an election.
	patience = 10 * time.Second
	// warnAfter is how long a start waits before it says what for.
	warnAfter = 5 * time.Second
)

// admin is the admin node to ask: this one if it can answer, or else the same one until that fails.
func (c *Cluster) admin() string {
	if name := c.asked.Load(); name != nil {
		return *name
	}
	return c.turnFrom("")
}

// turnFrom moves on from an admin node that has failed, unless someone has done so already. It
// takes each in turn, even those said to be down, since only an admin node can correct that.
func (c *Cluster) turnFrom(failed string) string {
	old := c.asked.Load()
	if old != nil && (*old != failed || failed == c.settings.Name) {
		return *old
	}
	admins := slices.DeleteFunc(c.state.Load().admins(), func(e entry) bool { return e.ID == c.id })
	if len(admins) == 0 {
		return failed
	}
	next := admins[max(slices.IndexFunc(admins, func(e entry) bool { return e.Name > failed }), 0)].Name
	c.asked.CompareAndSwap(old, &next)
	return next
}

// withAdmin tries one admin node after another, while they cannot be reached or their etcd does
// not answer, and while try says that its request may be sent again.
func (c *Cluster) withAdmin(ctx context.Context, try func(admin string) (repeatable bool, err error)) error {
	for start, attempt := time.Now(), 0; ; attempt++ {
		admin := c.admin()
		repeatable, err := try(admin)
		if _, lost := rpc.Unreachable(err); ctx.Err() != nil || !lost && !sqlerr.Is(err, sqlerr.Internal) {
			return err
		}
		c.turnFrom(admin)
		if !repeatable || time.Since(start) > patience || c.leaving.Load() && attempt >= len(c.state.Load().admins()) {
			return sqlerr.New(sqlerr.ConnectionFailure, "%s", err)
		}
		if !sleep(ctx, min(time.Duration(attempt)*retryPause/4, retryPause)) {
			return context.Cause(ctx)
		}
	}
}

// ask calls an admin node with a request that may be repeated.
func ask[Req, Reply any](ctx context.Context, c *Cluster, method rpc.Method[Req, Reply], request Req) (reply Reply, err error) {
	err = c.withAdmin(ctx, func(admin string) (bool, error) {
		reply, err = method.Call(ctx, c.endpoint, admin, request)
		return true, err
	})
	return reply, err
}

// insist asks until there is an answer or a refusal.
func insist[Req, Reply any](ctx context.Context, c *Cluster, method rpc.Method[Req, Reply], request Req) (reply Reply, err error) {
	err = persist(ctx, "an admin node", func() error {
		reply, err = ask(ctx, c, method, request)
		return err
	})
	return reply, err
}

// persist repeats a step of the start until it works or is refused, since nodes start in any order.
func persist(ctx context.Context, awaited string, step func() error) error {
	for warned := time.Now(); ; {
		err := step()
		if err == nil || IsDropped(err) || sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
			return err
		}
		if time.Since(warned) > warnAfter {
			slog.Warn("waiting for "+awaited, "error", err)
			warned = time.Now()
		}
		if !sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

func warnIfSlow(awaited string) (stop func() bool) {
	return time.AfterFunc(warnAfter, func() { slog.Warn("waiting for " + awaited) }).Stop
}

// sleep reports whether ctx has lasted.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
