package cluster

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"runtime/debug"
)

// Protocol is the range of versions of the nodes' messages that a program can work with. A release
// that changes a message raises Current, and keeps Oldest at the previous release's Current, so that
// nodes can be upgraded one at a time.
type Protocol struct{ Current, Oldest int }

var ownProtocol = Protocol{Current: 1, Oldest: 1}

// check refuses a node that shares no version with p.
func (p Protocol) check(node string, other Protocol) error {
	if other.Current < p.Oldest || p.Current < other.Oldest {
		return fmt.Errorf("node %q speaks versions %d to %d of the nodes' protocol, and cannot work with a node that speaks %d to %d",
			node, other.Oldest, other.Current, p.Oldest, p.Current)
	}
	return nil
}

func programVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return ""
}

// greeting is what a node says first on a connection that it has accepted. It is the same in every
// version, and the caller hangs up unless it is agreeable.
type greeting struct {
	Protocol Protocol
	// Dropped refuses the caller.
	Dropped bool `json:",omitempty"`
}

// maxMessageBytes bounds a greeting, and what is said to join.
const maxMessageBytes = 4 << 20

// writeMessage sends JSON behind its length, so that the reader takes nothing that follows.
func writeMessage(w io.Writer, v any) error {
	text, err := json.Marshal(v)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...))
	}
	return err
}

func readMessage(r io.Reader, v any) error {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return err
	}
	if length > maxMessageBytes {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", length, maxMessageBytes)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return err
	}
	return json.Unmarshal(text, v)
}
