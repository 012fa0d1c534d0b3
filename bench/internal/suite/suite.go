// Package suite measures a set of queries over a set of tables on several
// engines. A workload of that shape only has to describe itself as a Suite.
//
// Each suite has a folder that is kept between rounds:
//
//	csv/              the generated input
//	sql/              schema.sql, load.sql and the queries, to run by hand
//	answers/          the reference answers, by hash of the query
//	ENGINE/           an engine's data
//	ENGINE.loaded     the statements that loaded it, written once they have run
//	ENGINE.log        what its process printed
package suite

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
)

// Options are the user's choices that apply to every workload.
type Options struct {
	engine.Config
	// Engines are measured in this order, and compared with the first.
	Engines []*engine.Kind
	// Reload lists the engines whose kept data is loaded afresh.
	Reload []*engine.Kind
	// Queries are the numbers of the queries to run; none means all.
	Queries []int
	// Runs is the number of timed runs after a query's first.
	Runs int
	// Timeout bounds one run of a query.
	Timeout time.Duration
	// Kill is how many of a cluster's Foundation nodes are down in a second round of its queries.
	Kill int
}

// A Suite is tables and the queries over them.
type Suite struct {
	Title string
	// Folder names the suite's folder. Different input needs a different name.
	Folder string
	// Variant tells apart different table definitions over the same input.
	Variant string
	// Tables leave CSV empty: it is csv/NAME.csv.
	Tables  []engine.Table
	Queries []Query
	// Generate writes NAME.csv into dir for each table.
	Generate func(ctx context.Context, dir string) error
	// Translate, if set, respells a query for an engine's dialect.
	Translate func(kind *engine.Kind, sql string) string
}

// A Query is one SELECT, in PostgreSQL's dialect.
type Query struct {
	Number int
	Title  string
	SQL    string
}

func (q Query) String() string {
	if q.Title == "" {
		return fmt.Sprintf("Q%d", q.Number)
	}
	return fmt.Sprintf("Q%d %s", q.Number, q.Title)
}

// round is one run of a Suite.
type round struct {
	Suite
	opts Options
	dir  string
}

// outcome is what a round learned about one engine.
type outcome struct {
	kind *engine.Kind
	// err is a failure to load, start or stop.
	err error
	// loadTime is zero if the data was kept from an earlier round.
	loadTime            time.Duration
	loadPeak, queryPeak uint64
	stored, meta        uint64
	queries             map[int]timing

	// The rest is for a cluster, of which down nodes were killed before the queries.
	down      int
	phases    []phase
	nodeBytes map[string]uint64
	rebuilt   engine.Rebuilt
}

func (o *outcome) name() string { return o.kind.Name + o.condition() }

func (o *outcome) condition() string {
	if o.down == 0 {
		return ""
	}
	return fmt.Sprintf(", %d down", o.down)
}

type timing struct {
	// first is the time of the run that warms up.
	first, best time.Duration
	err         error
}

