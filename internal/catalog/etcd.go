package catalog

import (
	"context"
	"log/slog"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	keyPrefix = "basalt/"
	// compactionWrites is how many writes pass between compactions of etcd's history. We never
	// read old revisions, and counting writes leaves an idle etcd alone.
	compactionWrites = 4096
)

// etcdBackend keeps the records in etcd.
type etcdBackend struct {
	kv          clientv3.KV
	name        string
	uncompacted int
}

func (b *etcdBackend) Name() string { return b.name }

func (b *etcdBackend) Load(ctx context.Context) (map[string][]byte, error) {
	reply, err := b.kv.Get(ctx, keyPrefix, clientv3.WithPrefix())
	if err != nil {
		return nil, err
	}
	records := make(map[string][]byte, len(reply.Kvs))
	for _, kv := range reply.Kvs {
		records[strings.TrimPrefix(string(kv.Key), keyPrefix)] = kv.Value
	}
	if len(records) > 0 {
		// Otherwise a server that is restarted often would never compact.
		b.uncompacted = int(reply.Header.Revision % compactionWrites)
	}
	return records, nil
}

func (b *etcdBackend) Swap(ctx context.Context, old, head []byte, writes []Write) ([]byte, error) {
	const key = keyPrefix + headKey
	unchanged := clientv3.Compare(clientv3.Value(key), "=", string(old))
	if old == nil {
		unchanged = clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	}
	ops := append(make([]clientv3.Op, 0, 1+len(writes)), clientv3.OpPut(key, string(head)))
	for _, w := range writes {
		if w.Value == nil {
			ops = append(ops, clientv3.OpDelete(keyPrefix+w.Key))
		} else {
			ops = append(ops, clientv3.OpPut(keyPrefix+w.Key, string(w.Value)))
		}
	}
	reply, err := b.kv.Txn(ctx).If(unchanged).Then(ops...).Else(clientv3.OpGet(key)).Commit()
	if err != nil {
		return nil, err
	}
	if !reply.Succeeded {
		if found := reply.Responses[0].GetResponseRange().Kvs; len(found) > 0 {
			return found[0].Value, nil
		}
		return nil, nil
	}
	if b.uncompacted += len(ops); b.uncompacted >= compactionWrites {
		b.uncompacted = 0
		if _, err := b.kv.Compact(ctx, reply.Header.Revision); err != nil {
			slog.Warn("could not compact the metadata's history", "error", err)
		}
	}
	return head, nil
}
