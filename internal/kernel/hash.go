package kernel

const (
	mixFactor     = 0xd6e8feb86659fd93
	combineFactor = 0x9e3779b97f4a7c15
)

// mix is a bijection in which each input bit affects every output bit.
func mix(x uint64) uint64 {
	x = (x ^ x>>32) * mixFactor
	x = (x ^ x>>32) * mixFactor
	return x ^ x>>32
}

// Hash sets dst[i] to a hash of v[i] that is well mixed in all bits, and the same on every
// processor. Different values have different hashes. The slices may be the same.
func Hash(dst, v []int64) {
	for i := hashSIMD(dst, v); i < len(dst); i++ {
		dst[i] = int64(mix(uint64(v[i]) + combineFactor))
	}
}

// HashMore combines v[i] into the hash dst[i].
func HashMore(dst, v []int64) {
	for i := hashMoreSIMD(dst, v); i < len(dst); i++ {
		dst[i] = int64(mix(uint64(v[i]) + uint64(dst[i]) + combineFactor))
	}
}

// bloomBits returns the word of a Bloom filter that stands for a hash, and the bits in it.
func bloomBits(hash int64, words int) (word int, pattern uint64) {
	h := uint64(hash)
	return int(h>>32) & (words - 1), 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

// AddBloom adds hashes to a Bloom filter, whose length is a power of two.
func AddBloom(bloom []uint64, hashes []int64) {
	for _, h := range hashes {
		word, pattern := bloomBits(h, len(bloom))
		bloom[word] |= pattern
	}
}

// FilterBloom keeps the rows whose hash may have been added to bloom.
func FilterBloom(keep []uint64, hashes []int64, bloom []uint64) {
	if !scattered(keep) {
		filterBloom(keep, hashes, bloom)
		return
	}
	filterDensely(keep, func(dst []int64, row int, part []uint64) { Compress64(dst, hashes[row:], part) },
		func(passed []uint64, hashes []int64) { filterBloom(passed, hashes, bloom) })
}

func filterBloom(keep []uint64, hashes []int64, bloom []uint64) {
	if len(bloom) == 0 || !filterBloomSIMD(keep, hashes, bloom) {
		filterRows(keep, func(i int) bool {
			word, pattern := bloomBits(hashes[i], len(bloom))
			return bloom[word]&pattern == pattern
		})
	}
}
