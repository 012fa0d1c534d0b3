package erasure

import (
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc/rpctest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
)

var large = flag.Bool("large", false, "try every mix of faults on wide groups too")

// testBlockBytes makes a group of several bands small.
const testBlockBytes = 256

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is some Foundation nodes, and the node "self", which has a disk that no group is placed on.
type rig struct {
	*Disks
	t       testing.TB
	network *rpctest.Network
	folders map[string]vfs.Dir
	// direct skips the network for the nodes that are up, which makes thousands of cases quick.
	direct    bool
	sequence  atomic.Uint64
	readBytes atomic.Int64

	mu       sync.Mutex
	reported map[foundation.FileID]bool
}

func nodeName(i int) string { return fmt.Sprintf("node-%03d", i) }

func newRig(t testing.TB, nodes int) *rig {
	return newRigOn(t, nodes, func() vfs.Dir { return vfs.NewMemory() })
}

func newRigOn(t testing.TB, nodes int, folder func() vfs.Dir) *rig {
	pool, err := memory.NewPool(512 << 20)
	must(t, err)
	t.Cleanup(func() {
		if pool.Used() != 0 {
			t.Errorf("%d bytes were not freed", pool.Used())
		}
		must(t, pool.Close())
	})
	r := &rig{t: t, network: rpctest.New(t), folders: map[string]vfs.Dir{}, reported: map[foundation.FileID]bool{}}
	for i := range nodes + 1 {
		name := nodeName(i)
		if i == nodes {
			name = "self"
		}
		r.folders[name] = folder()
		endpoint := r.network.Add(name, member.Foundation)
		foundation.Serve(endpoint, foundation.NewLocal(name, r.folders[name]))
		d := &Disks{Endpoint: endpoint, Roster: r.network.Roster(name), Pool: pool, Identity: identity, Report: r.report}
		d.Node = func(other string) foundation.Node {
			if other == name || r.direct && d.isUp(other) {
				return counted{foundation.NewLocal(other, r.folders[other]), r}
			}
			return counted{foundation.NewRemote(endpoint, other), r}
		}
		d.Serve(func(ctx context.Context, job func(context.Context) error) error { return job(ctx) })
		r.Disks = d
	}
	return r
}

func identity(id foundation.FileID) (identity [16]byte) {
	binary.LittleEndian.PutUint64(identity[:], id.Sequence)
	return identity
}

func (r *rig) report(damage Damage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reported[damage.File] = true
}

type counted struct {
	foundation.Node
	rig *rig
}

type countedReader struct {
	blob.Reader
	rig *rig
}

func (c counted) Open(id foundation.FileID, size int64) blob.Reader {
	return countedReader{c.Node.Open(id, size), c.rig}
}

func (c countedReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := c.Reader.ReadAt(ctx, p, offset)
	if err == nil {
		c.rig.readBytes.Add(int64(len(p)))
	}
	return err
}

func (r *rig) newFile(kind foundation.Kind) foundation.FileID {
	return foundation.FileID{Epoch: 1, Sequence: r.sequence.Add(1), Kind: kind}
}

func (r *rig) placer() *Placer {
	return &Placer{Roster: r.Roster, Admits: func(node string) bool { return node != "self" }, Ledger: new(Ledger), NewFile: r.newFile}
}

func randomSegments(sizes ...int) (segments [][]byte) {
	random := rand.NewChaCha8([32]byte{byte(len(sizes))})
	for _, size := range sizes {
		segments = append(segments, make([]byte, size))
		_, _ = random.Read(segments[len(segments)-1])
	}
	return segments
}

// writing says how a test's group is written.
type writing struct {
	Shape
	blockBytes int64
	placer     *Placer
	// midway runs when half of each segment is written.
	midway func(*Writer)
}

func (r *rig) tryWrite(how writing, segments [][]byte) (Group, error) {
	if how.Width = len(segments); how.placer == nil {
		how.placer = r.placer()
	}
	w, err := r.NewWriter(r.t.Context(), how.Shape, how.placer)
	must(r.t, err)
	defer w.Close()
	if how.blockBytes > 0 && w.group.Coded() {
		w.group.Code.BlockBytes, w.band = how.blockBytes, wholeBand(how.Width, how.Parity, how.blockBytes)
	}
	const steps = 8
	for step := range steps {
		if step == steps/2 && how.midway != nil {
			how.midway(w)
		}
		for i, data := range segments {
			out, _ := w.Segment(i)
			if _, err := out.Write(data[len(data)*step/steps : len(data)*(step+1)/steps]); err != nil {
				return Group{}, err
			}
		}
	}
	return w.Finish()
}

func (r *rig) write(how writing, segments [][]byte) Group {
	r.t.Helper()
	g, err := r.tryWrite(how, segments)
	must(r.t, err)
	return g
}

func (r *rig) content(node string, id foundation.FileID) []byte {
	r.t.Helper()
	size, err := r.folders[node].Size(id.String())
	must(r.t, err)
	data := make([]byte, size)
	if size > 0 {
		_, err = r.folders[node].ReadAt(id.String(), data, 0)
		must(r.t, err)
	}
	return data
}

// replace gives a file other bytes, or removes it if they are nil.
func (r *rig) replace(node string, id foundation.FileID, data []byte) {
	if _ = r.folders[node].Remove(id.String()); data != nil {
		file, err := r.folders[node].Create(id.String())
		must(r.t, err)
		_, err = file.WriteAt(data, 0)
		must(r.t, err)
	}
}

// read checks a range against what was written, as a segment's checksums would.
func (r *rig) read(g Group, segment int, want []byte, from, to int) error {
	return r.Open(g, segment).Try(r.t.Context(), func(way blob.Reader) error {
		got := make([]byte, to-from)
		if err := way.ReadAt(r.t.Context(), got, int64(from)); err != nil {
			return err
		}
		if !bytes.Equal(got, want[from:to]) {
			return sqlerr.New(sqlerr.DataCorrupted, "wrong bytes")
		}
		return nil
	})
}

// expectWhole checks that a group has all its protection on the nodes that are up, and uses it.
func (r *rig) expectWhole(g Group, segments [][]byte, parity int) {
	r.t.Helper()
	for _, m := range g.Members() {
		must(r.t, r.Verify(r.t.Context(), g, m, 0))
		if slices.ContainsFunc(g.Peers(m), func(other Member) bool { return other != m && other.Node == m.Node }) {
			r.t.Fatalf("node %s has two members that protect each other", m.Node)
		}
	}
	if got := g.Tolerance(func(Member) bool { return false }); got != parity {
		r.t.Fatalf("the group can lose %d, want %d", got, parity)
	}
	lost := g.Members()[:parity]
	for _, m := range lost {
		r.network.Down(m.Node)
		defer r.network.Heal(m.Node)
	}
	for i, data := range segments {
		must(r.t, r.read(g, i, data, 0, len(data)))
	}
}
