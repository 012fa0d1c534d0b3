package erasure

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
)

const inMemory = 1 << 30

// A disk fails from each of its operations on. What Finish returns must then be whole, even after
// a power cut on all the others.
func TestANodeFailsAtEveryPoint(t *testing.T) {
	for _, c := range []struct {
		name  string
		nodes int
		shape Shape
		sizes []int
		coded bool
	}{
		{"streamed", 6, Shape{Parity: 2}, unevenSizes(5, 2), true},
		{"streamed with no spare", 5, Shape{Parity: 2}, unevenSizes(5, 2), false},
		{"held", 6, Shape{Parity: 2, HoldBytes: inMemory}, unevenSizes(5, 2), true},
		{"held with no spare", 5, Shape{Parity: 2, HoldBytes: inMemory}, unevenSizes(5, 2), false},
		{"held with no parity", 3, Shape{HoldBytes: inMemory}, unevenSizes(3, 0), false},
		{"copied", 4, Shape{Parity: 2, Copied: true}, []int{999}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			segments := randomSegments(c.sizes...)
			for point := int64(0); ; point++ {
				r, victim := newRig(t, c.nodes), nodeName(0)
				var operations atomic.Int64
				r.folders[victim].(*vfs.Memory).SetFault(func(string) error {
					if operations.Add(1) > point {
						return syscall.EIO
					}
					return nil
				})
				placer := r.placer()
				placer.Stored = map[string]int64{victim: -inMemory}
				g := r.write(writing{Shape: c.shape, blockBytes: testBlockBytes, placer: placer}, segments)
				if operations.Load() <= point {
					break
				}
				if slices.ContainsFunc(g.Members(), func(m Member) bool { return m.Node == victim }) || g.Coded() != c.coded {
					t.Fatalf("after %d operations: %+v", point, g)
				}
				for _, m := range g.Members() {
					after := r.folders[m.Node].(*vfs.Memory).Crash(rand.New(rand.NewPCG(1, uint64(point))))
					for _, f := range g.sealedFiles(m) {
						if size, err := after.Size(f.File.String()); err != nil || size != f.Bytes {
							t.Fatalf("after %d operations: file %s is not durable", point, f.File)
						}
					}
				}
				r.expectWhole(g, segments, c.shape.Parity)
			}
		})
	}
}

func TestNodesDieDuringAWrite(t *testing.T) {
	segments := randomSegments(unevenSizes(10, 2)...)
	for _, c := range []struct {
		nodes, deaths int
		hold          int64
		coded, fails  bool
	}{
		{nodes: 13, deaths: 1, coded: true},
		{nodes: 13, deaths: 2, coded: true},
		{nodes: 11, deaths: 2},
		{nodes: 13, deaths: 3, fails: true},
		{nodes: 13, deaths: 3, hold: inMemory, coded: true},
		{nodes: 10, deaths: 7, hold: inMemory},
		{nodes: 10, deaths: 8, hold: inMemory, fails: true},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			r := newRig(t, c.nodes)
			placer := r.placer()
			placer.Stored = map[string]int64{}
			for i := range c.deaths {
				placer.Stored[nodeName(i)] = -inMemory
			}
			g, err := r.tryWrite(writing{Shape{Parity: 2, HoldBytes: c.hold}, testBlockBytes, placer, func(*Writer) {
				for node := range placer.Stored {
					r.network.Cut(node)
				}
			}}, segments)
			if c.fails {
				for node := range placer.Stored {
					if !sqlerr.Is(err, sqlerr.InsufficientResources) || !strings.Contains(err.Error(), node) {
						t.Fatalf("got %v, want an error that names %s", err, node)
					}
				}
				return
			}
			if must(t, err); g.Coded() != c.coded {
				t.Errorf("coded: %v", g.Coded())
			}
			r.expectWhole(g, segments, 2)
		})
	}
}

func TestAStreamStartsWithoutADeadNode(t *testing.T) {
	r, segments := newRig(t, 5), randomSegments(unevenSizes(5, 2)...)
	r.network.Down(nodeName(1))
	r.network.Cut(nodeName(2))
	r.expectWhole(r.write(writing{Shape: Shape{Parity: 2}, blockBytes: testBlockBytes}, segments), segments, 2)
}

