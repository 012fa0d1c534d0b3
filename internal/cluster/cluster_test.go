package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a node in this process, which joins through host unless that is nil.
func start(t testing.TB, dir string, roles member.Role, host *Cluster, protocol Protocol) (*Cluster, error) {
	t.Helper()
	config := Config{Dir: dir, Settings: Settings{Roles: roles, Admin: Address{Listen: "127.0.0.1"}}}
	if host != nil {
		token, err := NewToken(host.config.Dir, time.Hour)
		check(t, err)
		config.Join, config.Token = []string{host.AdminAddr()}, token
	}
	c, err := New(config)
	check(t, err)
	t.Cleanup(c.Close)
	c.protocol = cmp.Or(protocol, c.protocol)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err = c.Open(ctx, ""); err == nil {
		err = c.Announce(ctx)
	}
	if err != nil {
		c.Close()
	}
	return c, err
}

func mustStart(t testing.TB, roles member.Role, host *Cluster) *Cluster {
	t.Helper()
	c, err := start(t, t.TempDir(), roles, host, Protocol{})
	check(t, err)
	return c
}

func awaitUp(t testing.TB, observer *Cluster, want string) {
	t.Helper()
	for {
		changed, got := observer.Roster().Changed(), strings.Join(member.Up(observer.Roster(), 0), " ")
		if got == want {
			return
		}
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatalf("%q are up, and not %q", got, want)
		}
	}
}

func TestAnIdleClusterWritesNothing(t *testing.T) {
	t.Parallel()
	admin := mustStart(t, member.Admin, nil)
	sql := mustStart(t, member.SQL, admin)
	awaitUp(t, sql, "node-1 sql-1")
	kv, _ := sql.Metadata()
	revision := func() int64 {
		reply, err := kv.Get(t.Context(), nameKey)
		check(t, err)
		return reply.Header.Revision
	}
	before, ends := revision(), sql.lease.Load().ends
	for sql.lease.Load().ends.Sub(ends) < 2*beatInterval {
		time.Sleep(retryPause)
	}
	if after := revision(); after != before {
		t.Errorf("heartbeats took the revision from %d to %d", before, after)
	}
}

func TestEtcdsErrorsSurviveTheRelay(t *testing.T) {
	t.Parallel()
	kv, _ := mustStart(t, member.SQL, mustStart(t, member.Admin, nil)).Metadata()
	_, err := kv.Compact(t.Context(), 2)
	check(t, err)
	if _, err = kv.Compact(t.Context(), 2); !errors.Is(err, rpctypes.ErrCompacted) {
		t.Errorf("got %v", err)
	}
}

func TestNodesAreUpgradedOneAtATime(t *testing.T) {
	t.Parallel()
	first, second, third := Protocol{1, 1}, Protocol{2, 1}, Protocol{3, 2}
	upgrade := func(c *Cluster, protocol Protocol) (*Cluster, error) {
		c.Close()
		return start(t, c.config.Dir, 0, nil, protocol)
	}
	wantRefusal := func(_ *Cluster, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "of the nodes' protocol") {
			t.Fatalf("got %v", err)
		}
	}
	admin, err := start(t, t.TempDir(), member.Admin, nil, first)
	check(t, err)
	wantRefusal(start(t, t.TempDir(), member.SQL, admin, third))
	sql, err := start(t, t.TempDir(), member.SQL, admin, first)
	check(t, err)
	wantRefusal(upgrade(sql, third))
	sql, err = upgrade(sql, second)
	check(t, err)
	loader, err := start(t, t.TempDir(), member.Loader, admin, first)
	check(t, err)
	admin, err = upgrade(admin, second)
	check(t, err)
	awaitUp(t, admin, "loader-1 node-1 sql-1")
	wantRefusal(upgrade(sql, third)) // The admin node could, but the loader could not.
	_, err = upgrade(loader, second)
	check(t, err)
	_, err = upgrade(sql, third)
	check(t, err)
}

