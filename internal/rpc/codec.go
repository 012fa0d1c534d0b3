package rpc

import (
	"math/bits"
	"slices"
	"sync"

	"google.golang.org/grpc/mem"
)

// frame is a gRPC message of plain bytes.
type frame struct{ bytes []byte }

// codec copies a frame once on each side, so that neither keeps the other's memory.
type codec struct{}

func (codec) Name() string { return "basalt" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.Copy(v.(*frame).bytes, &buffers)}, nil
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	f, size := v.(*frame), data.Len()
	f.bytes = slices.Grow(f.bytes, size)[:size]
	data.CopyTo(f.bytes)
	return nil
}

// bufferPool keeps buffers by powers of two. Unlike gRPC's, it does not clear them.
type bufferPool [26]sync.Pool

var buffers bufferPool

func (p *bufferPool) Get(length int) *[]byte {
	class := bits.Len(uint(max(length, 1) - 1))
	if class >= len(p) {
		return new(make([]byte, length))
	}
	if b, ok := p[class].Get().(*[]byte); ok {
		*b = (*b)[:length]
		return b
	}
	return new(make([]byte, length, 1<<class))
}

func (p *bufferPool) Put(b *[]byte) {
	if class := bits.Len(uint(cap(*b))) - 1; class >= 0 && class < len(p) {
		p[class].Put(b)
	}
}
