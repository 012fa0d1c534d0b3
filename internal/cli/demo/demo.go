// Package demo is a short tour of Basalt on the web events of an imaginary shop.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/internal/cli/shell"
)

const createTable = `CREATE TABLE events (
  ts timestamptz NOT NULL, user_id bigint NOT NULL, session_id bigint NOT NULL,
  country text NOT NULL, device text NOT NULL, source text, action text NOT NULL,
  url text NOT NULL, status smallint NOT NULL, latency_ms integer NOT NULL, amount numeric(10, 2)
) WITH (timekey = 'ts', time_bucket = '7 days');`

// tour has the queries, which blank lines separate.
//
//go:embed tour.sql
var tour string

// Run generates events in dir, loads them and queries them, showing each statement on out.
func Run(ctx context.Context, sh *shell.Shell, out io.Writer, dir string, events int) error {
	fmt.Fprintf(out, "Generating %s events from four weeks of an online shop... ", humanize.Comma(int64(events)))
	start, path := time.Now(), filepath.Join(dir, "events.csv")
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	size, err := generate(ctx, file, events)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s of CSV in %s.\n\n", humanize.Bytes(uint64(size)), shell.Duration(time.Since(start)))

	sh.Timing = true
	load := []string{createTable, "COPY events FROM " + shell.Literal(path) + " (FORMAT csv);", "VACUUM ANALYZE events;"}
	for _, step := range append(load, strings.Split(strings.TrimSpace(tour), "\n\n")...) {
		fmt.Fprintln(out, step)
		if err := sh.RunCommands(ctx, step); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	return nil
}