func TestReinforceMovesWhatItCan(t *testing.T) {
	r, segments := newRig(t, 6), randomSegments(unevenSizes(5, 2)...)
	g := r.write(writing{Shape: Shape{Parity: 2}, blockBytes: testBlockBytes}, segments)
	isDown := func(m Member) bool { return !r.isUp(m.Node) }
	r.network.Down(g.Segments[1].Node)
	r.network.Down(g.Segments[3].Node)
	after := r.Reinforce(t.Context(), g, r.placer())
	if g.Tolerance(isDown) != 0 || after.Tolerance(isDown) != 1 {
		t.Errorf("with one spare node, the tolerance went from %d to %d", g.Tolerance(isDown), after.Tolerance(isDown))
	}
	r.network.Heal(g.Segments[3].Node)
	r.expectWhole(after, segments, 2)
}

func TestAStreamHoldsLittle(t *testing.T) {
	r := newRig(t, 4)
	w, err := r.NewWriter(t.Context(), Shape{Width: 4, Parity: 1, HoldBytes: 1 << 20}, r.placer())
	must(t, err)
	defer w.Close()
	slab := make([]byte, 100_000)
	for i := range 400 {
		out, _ := w.Segment(i % 4)
		_, err := out.Write(slab)
		if must(t, err); w.HeldBytes() > 4<<20 {
			t.Fatalf("after %d bytes the writer holds %d", i*len(slab), w.HeldBytes())
		}
	}
}

func TestChooseSpreadsOverZonesAndThenFillsTheEmptiest(t *testing.T) {
	nodes := []Candidate{{"a1", "a", 1}, {"a2", "a", 2}, {"a3", "a", 3}, {"a4", "a", 4}, {"b1", "b", 50}, {"b2", "b", 60}, {"b3", "b", 70}, {"c1", "c", 99}}
	for _, c := range []struct {
		peers []Candidate
		n     int
		want  string
	}{
		{nil, 3, "a1 b1 c1"},
		{nil, 6, "a1 b1 c1 a2 b2 a3"},
		{nodes[:2], 3, "b1 c1 b2"},
		{nodes[1:], 3, "a1"},
	} {
		var names []string
		for _, chosen := range Choose(nodes, c.peers, c.n) {
			names = append(names, chosen.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%d beside %v: got %s, want %s", c.n, c.peers, got, c.want)
		}
	}
}

func TestPacer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, pace := time.Now(), newPacer(1<<20)
		for range 48 {
			must(t, pace.pass(t.Context(), BlockBytes))
		}
		if got := time.Since(start); got != 3*time.Second {
			t.Errorf("3 MiB took %v", got)
		}
	})
}

// The benchmarks use real folders, and gRPC with no sockets.
func benchmarkGroup(b *testing.B) (*rig, [][]byte) {
	return newRigOn(b, 10, func() vfs.Dir {
		dir, err := vfs.OpenDir(b.TempDir())
		must(b, err)
		return dir
	}), randomSegments(slices.Repeat([]int{32 << 20}, 10)...)
}

func BenchmarkWrite(b *testing.B) {
	r, segments := benchmarkGroup(b)
	b.SetBytes(int64(len(segments) * len(segments[0])))
	for b.Loop() {
		r.write(writing{Shape: Shape{Parity: 2}}, segments)
	}
}

func BenchmarkDegraded(b *testing.B) {
	r, segments := benchmarkGroup(b)
	g := r.write(writing{Shape: Shape{Parity: 2}}, segments)
	r.network.Down(g.Segments[0].Node)
	r.network.Down(g.Segments[5].Node)
	b.Run("rebuild", func(b *testing.B) {
		m := g.Members()[0]
		m.Node = "self"
		b.SetBytes(m.Bytes)
		for b.Loop() {
			must(b, r.Restore(b.Context(), g, m.Renamed(r.newFile), 0))
		}
	})
	b.Run("read", func(b *testing.B) {
		const chunk = 300_000
		b.SetBytes(chunk)
		for at := 0; b.Loop(); at = (at + chunk) % (len(segments[0]) - chunk) {
			must(b, r.read(g, 0, segments[0], at, at+chunk))
		}
	})
}
