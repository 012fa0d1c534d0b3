package execute_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// The table has four days of 32 blocks each. Within a day, rows ascend by site, of which each has
// one block, and by wave, which follows site without the table's being told.
const createReadings = `
	CREATE TABLE readings (ts timestamp, site int, wave int, noise int) WITH (timekey = 'ts', time_bucket = '1 day', clustering_key = 'site');
	INSERT INTO readings SELECT timestamp '2024-01-01' + i % 4 * interval '1 day', i / 4 % 32, i / 4 % 32 * 10, i / 128 % 100 FROM generate_series(0, 4 * 32 * 8192 - 1) i;
	CREATE TABLE sites AS SELECT i AS site, 'site ' || i AS name FROM generate_series(0, 31) i`

// varying matches what depends on the machine, the encodings or a sample.
var varying = regexp.MustCompile(`\d+\.\d{3} ms|\d+ bytes|estimated rows=\d{2,}`)

func TestExplain(t *testing.T) {
	conn := nodetest.Start(t).Connect(t)
	nodetest.Query(t, conn, createReadings)
	nodetest.Query(t, conn, "VACUUM")
	expect := func(t *testing.T, sql, want string) {
		t.Helper()
		got := varying.ReplaceAllString(nodetest.Query(t, conn, sql), "_")
		if !strings.Contains(got, want) {
			t.Errorf("%s:\n%s\nwant:\n%s", sql, got, want)
		}
	}
	for _, threads := range []string{"1", "7"} {
		nodetest.Query(t, conn, "SET threads = "+threads)
		t.Run("skipping on "+threads, func(t *testing.T) {
			for from, want := range map[string][2]string{
				"readings WHERE noise = 1":                               {"10496", "0"},
				"readings WHERE ts >= '2024-01-04'":                      {"262144", "96"},
				"readings WHERE site = 7":                                {"32768", "124"},
				"readings WHERE site IN (7, 8)":                          {"65536", "120"},
				"readings WHERE wave BETWEEN 65 AND 75":                  {"32768", "124"},
				"readings WHERE ts = '2024-01-02' AND site = 7":          {"8192", "127"},
				"readings WHERE ts < date '2024-01-01' OR ts IS NULL":    {"0", "0"},
				"readings WHERE site IS NULL":                            {"0", "128"},
				"readings JOIN sites USING (site) WHERE name = 'site 7'": {"32768", "124"},
			} {
				sql := "EXPLAIN ANALYZE SELECT sum(noise) FROM " + from
				expect(t, sql, "(actual rows="+want[0]+" time=_)")
				expect(t, sql, "Blocks: 128, skipped "+want[1]+"\n")
			}
		})
	}
	const query = "SELECT name, count(*) FROM readings JOIN sites USING (site) WHERE site < 2 GROUP BY name ORDER BY 2 DESC, 1 LIMIT 1"
	const analyzed = `Top 1  (estimated rows=1) (actual rows=1 time=_)
  Keys: count DESC, name
  -> Aggregate  (_) (actual rows=2 time=_)
       Keys: name
       Folds: count(*)
       -> Inner join  (_) (actual rows=65536 time=_)
            Condition: (site = site)
            -> Scan readings  (_) (actual rows=65536 time=_)
                 Filter: (site < 2)
                 Sieves: site
                 Blocks: 128, skipped 120
                 Read: _
            -> Scan sites  (estimated rows=2) (actual rows=2 time=_)
                 Filter: (site < 2)
                 Blocks: 1, skipped 0
                 Read: _
Planning Time: _
Execution Time: _`
	expect(t, "EXPLAIN ANALYZE "+query, analyzed)
	expect(t, "EXPLAIN "+query, regexp.MustCompile(` \(actual .*|\n *(Blocks|Read|\w+ Time): .*`).ReplaceAllString(analyzed, ""))
	expect(t, "EXPLAIN ANALYZE SELECT FROM readings JOIN sites USING (site) WHERE name = 'none'", "(never run)")
}
