package main

import (
	"slices"
	"testing"

	"github.com/basalt/basalt/bench/internal/engine"
)

func TestFlagsMixWithWorkloads(t *testing.T) {
	s, err := parseFlags([]string{"-data", "kept", "-engines", "duckdb,basalt", "events", "-queries", "9,13,9", "tpch"})
	if err != nil {
		t.Fatal(err)
	}
	if len(s.workloads) != 2 || s.workloads[0].name != "events" || !slices.Equal(s.Queries, []int{9, 13}) ||
		!slices.Equal(s.Engines, []*engine.Kind{engine.DuckDB, engine.Basalt}) {
		t.Errorf("got %+v", s)
	}
	for _, args := range [][]string{{"tcph"}, {"-runs", "0"}, {"-scale", "-1"}} {
		if _, err := parseFlags(args); err == nil {
			t.Errorf("accepted %q", args)
		}
	}
}
