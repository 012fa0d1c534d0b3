package main

import (
	"slices"
	"testing"

	"github.com/basalt/basalt/bench/internal/engine"
)

func TestAClusterMustSurviveItsKills(t *testing.T) {
	s, err := parseFlags([]string{"-foundation", "9", "-parity", "2", "-kill", "2"})
	if err != nil || s.Shape != (engine.Shape{Foundation: 9, Width: 9, Parity: 2}) {
		t.Fatalf("got %+v, %v", s.Shape, err)
	}
	if _, err := parseFlags([]string{"-parity", "1", "-kill", "2"}); err == nil {
		t.Error("more kills than parity were accepted")
	}
}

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
