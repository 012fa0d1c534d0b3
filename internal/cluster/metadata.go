package cluster

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/basalt/basalt/internal/rpc"
)

// serveMetadata passes other nodes' requests on to etcd, which therefore needs no port for clients.
func serveMetadata(e *rpc.Endpoint, kv pb.KVClient) {
	relay(e, pb.KV_Range_FullMethodName, kv.Range)
	relay(e, pb.KV_Txn_FullMethodName, kv.Txn)
	relay(e, pb.KV_Put_FullMethodName, kv.Put)
	relay(e, pb.KV_DeleteRange_FullMethodName, kv.DeleteRange)
	relay(e, pb.KV_Compact_FullMethodName, kv.Compact)
}

func relayedName(method string) string { return "etcd" + method }

func relay[Req any, Reply proto.Message](e *rpc.Endpoint, method string, call func(context.Context, *Req, ...grpc.CallOption) (Reply, error)) {
	e.HandleCall(rpc.Admin, relayedName(method), func(ctx context.Context, frame []byte) ([]byte, error) {
		request := new(Req)
		if err := proto.Unmarshal(frame, any(request).(proto.Message)); err != nil {
			return nil, err
		}
		reply, err := call(ctx, request)
		if err != nil {
			// etcd's client knows its errors by their text. One that any member would give is a refusal.
			if code := status.Code(err); code == codes.OutOfRange || code == codes.InvalidArgument || code == codes.ResourceExhausted {
				return nil, refusal("%s", rpctypes.ErrorDesc(err))
			}
			return nil, errors.New(rpctypes.ErrorDesc(err))
		}
		return proto.Marshal(reply)
	})
}

// relayConn is the connection that etcd's client has on a node which is not an admin.
type relayConn struct{ cluster *Cluster }

func (r relayConn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	frame, err := proto.Marshal(request.(proto.Message))
	if err != nil {
		return err
	}
	c, reads := r.cluster, method == pb.KV_Range_FullMethodName
	return c.withAdmin(ctx, func(admin string) (bool, error) {
		if !reads { // A write moves on to another node only if it cannot have been sent.
			if err := c.endpoint.Connect(ctx, admin, rpc.Admin); err != nil {
				return true, err
			}
		}
		answer, err := c.endpoint.Call(ctx, admin, rpc.Admin, relayedName(method), frame)
		if err == nil {
			err = proto.Unmarshal(answer, reply.(proto.Message))
		}
		return reads, err
	})
}

func (relayConn) NewStream(_ context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, fmt.Errorf("%s is not relayed: %w", method, errors.ErrUnsupported)
}
