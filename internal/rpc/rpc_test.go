package rpc_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/rpc/rpctest"
	"github.com/basalt/basalt/internal/sqlerr"
)

// nearAndFar runs a test with the handler on the calling node, and on another.
func nearAndFar(t *testing.T, test func(t *testing.T, caller, server *rpc.Endpoint)) {
	for name, target := range map[string]string{"local": "a", "remote": "b"} {
		t.Run(name, func(t *testing.T) {
			n := network(t)
			test(t, n.Endpoint("a"), n.Endpoint(target))
		})
	}
}

func network(t testing.TB) *rpctest.Network {
	n := rpctest.New(t)
	for _, name := range []string{"a", "b", "c"} {
		n.Add(name, member.AllRoles)
	}
	return n
}

func open(t testing.TB, caller, server *rpc.Endpoint, serve rpc.Handler) *rpc.Stream {
	t.Helper()
	server.Handle(rpc.Data, "test", serve)
	s, err := caller.Open(t.Context(), server.Name(), rpc.Data, "test")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func echo(_ context.Context, s *rpc.Stream) (err error) {
	for frame := []byte(nil); err == nil; {
		if frame, err = s.Recv(frame); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = s.Send(frame)
		}
	}
	return err
}

func TestFramesArriveWhole(t *testing.T) {
	nearAndFar(t, func(t *testing.T, caller, server *rpc.Endpoint) {
		s, random := open(t, caller, server, echo), rand.NewChaCha8([32]byte{})
		var got []byte
		for _, size := range []int{0, 1, 1023, 1025, 16 << 10, 0, 9 << 20, 70000} {
			frame := make([]byte, size)
			_, _ = random.Read(frame)
			want := bytes.Clone(frame)
			err := s.Send(frame)
			clear(frame)
			if err == nil {
				got, err = s.Recv(got)
			}
			if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("sent %d bytes, got %d: %v", size, len(got), err)
			}
		}
		_ = s.CloseSend()
		for range 2 {
			if _, err := s.Recv(nil); !errors.Is(err, io.EOF) {
				t.Fatalf("the stream ended with %v", err)
			}
		}
	})
}

func TestErrorsReachSendAndRecv(t *testing.T) {
	nearAndFar(t, func(t *testing.T, caller, server *rpc.Endpoint) {
		want := sqlerr.New(sqlerr.DivisionByZero, "é 100%%").WithHint("hint").WithDetail("detail").In("place").At(4)
		s := open(t, caller, server, func(_ context.Context, s *rpc.Stream) error {
			return errors.Join(s.Send([]byte("last words")), want)
		})
		var sendErr error
		for sendErr == nil {
			sendErr = s.Send(make([]byte, 1000))
		}
		if frame, err := s.Recv(nil); string(frame) != "last words" {
			t.Errorf("got %q, %v", frame, err)
		}
		_, recvErr := s.Recv(nil)
		for _, err := range []error{sendErr, recvErr} {
			got := sqlerr.From(err)
			if _, lost := rpc.Unreachable(err); lost || got.Code != want.Code || got.Error() != want.Error() ||
				got.Hint != want.Hint || got.Detail != want.Detail || got.Position != want.Position {
				t.Errorf("got %#v", got)
			}
		}
	})
}

func TestSlowReceiverHoldsTheSenderAndCloseFreesIt(t *testing.T) {
	nearAndFar(t, func(t *testing.T, caller, server *rpc.Endpoint) {
		var sent atomic.Int64
		done := make(chan error)
		s := open(t, caller, server, func(ctx context.Context, s *rpc.Stream) (err error) {
			for frame := make([]byte, 64<<10); err == nil; sent.Add(int64(len(frame))) {
				err = s.Send(frame)
			}
			<-ctx.Done()
			done <- err
			return err
		})
		time.Sleep(200 * time.Millisecond)
		if sent.Load() > 5<<20 {
			t.Errorf("%d bytes were sent to a receiver that read none", sent.Load())
		}
		s.Close()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("the handler saw %v", err)
		}
	})
}

var greet = rpc.Method[string, string]{Plane: rpc.Admin, Name: "greet"}

func TestCalls(t *testing.T) {
	nearAndFar(t, func(t *testing.T, caller, server *rpc.Endpoint) {
		if _, err := greet.Call(t.Context(), caller, server.Name(), ""); err == nil || !strings.Contains(err.Error(), "does not serve greet") {
			t.Errorf("with no handler: %v", err)
		}
		abandoned := make(chan struct{})
		greet.Handle(server, func(ctx context.Context, word string) (string, error) {
			switch word {
			case "panic":
				panic(sqlerr.New(sqlerr.OutOfMemory, "no room"))
			case "wait":
				<-ctx.Done()
				close(abandoned)
				return "late", ctx.Err()
			}
			return word + " " + rpc.Caller(ctx), nil
		})
		if _, err := greet.Call(t.Context(), caller, server.Name(), "panic"); !sqlerr.Is(err, sqlerr.OutOfMemory) {
			t.Errorf("after a panic: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if _, err := greet.Call(ctx, caller, server.Name(), "wait"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after the deadline: %v", err)
		}
		<-abandoned
		for _, word := range []string{"hello", "bye"} {
			if got, err := greet.Call(t.Context(), caller, server.Name(), word); got != word+" a" {
				t.Errorf("got %q, %v", got, err)
			}
		}
	})
}

func TestLostNodeIsNamedThroughARelay(t *testing.T) {
	n := network(t)
	greet.Handle(n.Endpoint("b"), func(ctx context.Context, word string) (string, error) {
		return greet.Call(ctx, n.Endpoint("b"), "c", word)
	})
	greet.Handle(n.Endpoint("c"), func(_ context.Context, word string) (string, error) { return word, nil })
	for range 3 {
		if got, err := greet.Call(t.Context(), n.Endpoint("a"), "b", "hello"); got != "hello" {
			t.Fatalf("got %q, %v", got, err)
		}
		n.Cut("c")
		_, err := greet.Call(t.Context(), n.Endpoint("a"), "b", "hello")
		if node, _ := rpc.Unreachable(err); node != "c" {
			t.Fatalf("got %v", err)
		}
		n.Heal("c")
	}
}

func TestCutStreamNeverLooksFinished(t *testing.T) {
	n := network(t)
	seen := make(chan error, 1)
	s := open(t, n.Endpoint("a"), n.Endpoint("b"), func(ctx context.Context, s *rpc.Stream) error {
		seen <- echo(ctx, s)
		return nil
	})
	if err := errors.Join(s.SendJSON(1), s.RecvJSON(new(int))); err != nil {
		t.Fatal(err)
	}
	n.Cut("b")
	_, err := s.Recv(nil)
	if node, _ := rpc.Unreachable(err); node != "b" {
		t.Errorf("the caller saw %v", err)
	}
	if node, _ := rpc.Unreachable(<-seen); node != "a" {
		t.Errorf("the handler lost %q", node)
	}
}
