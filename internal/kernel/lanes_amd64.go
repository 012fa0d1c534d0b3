package kernel

// For each mask of the lanes of an AVX2 vector, the 32-bit lanes that it keeps, a byte each.
var keptLanes32, keptLanes64 [256]uint64

func init() {
	for mask := range keptLanes32 {
		for lane := uint64(7); lane < 8; lane-- {
			if mask>>lane&1 != 0 {
				keptLanes32[mask] = keptLanes32[mask]<<8 | lane
				keptLanes64[mask] = keptLanes64[mask]<<16 | (2*lane+1)<<8 | 2*lane
			}
		}
	}
}
