package erasure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// Disks is the Foundation nodes, as one node reaches them. It is safe for concurrent use.
type Disks struct {
	Endpoint *rpc.Endpoint
	Roster   member.Roster
	Node     func(name string) foundation.Node
	Pool     *memory.Pool
	// Identity is what the checksums of a file cover, so that no other file passes for it.
	Identity func(foundation.FileID) [16]byte
	// Report hears of each bad file that a read meets. It must not wait.
	Report func(Damage)
}

// Damage is a file that is missing, unreadable or wrong, on a node that answers.
type Damage struct {
	Node string
	File foundation.FileID
	Err  error
}

func (d *Disks) isUp(node string) bool {
	m, ok := member.Find(d.Roster, node)
	return ok && m.Up
}

func (d *Disks) coder(g Group) (coder, error) {
	return newCoder(d.Identity(g.Segments[0].Identity()), len(g.Segments)-g.Code.Parity, g.Code.Parity)
}

// blameless reports whether a failure is the asker's own, which no other node would mend.
func blameless(ctx context.Context, err error) bool {
	return ctx.Err() != nil || sqlerr.Is(err, sqlerr.OutOfMemory) || sqlerr.Is(err, sqlerr.FeatureNotSupported)
}

// faults is why some nodes gave no good bytes.
type faults map[string]error

func (d *Disks) blame(f faults, file Copy, err error) {
	if _, lost := rpc.Unreachable(err); !lost {
		d.Report(Damage{file.Node, file.File, err})
	}
	if f[file.Node] == nil {
		f[file.Node] = err
	}
}

// lost is the error for a segment that too many faults keep from being read.
func (f faults) lost(s *Segment) error {
	var names, reasons []string
	code, hint := sqlerr.DataCorrupted, "Restore the files of one of those nodes."
	for _, node := range slices.Sorted(maps.Keys(f)) {
		names, reasons = append(names, fmt.Sprintf("%q", node)), append(reasons, fmt.Sprintf("%s: %v", node, f[node]))
		if _, lost := rpc.Unreachable(f[node]); lost {
			code, hint = sqlerr.SystemError, "The rows can be read again when enough of those nodes are back."
		}
	}
	return sqlerr.New(code, "segment %q cannot be read: too much of its group is down or damaged, on nodes %s", s.File, strings.Join(names, ", ")).
		WithDetail("%s", strings.Join(reasons, "\n")).WithHint("%s", hint)
}
