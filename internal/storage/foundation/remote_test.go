package foundation_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/rpc/rpctest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
)

var id = foundation.FileID{Epoch: 1, Sequence: 2, Kind: foundation.Segment}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (foundation.Node, *vfs.Memory, *rpctest.Network) {
	network, disk := rpctest.New(t), vfs.NewMemory()
	foundation.Serve(network.Add("disk", member.Foundation), foundation.NewLocal("disk", disk))
	return foundation.NewRemote(network.Add("sql", member.SQL), "disk"), disk, network
}

func TestRemoteKeepsFiles(t *testing.T) {
	ctx := t.Context()
	node, disk, _ := start(t)
	data := make([]byte, 700_001)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file, err := node.Create(ctx, id)
	must(t, err)
	for _, piece := range [][]byte{data[:5], nil, data[5:]} {
		_, err := file.Write(piece)
		must(t, err)
	}
	must(t, file.Sync())
	survivor := foundation.NewLocal("disk", disk.Crash(rand.New(rand.NewPCG(1, 1))))
	must(t, file.Close())
	for _, n := range []foundation.Node{node, survivor} {
		for _, r := range [][2]int{{0, len(data)}, {7, 8}, {9, 9}, {100_000, 100_000 + 1<<19}} {
			got := make([]byte, r[1]-r[0])
			if must(t, n.Open(id, int64(len(data))).ReadAt(ctx, got, int64(r[0]))); !bytes.Equal(got, data[r[0]:r[1]]) {
				t.Errorf("bytes %v differ", r)
			}
		}
	}
	if err := node.Open(id, 1<<20).ReadAt(ctx, make([]byte, len(data)), 1); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a read past the end: %v", err)
	}
	if _, err := node.Create(ctx, id); err == nil {
		t.Error("a name was used twice")
	}
	if size, err := node.Size(ctx, id); err != nil || size != int64(len(data)) {
		t.Errorf("size %d, %v", size, err)
	}
	want := foundation.Stamp{Cluster: "c", Version: 7}
	must(t, node.SetStamp(ctx, want))
	if stamp, err := node.Stamp(ctx); err != nil || stamp != want {
		t.Errorf("stamp %v, %v", stamp, err)
	}
	if files, err := node.List(ctx); err != nil || !slices.Equal(files, []foundation.FileID{id}) {
		t.Errorf("files %v, %v", files, err)
	}
	must(t, node.Remove(ctx, id))
	if err := node.Open(id, 1).ReadAt(ctx, data[:1], 0); !sqlerr.Is(err, sqlerr.UndefinedFile) {
		t.Errorf("a read of a removed file: %v", err)
	}
}

func TestRemoteFailuresReachSync(t *testing.T) {
	node, disk, network := start(t)
	file, err := node.Create(t.Context(), id)
	must(t, err)
	disk.SetFault(func(string) error { return syscall.ENOSPC })
	_, _ = file.Write([]byte("lost"))
	for range 2 {
		if err := file.Sync(); !sqlerr.Is(err, sqlerr.DiskFull) {
			t.Errorf("a full disk: %v", err)
		}
		disk.SetFault(nil)
	}
	must(t, file.Close())

	file, err = node.Create(t.Context(), foundation.FileID{Kind: foundation.Parity})
	must(t, err)
	network.Cut("disk")
	if name, _ := rpc.Unreachable(file.Sync()); name != "disk" {
		t.Errorf("a cut network: %v", file.Sync())
	}
	must(t, file.Close())
}
