package suite

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
)

// phase is what each node of a cluster did during the load, or during the queries.
type phase struct {
	name  string
	nodes map[string]engine.Work
}

// meter runs work and, if the engine is a cluster, adds what its nodes did to the outcome.
func (o *outcome) meter(ctx context.Context, e engine.Engine, name string, work func() error) error {
	playground, ok := e.(*engine.Playground)
	if !ok {
		return work()
	}
	before, err := playground.Work(ctx)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	nodes, err := playground.Work(ctx)
	for node, after := range nodes {
		nodes[node] = after.Since(before[node])
	}
	o.phases = append(o.phases, phase{name, nodes})
	return err
}

// measureLosses follows a cluster's healthy queries. It returns the outcome of the queries with
// nodes down, if they are asked for, and adds the rebuild to the healthy outcome.
func (r *round) measureLosses(ctx context.Context, healthy *outcome, references map[int]answer.Reference) (degraded []*outcome) {
	if r.opts.Kill > 0 {
		o := &outcome{kind: healthy.kind, down: r.opts.Kill, queries: map[int]timing{}}
		o.err = r.measure(ctx, o, references)
		healthy.phases, degraded = append(healthy.phases, o.phases...), append(degraded, o)
	}
	if r.opts.Shape.Parity > 0 {
		healthy.err = r.rebuild(ctx, healthy)
	}
	return degraded
}

func (r *round) rebuild(ctx context.Context, o *outcome) error {
	dir := r.engineDir(o.kind)
	// Data that was not rebuilt whole is not kept.
	marker, aside := dir+".loaded", dir+".rebuilding"
	if err := os.Rename(marker, aside); err != nil {
		return err
	}
	e, err := o.kind.Start(ctx, r.opts.Config, dir)
	if err != nil {
		return err
	}
	err = o.meter(ctx, e, "Rebuild", func() (err error) {
		o.rebuilt, err = e.(*engine.Playground).Rebuild(ctx, max(r.opts.Kill, 1))
		return err
	})
	if err := errors.Join(err, e.Stop()); err != nil {
		return fmt.Errorf("rebuilding: %w", err)
	}
	return os.Rename(aside, marker)
}

// nodeFolders measures a subfolder of each node of a playground.
func nodeFolders(dir, sub string) (bytes map[string]uint64, err error) {
	entries, err := os.ReadDir(dir)
	bytes = map[string]uint64{}
	for _, entry := range entries {
		if entry.IsDir() {
			usage, usageErr := engine.DiskUsage(filepath.Join(dir, entry.Name(), sub))
			bytes[entry.Name()], err = usage.Bytes, errors.Join(err, usageErr)
		}
	}
	return bytes, err
}

func (r *round) reportNodes(out *report.Report, o *outcome) {
	shape := r.opts.Shape
	out.Note("The cluster has %d Foundation nodes, width %d and parity %d. Queries covers all %d runs of each.",
		shape.Foundation, shape.Width, shape.Parity, 1+r.opts.Runs)
	header := []string{"Node", "Stored, MB"}
	for _, p := range o.phases {
		header = append(header, p.name+": CPU, s", "sent, MB", "received, MB")
	}
	var rows [][]string
	for _, node := range slices.Sorted(maps.Keys(o.nodeBytes)) {
		row := []string{node, report.Megabytes(o.nodeBytes[node])}
		for _, p := range o.phases {
			if work, up := p.nodes[node]; up {
				row = append(row, fmt.Sprintf("%.2f", work.CPU.Seconds()), report.Megabytes(work.Sent), report.Megabytes(work.Received))
			} else {
				row = append(row, "down", "", "")
			}
		}
		rows = append(rows, row)
	}
	out.Table(header, rows)
	if b := o.rebuilt; b.Bytes > 0 && b.Scrub > 0 {
		out.Note("REBUILD CLUSTER restored %s MB in %.2f s: %.0f MB/s. That includes a scrub of every node, which alone takes %.2f s.",
			report.Megabytes(b.Bytes), b.Time.Seconds(), float64(b.Bytes)/1e6/b.Time.Seconds(), b.Scrub.Seconds())
	}
}
