// Package report prints the benchmark's tables, for a terminal and as Markdown.
package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Report prints as it goes, and keeps a Markdown copy.
type Report struct {
	out      io.Writer
	markdown strings.Builder
	failures int
}

// New returns a Report that prints to out.
func New(out io.Writer) *Report { return &Report{out: out} }

// Heading starts a workload's section.
func (r *Report) Heading(format string, args ...any) {
	fmt.Fprintf(r.out, "\n== "+format+" ==\n\n", args...)
	fmt.Fprintf(&r.markdown, "## "+format+"\n\n", args...)
}

// Note adds a paragraph.
func (r *Report) Note(format string, args ...any) {
	fmt.Fprintf(io.MultiWriter(r.out, &r.markdown), format+"\n\n", args...)
}

// Fail adds a failure, which makes the whole run fail.
func (r *Report) Fail(subject string, err error) {
	r.failures++
	message := fmt.Sprintf("FAILED %s: %.1500s", subject, err)
	fmt.Fprintf(r.out, "%s\n\n", message)
	fmt.Fprintf(&r.markdown, "    %s\n\n", strings.ReplaceAll(message, "\n", "\n    "))
}

// Table adds a table whose first column holds labels and the others figures.
// Each group of rows is ruled off from the next.
func (r *Report) Table(header []string, groups ...[][]string) {
	w := table.NewWriter()
	w.SetStyle(table.StyleLight)
	w.Style().Format.Header = text.FormatDefault
	w.AppendHeader(cells(header))
	for _, rows := range groups {
		for _, row := range rows {
			w.AppendRow(cells(row))
		}
		w.AppendSeparator()
	}
	var columns []table.ColumnConfig
	for number := 2; number <= len(header); number++ {
		columns = append(columns, table.ColumnConfig{Number: number, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	w.SetColumnConfigs(columns)
	fmt.Fprintf(r.out, "%s\n\n", w.Render())
	fmt.Fprintf(&r.markdown, "%s\n\n", w.RenderMarkdown())
}

func cells(row []string) table.Row {
	out := make(table.Row, len(row))
	for i, cell := range row {
		out[i] = cell
	}
	return out
}

// Markdown returns everything so far.
func (r *Report) Markdown() string { return r.markdown.String() }

// Failures counts the calls of Fail.
func (r *Report) Failures() int { return r.failures }

// Megabytes formats a size in units of a million bytes; zero is unknown.
func Megabytes(bytes uint64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", float64(bytes)/1e6)
}
