package etcd

import (
	"context"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// quotaBytes is etcd's default. With any other, etcd maps that much at once, and its file then
// grows in steps of 16 MiB however little it holds.
var quotaBytes int64 = 2 << 30

// makeRoom lifts the alarm with which etcd refuses all writes once this member has met its quota.
// There is no port through which an administrator could.
func (e *Embedded) makeRoom(ctx context.Context) error {
	server := e.etcd.Server
	for _, alarm := range server.Alarms() {
		if alarm.Alarm != pb.AlarmType_NOSPACE || alarm.MemberID != uint64(server.MemberID()) {
			continue
		}
		_, _ = e.Compact(ctx, server.KV().Rev(), clientv3.WithCompactPhysical()) // It may have been done.
		if err := server.Defragment(); err != nil {
			return fmt.Errorf("it is full, and could not be packed: %w", err)
		}
		_, err := e.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
		return err
	}
	return nil
}
