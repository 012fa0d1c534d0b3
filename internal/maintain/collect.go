package maintain

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/table"
)

// defaultGrace is how long a node that is down may keep its open transactions.
const defaultGrace = 10 * time.Second

// survey asks the nodes what they are in the middle of, and fences those that have been gone for
// too long. Safety needs no grace: a fenced node's commits are refused, and its reads fail.
func (m *Maintainer) survey(ctx context.Context) (*table.Survey, error) {
	survey, err := m.store.Survey(ctx)
	if err != nil {
		return nil, err
	}
	var gone []catalog.Node
	silentSince := map[uint32]time.Time{}
	for _, node := range survey.Silent {
		since, ok := m.silentSince[node.Epoch]
		if !ok {
			since = time.Now()
		}
		silentSince[node.Epoch] = since
		found, listed := member.Find(m.store.Roster(), node.Name)
		mayRead := !listed || found.Roles&(member.SQL|member.Admin) != 0
		if !found.Up && (!mayRead || time.Since(since) >= m.Grace) {
			gone = append(gone, node)
		}
	}
	if m.silentSince = silentSince; len(gone) == 0 {
		return survey, nil
	}
	if err := m.store.Alter(ctx, func(e *catalog.Edit) error {
		for _, node := range gone {
			e.Fence(node)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return m.store.Survey(ctx)
}

// remains is what a collection had to leave.
type remains struct {
	// files says that a reader or a writer keeps some, or that a node was out of reach.
	files bool
	// pageLogs says that some of those are page logs.
	pageLogs bool
}

// collect deletes every file that no snapshot, reader or writer can reach, the leavings of a
// crash among them. While a node that may be reading is silent, it deletes nothing.
func (m *Maintainer) collect(ctx context.Context) (remains, error) {
	left, err := m.sweep(ctx)
	if _, unreachable := rpc.Unreachable(err); unreachable || errors.Is(err, table.ErrUnsure) {
		return remains{files: true}, ctx.Err()
	}
	return left, err
}

func (m *Maintainer) sweep(ctx context.Context) (left remains, err error) {
	survey, err := m.survey(ctx)
	if err != nil {
		return left, err
	}
	if len(survey.Silent) > 0 {
		return left, table.ErrUnsure
	}
	disks, faults := make([]table.Disk, len(survey.Disks)), make([]error, len(survey.Disks))
	sideBySide(len(disks), func(i int) { disks[i], faults[i] = table.Examine(ctx, m.store.Disk(survey.Disks[i])) })
	verdict, err := survey.Judge(ctx)
	if err != nil {
		return left, err
	}
	// A disk that cannot be listed holds up no other, but one that does not match stops them all.
	var matching []foundation.Node
	for i, disk := range disks {
		if faults[i] != nil {
			disks[i].Files = nil
		} else if err := verdict.Describes(disk); err != nil {
			return left, err
		} else {
			matching = append(matching, disk.Node)
		}
		for _, id := range disks[i].Files {
			if !verdict.Current(id) && !verdict.Garbage(id) {
				left = remains{true, left.pageLogs || id.Kind == foundation.PageLog}
			}
		}
	}
	// Collection must go on without a new stamp, for it is what frees a full disk.
	if err := m.store.Stamp(ctx, matching...); err != nil && ctx.Err() == nil {
		slog.Warn("could not stamp a data folder", "error", err)
	}
	sideBySide(len(disks), func(i int) {
		for _, id := range disks[i].Files {
			if !verdict.Garbage(id) {
				continue
			}
			// An earlier leader's collector may still be at work.
			if err := disks[i].Remove(ctx, id); err != nil && !sqlerr.Is(err, sqlerr.UndefinedFile) {
				faults[i] = err
				if _, unreachable := rpc.Unreachable(err); unreachable {
					return
				}
			}
		}
	})
	return left, errors.Join(faults...)
}

func sideBySide(n int, step func(i int)) {
	var steps sync.WaitGroup
	for i := range n {
		steps.Go(func() { step(i) })
	}
	steps.Wait()
}
