package erasure

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// harm changes a member's segment and parity, or with nil removes them. Other is a neighbour's.
type harm struct {
	name   string
	change func(files, other [][]byte)
}

func flipAll(data []byte) {
	for i := 0; i < len(data); i += 100 {
		data[i] ^= 1
	}
}

func swapBlocks(data []byte, size int) {
	if len(data) >= 2*size {
		copy(data, slices.Concat(data[size:2*size], data[:size]))
	}
}

var harms = []harm{
	{"down", nil},
	{"removed", func(f, _ [][]byte) { f[0], f[1] = nil, nil }},
	{"all flipped", func(f, _ [][]byte) { flipAll(f[0]); flipAll(f[1]) }},
	{"footer flipped", func(f, _ [][]byte) { flipAll(f[0][max(len(f[0])-1, 0):]) }},
	{"parity flipped", func(f, _ [][]byte) { flipAll(f[1]) }},
	{"a checksum flipped", func(f, _ [][]byte) { flipAll(f[1][max(len(f[1])-12, 0):]) }},
	{"zeroed", func(f, _ [][]byte) { clear(f[0]); clear(f[1]) }},
	{"truncated", func(f, _ [][]byte) { f[0], f[1] = f[0][:len(f[0])/2], f[1][:len(f[1])/3] }},
	{"blocks swapped", func(f, _ [][]byte) { swapBlocks(f[0], testBlockBytes); swapBlocks(f[1], len(f[1])/2) }},
	{"files swapped", func(f, other [][]byte) { f[0], f[1] = other[0], other[1] }},
}

// subject is a written group, with the bytes of each member's files.
type subject struct {
	*rig
	group    Group
	members  []Member
	segments [][]byte
	files    [][][]byte
}

func newSubject(t testing.TB, shape Shape, sizes []int) *subject {
	s := &subject{rig: newRig(t, max(len(sizes), shape.Parity+1)), segments: randomSegments(sizes...)}
	s.direct = true
	s.group = s.write(writing{Shape: shape, blockBytes: testBlockBytes}, s.segments)
	s.members = s.group.Members()
	for _, m := range s.members {
		files := make([][]byte, 2)
		for i, id := range m.Files() {
			files[i] = s.content(m.Node, id)
		}
		s.files = append(s.files, files)
	}
	return s
}

func (s *subject) put(m Member, files [][]byte) {
	for i, id := range m.Files() {
		s.replace(m.Node, id, files[i])
	}
}

// apply reports whether the harm changed anything, and returns what undoes it.
func (s *subject) apply(index int, h harm) (changed bool, undo func()) {
	m, intact := s.members[index], s.files[index]
	if h.change == nil {
		s.network.Down(m.Node)
		return true, func() { s.network.Heal(m.Node) }
	}
	files := [][]byte{bytes.Clone(intact[0]), bytes.Clone(intact[1])}
	h.change(files, s.files[(index+1)%len(s.files)])
	s.put(m, files)
	return files[0] == nil || !slices.EqualFunc(files, intact, bytes.Equal), func() { s.put(m, intact) }
}

// restore rebuilds a member on this node, and compares it with the original.
func (s *subject) restore(index int) error {
	m := s.members[index].Renamed(s.newFile)
	m.Node = "self"
	defer s.put(m, make([][]byte, 2))
	if err := s.Restore(s.t.Context(), s.group, m, 0); err != nil {
		return err
	}
	for i, id := range m.Files() {
		if !bytes.Equal(s.content("self", id), s.files[index][i]) {
			s.t.Fatalf("file %s of member %d was restored with other bytes", id, index)
		}
	}
	return nil
}

// subsets yields every choice of size numbers below n.
func subsets(n, size int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if size == 0 {
			yield(nil)
			return
		}
		for last := size - 1; last < n; last++ {
			for rest := range subsets(last, size-1) {
				if !yield(append(rest, last)) {
					return
				}
			}
		}
	}
}

// unevenSizes fill two bands, and so turn the parity twice, and end in a ragged tail.
func unevenSizes(width, parity int) (sizes []int) {
	random := rand.New(rand.NewPCG(1, 2))
	for range width {
		sizes = append(sizes, 2*(width-parity)*testBlockBytes+random.IntN(3*testBlockBytes))
	}
	return sizes
}

func TestEveryLossUpToTheParity(t *testing.T) {
	for _, c := range []struct {
		shape Shape
		sizes []int
	}{
		{Shape{Parity: 2}, unevenSizes(10, 2)},
		{Shape{Parity: 2}, unevenSizes(9, 2)},
		{Shape{Parity: 1}, unevenSizes(2, 1)},
		{Shape{Parity: 2}, unevenSizes(3, 2)},
		{Shape{Parity: 3}, unevenSizes(5, 3)},
		{Shape{Parity: 2, HoldBytes: 1 << 20}, []int{0, 5000, 1, 256, 700}},
		{Shape{Parity: 2, Copied: true}, []int{3000}},
	} {
		t.Run(fmt.Sprintf("%d of %d", c.shape.Parity, len(c.sizes)), func(t *testing.T) {
			s, tried := newSubject(t, c.shape, c.sizes), 0
			for count, mixes := 1, len(harms); count <= c.shape.Parity; count, mixes = count+1, mixes*len(harms) {
				// Each set of members takes its turn of the mixes, and all mixes come up.
				sets := slices.Collect(subsets(len(s.members), count))
				turn := min(mixes, max(len(harms), mixes/len(sets)+1))
				if *large {
					turn = mixes
				}
				for i := range len(sets) * turn {
					s.survive(sets[i/turn], i%mixes)
					tried++
				}
			}
			t.Logf("%d patterns", tried)
		})
	}
}

