package etcd

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

// bounded gives reads and transactions a context that ends when there is no point in waiting longer.
type bounded struct {
	pb.KVClient
	bound func(context.Context) (context.Context, context.CancelFunc)
}

var errNoAnswer = errors.New("etcd did not answer")

func (b bounded) Range(ctx context.Context, r *pb.RangeRequest, options ...grpc.CallOption) (*pb.RangeResponse, error) {
	reply, err := within(ctx, b, b.KVClient.Range, r, options)
	if errors.Is(err, errLeaderChanged) { // A read can be repeated.
		return within(ctx, b, b.KVClient.Range, r, options)
	}
	return reply, err
}

func (b bounded) Txn(ctx context.Context, r *pb.TxnRequest, options ...grpc.CallOption) (*pb.TxnResponse, error) {
	return within(ctx, b, b.KVClient.Txn, r, options)
}

func within[Req, Reply any](
	ctx context.Context, b bounded, call func(context.Context, Req, ...grpc.CallOption) (Reply, error), r Req, options []grpc.CallOption,
) (Reply, error) {
	inner, cancel := b.bound(ctx)
	defer cancel()
	reply, err := call(inner, r, options...)
	if err != nil && ctx.Err() == nil && inner.Err() != nil {
		// The caller's context has not ended, so the error must not say that it has.
		if err = context.Cause(inner); errors.Is(err, context.DeadlineExceeded) {
			err = errNoAnswer
		}
	}
	return reply, err
}
