package kernel

import (
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// atEachLevel runs a test on every instruction set that this processor has.
func atEachLevel[T interface {
	Run(string, func(T)) bool
}](t T, test func(T)) {
	defer setLevel(level)
	for l := range bestLevel() + 1 {
		setLevel(l)
		t.Run(Level(), test)
	}
}

// trial is one test case's source of random data and of memory.
type trial struct {
	*testing.T
	*rand.Rand
	n     int
	slots [][]byte
	used  int
}

// forSizes runs a test at each level on empty input, every short tail, and some long inputs.
func forSizes(t *testing.T, test func(c *trial)) {
	sizes := []int{191, 192, 193, 511, 1000, 2048, 4133}
	for n := range 135 {
		sizes = append(sizes, n)
	}
	forGivenSizes(t, sizes, test)
}

func forGivenSizes(t *testing.T, sizes []int, test func(c *trial)) {
	const slotBytes = 1 << 19
	page := os.Getpagesize()
	slots := make([][]byte, 8)
	for i := range slots {
		region, err := unix.Mmap(-1, 0, slotBytes+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil {
			err = unix.Mprotect(region[slotBytes:], unix.PROT_NONE)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Munmap(region) })
		slots[i] = region[:slotBytes]
	}
	atEachLevel(t, func(t *testing.T) {
		for seed, n := range sizes {
			test(&trial{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), n: n, slots: slots})
		}
	})
}

// guarded returns n elements that end at an unmapped page. It reuses the memory of the eighth last.
func guarded[T any](c *trial, n int, element func(i int) T) []T {
	slot := c.slots[c.used%len(c.slots)]
	c.used++
	s := view[T](slot[len(slot)-max(n, 1)*int(unsafe.Sizeof(*new(T))):])
	s = s[len(s)-n:]
	for i := range s {
		s[i] = element(i)
	}
	return s
}

func guardedCopy[T any](c *trial, s []T) []T {
	return guarded(c, len(s), func(i int) T { return s[i] })
}

// output returns guarded memory that holds rubbish.
func output[T int64 | uint64 | uint32 | byte | float64](c *trial, n int) []T {
	return guarded(c, n, func(int) T { return 0x55 })
}

// ints mixes small, extreme and arbitrary values.
func (c *trial) ints() []int64 {
	return guarded(c, c.n, func(int) int64 {
		return [...]int64{c.Int64N(5) - 2, 1<<63 - 2 + c.Int64N(4), int64(c.Uint64()), int64(c.Uint64()) >> c.IntN(64)}[c.IntN(4)]
	})
}

// mask returns n rows of a random density, with some words empty or full.
func (c *trial) mask(n int) []uint64 {
	thinning := c.IntN(8)
	return guarded(c, (n+63)/64, func(i int) uint64 {
		word := allRows
		for range thinning {
			word &= c.Uint64()
		}
		switch c.IntN(8 << thinning) {
		case 0:
			word = 0
		case 1:
			word = allRows
		}
		return word & lowBits(n-64*i)
	})
}

func has(mask []uint64, i int) bool { return mask[i/64]>>(i%64)&1 != 0 }

func count(mask []uint64) (n int) {
	for _, word := range mask {
		n += bits.OnesCount64(word)
	}
	return n
}

func rowsOf(mask []uint64) (rows []int) {
	for i := range 64 * len(mask) {
		if has(mask, i) {
			rows = append(rows, i)
		}
	}
	return rows
}

// expect checks each element of a result.
func expect[T comparable](c *trial, name string, got []T, want func(i int) T) {
	c.Helper()
	for i := range got {
		if got[i] != want(i) {
			c.Fatalf("%s of %d rows: element %d is %v, want %v", name, c.n, i, got[i], want(i))
		}
	}
}

func expectValue[T comparable](c *trial, name string, got, want T) {
	c.Helper()
	expect(c, name, []T{got}, func(int) T { return want })
}

func expectMask(c *trial, name string, got []uint64, want func(row int) bool) {
	c.Helper()
	for i := range 64 * len(got) {
		if has(got, i) != (i < c.n && want(i)) {
			c.Fatalf("%s of %d rows: row %d is %v", name, c.n, i, has(got, i))
		}
	}
}

// expectFilter runs a filter on a random mask.
func expectFilter(c *trial, name string, filter func(keep []uint64), pass func(row int) bool) {
	c.Helper()
	keep := c.mask(c.n)
	before := slices.Clone(keep)
	filter(keep)
	c.used--
	expectMask(c, name, keep, func(i int) bool { return has(before, i) && pass(i) })
}