// Run prepares what the suite's folder lacks, then measures one engine at a
// time. An engine's failures go to the report and do not end the round.
func Run(ctx context.Context, s Suite, opts Options, out *report.Report) error {
	r := round{Suite: s, opts: opts, dir: filepath.Join(opts.Cache, s.Folder)}
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.dir, "lock"))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return errors.Join(err, fmt.Errorf("another round is using %s", r.dir))
	}
	defer func() { _ = lock.Unlock() }()

	r.Tables = slices.Clone(r.Tables)
	for i, t := range r.Tables {
		r.Tables[i].CSV = filepath.Join(r.dir, "csv", t.Name+".csv")
	}
	if err := r.writeSQL(); err != nil {
		return err
	}
	if err := r.selectQueries(); err != nil {
		return err
	}
	outcomes := make([]*outcome, len(opts.Engines))
	for i, kind := range opts.Engines {
		outcomes[i] = &outcome{kind: kind, queries: make(map[int]timing)}
		outcomes[i].err = r.load(ctx, outcomes[i], slices.Contains(opts.Reload, kind))
	}
	references, err := r.references(ctx)
	if err != nil {
		return fmt.Errorf("reference answers: %w", err)
	}
	for i, o := range slices.Clone(outcomes) {
		if o.err == nil {
			o.err = r.measure(ctx, o, references)
		}
		if o.err == nil && o.kind == engine.Cluster {
			outcomes = slices.Insert(outcomes, i+1, r.measureLosses(ctx, o, references)...)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.report(out, outcomes)
	return nil
}

func (r *round) selectQueries() error {
	if len(r.opts.Queries) == 0 {
		return nil
	}
	var chosen []Query
	for _, number := range r.opts.Queries {
		i := slices.IndexFunc(r.Queries, func(q Query) bool { return q.Number == number })
		if i < 0 {
			return fmt.Errorf("there is no query %d", number)
		}
		chosen = append(chosen, r.Queries[i])
	}
	r.Queries = chosen
	return nil
}

func (r *round) engineDir(kind *engine.Kind) string {
	name := kind.Name
	if shape := r.opts.Shape; kind == engine.Cluster {
		name += fmt.Sprintf("-n%d-w%d-p%d", shape.Foundation, shape.Width, shape.Parity)
	}
	return filepath.Join(r.dir, name+r.Variant)
}

func (r *round) text(kind *engine.Kind, q Query) string {
	if r.Translate == nil {
		return q.SQL
	}
	return r.Translate(kind, q.SQL)
}

// measure times the queries in a process that has loaded nothing, so that a
// round which loads and a round on kept data start alike.
func (r *round) measure(ctx context.Context, o *outcome, references map[int]answer.Reference) error {
	dir := r.engineDir(o.kind)
	session, err := engine.NewSession(ctx, o.kind, r.opts.Config, dir, r.opts.Timeout)
	if err != nil {
		return err
	}
	if o.down > 0 {
		if err := session.Engine().(*engine.Playground).Kill(ctx, o.down); err != nil {
			return errors.Join(err, session.Stop())
		}
	}
	err = o.meter(ctx, session.Engine(), "Queries"+o.condition(), func() error {
		first := session.Engine()
		for _, q := range r.Queries {
			t := r.timeQuery(ctx, session, o.kind, q, references[q.Number])
			if ctx.Err() != nil {
				return ctx.Err()
			}
			o.queries[q.Number] = t
			log.Printf("%s %v: %s", o.name(), q, t)
			if o.kind == engine.Cluster && session.Engine() != first {
				return errors.New("the cluster was lost, and a new one would not have the same nodes down or the same counters")
			}
		}
		return nil
	})
	o.queryPeak = session.PeakMemory()
	return errors.Join(err, session.Stop(), o.measureDisk(dir))
}

func (o *outcome) measureDisk(dir string) error {
	all, err := engine.DiskUsage(dir)
	o.stored = all.Bytes
	switch o.kind {
	case engine.Basalt:
		meta, metaErr := engine.DiskUsage(filepath.Join(dir, engine.BasaltMeta))
		o.meta, err = meta.Bytes, errors.Join(err, metaErr)
	case engine.Cluster:
		nodes, nodesErr := nodeFolders(dir, "")
		metas, metaErr := nodeFolders(dir, engine.BasaltMeta)
		for _, bytes := range metas {
			o.meta += bytes
		}
		o.nodeBytes, err = nodes, errors.Join(err, nodesErr, metaErr)
	}
	return err
}

var errWrongAnswer = errors.New("wrong answer")

// timeQuery checks every run, and times all but the first.
func (r *round) timeQuery(ctx context.Context, e engine.Engine, kind *engine.Kind, q Query, want answer.Reference) timing {
	var times []time.Duration
	for range 1 + r.opts.Runs {
		result, err := e.Query(ctx, r.text(kind, q))
		if err != nil {
			return timing{err: err}
		}
		if err := want.Check(result.Table, kind.Leniency); err != nil {
			return timing{err: fmt.Errorf("%w: %w", errWrongAnswer, err)}
		}
		times = append(times, result.Elapsed)
	}
	return timing{first: times[0], best: slices.Min(times[1:])}
}
