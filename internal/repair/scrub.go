package repair

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/erasure"
)

// scrubAlways scrubs and rests by turns. The less is stored, the sooner damage is found.
func (t *term) scrubAlways(ctx context.Context) {
	var took time.Duration
	for ended := time.Now(); sleep(ctx, roundInterval); {
		interval := t.Settings().ScrubInterval
		if interval == 0 || time.Since(ended) < min(interval, max(leastScrubRest, restFactor*took)) {
			continue
		}
		start := time.Now()
		t.scrub(ctx, func(*catalog.Part) bool { return true }, func() (int64, bool) {
			settings := t.Settings()
			return settings.ScrubRate, settings.ScrubInterval > 0
		})
		took, ended = time.Since(start), time.Now()
	}
}

// scrub has each node that is up read all that it holds of the wanted parts: rows, parity, copies
// and pages. Before each file it asks for the rate, and whether to go on. It pins nothing, since
// it may take days.
func (t *term) scrub(ctx context.Context, wanted func(*catalog.Part) bool, pace func() (bytesPerSecond int64, goOn bool)) {
	held := byNode(t.Store.Catalog(), wanted)
	var nodes sync.WaitGroup
	for _, node := range member.Up(t.Store.Roster(), member.Foundation) {
		list := held[node]
		// A random start reaches every file even if no admin lasts a whole pass.
		first := rand.IntN(len(list) + 1)
		nodes.Go(func() {
			sound := fileSet{}
			began := time.Now()
			for _, h := range slices.Concat(list[first:], list[:first]) {
				rate, goOn := pace()
				if !goOn || ctx.Err() != nil {
					return
				}
				start := time.Now()
				err := t.verify(ctx, h, rate)
				if _, unreachable := rpc.Unreachable(err); unreachable {
					return
				}
				for _, file := range h.files() {
					// A log is sound only if all its runs are.
					id := fileID{node, file.File}
					before, seen := sound[id]
					sound[id] = err == nil && (before || !seen)
				}
				t.findings.report(erasure.Damage{Node: node, File: h.File, Err: err})
				keepRate(ctx, start, h.Bytes, rate)
			}
			for id, ok := range sound {
				if ok {
					t.findings.forget(id, began)
				}
			}
		})
	}
	nodes.Wait()
}

func (t *term) verify(ctx context.Context, h holding, bytesPerSecond int64) (err error) {
	defer sqlerr.Recover(&err)
	if h.part.Run != nil {
		return t.Store.VerifyRun(ctx, h.part.Run, h.Node)
	}
	if t.Store.Catalog().Holding(h.part.Table, h.part.Position, h.Member) == nil {
		return catalog.ErrMemberChanged
	}
	return t.Store.VerifyMember(ctx, h.part.Group, h.Member, bytesPerSecond)
}
