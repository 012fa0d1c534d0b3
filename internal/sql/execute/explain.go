package execute

import (
	"fmt"
	"strings"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// description is an operator as EXPLAIN shows it.
type description struct {
	title   string
	details []string
	// rows is an estimate, or zero for a mere heading.
	rows   float64
	inputs []*description

	measured *exec.Measured
	// outcome, if set, gives more details after the run.
	outcome func() []string
}

// describe gives a stream its description, and measures it, if that is wanted.
func (c *compiler) describe(s stream, node plan.Node, title string, inputs ...stream) stream {
	if !c.describing {
		return s
	}
	d := &description{title: title, rows: c.analyzer.Of(node).Rows}
	for _, in := range inputs {
		d.inputs = append(d.inputs, in.description)
	}
	if s.description = d; c.measuring {
		d.measured = &exec.Measured{Input: s.Operator}
		s.Operator = d.measured
	}
	return s
}

// detail adds a line that lists some expressions, if there are any.
func (c *compiler) detail(s stream, label string, exprs ...*expr.Expr) {
	if !c.describing || len(exprs) == 0 {
		return
	}
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = c.format(e)
	}
	s.description.details = append(s.description.details, label+": "+strings.Join(texts, ", "))
}

func (c *compiler) format(e *expr.Expr) string { return e.Format(c.query.Columns.Name, c.env) }

func (c *compiler) explain() []string {
	lines := c.main.appendLines(nil, "", "")
	for _, d := range c.subplans {
		lines = d.appendLines(lines, "", "")
	}
	return lines
}

func (d *description) appendLines(lines []string, indent, arrow string) []string {
	heading := indent + arrow + d.title
	if d.rows > 0 {
		heading += fmt.Sprintf("  (estimated rows=%.0f)", d.rows)
	}
	if d.measured != nil {
		if rows, elapsed, ran := d.measured.Result(); ran {
			heading += fmt.Sprintf(" (actual rows=%d time=%.3f ms)", rows, 1000*elapsed.Seconds())
		} else {
			heading += " (never run)"
		}
	}
	lines, indent = append(lines, heading), indent+strings.Repeat(" ", len(arrow)+2)
	if d.outcome != nil {
		d.details = append(d.details, d.outcome()...)
	}
	for _, detail := range d.details {
		lines = append(lines, indent+detail)
	}
	for _, input := range d.inputs {
		lines = input.appendLines(lines, indent, "-> ")
	}
	return lines
}
