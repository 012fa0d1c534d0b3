package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/suite"
)

// settings is the parsed command line.
type settings struct {
	suite.Options
	workloads   []workload
	scale       float64
	rows        int
	clustered   bool
	connections int
	duration    time.Duration
	markdown    string
}

func (s *settings) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "usage: go run . [flags] [%s ...]\n", strings.Join(workloadNames(), "|"))
		flags.PrintDefaults()
	}
	flags.Func("engines", "`list` of basalt, cluster, duckdb, clickhouse, postgres; ratios are to the first (default: the workload's own)",
		list(&s.Engines, engineNamed))
	flags.Func("reload", "`list` of engines to load afresh, which measures their load", list(&s.Reload, engineNamed))
	flags.Func("queries", "`list` of query numbers (default: all)", list(&s.Queries, strconv.Atoi))
	flags.IntVar(&s.Runs, "runs", 5, "timed runs of each query, after one to warm up")
	flags.DurationVar(&s.Timeout, "timeout", 2*time.Minute, "limit on one run of a query")
	flags.IntVar(&s.Threads, "threads", runtime.GOMAXPROCS(0), "threads for each engine")
	flags.Func("memory", "memory limit for each engine, a `size` such as 8GiB (default: the engine's own)", func(v string) (err error) {
		s.MemoryBytes, err = humanize.ParseBytes(v)
		return err
	})
	flags.StringVar(&s.Cache, "data", os.Getenv("BASALT_BENCH_DATA"),
		"`folder` for what is kept between rounds (default: $BASALT_BENCH_DATA, or basalt-bench in the user's cache folder)")
	flags.StringVar(&s.BasaltBinary, "basalt", "", "`path` of a prebuilt basalt (default: build the checkout)")
	flags.Func("basalt-args", "extra `arguments` for basalt serve, separated by spaces", func(v string) error {
		s.BasaltArgs = append(s.BasaltArgs, strings.Fields(v)...)
		return nil
	})
	flags.IntVar(&s.Shape.Foundation, "foundation", 4, "cluster: Foundation nodes")
	flags.IntVar(&s.Shape.Width, "width", 0, "cluster: the storage space's width (default: -foundation)")
	flags.IntVar(&s.Shape.Parity, "parity", 1, "cluster: the storage space's parity_width")
	flags.IntVar(&s.Kill, "kill", 0, "cluster: also run the queries with this many Foundation nodes killed")
	flags.StringVar(&s.markdown, "markdown", "", "also write the report to this `file` as Markdown")
	flags.Float64Var(&s.scale, "scale", 1, "tpch: scale factor")
	flags.IntVar(&s.rows, "rows", 10_000_000, "events, changes, indexes: rows")
	flags.BoolVar(&s.clustered, "clustered", false, "events: give Basalt a time key and a clustering key, and the peers the same order")
	flags.IntVar(&s.connections, "connections", 16, "inserts: connections")
	flags.DurationVar(&s.duration, "duration", 30*time.Second, "inserts: time for each engine")
	return flags
}

// parseFlags accepts flags before, between and after the workloads' names.
func parseFlags(args []string) (s settings, err error) {
	flags := s.flagSet()
	for _ = flags.Parse(args); flags.NArg() > 0; _ = flags.Parse(flags.Args()[1:]) {
		i := slices.Index(workloadNames(), flags.Arg(0))
		if i < 0 {
			return s, fmt.Errorf("no workload %q: there are %s", flags.Arg(0), strings.Join(workloadNames(), ", "))
		}
		s.workloads = append(s.workloads, workloads[i])
	}
	if s.workloads == nil {
		s.workloads = workloads
	}
	if min(s.Runs, s.Threads, s.rows, s.connections) < 1 || s.scale <= 0 || min(s.duration, s.Timeout) < time.Millisecond {
		return s, errors.New("-runs, -threads, -rows, -connections, -scale, -duration and -timeout must be positive")
	}
	s.Shape.Width = cmp.Or(s.Shape.Width, s.Shape.Foundation)
	if shape := s.Shape; s.Kill < 0 || s.Kill > shape.Parity || shape.Parity >= shape.Width || shape.Width > shape.Foundation {
		return s, errors.New("a cluster needs 0 <= -kill <= -parity < -width <= -foundation")
	}
	if s.Cache == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return s, err
		}
		s.Cache = filepath.Join(userCache, "basalt-bench")
	}
	s.Cache, err = filepath.Abs(s.Cache)
	return s, err
}

func workloadNames() []string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

func engineNamed(name string) (*engine.Kind, error) {
	for _, kind := range engine.Kinds {
		if kind.Name == name {
			return kind, nil
		}
	}
	return nil, fmt.Errorf("no engine %q", name)
}

// list returns a flag handler that appends comma-separated items to dst, once each.
func list[T comparable](dst *[]T, parse func(string) (T, error)) func(string) error {
	return func(value string) error {
		for text := range strings.SplitSeq(value, ",") {
			item, err := parse(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			if !slices.Contains(*dst, item) {
				*dst = append(*dst, item)
			}
		}
		return nil
	}
}
