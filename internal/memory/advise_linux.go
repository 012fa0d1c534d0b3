package memory

import "golang.org/x/sys/unix"

// adviseHugePages is only advice: a kernel without huge pages refuses it, and is just slower.
func adviseHugePages(region []byte) { _ = unix.Madvise(region, unix.MADV_HUGEPAGE) }
