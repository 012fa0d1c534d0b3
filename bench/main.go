// Command bench runs Basalt, DuckDB, ClickHouse and PostgreSQL side by side and
// checks every answer. README.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/klauspost/cpuid/v2"

	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
	"github.com/basalt/basalt/bench/internal/suite"
	"github.com/basalt/basalt/bench/internal/workload/changes"
	"github.com/basalt/basalt/bench/internal/workload/events"
	"github.com/basalt/basalt/bench/internal/workload/indexes"
	"github.com/basalt/basalt/bench/internal/workload/inserts"
	"github.com/basalt/basalt/bench/internal/workload/realinput"
	"github.com/basalt/basalt/bench/internal/workload/tpch"
)

type workload struct {
	name string
	// engines are compared unless -engines says otherwise.
	engines []*engine.Kind
	run     func(ctx context.Context, s settings, out *report.Report) error
}

var warehouses = []*engine.Kind{engine.Basalt, engine.DuckDB, engine.ClickHouse}

var workloads = []workload{
	{"tpch", warehouses, func(ctx context.Context, s settings, out *report.Report) error {
		tpchSuite, err := tpch.Suite(ctx, s.Config, s.scale)
		if err != nil {
			return err
		}
		return suite.Run(ctx, tpchSuite, s.Options, out)
	}},
	{"events", warehouses, func(ctx context.Context, s settings, out *report.Report) error {
		return suite.Run(ctx, events.Suite(s.rows, s.clustered), s.Options, out)
	}},
	{"inserts", inserts.Engines, func(ctx context.Context, s settings, out *report.Report) error {
		return inserts.Run(ctx, s.Options, s.connections, s.duration, out)
	}},
	{"changes", changes.Engines, func(ctx context.Context, s settings, out *report.Report) error {
		return changes.Run(ctx, s.Options, s.rows, out)
	}},
	{"indexes", []*engine.Kind{engine.Basalt}, func(ctx context.Context, s settings, out *report.Report) error {
		return indexes.Run(ctx, s.Options, int64(s.rows), out)
	}},
	{"real", realinput.Engines, func(ctx context.Context, s settings, out *report.Report) error {
		return realinput.Run(ctx, s.Options, out)
	}},
}

func main() {
	engine.ServeIfWorker()
	log.SetFlags(log.Ltime)
	// Ending through the context stops the engines' processes too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	s, err := parseFlags(os.Args[1:])
	if err == nil {
		err = run(ctx, s)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s settings) error {
	err := os.MkdirAll(s.Cache, 0o755)
	if err == nil && s.BasaltBinary == "" && (s.Engines == nil || slices.Contains(s.Engines, engine.Basalt) || slices.Contains(s.Engines, engine.Cluster)) {
		s.BasaltBinary, err = engine.BuildBasalt(ctx, s.Cache)
	}
	if err != nil {
		return err
	}
	out := report.New(os.Stdout)
	out.Note("%s, %s/%s, %d cores, %d threads for each engine.",
		cpuid.CPU.BrandName, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), s.Threads)
	for _, w := range s.workloads {
		own := s
		if own.Engines == nil {
			own.Engines = w.engines
		}
		if err := w.run(ctx, own, out); ctx.Err() != nil {
			return errors.New("interrupted")
		} else if err != nil {
			out.Fail(w.name, err)
		}
	}
	if s.markdown != "" {
		if err := os.WriteFile(s.markdown, []byte(out.Markdown()), 0o644); err != nil {
			return err
		}
	}
	if n := out.Failures(); n > 0 {
		return fmt.Errorf("failures: %d", n)
	}
	return nil
}
