package values_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "rewrite "+answersFile+" from the server's answers")

// answersFile has a JSON array on each line: the zone, PostgreSQL's answer, the name, the type
// that a cast is to, and then each argument's type and text.
const answersFile = "testdata/answers.jsonl"

func TestRecordedAnswers(t *testing.T) {
	if *record {
		recordAnswers(t)
	}
	data, err := os.ReadFile(answersFile)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var fields []string
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			t.Fatal(err)
		}
		env, want, c := newEnv(t, fields[0]), fields[1], call{name: fields[2], target: typeNamed(fields[3])}
		for arg := range slices.Chunk(fields[4:], 2) {
			c.args = append(c.args, literal{typeNamed(arg[0]), arg[1]})
		}
		for _, constants := range []int{0, 1, 2, allConstant} {
			if got := c.answer(env, constants); got != want && !excused(c, got, want) {
				t.Errorf("%s: %s\n got: %.300s\nwant: %.300s", fields[0], c, got, want)
			}
		}
	}
}

func recordAnswers(t *testing.T) {
	const zone, longestAnswer = "America/New_York", 300
	g := newGenerator()
	calls := slices.Concat(g.calls(), g.casts(), g.spellings())
	var data []byte
	for i, answer := range askPostgres(t, connect(t), zone, calls) {
		c := calls[i]
		if len(answer) > longestAnswer || strings.Contains(answer, "cannot cast") {
			continue
		}
		fields := []string{zone, answer, c.name, ""}
		if c.name == "cast" {
			fields[3] = typeName(c.target)
		}
		for _, arg := range c.args {
			fields = append(fields, typeName(arg.t), arg.text)
		}
		line, _ := json.Marshal(fields) // Strings always marshal.
		data = append(append(data, line...), '\n')
	}
	if err := os.WriteFile(answersFile, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
