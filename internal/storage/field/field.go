// Package field reads the fields of stored headers without trusting them. Writers use the Append
// functions of encoding/binary.
package field

import (
	"encoding/binary"
	"fmt"
)

// Reader consumes bytes from the front. After the first fault it yields zeros, so a parser checks
// Err once, before it relies on what it read.
type Reader struct {
	rest []byte
	err  error
}

// NewReader reads data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// Err is the first fault.
func (r *Reader) Err() error { return r.err }

// Len is the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Fail records a fault, unless there is one already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err, r.rest = fmt.Errorf(format, args...), nil
	}
}

// End is Err for a reader that should have nothing left.
func (r *Reader) End() error {
	if len(r.rest) > 0 {
		r.Fail("%d bytes follow the last field", len(r.rest))
	}
	return r.err
}

// Bytes returns the next n bytes, with all the capacity that follows them, or nil.
func (r *Reader) Bytes(n int) []byte {
	if uint(n) > uint(len(r.rest)) {
		r.Fail("a field of %d bytes starts %d bytes before the end", n, len(r.rest))
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// Sized reads what AppendSized wrote.
func (r *Reader) Sized() []byte { return r.Bytes(r.Count("a length", 0, len(r.rest))) }

// AppendSized writes bytes after their length.
func AppendSized[S string | []byte](dst []byte, s S) []byte {
	return append(AppendCount(dst, len(s)), s...)
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint64 reads eight little-endian bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	u, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail("a number is cut short or too long")
		return 0
	}
	r.rest = r.rest[n:]
	return u
}

// Varint reads a zigzag varint.
func (r *Reader) Varint() int64 {
	u := r.Uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// Count reads what AppendCount wrote, which must lie in [least, most]. On a fault it is least.
func (r *Reader) Count(name string, least, most int) int {
	u := r.Uvarint()
	if u < uint64(least) || u > uint64(most) {
		r.Fail("%s is %d, not between %d and %d", name, u, least, most)
		return least
	}
	return int(u)
}

// AppendCount writes a number that is not negative.
func AppendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }
