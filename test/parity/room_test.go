package parity_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/member"
)

var shapes = []struct {
	name string
	shape
}{
	{"even", even},
	{"tiny rows", func(int64, *rand.Rand) (int, int) { return 16, 16 }},
	{"growing rows", func(id int64, _ *rand.Rand) (int, int) { return int(id%4000 + 8), int(id%4000 + 8) }},
	{"rare huge rows", func(_ int64, random *rand.Rand) (int, int) {
		if random.IntN(1000) == 0 {
			return 60_000, 60_000
		}
		return 30, 30
	}},
	{"heavy tail", func(_ int64, random *rand.Rand) (int, int) {
		length := int(min(40/math.Pow(1-random.Float64(), 0.9), 100_000))
		return length, length
	}},
	{"only huge rows", func(int64, *rand.Rand) (int, int) { return 50_000, 50_000 }},
	{"patchy compression", func(id int64, _ *rand.Rand) (int, int) { return 300, 8 + 292*int(id/3000%3/2) }},
}

// expectLean checks the parity's cost in every group, and that the segments are nearly equal.
func (w *world) expectLean(of *loaded, width, parity int) {
	w.t.Helper()
	ideal, worst, skew, slabs := float64(width)/float64(width-parity), 0.0, 0.0, 0
	groups, largest := w.groups(of), int64(0)
	for _, group := range groups {
		byNode, disk := w.diskBytes(group)
		data, allowed := dataBytes(group), 0.05
		if data > 64*mib {
			allowed = 0.02
		}
		excess := float64(disk)/float64(data)/ideal - 1
		if len(byNode) != width || len(group.Segments) != width || group.Narrow || excess > allowed || excess < 0 {
			w.t.Errorf("a group of %d bytes takes %.2f%% more than %.3fx, on %d nodes", data, 100*excess, ideal, len(byNode))
		}
		for _, s := range group.Segments {
			skew = max(skew, float64(s.Bytes)*float64(width)/float64(data)-1)
		}
		worst, largest, slabs = max(worst, excess), max(largest, data), slabs+len(group.Order)
	}
	if len(groups) == 0 || skew > 0.3 {
		w.t.Errorf("%d groups, with a segment %.0f%% over the mean", len(groups), 100*skew)
	}
	w.t.Logf("%.1f MiB in %d groups of up to %.1f MiB and %d slabs: at worst %.2f%% over %.3fx, and a segment %.0f%% over the mean",
		float64(dataBytes(groups...))/mib, len(groups), float64(largest)/mib, slabs, 100*worst, ideal, 100*skew)
}

func (w *world) expectBalance(groups []*catalog.Group) {
	w.t.Helper()
	byNode, _ := w.diskBytes(groups...)
	sizes := slices.Sorted(maps.Values(byNode))
	spread := float64(sizes[len(sizes)-1])/float64(sizes[0]) - 1
	if w.t.Logf("the fullest node has %.1f%% more than the emptiest", 100*spread); len(sizes) != len(w.disks) || spread > 0.1 {
		w.t.Errorf("the nodes have %v", sizes)
	}
}

func TestSmallCodedGroupsAreLean(t *testing.T) {
	for _, width := range []int{10, 9} {
		for _, s := range shapes {
			t.Run(fmt.Sprint(width, " ", s.name), func(t *testing.T) {
				w, sizes := newWorld(t, 13, width, 2), []int{mib * 21 / 10}
				if *large {
					sizes = append(sizes, 3*mib, 5*mib, 11*mib, 30*mib)
				}
				for _, bytes := range sizes {
					rows := w.create()
					w.load(rows, bytes, s.shape)
					w.expectLean(rows, width, 2)
					w.expectRows(rows)
				}
			})
		}
	}
}

func TestTheSmallestCodedGroupIsLeanAndASmallerOneIsCopied(t *testing.T) {
	w := newWorld(t, 13, 10, 2)
	m := maintain.New(w.sql.Store)
	coded, copied := w.create(), w.create()
	w.load(coded, mib*101/100, even)
	w.load(copied, mib*9/10, even)
	must(t, m.Vacuum(t.Context()))
	w.expectLean(coded, 10, 2)
	byNode, disk := w.diskBytes(w.groups(copied)...)
	if data := dataBytes(w.groups(copied)...); len(byNode) != 3 || disk != 3*data {
		t.Errorf("%d bytes are kept as %v", data, byNode)
	}
	for _, m := range w.groups(copied)[0].Members()[:2] {
		w.Network.Down(m.Node)
	}
	w.expectRows(copied)
	w.expectRows(coded)
}