func TestOneAdminLeadsAtATime(t *testing.T) {
	t.Parallel()
	admins := []*Cluster{mustStart(t, member.Admin, nil)}
	admins = append(admins, mustStart(t, member.Admin, admins[0]), mustStart(t, member.Admin, admins[0]))
	var terms atomic.Int64
	leaders, ended := make(chan *Cluster, len(admins)), make(chan *Cluster, len(admins))
	for _, c := range admins {
		go c.Lead(t.Context(), func(ctx context.Context) {
			terms.Add(1)
			leaders <- c
			<-ctx.Done()
			ended <- c
		})
	}
	for i, want := range admins {
		if got := <-leaders; got != want || terms.Load() != int64(i+1) {
			t.Fatalf("term %d of %d is that of %s", i+1, terms.Load(), got.Settings().Name)
		}
		if want.Leave(); <-ended != want {
			t.Fatal("another term has ended")
		}
	}
}

func TestANodeThatIsDownFailsItsStreams(t *testing.T) {
	t.Parallel()
	admin := mustStart(t, member.Admin, nil)
	store := mustStart(t, member.Foundation, admin)
	awaitUp(t, admin, "foundation-1 node-1")
	store.Endpoint().Handle(rpc.Data, "wait", func(ctx context.Context, s *rpc.Stream) error {
		err := s.SendJSON(s.Peer())
		<-ctx.Done()
		return err
	})
	s, err := admin.Endpoint().Open(t.Context(), "foundation-1", rpc.Data, "wait")
	check(t, err)
	var caller string
	if check(t, s.RecvJSON(&caller)); caller != "node-1" {
		t.Errorf("the caller is %q", caller)
	}
	store.Leave() // Its ports stay open.
	_, recvErr := s.Recv(nil)
	_, openErr := admin.Endpoint().Open(t.Context(), "foundation-1", rpc.Data, "wait")
	for _, err := range []error{recvErr, openErr} {
		if node, _ := rpc.Unreachable(err); node != "foundation-1" || !strings.Contains(err.Error(), errDown.Error()) {
			t.Errorf("got %v", err)
		}
	}
}

// BenchmarkTransport has both ends in this process, with TLS over loopback between them.
func BenchmarkTransport(b *testing.B) {
	admin := mustStart(b, member.Admin, nil)
	store := mustStart(b, member.Foundation, admin)
	awaitUp(b, admin, "foundation-1 node-1")
	echo := rpc.Method[int, int]{Plane: rpc.Data, Name: "echo"}
	echo.Handle(store.Endpoint(), func(_ context.Context, n int) (int, error) { return n, nil })
	store.Endpoint().Handle(rpc.Data, "sink", func(_ context.Context, s *rpc.Stream) (err error) {
		for frame := []byte(nil); err == nil; {
			frame, err = s.Recv(frame)
		}
		return nil
	})
	send := func(b *testing.B, frame []byte, more func() bool) {
		s, err := admin.Endpoint().Open(b.Context(), "foundation-1", rpc.Data, "sink")
		for err == nil && more() {
			err = s.Send(frame)
		}
		check(b, cmp.Or(err, s.CloseSend()))
		if _, err := s.Recv(nil); !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
	b.Run("call", func(b *testing.B) {
		for b.Loop() {
			_, err := echo.Call(b.Context(), admin.Endpoint(), "foundation-1", 1)
			check(b, err)
		}
	})
	b.Run("empty stream", func(b *testing.B) {
		for b.Loop() {
			send(b, nil, func() bool { return false })
		}
	})
	b.Run("metadata read", func(b *testing.B) {
		kv, _ := store.Metadata()
		for b.Loop() {
			_, err := kv.Get(b.Context(), nameKey)
			check(b, err)
		}
	})
	for name, size := range map[string]int{"16KiB frames": 16 << 10, "1MiB frames": 1 << 20} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			send(b, make([]byte, size), b.Loop)
		})
	}
}
