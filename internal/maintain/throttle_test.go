package maintain

import (
	"testing"
	"time"
)

func TestThrottleKeepsToItsRate(t *testing.T) {
	var pace throttle
	start, admitted := time.Unix(1e9, 0), 0
	for second := range 100 {
		for pace.admit(start.Add(time.Duration(second)*time.Second), 2000, 1000) {
			admitted++
		}
	}
	// Each takes two seconds' worth, and the last may begin a burst ahead.
	if want := (99+10)/2 + 1; admitted != want {
		t.Errorf("%d rewrites began, want %d", admitted, want)
	}
	if !pace.admit(start.Add(time.Hour), 1<<30, 1000) || pace.admit(start.Add(2*time.Hour), 1, 1000) {
		t.Error("a large rewrite must begin, and then be paid for")
	}
}
