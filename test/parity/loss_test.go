package parity_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/erasure"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
)

func TestAnyTwoNodesMayBeDown(t *testing.T) {
	for _, width := range []int{10, 9} {
		w := newWorld(t, 13, width, 2)
		rows := w.create()
		w.load(rows, 2*mib+mib/8, even)
		for a := range 13 {
			for b := range a {
				if !*large && (a+b)%6 != 0 {
					continue
				}
				w.Network.Down(nodeName(a))
				w.Network.Cut(nodeName(b))
				w.expectRows(rows)
				w.Network.Heal(nodeName(a))
				w.Network.Heal(nodeName(b))
			}
		}
		members := w.groups(rows)[0].Members()[2:5]
		for _, m := range members {
			w.Network.Down(m.Node)
		}
		err := w.tryRead(w.coldReader(), rows)
		for _, m := range members {
			if !sqlerr.Is(err, sqlerr.SystemError) || !strings.Contains(err.Error(), m.Node) {
				t.Errorf("with three down: got %v, want an error that names %s", err, m.Node)
			}
		}
	}
}

// The segment's own checksums must find each harm, wherever it is.
func TestDamageIsReadAroundReportedAndRestored(t *testing.T) {
	w := newWorld(t, 10, 9, 2)
	rows := w.create()
	w.load(rows, 2*mib+mib/8, even)
	group := w.groups(rows)[0]
	members := group.Members()
	for i, harm := range []func([]byte) []byte{
		func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		func(data []byte) []byte { data[len(data)-40] ^= 1; return data },
		func(data []byte) []byte { data[len(data)-20] ^= 1; return data }, // the version
		func(data []byte) []byte { return make([]byte, len(data)) },
		func(data []byte) []byte { return data[:len(data)-1] },
		func([]byte) []byte { return w.content(members[0].Node, members[0].File) },
	} {
		m, neighbour := members[i+1], members[i+2]
		segmentBytes, parityBytes := w.content(m.Node, m.File), w.content(m.Node, m.ParityFile)
		w.change(m.Node, m.File, harm)
		w.Network.Down(neighbour.Node)

		reader := w.coldReader()
		var reported sync.Map
		reader.OnDamage(func(d erasure.Damage) { reported.Store(d.File, d.Node) })
		must(t, w.tryRead(reader, rows))
		if node, _ := reported.Load(m.File); node != m.Node {
			t.Errorf("harm %d was not reported", i)
		}
		if err := w.sql.VerifyMember(t.Context(), group, m, 0); !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("harm %d: VerifyMember said %v", i, err)
		}
		txn := w.sql.Begin()
		restored, err := txn.RestoreMember(t.Context(), group, m, m.Node, 0)
		must(t, err)
		if !bytes.Equal(w.content(m.Node, restored.File), segmentBytes) || !bytes.Equal(w.content(m.Node, restored.ParityFile), parityBytes) {
			t.Errorf("harm %d: the member was restored with other bytes", i)
		}
		w.Network.Heal(neighbour.Node)
		if _, err := w.coldReader().OpenSlabs(t.Context(), rows.Relation, &table.SegmentRef{Group: group.With(restored), Index: m.Segment}); err != nil {
			t.Errorf("harm %d: %v", i, err)
		}
		txn.Rollback()
		w.change(m.Node, m.File, func([]byte) []byte { return segmentBytes })
	}
}

func TestASegmentIsScannedWhereItLiesAndRebuiltOnlyOnce(t *testing.T) {
	w := newWorld(t, 5, 5, 2)
	rows := w.create()
	w.load(rows, 3*mib, even)
	w.load(rows, 1000, even)
	view := tabletest.View(t, w.sql.Store, rows.Relation)
	chunkOf := func(slab segment.Slab) []byte {
		data, release, err := slab.Chunk(t.Context(), 2)
		must(t, err)
		defer release()
		return bytes.Clone(data)
	}
	places, refs := view.Places(), map[*table.SegmentRef]bool{}
	if len(places) != len(view.Slabs()) || places[len(places)-1].Segment != nil {
		t.Fatalf("%d slabs, the last of them a page, have the places %v", len(view.Slabs()), places)
	}
	for i, place := range places[:len(places)-1] {
		refs[place.Segment] = true
		want := chunkOf(view.Slabs()[i])
		text, err := json.Marshal(place.Segment)
		must(t, err)
		// sent is how much crosses the network while a node reads the slab.
		sent := func(node *table.Store) int64 {
			var ref *table.SegmentRef
			must(t, json.Unmarshal(text, &ref))
			before := w.Network.Bytes(rpc.Data)
			slabs, err := node.OpenSlabs(t.Context(), rows.Relation, ref)
			if must(t, err); !bytes.Equal(chunkOf(slabs[place.Slab]), want) {
				t.Errorf("slab %d differs", i)
			}
			return w.Network.Bytes(rpc.Data) - before
		}
		// Connections chatter a little after their streams have ended.
		const chatter = 2000
		holder, other := place.Segment.Nodes()[0], w.coldReader()
		if got := sent(w.disks[holder].Store); got > chatter {
			t.Errorf("a local read sent %d bytes", got)
		}
		w.Network.Down(holder)
		if first, second := sent(other), sent(other); first < int64(len(want)) || second > chatter {
			t.Errorf("degraded reads sent %d and then %d bytes", first, second)
		}
		w.Network.Heal(holder)
	}
	if len(refs) != 5 {
		t.Errorf("five segments have %d pointers", len(refs))
	}
}