// With no spare node, a load is one group.
func TestLargeGroupsAreLean(t *testing.T) {
	for _, width := range []int{10, 9} {
		for i, s := range shapes {
			if !*large && (width != 9 || i != 3) {
				continue
			}
			t.Run(fmt.Sprint(width, " ", s.name), func(t *testing.T) {
				w := newWorld(t, width, width, 2)
				rows := w.create()
				w.load(rows, 65*mib, s.shape)
				if groups := w.groups(rows); len(groups) != 1 || dataBytes(groups[0]) <= 64*mib {
					t.Errorf("%d groups", len(groups))
				}
				w.expectLean(rows, width, 2)
				w.expectBalance(w.groups(rows))
				w.Network.Down(nodeName(2))
				w.expectRows(rows)
			})
		}
	}
}

func TestOneLoadFillsThirteenNodesEvenly(t *testing.T) {
	type load struct {
		width, bytes, shape int
	}
	loads := []load{{10, 70 * mib, 0}}
	if *large {
		loads = append(loads, load{9, 70 * mib, 0}, load{10, 100 * mib, 3}, load{9, 150 * mib, 4}, load{10, 130 * mib, 6}, load{9, 400 * mib, 2}, load{10, 2400 * mib, 0})
	}
	for _, l := range loads {
		t.Run(fmt.Sprint(l.width, " ", l.bytes/mib, " ", shapes[l.shape].name), func(t *testing.T) {
			w := newWorld(t, 13, l.width, 2)
			rows := w.create()
			w.load(rows, l.bytes, shapes[l.shape].shape)
			w.expectLean(rows, l.width, 2)
			w.expectBalance(w.groups(rows))
			if l.bytes <= 400*mib {
				m := maintain.New(w.sql.Store)
				must(t, m.Vacuum(t.Context()))
				w.expectLean(rows, l.width, 2)
				w.expectBalance(w.groups(rows))
			}
			w.Network.Down(nodeName(0))
			w.Network.Down(nodeName(7))
			w.expectRows(rows)
		})
	}
}

func TestSegmentSizeAndKeysHoldOnACluster(t *testing.T) {
	w := newWorld(t, 5, 4, 1)
	m := maintain.New(w.sql.Store)
	for _, options := range [][]catalog.Option{
		{{Name: "segment_size", Value: "64kB"}},
		{{Name: "segment_size", Value: "512kB"}, {Name: "clustering_key", Value: "text"}},
		{{Name: "timekey", Value: "day"}, {Name: "clustering_key", Value: "text"}},
	} {
		rows := w.create(options...)
		for range 2 {
			w.load(rows, 2*mib+mib/2, even)
		}
		must(t, m.Vacuum(t.Context()))
		for _, group := range w.groups(rows) {
			for _, s := range group.Segments {
				if s.Bytes > rows.Options.MaxSegmentBytes() {
					t.Errorf("%v: a segment has %d bytes", options, s.Bytes)
				}
			}
		}
		w.expectRows(rows)
	}
}

// A Loader has no disk, so the rows that its sorter cannot hold wait on the Foundation nodes.
func TestASpillSurvivesANode(t *testing.T) {
	w := newWorld(t, 5, 4, 1)
	rows := w.create(catalog.Option{Name: "timekey", Value: "day"})
	rows.days = 9
	must(t, w.tryLoad(rows, 50*mib, even, func(done float64) {
		if done >= 1 {
			w.Network.Down(nodeName(0))
		}
	}))
	files := 0
	for _, node := range w.disks {
		names, err := node.Folder.List()
		must(t, err)
		files += len(names)
	}
	if files < (len(w.groups(rows))+1)*8 {
		t.Errorf("%d files for %d groups: nothing was spilled", files, len(w.groups(rows)))
	}
	w.expectLean(rows, 4, 1)
	w.expectRows(rows)
}

func TestAGroupMayBeLargerThanMemory(t *testing.T) {
	if !*large {
		t.Skip("needs -large")
	}
	w := newWorld(t, 3, 3, 1)
	rows := w.create()
	w.load(rows, 900*mib, even) // Each node has 256 MiB.
	if len(w.groups(rows)) != 1 {
		t.Errorf("%d groups", len(w.groups(rows)))
	}
	w.expectLean(rows, 3, 1)
	w.Network.Down(nodeName(1))
	w.expectRows(rows)
}

func TestAGroupSpreadsOverZones(t *testing.T) {
	w, zones := newWorld(t, 9, 5, 2), map[string]string{}
	for i := range 9 {
		zones[nodeName(i)] = "aaaaabbcc"[i : i+1]
		w.Network.List.Put(member.Member{Name: nodeName(i), Roles: member.Foundation, Zone: zones[nodeName(i)], Up: true})
	}
	rows := w.create()
	w.load(rows, 8*mib, even)
	for _, group := range w.groups(rows) {
		counts := map[string]int{}
		for _, m := range group.Members() {
			counts[zones[m.Node]]++
		}
		if got := slices.Sorted(maps.Values(counts)); !slices.Equal(got, []int{1, 2, 2}) {
			t.Errorf("the zones have %v", counts)
		}
	}
}
