package etcd

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
)

const (
	// A follower calls an election after 15 to 30 ticks of silence, which a leader on a crowded
	// machine still keeps within.
	tick          = 100 * time.Millisecond
	electionTicks = 15
	// maxLearners is how many members can be joining at once.
	maxLearners = 16
)

// Peer identifies a member.
type Peer struct {
	// Name is never reused.
	Name string
	// Addr is the host and port at which the others reach it.
	Addr string
}

func (p Peer) url() string { return "https://" + p.Addr }

// Peering makes a member one of several.
type Peering struct {
	Self Peer
	// Listen is called when the member can answer the others. It yields their connections, which
	// it has authenticated. Until then they must be refused, or two that start would wait for each other.
	Listen func() net.Listener
	// The files are for connecting to other members, whose certificates must bear ServerName.
	// They are read anew for each connection.
	CAFile, CertFile, KeyFile, ServerName string
	// Members is what Enlist returned, for the first start of a member that joins.
	Members string
}

func (p *Peering) configure(cfg *embed.Config) error {
	self, err := url.Parse(p.Self.url())
	if err != nil {
		return err
	}
	cfg.Name, cfg.AdvertisePeerUrls = p.Self.Name, []url.URL{*self}
	cfg.InitialCluster, cfg.InitialClusterToken = cfg.InitialClusterFromName(cfg.Name), p.Self.Name
	if p.Members != "" {
		cfg.InitialCluster, cfg.ClusterState = p.Members, embed.ClusterStateFlagExisting
	}
	cfg.PeerTLSInfo = transport.TLSInfo{TrustedCAFile: p.CAFile, CertFile: p.CertFile, KeyFile: p.KeyFile, ServerName: p.ServerName}
	cfg.TickMs = uint(tick.Milliseconds())
	cfg.ElectionMs = cfg.TickMs * electionTicks
	cfg.SnapshotCatchUpEntries = cfg.SnapshotCount // A follower that lags a little needs no snapshot.
	// The strict check waits for seconds of health between changes. Ours cannot cost a quorum: members
	// enter as learners, and only dead ones are removed.
	cfg.StrictReconfigCheck, cfg.MaxLearners = false, maxLearners
	return nil
}

var errLeaderChanged = errors.New("etcd's leader changed")

// meetPeers serves the other members, and follows the leadership.
func (e *Embedded) meetPeers(listener net.Listener) {
	server := e.etcd.Server
	web := &http.Server{
		Handler:           etcdhttp.NewPeerHandler(server.Logger(), server),
		ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	go func() { _ = web.Serve(listener) }() // It returns when closed.
	// The server stops first, so that it can hand its leadership over.
	e.undo = slices.Insert(e.undo, 0, func() { _ = web.Close() })

	// A request that went to a dead leader is lost, and would wait for its timeout. Instead it
	// ends with that leader's reign.
	var reign atomic.Pointer[context.Context]
	begin := func() context.CancelFunc {
		ctx, end := context.WithCancel(context.Background())
		reign.Store(&ctx)
		return end
	}
	changed, end := server.LeaderChangedNotify(), begin()
	go func() {
		for {
			select {
			case <-changed:
				ended := end
				changed, end = server.LeaderChangedNotify(), begin()
				ended()
			case <-e.Stopped():
				return
			}
		}
	}()
	e.Raw = bounded{e.Raw, func(ctx context.Context) (context.Context, context.CancelFunc) {
		ctx, cancel := context.WithCancelCause(ctx)
		stop := func() bool { return true }
		if server.Leader() != 0 { // Otherwise the request waits for the next one.
			stop = context.AfterFunc(*reign.Load(), func() { cancel(errLeaderChanged) })
		}
		return ctx, func() {
			stop()
			cancel(nil)
		}
	}}
}
