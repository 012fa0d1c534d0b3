// Package engine runs the databases under comparison. Each one lives in a
// child process of its own, so that its peak memory is its own and a crash
// costs only the statement that caused it.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/basalt/basalt/bench/internal/answer"
)

// Config holds the settings that all engines share.
type Config struct {
	// Cache is the absolute path of the folder that is kept between rounds.
	Cache   string
	Threads int
	// MemoryBytes is each engine's memory limit; zero leaves its default.
	MemoryBytes uint64
	// BasaltBinary is the program to run as Basalt.
	BasaltBinary string
	// BasaltArgs are added to `basalt serve`.
	BasaltArgs []string
	// Shape is that of the engine Cluster.
	Shape Shape
}

// A Kind is one database product.
type Kind struct {
	Name     string
	Leniency answer.Leniency
	// Start runs the engine on the data in dir, which it creates if need be.
	// What the process prints goes to dir + ".log".
	Start func(ctx context.Context, cfg Config, dir string) (Engine, error)
	// Create returns the CREATE TABLE statement for t.
	Create func(t Table) string
	// Load returns the statements after which t's rows are durable.
	Load func(t Table) []string
	// Tidy, if set, finishes at once the work that the engine would otherwise
	// do in the background, during the timed queries.
	Tidy func(ctx context.Context, e Engine, t Table) error
}

// Kinds lists every engine.
var Kinds = []*Kind{Basalt, Cluster, DuckDB, ClickHouse, Postgres}

// An Engine is a running database. It is not safe for concurrent use.
type Engine interface {
	// Query runs one statement. An error that wraps ErrLost means that the
	// engine must be stopped and started before it can run another.
	Query(ctx context.Context, sql string) (Result, error)
	// PeakMemory returns the most bytes that the process has had resident,
	// or zero if that is not known.
	PeakMemory() uint64
	// Stop ends the process, cleanly if it can.
	Stop() error
}

// A Server is an Engine that other PostgreSQL clients can connect to.
type Server interface {
	Engine
	URL() string
}

// Result is a statement's rows and the time that it took.
type Result struct {
	answer.Table
	Elapsed time.Duration
}

// ErrLost marks a crash, a broken connection or an abandoned statement.
var ErrLost = errors.New("engine lost")

// Exec runs statements in order and returns the sum of their times.
func Exec(ctx context.Context, e Engine, statements ...string) (time.Duration, error) {
	var total time.Duration
	for _, sql := range statements {
		result, err := e.Query(ctx, sql)
		if err != nil {
			return 0, fmt.Errorf("%.80s: %w", strings.Join(strings.Fields(sql), " "), err)
		}
		total += result.Elapsed
	}
	return total, nil
}

// Usage is what a folder takes on disk.
type Usage struct {
	Files int
	// Bytes counts allocated blocks, so preallocation counts and holes do not.
	Bytes uint64
}

// DiskUsage measures dir. Files may come and go meanwhile, and a missing
// folder is empty.
func DiskUsage(dir string) (Usage, error) {
	var usage Usage
	err := filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if !info.IsDir() {
			usage.Files++
		}
		usage.Bytes += uint64(info.Sys().(*syscall.Stat_t).Blocks) * 512
		return nil
	})
	return usage, err
}
