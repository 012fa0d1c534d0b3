package foundation

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
)

// NewRemote returns the named node, which calls Serve. A file that it creates fails once Create's
// context ends, and may report a failed Write only at a later call.
func NewRemote(e *rpc.Endpoint, name string) Node { return remote{e, name} }

type remote struct {
	endpoint *rpc.Endpoint
	name     string
}

func (r remote) Name() string { return r.name }

func (r remote) Size(ctx context.Context, id FileID) (int64, error) {
	return sizeMethod.Call(ctx, r.endpoint, r.name, id)
}

func (r remote) List(ctx context.Context) ([]FileID, error) {
	return listMethod.Call(ctx, r.endpoint, r.name, none{})
}

func (r remote) Remove(ctx context.Context, id FileID) error {
	_, err := removeMethod.Call(ctx, r.endpoint, r.name, id)
	return err
}

func (r remote) Stamp(ctx context.Context) (Stamp, error) {
	return stampMethod.Call(ctx, r.endpoint, r.name, none{})
}

func (r remote) SetStamp(ctx context.Context, stamp Stamp) error {
	_, err := setStampMethod.Call(ctx, r.endpoint, r.name, stamp)
	return err
}

func (r remote) start(ctx context.Context, method string, request any) (*rpc.Stream, error) {
	s, err := r.endpoint.Open(ctx, r.name, rpc.Data, method)
	if err != nil {
		return nil, err
	}
	if err := s.SendJSON(request); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (r remote) Create(ctx context.Context, id FileID) (File, error) {
	s, err := r.start(ctx, writeMethod, id)
	if err != nil {
		return nil, err
	}
	if _, err := s.Recv(nil); err != nil {
		return nil, err
	}
	return &remoteFile{stream: s}, nil
}

type remoteFile struct {
	stream *rpc.Stream
	err    error
}

func (f *remoteFile) Write(p []byte) (int, error) {
	for frame := range slices.Chunk(p, frameBytes) {
		if f.err == nil {
			f.err = f.stream.Send(frame)
		}
	}
	if f.err != nil {
		return 0, f.err
	}
	return len(p), nil
}

func (f *remoteFile) Sync() error {
	if f.err == nil {
		f.err = f.stream.Send(nil)
	}
	if f.err == nil {
		_, f.err = f.stream.Recv(nil)
	}
	return f.err
}

// Close does not repeat an error that an earlier call returned.
func (f *remoteFile) Close() error {
	defer f.stream.Close()
	if f.err != nil {
		return nil
	}
	if err := f.stream.CloseSend(); err != nil {
		return err
	}
	if _, err := f.stream.Recv(nil); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (r remote) Open(id FileID, size int64) blob.Reader { return remoteReader{r, id, size} }

type remoteReader struct {
	node remote
	id   FileID
	size int64
}

func (r remoteReader) Size() int64  { return r.size }
func (r remoteReader) Name() string { return r.node.name + ":" + r.id.String() }

func (r remoteReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	s, err := r.node.start(ctx, readMethod, readRequest{r.id, offset, int64(len(p))})
	if err != nil {
		return err
	}
	defer s.Close()
	for {
		// A frame that fits lands in p itself.
		frame, err := s.Recv(slices.Clip(p))
		switch {
		case errors.Is(err, io.EOF) && len(p) > 0:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(frame) > len(p):
			return sqlerr.New(sqlerr.ProtocolViolation, "node %q sent more of file %q than was asked for", r.node.name, r.id)
		}
		p = p[len(frame):]
	}
}
