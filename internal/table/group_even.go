package table

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// A segment may exceed the mean by the fraction evenTolerance, which at the worst costs under
	// 2% in parity over nothing. Slabs are cut only if one would exceed that.
	evenTolerance = 0.06
	// The size of part of a slab is a guess until it is encoded, so cutting takes some rounds.
	cutRounds = 4
)

// portion is a slab, and the segment that it is to go to.
type portion struct {
	slab    *segment.EncodedSlab
	bytes   int64
	segment int
}

// share is some bytes of a slab that are to go to a segment.
type share struct {
	segment int
	bytes   int64
}

// evenOut assigns a group's last slabs to its segments, and cuts some if it must, so that the
// segments end up nearly equal. The portions keep the order of the rows.
func (o *output) evenOut(dealt []int64, slabs []*segment.EncodedSlab, parity int) ([]portion, error) {
	portions := make([]portion, len(slabs))
	for i, slab := range slabs {
		portions[i] = portion{slab: slab, bytes: slabCost(slab, o.layout)}
	}
	portions = largestFirst(dealt, portions)
	tolerance := evenTolerance
	if parity > 0 && len(dealt) > parity {
		// The parity evens out the disks only while no segment is over width/data times the mean.
		tolerance = min(tolerance, float64(parity)/float64(len(dealt)-parity)/2)
	}
	for range cutRounds {
		loads := loadsWith(dealt, portions)
		plan := planCuts(loads, portions, tolerance)
		if len(plan) == 0 {
			break
		}
		var cuts errgroup.Group
		cuts.SetLimit(o.workers)
		results := make([][]portion, len(portions))
		for i, p := range portions {
			if results[i] = portions[i : i+1]; plan[i] != nil {
				cuts.Go(func() (err error) {
					results[i], err = o.cut(p, plan[i], loads)
					return err
				})
			}
		}
		if err := cuts.Wait(); err != nil {
			return nil, err
		}
		portions = slices.Concat(results...)
		if other := largestFirst(dealt, portions); slices.Max(loadsWith(dealt, other)) < slices.Max(loadsWith(dealt, portions)) {
			portions = other
		}
	}
	return portions, nil
}

func loadsWith(dealt []int64, portions []portion) []int64 {
	loads := slices.Clone(dealt)
	for _, p := range portions {
		loads[p.segment] += p.bytes
	}
	return loads
}

// largestFirst assigns portions afresh, each to the segment that has least.
func largestFirst(dealt []int64, portions []portion) []portion {
	portions, loads := slices.Clone(portions), slices.Clone(dealt)
	bySize := make([]*portion, len(portions))
	for i := range portions {
		bySize[i] = &portions[i]
	}
	slices.SortStableFunc(bySize, func(a, b *portion) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, p := range bySize {
		p.segment = leastOf(loads)
		loads[p.segment] += p.bytes
	}
	return portions
}

// planCuts says, by index, which portions to share out and how. Each segment that is over the mean
// gives its excess, out of its largest portion, to those that are under. It is empty if all is even.
func planCuts(loads []int64, portions []portion, tolerance float64) map[int][]share {
	var total int64
	for _, load := range loads {
		total += load
	}
	mean := total / int64(len(loads))
	slack := int64(float64(mean) * tolerance)
	if slices.Max(loads) <= mean+slack && slices.Min(loads) >= mean-3*slack {
		return nil
	}
	largest := map[int]int{}
	for i, p := range portions {
		if other, ok := largest[p.segment]; !ok || p.bytes > portions[other].bytes {
			largest[p.segment] = i
		}
	}
	plan, loads := map[int][]share{}, slices.Clone(loads)
	for from := range loads {
		i, ok := largest[from]
		if !ok {
			continue
		}
		var shares []share
		kept := portions[i].bytes
		for {
			to := leastOf(loads)
			bytes := min(loads[from]-mean, mean-loads[to], kept)
			if bytes <= slack/4 {
				break
			}
			shares, kept = append(shares, share{to, bytes}), kept-bytes
			loads[from], loads[to] = loads[from]-bytes, loads[to]+bytes
		}
		if shares != nil {
			plan[i] = append(shares, share{from, kept})
		}
	}
	return plan
}

// cut shares out a portion as nearly as its rows allow, unless that helps nothing.
func (o *output) cut(p portion, shares []share, loads []int64) (pieces []portion, err error) {
	defer sqlerr.Recover(&err)
	if p.slab.Rows() == 1 {
		return []portion{p}, nil
	}
	encoder := <-o.encoders
	defer func() { o.encoders <- encoder }()
	arena := o.txn.store.pool.NewArena()
	defer arena.Close()
	rows, piece, reader := vector.NewBatch(arena, o.relation.Types()), vector.NewBatch(arena, o.relation.Types()), newSlabReader(o.ctx, arena, o.layout)
	defer reader.close()
	if err := reader.copy([]segment.Slab{p.slab}, func(batch *vector.Batch) error {
		rows.Append(batch)
		return nil
	}); err != nil {
		return nil, err
	}
	loads = slices.Clone(loads)
	before := loads[p.segment]
	loads[p.segment] -= p.bytes
	weights := runningWeights(p, rows)
	// A huge row may be in the way at one end of the slab, and not at the other.
	reversed := slices.Clone(shares)
	slices.Reverse(reversed)
	ends, highest := boundaries(weights, shares, loads)
	if otherEnds, other := boundaries(weights, reversed, loads); other < highest {
		shares, ends, highest = reversed, otherEnds, other
	}
	if highest >= before {
		return []portion{p}, nil
	}
	from := 0
	for i, to := range ends {
		if to > from {
			piece.Slice(rows, from, to)
			slab := encoder.EncodeSlab(piece)
			pieces, from = append(pieces, portion{slab, slabCost(slab, o.layout), shares[i].segment}), to
		}
	}
	return pieces, nil
}

// runningWeights guesses how many of a portion's bytes come before each of its rows, and before the
// end. A string takes its chunk's bytes by its length.
func runningWeights(p portion, rows *vector.Batch) []float64 {
	weights, rest := make([]float64, rows.Len+1), float64(p.bytes)
	for ordinal, v := range rows.Columns {
		if v.Type.Layout() != types.LayoutBytes {
			continue
		}
		var text float64
		for _, span := range v.Spans() {
			text += float64(span.Len() + 1)
		}
		chunk := float64(p.slab.ChunkBytes(ordinal))
		for row, span := range v.Spans() {
			weights[row+1] += chunk / text * float64(span.Len()+1)
		}
		rest -= chunk
	}
	for row := range rows.Len {
		weights[row+1] += weights[row] + rest/float64(rows.Len)
	}
	return weights
}

// boundaries finds the row at which each share ends, and the highest load that results.
func boundaries(weights []float64, shares []share, loads []int64) (ends []int, highest int64) {
	rows, from, wanted := len(weights)-1, 0, 0.0
	for i, s := range shares {
		wanted += float64(s.bytes)
		to := min(sort.SearchFloat64s(weights, wanted), rows)
		if i == len(shares)-1 {
			to = rows
		} else if to > from && wanted-weights[to-1] < weights[to]-wanted {
			to--
		}
		highest = max(highest, loads[s.segment]+int64(math.Round(weights[to]-weights[from])))
		ends, from = append(ends, to), to
	}
	return ends, highest
}
