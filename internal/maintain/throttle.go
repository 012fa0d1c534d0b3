package maintain

import (
	"errors"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
)

// RateSetting names the bytes a second that the background may rewrite for each Loader.
const (
	RateSetting = "compaction_rate"
	DefaultRate = "128MB"
)

// burst is how far ahead of its rate the background may get.
const burst = 10 * time.Second

// errThrottled ends the background's work on a table, until the next tick.
var errThrottled = errors.New("compaction is ahead of its rate")

// throttle paces background rewrites of groups. Conversion is exempt, since commits wait for it.
type throttle struct {
	mu sync.Mutex
	// paidUntil is when the rate will have caught up with the work that has begun.
	paidUntil time.Time
}

// admit reports whether a rewrite may begin now, and counts it if so.
func (t *throttle) admit(now time.Time, bytes int64, bytesPerSecond float64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	debt := max(0, t.paidUntil.Sub(now))
	if debt > burst {
		return false
	}
	t.paidUntil = now.Add(debt + time.Duration(float64(bytes)/bytesPerSecond*float64(time.Second)))
	return true
}

func rateOf(snapshot *catalog.Snapshot) float64 {
	text, _ := snapshot.Settings().Value(RateSetting)
	rate, err := catalog.ParseSize(text)
	if err != nil {
		rate, _ = catalog.ParseSize(DefaultRate)
	}
	return float64(rate)
}
