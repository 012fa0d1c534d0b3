package rpc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/basalt/basalt/internal/sqlerr"
)

// ErrFinished is what Send returns once the handler has returned with no error.
var ErrFinished = errors.New("the stream has finished")

// Unreachable reports whether a node or the network failed, and not the request, and names the
// node. It holds for an error that was relayed through other nodes. The request may have been served.
func Unreachable(err error) (node string, ok bool) {
	if e, ok := errors.AsType[*lostNode](err); ok {
		return e.node, true
	}
	return "", false
}

type lostNode struct{ node, message string }

func (e *lostNode) Error() string { return e.message }

func unreachable(node string, why error) error {
	return sqlerr.New(sqlerr.ConnectionFailure, "%w", &lostNode{node, fmt.Sprintf("node %q cannot be reached: %v", node, why)})
}

// verdict is a handler's error as it travels.
type verdict struct {
	Error    *sqlerr.Error
	LostNode string `json:",omitempty"`
}

// verdictCode marks a status whose message is a verdict. gRPC itself never uses it.
const verdictCode = codes.Aborted

func verdictOf(err error) verdict {
	node, _ := Unreachable(err)
	return verdict{sqlerr.From(err), node}
}

// err keeps nothing of the handler's error that could not have crossed the network.
func (v verdict) err() error {
	cause := errors.New(v.Error.Message)
	if v.LostNode != "" {
		cause = &lostNode{v.LostNode, v.Error.Message}
	}
	e := sqlerr.New(v.Error.Code, "%w", cause)
	e.Detail, e.Hint, e.Where, e.Position = v.Error.Detail, v.Error.Hint, v.Error.Where, v.Error.Position
	return e
}

func toStatus(err error) error {
	if err == nil {
		return nil
	}
	text, err := json.Marshal(verdictOf(err))
	return cmp.Or(err, status.Error(verdictCode, string(text)))
}

// fromStatus returns the handler's error, or nil if the failure was not the handler's.
func fromStatus(err error) error {
	var v verdict
	if s := status.Convert(err); s.Code() != verdictCode || json.Unmarshal([]byte(s.Message()), &v) != nil || v.Error == nil {
		return nil
	}
	return v.err()
}
