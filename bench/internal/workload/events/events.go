// Package events is a web-analytics workload: one wide, skewed table of a
// month's page views and errors, and a small table of the sites they came from.
package events

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/suite"
)

var eventsTable = engine.Table{Name: "events", Columns: []engine.Column{
	{Name: "event_id", Type: "uuid"},
	{Name: "ts", Type: "timestamp"},
	{Name: "site_id", Type: "integer"},
	{Name: "user_id", Type: "bigint"},
	{Name: "session_id", Type: "bigint"},
	{Name: "event_type", Type: "text"},
	{Name: "url", Type: "text"},
	{Name: "title", Type: "text"},
	{Name: "referrer", Type: "text", Nullable: true},
	{Name: "search_phrase", Type: "text", Nullable: true},
	{Name: "user_agent", Type: "text"},
	{Name: "device", Type: "text"},
	{Name: "is_bot", Type: "boolean"},
	{Name: "ip", Type: "text"},
	{Name: "country", Type: "text"},
	{Name: "city", Type: "text", Nullable: true},
	{Name: "status", Type: "smallint"},
	{Name: "bytes_sent", Type: "integer"},
	{Name: "duration_ms", Type: "integer", Nullable: true},
	{Name: "load_seconds", Type: "double precision"},
	{Name: "scroll_depth", Type: "double precision", Nullable: true},
	{Name: "revenue", Type: "decimal(12,2)", Nullable: true},
	{Name: "stack_trace", Type: "text", Nullable: true},
}}

var sitesTable = engine.Table{Name: "sites", Columns: []engine.Column{
	{Name: "site_id", Type: "integer"},
	{Name: "host", Type: "text"},
	{Name: "category", Type: "text"},
	{Name: "tier", Type: "text"},
	{Name: "joined", Type: "date"},
}}

// queryFile holds the queries, each after a comment that is its title.
// Suite fills in the names in braces.
//
//go:embed queries.sql
var queryFile string

var titledQuery = regexp.MustCompile(`(?ms)^-- ([^\n]+)\n(.+?);$`)

// Suite describes the workload with the given number of events. The tables are
// plain unless clustered is set.
func Suite(rows int, clustered bool) suite.Suite {
	s := suite.Suite{
		Title:     fmt.Sprintf("Events, %s rows", humanize.Comma(int64(rows))),
		Folder:    fmt.Sprintf("events-%d", rows),
		Tables:    []engine.Table{eventsTable, sitesTable},
		Generate:  func(ctx context.Context, dir string) error { return generate(ctx, dir, rows) },
		Translate: translate,
	}
	if clustered {
		s.Title += ", clustered"
		s.Variant = "-clustered"
		s.Tables[0].TimeKey, s.Tables[0].ClusteringKey = "ts", "site_id, ts"
	}
	// The needles belong to two users of middling activity.
	w := newWorld()
	needles := strings.NewReplacer(
		"{user_id}", fmt.Sprint(w.user(rows/2000).id), "{ip}", w.user(rows/3000).ip, "{event_id}", eventID(rows/2))
	for i, m := range titledQuery.FindAllStringSubmatch(needles.Replace(queryFile), -1) {
		s.Queries = append(s.Queries, suite.Query{Number: i + 1, Title: m[1], SQL: m[2]})
	}
	return s
}

var regexpMatch = regexp.MustCompile(`(\w+) ~ ('[^']*')`)

// translate respells the few things that a peer writes differently.
func translate(kind *engine.Kind, sql string) string {
	switch kind {
	case engine.DuckDB:
		return regexpMatch.ReplaceAllString(sql, "regexp_matches($1, $2)")
	case engine.ClickHouse:
		sql = strings.ReplaceAll(sql, "extract(isodow FROM ts)", "toDayOfWeek(ts)")
		return regexpMatch.ReplaceAllString(sql, "match($1, $2)")
	}
	return sql
}
