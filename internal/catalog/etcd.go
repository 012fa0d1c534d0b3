package catalog

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	keyPrefix = "basalt/catalog/"
	// compactionWrites is how many writes pass between compactions of etcd's history. We never
	// read old revisions, and counting writes leaves an idle etcd alone.
	compactionWrites = 4096
	// sparedRevisions are left to watches that lag a little.
	sparedRevisions = 64
)

var keysEnd = clientv3.WithRange(clientv3.GetPrefixRangeEnd(keyPrefix))

// etcdBackend keeps the records in etcd.
type etcdBackend struct {
	kv          clientv3.KV
	name        string
	uncompacted atomic.Int64
}

// NewEtcd returns the Backend on an etcd, whose history it compacts. The name is for messages.
func NewEtcd(kv clientv3.KV, name string) Backend { return &etcdBackend{kv: kv, name: name} }

func (b *etcdBackend) Name() string { return b.name }

func (b *etcdBackend) Read(ctx context.Context, from string) (map[string][]byte, error) {
	reply, err := b.kv.Get(ctx, keyPrefix+from, keysEnd)
	if err != nil {
		return nil, err
	}
	if from == "" {
		// Otherwise a server that is restarted often would never compact.
		b.uncompacted.CompareAndSwap(0, reply.Header.Revision%compactionWrites)
	}
	return recordsOf(reply.Kvs), nil
}

func recordsOf(pairs []*mvccpb.KeyValue) map[string][]byte {
	records := make(map[string][]byte, len(pairs))
	for _, kv := range pairs {
		records[strings.TrimPrefix(string(kv.Key), keyPrefix)] = kv.Value
	}
	return records
}

func (b *etcdBackend) Swap(ctx context.Context, swap Swap) (map[string][]byte, error) {
	const key = keyPrefix + headKey
	unchanged := clientv3.Compare(clientv3.Value(key), "=", string(swap.Head))
	if swap.Head == nil {
		unchanged = clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	}
	read, then := clientv3.OpGet(keyPrefix+swap.From, keysEnd), opsOf(swap.Then)
	if !swap.Terse {
		then = append(then, read)
	}
	reply, err := b.kv.Txn(ctx).If(unchanged).Then(then...).Else(append(opsOf(swap.Else), read)...).Commit()
	if err != nil {
		return nil, err
	}
	if b.uncompacted.Add(int64(len(reply.Responses))) >= compactionWrites && reply.Header.Revision > sparedRevisions {
		b.uncompacted.Store(0)
		// Another node may have got there first.
		if _, err := b.kv.Compact(ctx, reply.Header.Revision-sparedRevisions); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			slog.Warn("could not compact the metadata's history", "error", err)
		}
	}
	if reply.Succeeded && swap.Terse {
		return nil, nil
	}
	return recordsOf(reply.Responses[len(reply.Responses)-1].GetResponseRange().Kvs), nil
}

func opsOf(writes []Write) []clientv3.Op {
	ops := make([]clientv3.Op, len(writes), len(writes)+1)
	for i, w := range writes {
		if w.Value == nil {
			ops[i] = clientv3.OpDelete(keyPrefix + w.Key)
		} else {
			ops[i] = clientv3.OpPut(keyPrefix+w.Key, string(w.Value))
		}
	}
	return ops
}
