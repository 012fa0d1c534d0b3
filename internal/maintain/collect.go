package maintain

import (
	"context"
	"errors"

	"github.com/basalt/basalt/internal/storage/foundation"
)

// collect deletes every file that no snapshot, reader or writer can reach, the leavings of a
// crash among them. It returns the files that only a reader or a writer keeps.
func (m *Maintainer) collect(ctx context.Context) (held []foundation.FileID, err error) {
	// The listing comes first: a file that is made after it is not judged.
	node := m.store.Node()
	files, err := node.List(ctx)
	if err != nil {
		return nil, err
	}
	reachable, err := m.store.Reachable(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range files {
		if current, ok := reachable[id]; !ok {
			err = errors.Join(err, node.Remove(ctx, id))
		} else if !current {
			held = append(held, id)
		}
	}
	return held, err
}

func isPageLog(id foundation.FileID) bool { return id.Kind == foundation.PageLog }
