package suite

import (
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
)

func TestMain(m *testing.M) {
	engine.ServeIfWorker()
	log.SetOutput(io.Discard)
	os.Exit(m.Run())
}

// The engine under test is a second DuckDB that is given bad translations.
func TestRound(t *testing.T) {
	faulty := *engine.DuckDB
	faulty.Name = "faulty"
	generated := 0
	s := Suite{
		Folder: "tiny",
		Tables: []engine.Table{{Name: "t", Columns: []engine.Column{{Name: "n", Type: "integer"}}}},
		Queries: []Query{
			{1, "wrong", "SELECT sum(n) FROM t"},
			{2, "broken", "SELECT min(n) FROM t"},
			{3, "endless", "SELECT max(n) FROM t"},
			{4, "right", "SELECT count(*) FROM t"},
		},
		Generate: func(_ context.Context, dir string) error {
			generated++
			return os.WriteFile(filepath.Join(dir, "t.csv"), []byte("n\n1\n2\n3\n"), 0o644)
		},
		Translate: func(kind *engine.Kind, sql string) string {
			if kind != &faulty {
				return sql
			}
			return strings.NewReplacer("sum(n)", "sum(n + 1)", "min(n)", "min(", "max(n) FROM t", "sum(hash(range)) FROM range(1 << 30), t, range(10000) r(x)").Replace(sql)
		},
	}
	opts := Options{
		Config:  engine.Config{Cache: t.TempDir(), Threads: 1},
		Engines: []*engine.Kind{&faulty}, Runs: 1, Timeout: time.Second,
	}
	round := func(failures int, wants ...string) string {
		t.Helper()
		out := report.New(io.Discard)
		if err := Run(t.Context(), s, opts, out); err != nil {
			t.Fatal(err)
		}
		if out.Failures() != failures {
			t.Errorf("%d failures, want %d:\n%s", out.Failures(), failures, out.Markdown())
		}
		for _, want := range wants {
			if !strings.Contains(out.Markdown(), want) {
				t.Errorf("no %q in:\n%s", want, out.Markdown())
			}
		}
		return out.Markdown()
	}

	round(3, `Q1 wrong: wrong answer: row 1 is ("9"), want ("6")`, "Q2 broken | FAILED", "Q3 endless: no answer in 1s", "(1 of 4)")
	opts.Queries, opts.Timeout = []int{4}, time.Minute
	round(0, "Load, s | kept")
	opts.Reload = opts.Engines
	if text := round(0); strings.Contains(text, "kept") {
		t.Errorf("not reloaded:\n%s", text)
	}
	if generated != 1 {
		t.Errorf("input generated %d times", generated)
	}
}

func TestMeanRow(t *testing.T) {
	const ms = time.Millisecond
	queries := []Query{{Number: 1}, {Number: 2}, {Number: 3}}
	outcomes := []*outcome{
		{queries: map[int]timing{1: {best: ms}, 2: {best: 7 * ms}, 3: {err: errWrongAnswer}}},
		{queries: map[int]timing{1: {best: 3 * ms}, 2: {best: 15 * ms}, 3: {best: 63 * ms}}},
	}
	got := strings.Join(meanRow("mean", outcomes, queries, ms), "|")
	if want := "mean|4.00 ms (2 of 3)|16.00 ms|2.00x (2 of 3)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
