package etcd

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.etcd.io/etcd/server/v3/proxy/grpcproxy/adapter"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
)

const (
	startTimeout    = time.Minute
	handoverTimeout = 500 * time.Millisecond
	// purgeInterval is how often WAL files that etcd no longer needs are removed.
	purgeInterval = 2 * time.Second

	// memberFolder has all of etcd's files.
	memberFolder = "member"
	// unfinishedMark is a file that lies beside it until etcd has first been ready.
	unfinishedMark = "unfinished"
)

// By default an empty etcd takes 145 MB: two preallocated WAL files, and a database file that
// grows in steps of 16 MiB once its mapping is larger than that.
func init() {
	wal.SegmentSizeBytes = 1 << 20 //nolint:reassign // These variables are etcd's only settings for it.
	backend.InitialMmapSize = 0    //nolint:reassign
}

// Embedded is an etcd member that runs in this process. It opens no socket of its own.
type Embedded struct {
	Client
	etcd   *embed.Etcd
	change sync.Mutex
	// undo has what stops each part, in the order of starting.
	undo []func()
}

// Start runs etcd in dir, which no other process may be using. With no peering it is the only
// member. Otherwise Start waits for a quorum, for as long as ctx lasts.
func Start(ctx context.Context, dir string, peering *Peering) (*Embedded, error) {
	e := &Embedded{Client: Client{Name: dir}}
	if err := e.start(ctx, dir, peering); err != nil {
		e.Close()
		return nil, sqlerr.New(sqlerr.IOError, "could not open the metadata in %q: %w", dir, err)
	}
	return e, nil
}

// Exists reports whether a member has ever been ready in dir.
func Exists(dir string) bool {
	return fileutil.Exist(filepath.Join(dir, memberFolder)) && !fileutil.Exist(filepath.Join(dir, unfinishedMark))
}

func (e *Embedded) start(ctx context.Context, dir string, peering *Peering) (err error) {
	defer sqlerr.Recover(&err) // etcd panics on some damaged files.
	folder, isNew, err := prepareFolder(dir)
	if err != nil {
		return err
	}
	logger := newLogger(dir)
	cfg := newConfig(dir, logger)
	if peering != nil {
		if err := peering.configure(cfg); err != nil {
			return err
		}
	}
	if err := e.launch(ctx, cfg); err != nil {
		return err
	}
	e.Client.Client = v3client.New(e.etcd.Server)
	e.undo = append(e.undo, func() { _ = e.Client.Close() })
	e.Raw = adapter.KvServerToKvClient(v3rpc.NewQuotaKVServer(e.etcd.Server))
	var timeout <-chan time.Time
	if peering == nil {
		timeout = time.After(startTimeout)
	} else {
		e.meetPeers(peering.Listen())
	}
	e.KV = clientv3.NewKVFromKVClient(e.Raw, nil)
	select {
	case <-e.etcd.Server.ReadyNotify():
	case <-e.Stopped():
		return ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	case <-timeout:
		return errors.New("etcd did not become ready")
	}
	if isNew {
		if err := errors.Join(folder.Remove(unfinishedMark), folder.Sync()); err != nil {
			return err
		}
	}
	for suffix, subfolder := range map[string]string{"wal": "wal", "snap": "snap", "snap.db": "snap"} {
		// A WAL file that is still needed is locked, and so is passed over.
		stop, path := make(chan struct{}), filepath.Join(dir, memberFolder, subfolder)
		done, _ := fileutil.PurgeFileWithDoneNotify(logger, path, suffix, 2, purgeInterval, stop)
		e.undo = append(e.undo, func() {
			close(stop)
			<-done
		})
	}
	return e.makeRoom(ctx)
}

func newConfig(dir string, logger *zap.Logger) *embed.Config {
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir = "basalt", dir
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)
	cfg.ListenPeerUrls, cfg.ListenClientUrls, cfg.AdvertiseClientUrls = nil, nil, nil
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)
	// With no peer to hear from, the clock has nothing to do.
	cfg.TickMs, cfg.ElectionMs = 1000, 10_000
	// Frequent snapshots keep the WAL, and the replay of it at start-up, short.
	cfg.SnapshotCount, cfg.SnapshotCatchUpEntries = 2000, 100
	cfg.MaxWalFiles, cfg.MaxSnapFiles = 0, 0 // We purge them, more often than etcd would.
	// The WAL makes commits durable, so the database file's syncs need not compete with it.
	cfg.BackendBatchInterval = time.Second
	cfg.BootstrapDefragThresholdMegabytes, cfg.QuotaBackendBytes = 16, quotaBytes
	return cfg
}

// prepareFolder makes etcd's folder durably, and marks it while it is new. An etcd that is killed
// during its first start may have a log but no member, and would never elect a leader.
func prepareFolder(dir string) (folder vfs.Dir, isNew bool, err error) {
	if folder, err = vfs.OpenDir(dir); err != nil {
		return nil, false, err
	}
	names, err := folder.List()
	switch {
	case err != nil:
	case slices.Contains(names, unfinishedMark):
		err = os.RemoveAll(folder.Path(memberFolder))
	case slices.Contains(names, memberFolder):
		return folder, false, verifyMember(folder.Path(memberFolder))
	default:
		err = errors.Join(os.WriteFile(folder.Path(unfinishedMark), nil, 0o600), folder.Sync())
	}
	return folder, true, err
}

// newLogger prints only the faults that stop etcd. It panics where etcd would exit, so that a
// failed start is an error.
func newLogger(dir string) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	core := zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zapcore.DPanicLevel)
	return zap.New(core, zap.WithFatalHook(zapcore.WriteThenPanic)).With(zap.String("metadata", dir))
}

// ErrStopped is why a member ends by itself.
var ErrStopped = errors.New("its etcd member has stopped, as one does that was removed from the cluster")

// Stopped is closed when the member has ended, by Close or by itself.
func (e *Embedded) Stopped() <-chan struct{} { return e.etcd.Server.StopNotify() }

// stop hands the leadership over, but does not wait long for a successor who is stopping too.
func (e *Embedded) stop() {
	go e.etcd.Close()
	select {
	case <-e.Stopped():
	case <-time.After(handoverTimeout):
		e.etcd.Server.HardStop()
	}
}

// Close stops etcd.
func (e *Embedded) Close() {
	for _, undo := range slices.Backward(e.undo) {
		undo()
	}
}
