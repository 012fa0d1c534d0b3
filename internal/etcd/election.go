package etcd

import (
	"context"
	"expvar"
	"sync"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// launching is held while raftStatus is needed, which describes the member that was started last.
var launching sync.Mutex

func raftStatus() raft.Status { return expvar.Get("raft.status").(expvar.Func)().(raft.Status) }

// launch starts a member. If it has no others it calls the election at once, rather than after a
// timeout. That must follow the replay of the log: etcd compacts what it has applied before raft
// hears of that, and raft panics if an election comes in between.
func (e *Embedded) launch(ctx context.Context, cfg *embed.Config) (err error) {
	launching.Lock()
	defer launching.Unlock()
	if e.etcd, err = embed.StartEtcd(cfg); err != nil {
		return err
	}
	e.undo = append(e.undo, e.stop)
	server, self := e.etcd.Server, uint64(e.etcd.Server.MemberID())
	for ; ; time.Sleep(time.Millisecond) {
		select {
		case <-e.Stopped():
			return ErrStopped
		default:
		}
		switch status := raftStatus(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case status.Applied < status.GetCommit():
		case len(status.Config.Voters.IDs()) != 1:
			return nil
		default: // A learner ignores this.
			return server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self})
		}
	}
}
