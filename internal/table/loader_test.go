package table

import (
	"maps"
	"testing"
)

// SetLegBytes makes loads move between Loaders sooner, until the test ends.
func SetLegBytes(t *testing.T, bytes int) {
	usual := legBytes
	legBytes = bytes
	t.Cleanup(func() { legBytes = usual })
}

func TestLoadersShareTheWork(t *testing.T) {
	var l loaders
	nodes, jobs := []string{"a", "b", "c"}, map[string]int{}
	for range 30 {
		node, done := l.pick(nodes)
		jobs[node]++
		done()
	}
	if want := map[string]int{"a": 10, "b": 10, "c": 10}; !maps.Equal(jobs, want) {
		t.Errorf("the jobs went to %v, want %v", jobs, want)
	}
	busy, _ := l.pick(nodes)
	for range 4 {
		node, done := l.pick(nodes)
		if done(); node == busy {
			t.Errorf("%s was given a second job while others had none", busy)
		}
	}
}