func (s *subject) survive(victims []int, mix int) {
	var story string
	check := func(err error) {
		if err != nil {
			s.t.Fatalf("%s: %v", story, err)
		}
	}
	for _, index := range victims {
		h := harms[mix%len(harms)]
		mix, story = mix/len(harms), fmt.Sprintf("%s member %d %s;", story, index, h.name)
		changed, undo := s.apply(index, h)
		defer undo()
		if err := s.Verify(s.t.Context(), s.group, s.members[index], 0); changed != (err != nil) {
			s.t.Fatalf("%s Verify said %v", story, err)
		}
	}
	for _, index := range victims {
		segment := s.members[index].Segment
		data := s.segments[segment]
		check(s.read(s.group, segment, data, 0, len(data)))
		check(s.read(s.group, segment, data, len(data)/3, len(data)*2/3))
		check(s.restore(index))
	}
}

func TestMoreLossesNameTheNodes(t *testing.T) {
	total := []harm{harms[0], harms[1], harms[2], harms[6]}
	for _, s := range []*subject{newSubject(t, Shape{Parity: 2}, unevenSizes(9, 2)), newSubject(t, Shape{Parity: 2, Copied: true}, []int{3000})} {
		for i, victims := range slices.Collect(subsets(len(s.members), 3)) {
			var undos []func()
			code := sqlerr.DataCorrupted
			for j, index := range victims {
				h := total[i>>(2*j)%len(total)]
				_, undo := s.apply(index, h)
				if undos = append(undos, undo); h.change == nil {
					code = sqlerr.SystemError
				}
			}
			segment := s.members[victims[0]].Segment
			for _, err := range []error{s.read(s.group, segment, s.segments[segment], 0, len(s.segments[segment])), s.restore(victims[0])} {
				if _, retry := rpc.Unreachable(err); retry || !sqlerr.Is(err, code) {
					t.Fatalf("members %v: got %v, want %s", victims, err, code)
				}
				for index, m := range s.members {
					if strings.Contains(err.Error(), m.Node) != slices.Contains(victims, index) {
						t.Fatalf("members %v: the error is wrong about %s: %v", victims, m.Node, err)
					}
				}
			}
			for _, undo := range undos {
				undo()
			}
		}
	}
}

func TestDamageEverywhereIsSurvivedStripeByStripe(t *testing.T) {
	s := newSubject(t, Shape{Parity: 2}, unevenSizes(10, 2))
	l, err := s.group.layout()
	must(t, err)
	for seed := range uint64(20) {
		random, files := rand.New(rand.NewPCG(seed, 0)), make([][][]byte, len(s.files))
		for i, intact := range s.files {
			files[i] = [][]byte{bytes.Clone(intact[0]), bytes.Clone(intact[1])}
		}
		for number := range l.bands + 1 {
			for stripe := range l.band(number).stripes {
				for _, slot := range random.Perm(len(files))[:2] {
					if e := l.extent(spot{number, stripe, slot}); e.isParity {
						files[e.member][1][e.offset+random.Int64N(e.bytes)] ^= 4
					} else if e.bytes > 0 {
						files[e.member][0][e.offset+random.Int64N(e.bytes)] ^= 4
					}
				}
			}
		}
		for i, m := range s.members {
			s.put(m, files[i])
		}
		for i, data := range s.segments {
			must(t, s.read(s.group, i, data, 0, len(data)))
			must(t, s.restore(i))
		}
	}
}

func TestAReadFetchesOnlyItsStripesAndReportsDamage(t *testing.T) {
	r := newRig(t, 10)
	segments := randomSegments(slices.Repeat([]int{20 * BlockBytes}, 10)...)
	g := r.write(writing{Shape: Shape{Parity: 2}}, segments)
	must(t, r.read(g, 3, segments[3], 7*BlockBytes+5, 8*BlockBytes+5))
	if got := r.readBytes.Swap(0); got != BlockBytes || len(r.reported) > 0 {
		t.Errorf("a healthy read took %d bytes, and reported %v", got, r.reported)
	}
	r.replace(g.Segments[3].Node, g.Segments[3].File, nil)
	r.network.Cut(g.Segments[4].Node)
	must(t, r.read(g, 3, segments[3], 7*BlockBytes+5, 8*BlockBytes+5))
	if got := r.readBytes.Load() / BlockBytes; got != 2*8 {
		t.Errorf("rebuilding two blocks read %d", got)
	}
	if want := (map[foundation.FileID]bool{g.Segments[3].File: true}); fmt.Sprint(r.reported) != fmt.Sprint(want) {
		t.Errorf("reported %v, want %v", r.reported, want)
	}
}

func TestAMovedMemberStillProtects(t *testing.T) {
	s := newSubject(t, Shape{Parity: 2}, unevenSizes(5, 2))
	g := s.group
	for _, old := range s.members {
		m := old.Renamed(s.newFile)
		must(t, s.Restore(t.Context(), g, m, 1<<30))
		s.put(old, make([][]byte, 2))
		g = g.With(m)
	}
	s.expectWhole(g, s.segments, 2)
}

func TestAnotherVersionIsRefused(t *testing.T) {
	s := newSubject(t, Shape{Parity: 1}, unevenSizes(3, 1))
	s.group.Code.Version++
	s.apply(0, harms[0])
	if err := s.read(s.group, 0, s.segments[0], 0, 1); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("got %v", err)
	}
}
