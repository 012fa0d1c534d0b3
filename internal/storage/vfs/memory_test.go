package vfs

import (
	"errors"
	"io"
	"syscall"
	"testing"
)

// The crash tests prove nothing unless the simulated disk does forget.
func TestMemoryForgets(t *testing.T) {
	disk := NewMemory()
	f, err := disk.Create("a")
	write := func(text string, at int64) error {
		_, err := f.WriteAt([]byte(text), at)
		return err
	}
	expect := func(want string, steps ...error) {
		t.Helper()
		data := make([]byte, 10)
		n, err := disk.Crash(nil).ReadAt("a", data, 0)
		got := string(data[:n])
		if !errors.Is(err, io.EOF) {
			got = "no file"
		}
		if err := errors.Join(steps...); err != nil || got != want {
			t.Fatalf("a power cut leaves %q, want %q: %v", got, want, err)
		}
	}
	expect("no file", err, write("ab", 0), f.Sync())
	expect("ab", disk.Sync(), write("cd", 2))
	disk.SetFault(func(string) error { return syscall.EIO })
	if f.Sync() == nil {
		t.Fatal("the sync did not fail")
	}
	disk.SetFault(nil)
	expect("ab", f.Sync(), disk.Remove("a"))
	expect("no file", disk.Sync())
}