func TestASampleMovesItsRowsAndNotTheirChunks(t *testing.T) {
	w := newWorld(t, 5, 5, 2)
	rows := w.create()
	w.load(rows, 12*mib, even)
	w.load(rows, 100_000, even)
	sample := func() (values []types.Value, sent int64) {
		view := tabletest.View(t, w.coldReader(), rows.Relation)
		before := w.Network.Bytes(rpc.Data)
		for ordinal := range rows.Columns {
			v, err := view.Sample(t.Context(), ordinal)
			must(t, err)
			for row := range v.Len {
				values = append(values, v.Value(row))
			}
		}
		return values, w.Network.Bytes(rpc.Data) - before
	}
	healthy, sent := sample()
	if len(healthy) != 3*2048 || sent > mib {
		t.Errorf("%d values took %d bytes", len(healthy), sent)
	}
	w.Network.Down(nodeName(0))
	w.Network.Cut(nodeName(1))
	if degraded, _ := sample(); !slices.Equal(degraded, healthy) {
		t.Error("the sample differs with two nodes down")
	}
}

func (w *world) expectTolerance(of *loaded, want int, dead ...string) {
	w.t.Helper()
	for i, group := range w.groups(of) {
		lost := func(m catalog.Member) bool {
			return slices.Contains(dead, m.Node) || w.sql.VerifyMember(w.t.Context(), group, m, 0) != nil
		}
		if got := group.Stored().Tolerance(lost); got != want {
			w.t.Errorf("group %d can lose %d more nodes, want %d", i, got, want)
		}
	}
}

func TestALoadOutlivesItsNodes(t *testing.T) {
	for _, c := range []struct{ nodes, width, bytes, deaths int }{
		{13, 10, 20 * mib, 2},
		{5, 5, 40 * mib, 1}, // One group, which streams, and no spare.
	} {
		for _, kill := range []string{"down", "cut"} {
			t.Run(fmt.Sprint(c, kill), func(t *testing.T) {
				w := newWorld(t, c.nodes, c.width, 2)
				rows := w.create()
				var dead []string
				must(t, w.tryLoad(rows, c.bytes, even, func(done float64) {
					for done > 0.6 && len(dead) < c.deaths {
						node := nodeName(len(dead))
						if dead = append(dead, node); kill == "down" {
							w.Network.Down(node)
						} else {
							w.Network.Cut(node)
						}
					}
				}))
				w.expectTolerance(rows, 2, dead...)
				w.Network.Down(nodeName(3))
				w.Network.Down(nodeName(4))
				w.expectRows(rows)
			})
		}
	}
}

func TestLoadingGoesOnWithFewerNodes(t *testing.T) {
	w := newWorld(t, 13, 10, 2)
	rows := w.create()
	for _, up := range []int{10, 9, 3} {
		for i := up; i < 13; i++ {
			w.Network.Down(nodeName(i))
		}
		w.load(rows, 3*mib, even)
		groups := w.groups(rows)
		if last := groups[len(groups)-1]; len(last.Segments) != up || last.Narrow != (up < 10) || last.Code.Parity != 2 {
			t.Errorf("with %d nodes up: %+v", up, last)
		}
	}
	w.Network.Down(nodeName(2))
	if err := w.tryLoad(rows, 3*mib, even, nil); !sqlerr.Is(err, sqlerr.InsufficientResources) || !strings.Contains(err.Error(), nodeName(2)) {
		t.Errorf("with two nodes up: %v", err)
	}
	for node := range w.disks {
		w.Network.Heal(node)
	}
	w.expectTolerance(rows, 2)
	m := maintain.New(w.sql.Store)
	must(t, m.Vacuum(t.Context()))
	w.expectLean(rows, 10, 2)
	w.expectRows(rows)
}

func TestTheBuiltInSpaceKeepsATableTogether(t *testing.T) {
	w := newWorld(t, 4, 4, 1)
	w.space = 0
	rows := w.create()
	for range 4 {
		w.load(rows, 2*mib+mib/8, even)
	}
	if byNode, _ := w.diskBytes(w.groups(rows)...); len(byNode) != 1 {
		t.Errorf("the table is on %v", byNode)
	}
	w.sql = w.Add("all", member.AllRoles)
	w.Network.Down("sql")
	w.load(rows, 2*mib+mib/8, even)
	if node := w.groups(rows)[4].Segments[0].Node; node != "all" {
		t.Errorf("a node with a disk wrote to %s", node)
	}
}
