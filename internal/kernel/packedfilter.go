package kernel

// FilterPacked keeps the rows whose raw packed value is within [lo, hi].
func FilterPacked(keep []uint64, src []byte, width int, lo, hi uint64) {
	hi = min(hi, lowBits(width))
	if lo > hi {
		clear(keep)
		return
	}
	if hi-lo == lowBits(width) {
		return
	}
	if plan := narrowestPlan(width, 8, 64); plan != nil {
		words := readableWords(keep, src, width)
		filterPackedSIMD(keep[:words], src, plan.address(), lo, hi)
		keep, src = keep[words:], src[words*8*width:]
	}
	filterRows(keep, func(row int) bool { return PackedAt(src, width, row)-lo <= hi-lo })
}

// FilterPackedSet keeps the rows where set has bit raw+offset. Bits out of its range are zero.
func FilterPackedSet(keep []uint64, src []byte, width int, offset int64, set []uint64) {
	const windowWidth = 10 // every value of this width has a bit in a setWindow
	var window setWindow
	if width <= windowWidth {
		for i := range (1<<width + 63) / 64 {
			window[i] = wordAt(set, uint64(offset)+uint64(i)<<6)
		}
		set, offset = window[:], 0
	}
	// Keys are computed in 32 bits, where none may wrap into the set.
	fits := width <= 31 && offset >= -1<<31 && offset < 1<<31
	plan := narrowestPlan(width, 32, 32)
	if width <= 8 {
		plan = narrowestPlan(width, 8, 8)
	}
	switch {
	case plan != nil && fits && len(set) <= maxSetWords && !worthCompressing(keep, set):
		words := readableWords(keep, src, width)
		if width <= 8 {
			filterPackedBytesSIMD(keep[:words], src, plan.address(), (*[16]uint64)(&window))
		} else {
			filterPackedSetSIMD(keep[:words], src, plan.address(), offset, window.pad(set))
		}
		keep, src = keep[words:], src[words*8*width:]
	case level > levelPortable:
		filterDensely(keep, func(dst []int64, row int, part []uint64) { UnpackKept64(dst, src[row/8*width:], offset, width, part) },
			func(passed []uint64, values []int64) { filterSet(passed, values, 0, set) })
		return
	}
	filterRows(keep, func(row int) bool { return inSet(set, PackedAt(src, width, row)+uint64(offset)) })
}

// wordAt returns the 64 bits of set from bit k on, where k may be out of range or have wrapped.
func wordAt(set []uint64, k uint64) uint64 {
	word := func(k uint64) uint64 {
		if k>>6 < uint64(len(set)) {
			return set[k>>6]
		}
		return 0
	}
	return word(k)>>(k&63) | word(k+64)<<(64-k&63)
}
