package foundation

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

// A write stream starts with a FileID, which an empty frame answers. Each later frame is bytes to
// append or, if it is empty, a Sync, which is answered likewise. A read stream is a readRequest,
// and then the bytes, which stop early if the file does.
const (
	writeMethod = "foundation.write"
	readMethod  = "foundation.read"

	// frameBytes is small enough to stay in the processor's cache between the copies of a frame.
	frameBytes = 256 << 10
)

type none struct{}

type readRequest struct {
	File           FileID
	Offset, Length int64
}

var (
	sizeMethod     = rpc.Method[FileID, int64]{Plane: rpc.Data, Name: "foundation.size"}
	listMethod     = rpc.Method[none, []FileID]{Plane: rpc.Data, Name: "foundation.list"}
	removeMethod   = rpc.Method[FileID, none]{Plane: rpc.Data, Name: "foundation.remove"}
	stampMethod    = rpc.Method[none, Stamp]{Plane: rpc.Data, Name: "foundation.stamp"}
	setStampMethod = rpc.Method[Stamp, none]{Plane: rpc.Data, Name: "foundation.setStamp"}
)

var frames = sync.Pool{New: func() any { return new([frameBytes]byte) }}

// Serve lets other nodes reach a node's files, through NewRemote.
func Serve(e *rpc.Endpoint, node Node) {
	e.Handle(rpc.Data, writeMethod, func(ctx context.Context, s *rpc.Stream) error { return serveWrite(ctx, s, node) })
	e.Handle(rpc.Data, readMethod, func(ctx context.Context, s *rpc.Stream) error { return serveRead(ctx, s, node) })
	sizeMethod.Handle(e, node.Size)
	listMethod.Handle(e, func(ctx context.Context, _ none) ([]FileID, error) { return node.List(ctx) })
	removeMethod.Handle(e, func(ctx context.Context, id FileID) (none, error) { return none{}, node.Remove(ctx, id) })
	stampMethod.Handle(e, func(ctx context.Context, _ none) (Stamp, error) { return node.Stamp(ctx) })
	setStampMethod.Handle(e, func(ctx context.Context, stamp Stamp) (none, error) { return none{}, node.SetStamp(ctx, stamp) })
}

func serveWrite(ctx context.Context, s *rpc.Stream, node Node) (err error) {
	var id FileID
	if err := s.RecvJSON(&id); err != nil {
		return err
	}
	file, err := node.Create(ctx, id)
	if err != nil {
		return err
	}
	buffer := frames.Get().(*[frameBytes]byte)
	defer func() {
		frames.Put(buffer)
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
	}()
	for err = s.Send(nil); err == nil; {
		var frame []byte
		switch frame, err = s.Recv(buffer[:]); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case len(frame) > 0:
			_, err = file.Write(frame)
		default:
			if err = file.Sync(); err == nil {
				err = s.Send(nil)
			}
		}
	}
	return err
}

func serveRead(ctx context.Context, s *rpc.Stream, node Node) error {
	var request readRequest
	if err := s.RecvJSON(&request); err != nil {
		return err
	}
	end := request.Offset + request.Length
	if request.Offset < 0 || end < request.Offset {
		return sqlerr.New(sqlerr.ProtocolViolation, "cannot read %d bytes at byte %d of file %q", request.Length, request.Offset, request.File)
	}
	file, buffer := node.Open(request.File, end), frames.Get().(*[frameBytes]byte)
	defer frames.Put(buffer)
	for at := request.Offset; at < end; at += frameBytes {
		frame := buffer[:min(frameBytes, end-at)]
		err := file.ReadAt(ctx, frame, at)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err == nil {
			err = s.Send(frame)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
