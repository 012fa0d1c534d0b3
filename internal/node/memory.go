package node

import (
	"cmp"
	"fmt"
	"os"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

const (
	// defaultShare of the machine's memory is the budget. The rest is for the Go heap, the
	// kernel's file cache and other programs.
	defaultShare = 0.7
	// MinBudgetBytes is what a load or a scan needs to get anywhere.
	MinBudgetBytes = 32 << 20
	// maxBudgetBytes is far past any machine, and keeps the pool's arithmetic in range.
	maxBudgetBytes  = 16 << 40
	maxBallastBytes = 64 << 20
)

// MemoryBudget checks a budget, or for zero takes a share of the machine's or cgroup's memory.
func MemoryBudget(given int64) (int64, error) {
	if given != 0 {
		if given < MinBudgetBytes || given > maxBudgetBytes {
			return 0, fmt.Errorf("the memory budget must be from %s to %s", humanize.IBytes(MinBudgetBytes), humanize.IBytes(maxBudgetBytes))
		}
		return given, nil
	}
	available, err := memlimit.FromSystem()
	if err != nil {
		return 0, fmt.Errorf("could not find the size of the machine's memory, so it must be given: %w", err)
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, cmp.Or(limit, available))
	}
	const grain = 1 << 20
	return max(int64(float64(available)*defaultShare)/grain*grain, MinBudgetBytes), nil
}

var (
	ballast     []byte //nolint:unused // Its use is to be reachable.
	ballastOnce sync.Once
)

// paceCollector keeps Go's garbage collector from running all the time. Rows live outside the Go
// heap, which is therefore a few megabytes, and is collected whenever it has doubled. A ballast,
// which is never touched and so takes no memory, makes that at least its own size in garbage,
// where a larger GOGC would also multiply a heap that has grown large.
func paceCollector(budget int64) {
	if os.Getenv("GOGC") == "" {
		ballastOnce.Do(func() { ballast = make([]byte, min(budget/16, maxBallastBytes)) })
	}
}
