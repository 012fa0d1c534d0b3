package events

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestGeneratorRepeatsAndHoldsTheNeedles(t *testing.T) {
	const rows = 6000
	s := Suite(rows, false)
	var files [2][]byte
	for i := range files {
		dir := t.TempDir()
		err := s.Generate(t.Context(), dir)
		if err == nil {
			files[i], err = os.ReadFile(filepath.Join(dir, "events.csv"))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("two runs wrote different rows")
	}
	records, err := csv.NewReader(bytes.NewReader(files[0])).ReadAll()
	if err != nil || len(records) != 1+rows {
		t.Fatalf("%d records, %v", len(records), err)
	}
	for i, c := range eventsTable.Columns {
		nulls := 0
		for _, record := range records {
			if record[i] == "" {
				nulls++
			}
		}
		if c.Nullable != (nulls > 0) {
			t.Errorf("%+v has %d NULLs", c, nulls)
		}
	}

	needle := regexp.MustCompile(`WHERE (?:user_id|event_id|ip) = '?([^ ']+)`)
	needles := 0
	for _, q := range s.Queries {
		if m := needle.FindStringSubmatch(q.SQL); m != nil {
			needles++
			if !bytes.Contains(files[0], []byte(m[1]+",")) {
				t.Errorf("%v: no row has %s", q, m[1])
			}
		}
	}
	if want := strings.Count(queryFile, ";\n"); needles != 3 || len(s.Queries) != want {
		t.Errorf("%d queries with %d needles, want %d with 3", len(s.Queries), needles, want)
	}
}
