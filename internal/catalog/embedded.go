package catalog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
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
	startTimeout = time.Minute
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

// Embedded is a Backend on an etcd of one member, which runs in this process with no socket.
type Embedded struct {
	etcdBackend
	etcd      *embed.Etcd
	stopPurge chan struct{}
	purged    []<-chan struct{}
}

// StartEmbedded runs etcd in dir, which no other process may be using.
func StartEmbedded(ctx context.Context, dir string) (*Embedded, error) {
	e := &Embedded{etcdBackend: etcdBackend{name: dir}, stopPurge: make(chan struct{})}
	if err := e.start(ctx, dir); err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not open the metadata in %q: %w", dir, err)
	}
	return e, nil
}

func (e *Embedded) start(ctx context.Context, dir string) (err error) {
	defer sqlerr.Recover(&err) // etcd panics on some damaged files.
	folder, isNew, err := prepareFolder(dir)
	if err != nil {
		return err
	}
	logger := e.newLogger()
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir = "basalt", dir
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)
	cfg.ListenPeerUrls, cfg.ListenClientUrls, cfg.AdvertiseClientUrls = nil, nil, nil
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)
	// With no peer to hear from, the election need not wait.
	cfg.TickMs, cfg.ElectionMs = 10, 50
	// Frequent snapshots keep the WAL, and the replay of it at start-up, short.
	cfg.SnapshotCount, cfg.SnapshotCatchUpEntries = 2000, 100
	cfg.MaxWalFiles, cfg.MaxSnapFiles = 0, 0 // We purge them, more often than etcd would.
	// The WAL makes commits durable, so the database file's syncs need not compete with it.
	cfg.BackendBatchInterval = time.Second
	cfg.BootstrapDefragThresholdMegabytes = 16
	if e.etcd, err = embed.StartEtcd(cfg); err != nil {
		return err
	}
	select {
	case <-e.etcd.Server.ReadyNotify():
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(startTimeout):
		err = errors.New("etcd did not become ready")
	}
	if err == nil && isNew {
		err = errors.Join(folder.Remove(unfinishedMark), folder.Sync())
	}
	if err != nil {
		e.Close()
		return err
	}
	e.kv = clientv3.NewKVFromKVClient(adapter.KvServerToKvClient(v3rpc.NewQuotaKVServer(e.etcd.Server)), nil)
	for _, kind := range []string{"wal", "snap"} {
		// A WAL file that is still needed is locked, and so is passed over.
		done, _ := fileutil.PurgeFileWithDoneNotify(logger, filepath.Join(dir, memberFolder, kind), kind, 2, purgeInterval, e.stopPurge)
		e.purged = append(e.purged, done)
	}
	return nil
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
func (e *Embedded) newLogger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	core := zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zapcore.DPanicLevel)
	return zap.New(core, zap.WithFatalHook(zapcore.WriteThenPanic)).With(zap.String("metadata", e.name))
}

// Close stops etcd.
func (e *Embedded) Close() {
	close(e.stopPurge)
	for _, done := range e.purged {
		<-done
	}
	e.etcd.Close()
}
