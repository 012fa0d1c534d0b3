package erasure

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// stepBytes of a file are verified or copied at a time.
const stepBytes = 1 << 20

// sealedFile is a file with what was recorded of it when it was written.
type sealedFile struct {
	File  foundation.FileID
	Bytes int64
	Sum   uint64
}

// sealedFiles describes a member's segment, and then its parity if it has any.
func (g Group) sealedFiles(m Member) []sealedFile {
	s := &g.Segments[m.Segment]
	return []sealedFile{{m.File, s.Bytes, s.Sum}, {m.ParityFile, s.Parity.Bytes, s.Parity.Sum}}[:len(m.Files())]
}

type verifyRequest struct {
	Files          []sealedFile
	BytesPerSecond int64
}

type restoreRequest struct {
	Group Group
	// From is a holder that was found intact. Without one, the member is rebuilt.
	From           *Member
	To             Member
	BytesPerSecond int64
}

var (
	verifyMethod  = rpc.Method[verifyRequest, struct{}]{Plane: rpc.Data, Name: "erasure.verify"}
	restoreMethod = rpc.Method[restoreRequest, struct{}]{Plane: rpc.Data, Name: "erasure.restore"}
)

// Serve makes this node, which has a disk, do its part of Verify and Restore. Each job runs inside
// work, which lets the owner of the memory wait for it.
func (d *Disks) Serve(work func(context.Context, func(context.Context) error) error) {
	verifyMethod.Handle(d.Endpoint, func(ctx context.Context, r verifyRequest) (struct{}, error) {
		return struct{}{}, work(ctx, func(ctx context.Context) error { return d.verify(ctx, r) })
	})
	restoreMethod.Handle(d.Endpoint, func(ctx context.Context, r restoreRequest) (struct{}, error) {
		return struct{}{}, work(ctx, func(ctx context.Context) error { return d.restore(ctx, r) })
	})
}

// Verify has a member's node read all of it, parity included, at up to bytesPerSecond unless that
// is zero. A missing file is UndefinedFile, and a wrong one DataCorrupted.
func (d *Disks) Verify(ctx context.Context, g Group, m Member, bytesPerSecond int64) error {
	_, err := verifyMethod.Call(ctx, d.Endpoint, m.Node, verifyRequest{g.sealedFiles(m), bytesPerSecond})
	return err
}

func (d *Disks) verify(ctx context.Context, r verifyRequest) error {
	node, pace := d.Node(d.Endpoint.Name()), newPacer(r.BytesPerSecond)
	for _, f := range r.Files {
		size, err := node.Size(ctx, f.File)
		if err != nil {
			return err
		}
		if size != f.Bytes {
			return sqlerr.New(sqlerr.DataCorrupted, "file %q on node %q is damaged: it has %d bytes, not %d", f.File, node.Name(), size, f.Bytes)
		}
	}
	for _, f := range r.Files {
		sum := xxh3.New()
		if err := d.copyFile(ctx, sum, node, f, pace); err != nil {
			return err
		}
		if sum.Sum64() != f.Sum {
			return sqlerr.New(sqlerr.DataCorrupted, "file %q on node %q is damaged: it fails its checksum", f.File, node.Name())
		}
	}
	return nil
}

func (d *Disks) copyFile(ctx context.Context, out io.Writer, node foundation.Node, f sealedFile, pace *pacer) (err error) {
	defer sqlerr.Recover(&err)
	arena := d.Pool.NewArena()
	defer arena.Close()
	file, buffer := node.Open(f.File, f.Bytes), memory.Raw[byte](arena, int(min(stepBytes, f.Bytes)))
	for at := int64(0); at < f.Bytes; at += stepBytes {
		step := buffer[:min(stepBytes, f.Bytes-at)]
		if err := file.ReadAt(ctx, step, at); err != nil {
			return err
		}
		if _, err := out.Write(step); err != nil {
			return err
		}
		if err := pace.pass(ctx, len(step)); err != nil {
			return err
		}
	}
	return nil
}

// Restore has a node write a member again, byte for byte and durably, under the names in to. It
// copies an intact holder if there is one, and otherwise rebuilds the member from its group.
func (d *Disks) Restore(ctx context.Context, g Group, to Member, bytesPerSecond int64) error {
	found := faults{}
	for _, from := range g.Members() {
		if from.Segment != to.Segment {
			continue
		}
		err := d.Verify(ctx, g, from, bytesPerSecond)
		if err == nil {
			return d.restoreOn(ctx, restoreRequest{g, &from, to, bytesPerSecond})
		}
		if blameless(ctx, err) {
			return err
		}
		found[from.Node] = err
	}
	if !g.Coded() {
		return found.lost(&g.Segments[to.Segment])
	}
	return d.restoreOn(ctx, restoreRequest{g, nil, to, bytesPerSecond})
}

func (d *Disks) restoreOn(ctx context.Context, r restoreRequest) error {
	_, err := restoreMethod.Call(ctx, d.Endpoint, r.To.Node, r)
	return err
}

func (d *Disks) restore(ctx context.Context, r restoreRequest) error {
	out, err := createMember(ctx, d.Node(r.To.Node), r.To)
	if err != nil {
		return err
	}
	defer out.close()
	wanted, pace := r.Group.sealedFiles(r.To), newPacer(r.BytesPerSecond)
	sums, writers := make([]xxh3.Hasher, len(wanted)), make([]io.Writer, len(wanted))
	for i := range wanted {
		sums[i].Reset()
		writers[i] = io.MultiWriter(&sums[i], out[i])
	}
	var wrong error = sqlerr.New(sqlerr.DataCorrupted, "the copy of segment %q on node %q fails its checksum", r.Group.Segments[r.To.Segment].File, r.To.Node)
	if r.From != nil {
		for i, f := range r.Group.sealedFiles(*r.From)[:len(wanted)] {
			if err := d.copyFile(ctx, writers[i], d.Node(r.From.Node), f, pace); err != nil {
				return err
			}
		}
	} else {
		recovery, err := d.newRecovery(r.Group, r.To.Segment, faults{})
		if err != nil {
			return err
		}
		if err := recovery.rebuildFiles(ctx, writers, pace); err != nil {
			return err
		}
		wrong = recovery.lost()
	}
	for i, f := range wanted {
		if sums[i].Sum64() != f.Sum {
			return wrong
		}
	}
	return out.sync()
}

// rebuildFiles writes the member's segment and, if there is a second writer, its parity.
func (r *recovery) rebuildFiles(ctx context.Context, out []io.Writer, pace *pacer) error {
	blocks := func(yield func(spot) bool) {
		for number := range r.layout.bands + 1 {
			for _, at := range r.layout.spotsOf(r.member, number) {
				if (len(out) > 1 || !r.layout.extent(at).isParity) && !yield(at) {
					return
				}
			}
		}
	}
	return r.rebuild(ctx, blocks, func(e extent, data []byte) error {
		file := out[0]
		if e.isParity {
			file = out[1]
		}
		_, err := file.Write(data)
		return errors.Join(err, pace.pass(ctx, len(data)))
	})
}

// pacer holds a job to a number of bytes a second, unless that is zero.
type pacer struct {
	bytesPerSecond int64
	next           time.Time
}

func newPacer(bytesPerSecond int64) *pacer { return &pacer{bytesPerSecond, time.Now()} }

func (p *pacer) pass(ctx context.Context, bytes int) error {
	if p.bytesPerSecond <= 0 {
		return nil
	}
	p.next = p.next.Add(time.Duration(bytes) * time.Second / time.Duration(p.bytesPerSecond))
	select {
	case <-time.After(time.Until(p.next)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
