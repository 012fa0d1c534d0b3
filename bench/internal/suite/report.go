package suite

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/basalt/basalt/bench/internal/report"
)

func (t timing) String() string {
	switch {
	case errors.Is(t.err, errWrongAnswer):
		return "WRONG"
	case t.err != nil:
		return "FAILED"
	case t.best == 0:
		return "-"
	}
	return fmt.Sprintf("%.2f ms", t.best.Seconds()*1000)
}

func (r *round) report(out *report.Report, outcomes []*outcome) {
	out.Heading("%s", r.Title)
	header := []string{""}
	for _, o := range outcomes {
		header = append(header, o.name())
	}
	out.Table(header, r.resourceRows(outcomes))

	subject, peers := outcomes[0], outcomes[1:]
	header[0] = fmt.Sprintf("Best of %d warm runs", r.opts.Runs)
	for _, peer := range peers {
		header = append(header, peer.name()+" / "+subject.name())
	}
	var rows [][]string
	for _, q := range r.Queries {
		rows = append(rows, meanRow(q.String(), outcomes, []Query{q}, 0))
	}
	out.Table(header, rows, [][]string{
		meanRow("Geometric mean", outcomes, r.Queries, 0),
		meanRow("Geometric mean of time + 1 ms", outcomes, r.Queries, time.Millisecond),
		meanRow("Geometric mean of first runs (cold)", firstRuns(outcomes), r.Queries, 0),
	})

	for _, o := range outcomes {
		if o.nodeBytes != nil && o.down == 0 {
			r.reportNodes(out, o)
		}
		if o.err != nil {
			out.Fail(o.name(), o.err)
		}
		for _, q := range r.Queries {
			if err := o.queries[q.Number].err; err != nil {
				out.Fail(fmt.Sprintf("%s %v", o.name(), q), err)
			}
		}
	}
}

// firstRuns returns the outcomes as if each query had only run once.
func firstRuns(outcomes []*outcome) (cold []*outcome) {
	for _, o := range outcomes {
		queries := map[int]timing{}
		for number, t := range o.queries {
			queries[number] = timing{best: t.first, err: t.err}
		}
		cold = append(cold, &outcome{queries: queries})
	}
	return cold
}

// meanRow gives each engine's geometric mean over queries, then each peer's
// ratio to the first engine. A ratio covers only the queries that both got
// right, and a figure that leaves queries out says so.
func meanRow(label string, outcomes []*outcome, queries []Query, shift time.Duration) []string {
	coverage := func(right []Query) string {
		if len(right) == len(queries) {
			return ""
		}
		return fmt.Sprintf(" (%d of %d)", len(right), len(queries))
	}
	row := []string{label}
	for _, o := range outcomes {
		cell := "-"
		if right := o.right(queries); len(right) > 0 {
			cell = timing{best: o.mean(right, shift)}.String() + coverage(right)
		} else if len(queries) == 1 {
			cell = o.queries[queries[0].Number].String()
		}
		row = append(row, cell)
	}
	for _, peer := range outcomes[1:] {
		cell := "-"
		if right := peer.right(outcomes[0].right(queries)); len(right) > 0 {
			ratio := peer.mean(right, shift).Seconds() / outcomes[0].mean(right, shift).Seconds()
			cell = fmt.Sprintf("%.2fx", ratio) + coverage(right)
		}
		row = append(row, cell)
	}
	return row
}

// right returns those of queries that the engine answered correctly.
func (o *outcome) right(queries []Query) []Query {
	var right []Query
	for _, q := range queries {
		if t, ran := o.queries[q.Number]; ran && t.err == nil {
			right = append(right, q)
		}
	}
	return right
}

func (o *outcome) mean(queries []Query, shift time.Duration) time.Duration {
	var logSum float64
	for _, q := range queries {
		logSum += math.Log(float64(o.queries[q.Number].best + shift))
	}
	return time.Duration(math.Round(math.Exp(logSum / float64(len(queries)))))
}

// resourceRows prints load figures only for a load in this round: a figure
// from another was taken under other conditions.
func (r *round) resourceRows(outcomes []*outcome) [][]string {
	var inputBytes int64
	for _, t := range r.Tables {
		if info, err := os.Stat(t.CSV); err == nil {
			inputBytes += info.Size()
		}
	}
	rows := [][]string{
		{"Load, s"}, {"Load, MB of CSV a second"}, {"Peak memory in the load, MB"},
		{"Peak memory in the queries, MB"}, {"Stored, MB"}, {"  of which etcd, MB"},
	}
	for _, o := range outcomes {
		seconds, speed := "kept", "-"
		if o.loadTime > 0 {
			seconds = fmt.Sprintf("%.2f", o.loadTime.Seconds())
			speed = fmt.Sprintf("%.0f", float64(inputBytes)/1e6/o.loadTime.Seconds())
		} else if o.err != nil || o.down > 0 {
			seconds = "-"
		}
		for i, cell := range []string{
			seconds, speed, report.Megabytes(o.loadPeak),
			report.Megabytes(o.queryPeak), report.Megabytes(o.stored), report.Megabytes(o.meta),
		} {
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}
