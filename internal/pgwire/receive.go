package pgwire

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	receiveBufferBytes = 16 << 10
	// maxLoginBytes bounds a message from a client who has not logged in. It is PostgreSQL's bound.
	maxLoginBytes = 10_000
	// maxMessageBytes bounds the messages that are held whole, which is all but CopyData.
	maxMessageBytes = 256 << 20

	lengthBytes = 4
	headerBytes = 1 + lengthBytes
)

// receiver cuts the client's bytes into messages. A read that times out loses nothing, so a COPY
// can be interrupted anywhere.
type receiver struct {
	reader *bufio.Reader
	// unread is what remains of the current message's body.
	unread int
}

// next skips to the next message, and returns its type.
func (r *receiver) next() (kind byte, err error) {
	skipped, err := r.reader.Discard(r.unread)
	if r.unread -= skipped; err != nil {
		return 0, lost(err)
	}
	header, err := r.reader.Peek(headerBytes)
	if err != nil {
		return 0, lost(err)
	}
	return header[0], r.enter(header)
}

// startupPacket reads one of the messages that open a connection, which have no type.
func (r *receiver) startupPacket() ([]byte, error) {
	header, err := r.reader.Peek(lengthBytes)
	if err != nil {
		return nil, lost(err)
	}
	if err := r.enter(header); err != nil {
		return nil, err
	}
	return r.body(maxLoginBytes)
}

// enter consumes a header that was peeked at.
func (r *receiver) enter(header []byte) error {
	length := int(int32(binary.BigEndian.Uint32(header[len(header)-lengthBytes:])))
	if length < lengthBytes {
		return fatal{violation("invalid message length %d", length)}
	}
	r.unread = length - lengthBytes
	_, err := r.reader.Discard(len(header))
	return err
}

// body returns the current message's body, which is valid until the next read.
func (r *receiver) body(limit int) (body []byte, err error) {
	switch size := r.unread; {
	case size > limit:
		return nil, fatal{sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes is over the limit of %d", size, limit)}
	case size <= r.reader.Size():
		body, err = r.reader.Peek(size)
		if err == nil {
			r.unread = 0
			_, err = r.reader.Discard(size)
		}
	default:
		// Memory grows with the bytes that arrive, not with the length that was claimed.
		body, err = io.ReadAll(r)
	}
	if err != nil {
		return nil, lost(err)
	}
	return body, nil
}

// Read streams the current message's body.
func (r *receiver) Read(p []byte) (int, error) {
	if r.unread == 0 {
		return 0, io.EOF
	}
	n, err := r.reader.Read(p[:min(len(p), r.unread)])
	r.unread -= n
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
