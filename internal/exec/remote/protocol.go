// Package remote runs fragments of a query on the nodes that hold its tables.
//
// A Gather, on the SQL node, deals the slabs of each table to nodes, sends every node the same
// operators, and holds the rows that come back until all the nodes have finished. If a node is
// lost before then, it deals again without that node, whose slabs others then rebuild from parity.
// So no row of a failed attempt is ever seen.
//
// One attempt is a job. The SQL node opens a stream to each of the job's nodes:
//
//	-> order (JSON), the fragment, rows for its Given operators, end of stream
//	<- rows and progress, report (JSON), end of stream
//
// and each node that has exchanges opens one to each other:
//
//	-> greeting (JSON), then for each exchange its rows and a count of them, end of stream
package remote

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

const runMethod, exchangeMethod = "query.run", "query.exchange"

// order is a node's part in a job.
type order struct {
	Job     string
	Dialect uint64
	Nodes   []string
	// Workers is zero for one on each of the node's processors.
	Workers int
	Env     environment
	// Ranked asks that each message of rows has its slab's position in the table.
	Ranked bool

	// Scans has, for each scan of the fragment, a position in Tables.
	Scans  []int
	Tables []share
}

// share is the slabs of a table that one node scans, in the table's order.
type share struct {
	Relation *catalog.Relation
	Groups   []*catalog.Group
	Slabs    []slabRef
}

// slabRef is a slab's position in the table, its group's in share.Groups, its segment's in the
// group, and its own in the segment. The group is inMemory for a slab that only the SQL node has.
type slabRef [4]int

const inMemory = -1

// environment is the part of a types.Env that travels.
type environment struct {
	Zone                           string
	TransactionTime, StatementTime int64
	DayFirst                       bool
	ExtraFloatDigits               int
	User, Database, Schema         string
	BackendID                      int32
}

func environmentOf(e *types.Env) environment {
	return environment{e.Zone.String(), e.TransactionTime, e.StatementTime, e.DayFirst, e.ExtraFloatDigits, e.User, e.Database, e.Schema, e.BackendID}
}

func (e *environment) restore() (env *types.Env, err error) {
	env = types.DefaultEnv()
	env.TransactionTime, env.StatementTime, env.DayFirst, env.ExtraFloatDigits = e.TransactionTime, e.StatementTime, e.DayFirst, e.ExtraFloatDigits
	env.User, env.Database, env.Schema, env.BackendID = e.User, e.Database, e.Schema, e.BackendID
	env.Zone, err = datetime.LoadZone(e.Zone)
	return env, err
}

// report ends a node's answer. Its counts show that nothing was lost on the way.
type report struct {
	// Refused says that the node runs another version, and cannot do the job.
	Refused  bool
	Messages int
	Usage    Usage
	// Scans has the blocks, skipped blocks, bytes and indexed blocks of each scan.
	Scans     [][4]int64
	Operators []measurement
}

type measurement struct {
	Rows    int64
	Elapsed time.Duration
	Ran     bool
}

// Usage is what a node spent on a Gather.
type Usage struct {
	Node string
	Time time.Duration
	// Sent and Received count the bytes of rows that went to and came from other nodes.
	Sent, Received int64
}

type greeting struct {
	Job string
}

// A message ends with a kind and a number, which can be added without moving its body.
type kind byte

const (
	kindRows     kind = iota // the number is the exchange's, the Given's, or the rows' rank
	kindEnd                  // the number is the exchange's; the body counts its messages
	kindProgress             // the number counts the rows that have been read
	kindReport
)

const suffixBytes = 9

// outlet sends messages on a stream, from any goroutine.
type outlet struct {
	mu     sync.Mutex
	stream *rpc.Stream
}

func (o *outlet) send(body []byte, k kind, number uint64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stream.Send(append(binary.LittleEndian.AppendUint64(body, number), byte(k)))
}

func (o *outlet) sendJSON(v any, k kind) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return o.send(body, k, 0)
}

// receiveAll gives take each message up to the end of a stream.
func receiveAll(stream *rpc.Stream, take func(body []byte, k kind, number uint64) error) error {
	var buf []byte
	for {
		var err error
		if buf, err = stream.Recv(buf); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		end := len(buf) - suffixBytes
		if end < 0 {
			return errMiscounted(stream.Peer())
		}
		if err := take(buf[:end], kind(buf[len(buf)-1]), binary.LittleEndian.Uint64(buf[end:])); err != nil {
			return err
		}
	}
}

func errMiscounted(node string) error {
	return sqlerr.New(sqlerr.ProtocolViolation, "the rows from node %q are incomplete", node)
}
