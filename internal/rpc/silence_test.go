package rpc_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/rpc"
)

// valve holds up the connections through it while it is shut, as a pause of the far node would.
type valve struct {
	mu   sync.Mutex
	open chan struct{}
}

func (v *valve) set(open bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !open || v.open == nil {
		v.open = make(chan struct{})
	}
	if open {
		close(v.open)
	}
}

func (v *valve) pass(ctx context.Context) {
	v.mu.Lock()
	open := v.open
	v.mu.Unlock()
	select {
	case <-open:
	case <-ctx.Done():
	}
}

type valveConn struct {
	net.Conn
	wait func()
}

func (valveConn) Node() string { return "a" }

func (c valveConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.wait()
	return n, err
}

func (c valveConn) Write(p []byte) (int, error) {
	c.wait()
	return c.Conn.Write(p)
}

// The clock here is simulated.
func TestSilenceIsNotSlowness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, listener, server := new(valve), rpc.NewListener(&net.UnixAddr{}), rpc.New("b", nil)
		v.set(true)
		server.Serve(rpc.Admin, listener)
		caller := rpc.New("a", func(ctx context.Context, _ string, _ rpc.Plane) (net.Conn, error) {
			if v.pass(ctx); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			near, far := net.Pipe()
			listener.Offer(valveConn{far, func() { v.pass(ctx) }})
			return near, nil
		})
		defer time.Sleep(time.Minute)
		defer server.Close()
		defer caller.Close()
		greet.Handle(server, func(_ context.Context, word string) (string, error) {
			time.Sleep(time.Minute)
			return word, nil
		})
		call := func(wantLost bool, limit time.Duration) {
			t.Helper()
			start := time.Now()
			_, err := greet.Call(t.Context(), caller, "b", "hello")
			if _, lost := rpc.Unreachable(err); lost != wantLost || !lost && err != nil || time.Since(start) > limit {
				t.Fatalf("after %v: %v", time.Since(start), err)
			}
		}
		call(false, time.Minute)
		v.set(false)
		call(true, 6*time.Second)
		for range 100 {
			call(true, time.Second/2)
			time.Sleep(time.Second)
		}
		v.set(true)
		time.Sleep(time.Millisecond)
		call(false, time.Minute)
	})
}
