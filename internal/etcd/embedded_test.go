package etcd

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

func start(t *testing.T, dir string) *Embedded {
	t.Helper()
	e, err := Start(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// replace writes a key, and checks what it held.
func replace(t *testing.T, e *Embedded, old, value string) {
	t.Helper()
	found, err := e.Get(t.Context(), "key")
	if err != nil || old != "" && string(found.Kvs[0].Value) != old {
		t.Fatalf("found %v, and not %q: %v", found, old, err)
	}
	if _, err := e.Put(t.Context(), "key", value); err != nil {
		t.Fatal(err)
	}
}

func TestRestartsReplayALogThatIsCompactedMeanwhile(t *testing.T) {
	dir, last := t.TempDir(), ""
	for range 8 {
		e := start(t, dir)
		for i := range 60 {
			replace(t, e, last, strconv.Itoa(i))
			last = strconv.Itoa(i)
		}
		e.Close()
	}
}

func TestARestartMakesRoom(t *testing.T) {
	defer func(usual int64) { quotaBytes = usual }(quotaBytes)
	quotaBytes = 2 << 20
	dir := t.TempDir()
	e := start(t, dir)
	replace(t, e, "", "kept")
	var err error
	for err == nil {
		_, err = e.Put(t.Context(), "history", strings.Repeat("x", 200<<10))
		e.etcd.Server.Backend().ForceCommit()
	}
	if e.Close(); !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatal(err)
	}
	e = start(t, dir)
	defer e.Close()
	replace(t, e, "kept", "written")
}
