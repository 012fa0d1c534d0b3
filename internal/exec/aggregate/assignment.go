package aggregate

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// maxFewGroups is the most groups for which a masked pass over a batch for each group beats one
// pass that updates a group for each row.
const maxFewGroups = 6

// assignment says which group each row of a batch is in.
type assignment struct {
	numbers []uint32
	// few, if not empty, lists the same by group.
	few []subset
	// scattered says that the groups' states are too many for the nearer caches.
	scattered bool

	buffer []uint32
	masks  [maxFewGroups]vector.Mask
	known  vector.Mask
}

// subset is the rows of one group, of which there are some.
type subset struct {
	group uint32
	rows  vector.Mask
	count int
}

// start returns the numbers of n rows, for the caller to fill.
func (a *assignment) start(n int) []uint32 {
	a.buffer = memory.Resize(nil, a.buffer, n)
	a.numbers, a.few, a.scattered = a.buffer, a.few[:0], false
	return a.numbers
}

// listIfFew takes the range of the numbers.
func (a *assignment) listIfFew(least, greatest uint32) {
	const minRows = 64
	n := len(a.numbers)
	if least == greatest {
		a.masks[0] = a.masks[0].All(n)
		a.few = append(a.few, subset{least, a.masks[0], n})
		return
	}
	if greatest-least >= maxFewGroups || n < minRows {
		return
	}
	for i := range greatest - least + 1 {
		a.masks[i] = memory.Resize(nil, a.masks[i], vector.MaskWords(n))
		kernel.MatchCodes(a.masks[i], a.numbers, least+i)
		if count := a.masks[i].Count(); count > 0 {
			a.few = append(a.few, subset{least + i, a.masks[i], count})
		}
	}
}

// mark adds the rows' groups to a set.
func (a *assignment) mark(groups vector.Mask) {
	if len(a.few) > 0 {
		for _, s := range a.few {
			groups.Set(int(s.group))
		}
		return
	}
	// Testing is done on whole vectors, and most rows are of groups that are known.
	a.known = a.known.All(len(a.numbers))
	if kernel.FilterCodes(a.known, a.numbers, groups); a.known.Count() < len(a.numbers) {
		for _, number := range a.numbers {
			groups.Set(int(number))
		}
	}
}

// compress makes a the count rows of src that keep has.
func (a *assignment) compress(src *assignment, keep vector.Mask, count int) {
	kernel.Compress32(a.start(count), src.numbers, keep)
	a.scattered = src.scattered
	for i, s := range src.few {
		a.masks[i] = memory.Resize(nil, a.masks[i], vector.MaskWords(count))
		kernel.CompressBits(a.masks[i], s.rows, keep)
		if left := a.masks[i].Count(); left > 0 {
			a.few = append(a.few, subset{s.group, a.masks[i], left})
		}
	}
}
