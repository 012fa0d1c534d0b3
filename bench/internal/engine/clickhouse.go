package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/npm"
)

// ClickHouse is a peer, run from chDB: its makers' build of it as a library.
var ClickHouse = &Kind{
	Name:     "clickhouse",
	Leniency: answer.Leniency{ShortQuotients: true},
	Start:    startClickHouse,
	Create:   clickHouseCreate,
	Load:     clickHouseLoad,
	Tidy:     clickHouseTidy,
}

const chdbVersion = "3.4.0"

func startClickHouse(ctx context.Context, cfg Config, dir string) (Engine, error) {
	modules, err := npm.Install(ctx, cfg.Cache, "chdb", chdbVersion)
	if err != nil {
		return nil, err
	}
	found, _ := filepath.Glob(filepath.Join(modules, "@chdb", "*", "libchdb.*"))
	if len(found) == 0 {
		return nil, fmt.Errorf("no libchdb for this platform in %s", modules)
	}
	setup := []string{
		"CREATE DATABASE IF NOT EXISTS bench",
		"USE bench",
		fmt.Sprintf("SET max_threads = %[1]d, max_insert_threads = %[1]d, max_parsing_threads = %[1]d", cfg.Threads),
		fmt.Sprintf("SET max_memory_usage = %d", cfg.MemoryBytes),
		// These give PostgreSQL's answers and its reading of CSV.
		"SET join_use_nulls = 1, input_format_csv_trim_whitespaces = 0, format_csv_allow_single_quotes = 0",
		// The checker takes a quotient's precision from its printed digits.
		"SET output_format_decimal_trailing_zeros = 1",
	}
	return startWorker(ctx, "clickhouse", dir, []string{found[0], dir}, setup)
}

// clickHouseTypes holds the types that ClickHouse does not know by their
// PostgreSQL names, or knows as something narrower.
var clickHouseTypes = map[string]string{"timestamp": "DateTime64(6)", "uuid": "UUID"}

func clickHouseCreate(t Table) string {
	create := t.create(func(c Column) string {
		name := c.Type
		if own, ok := clickHouseTypes[name]; ok {
			name = own
		}
		if c.Nullable {
			return "Nullable(" + name + ")"
		}
		return name
	})
	order := ""
	if t.TimeKey != "" {
		order = t.sortOrder()
	}
	return create + " ENGINE = MergeTree ORDER BY tuple(" + order + ")" +
		" SETTINGS fsync_after_insert = 1, fsync_part_directory = 1," +
		// Merged parts leave the folder promptly, so that its size is fair.
		" old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0"
}

func clickHouseLoad(t Table) []string {
	path := Literal(strings.ReplaceAll(t.CSV, `\`, `\\`))
	return []string{fmt.Sprintf("INSERT INTO %s SELECT * FROM file(%s, CSVWithNames)", t.Name, path)}
}

// clickHouseTidy merges a table's parts and waits until the inputs are deleted.
func clickHouseTidy(ctx context.Context, e Engine, t Table) error {
	if _, err := Exec(ctx, e, "OPTIMIZE TABLE "+t.Name+" FINAL"); err != nil {
		return err
	}
	for {
		// Naming _state makes system.parts list the parts being deleted too.
		old, err := e.Query(ctx, "SELECT _state FROM system.parts WHERE NOT active AND table = "+Literal(t.Name))
		if err != nil || len(old.Rows) == 0 {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
