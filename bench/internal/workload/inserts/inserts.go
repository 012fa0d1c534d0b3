// Package inserts measures durable single-row INSERTs from many connections,
// and watches the number of files that they leave behind.
package inserts

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
	"github.com/basalt/basalt/bench/internal/suite"
)

// Engines are the engines that take part by default. A cluster may too.
var Engines = []*engine.Kind{engine.Basalt, engine.Postgres}

const (
	createSQL = `CREATE TABLE readings (
		id bigint NOT NULL, ts timestamp NOT NULL, sensor integer NOT NULL, label text NOT NULL, value double precision)`
	insertSQL = "INSERT INTO readings VALUES ($1, $2, $3, $4, $5)"
	samples   = 10
)

type outcome struct {
	name      string
	elapsed   time.Duration
	latencies []time.Duration // One for each acknowledged row, sorted.
	samples   []sample
	peak      uint64
}

type sample struct {
	rate  float64 // Rows a second since the sample before.
	files int
}

// Run inserts for the given time into each engine in turn, on an empty folder.
func Run(ctx context.Context, opts suite.Options, connections int, duration time.Duration, out *report.Report) error {
	parent := opts.Cache
	if !engine.PostgresCanReach(parent) {
		parent = "/var/tmp" // Unlike /tmp, it is on a disk.
	}
	dir, err := os.MkdirTemp(parent, "inserts")
	if err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	out.Heading("Durable single-row inserts, %d connections, %v", connections, duration)
	var outcomes []outcome
	failures := out.Failures()
	for _, kind := range opts.Engines {
		if !slices.Contains(Engines, kind) && kind != engine.Cluster {
			continue
		}
		log.Printf("inserting into %s in %s", kind.Name, dir)
		data := filepath.Join(dir, kind.Name)
		e, err := kind.Start(ctx, opts.Config, data)
		if err != nil {
			out.Fail(kind.Name, err)
			continue
		}
		limited, cancel := context.WithTimeout(ctx, duration+opts.Timeout)
		o, err := measure(limited, e.(engine.Server), data, connections, duration)
		cancel()
		o.name, o.peak = kind.Name, e.PeakMemory()
		if err := errors.Join(err, e.Stop()); err != nil {
			out.Fail(kind.Name, err)
			continue
		}
		outcomes = append(outcomes, o)
	}
	printOutcomes(out, outcomes, duration)
	if out.Failures() > failures && ctx.Err() == nil {
		out.Note("The data and logs are kept in %s.", dir)
		return nil
	}
	return os.RemoveAll(dir)
}

func measure(ctx context.Context, server engine.Server, dir string, connections int, duration time.Duration) (outcome, error) {
	var o outcome
	if _, err := engine.Exec(ctx, server, createSQL); err != nil {
		return o, err
	}
	conns := make([]*pgx.Conn, connections)
	for i := range conns {
		conn, err := pgx.Connect(ctx, server.URL())
		if err != nil {
			return o, err
		}
		defer func() { _ = conn.Close(ctx) }()
		conns[i] = conn
	}

	var lastID atomic.Int64
	latencies := make([][]time.Duration, connections)
	group, groupCtx := errgroup.WithContext(ctx)
	start := time.Now()
	for sensor, conn := range conns {
		group.Go(func() error {
			for now := time.Now(); now.Sub(start) < duration; now = time.Now() {
				id := lastID.Add(1)
				label := "hall-" + strconv.FormatInt(id%1000, 10)
				if _, err := conn.Exec(groupCtx, insertSQL, id, now.UTC(), sensor, label, float64(id%997)/10); err != nil {
					return err
				}
				latencies[sensor] = append(latencies[sensor], time.Since(now))
			}
			return nil
		})
	}
	group.Go(func() (err error) {
		o.samples, err = watch(groupCtx, dir, &lastID, duration/samples)
		return err
	})
	if err := group.Wait(); err != nil {
		return o, err
	}
	o.elapsed = time.Since(start)
	o.latencies = slices.Concat(latencies...)
	slices.Sort(o.latencies)
	return o, verify(ctx, server, lastID.Load())
}

func watch(ctx context.Context, dir string, rows *atomic.Int64, interval time.Duration) ([]sample, error) {
	var taken []sample
	start := time.Now()
	lastTime, lastRows := start, int64(0)
	for i := range samples {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(start.Add(interval * time.Duration(i+1)))):
		}
		now, nowRows := time.Now(), rows.Load()
		usage, err := engine.DiskUsage(dir)
		if err != nil {
			return nil, err
		}
		taken = append(taken, sample{float64(nowRows-lastRows) / now.Sub(lastTime).Seconds(), usage.Files})
		lastTime, lastRows = now, nowRows
	}
	return taken, nil
}

// verify checks that the table holds each of the IDs from 1 to n once.
func verify(ctx context.Context, e engine.Engine, n int64) error {
	got, err := e.Query(ctx, "SELECT count(*), count(DISTINCT id), min(id), max(id) FROM readings")
	if err != nil {
		return err
	}
	all := answer.Value{Text: strconv.FormatInt(n, 10)}
	if want := (answer.Row{all, all, {Text: "1"}, all}); len(got.Rows) != 1 || !slices.Equal(got.Rows[0], want) {
		return fmt.Errorf("rows, distinct IDs, first and last ID are %v, want %v", got.Rows, want)
	}
	return nil
}

func (o outcome) rate() float64 { return float64(len(o.latencies)) / o.elapsed.Seconds() }

func (o outcome) percentile(p int) string {
	return fmt.Sprintf("%.2f", o.latencies[len(o.latencies)*p/100].Seconds()*1000)
}

func printOutcomes(out *report.Report, outcomes []outcome, duration time.Duration) {
	if len(outcomes) == 0 {
		return
	}
	var totals [][]string
	header, timeline := []string{"After"}, make([][]string, samples)
	for i := range timeline {
		timeline[i] = []string{(duration / samples * time.Duration(i+1)).String()}
	}
	for _, o := range outcomes {
		totals = append(totals, []string{o.name, fmt.Sprintf("%.0f", o.rate()), o.percentile(50), o.percentile(99), report.Megabytes(o.peak)})
		header = append(header, o.name+" rows/s", o.name+" files")
		for i, s := range o.samples {
			timeline[i] = append(timeline[i], fmt.Sprintf("%.0f", s.rate), strconv.Itoa(s.files))
		}
	}
	out.Table([]string{"", "Rows a second", "Median, ms", "p99, ms", "Peak memory, MB"}, totals)
	for _, peer := range outcomes[1:] {
		out.Note("%s inserts at %.2fx the rate of %s.", outcomes[0].name, outcomes[0].rate()/peer.rate(), peer.name)
	}
	out.Table(header, timeline)
}
