package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/cluster"
)

// NeedProc skips a test that must know which sockets a process has.
func NeedProc(t testing.TB) {
	if _, err := os.Stat("/proc/self/net/tcp"); err != nil {
		t.Skip("this system has no /proc")
	}
}

// socket is a TCP socket of IPv4 loopback, unless it is marked as exposed.
type socket struct {
	port, peerPort   int
	listens, exposed bool
}

// socketsOf lists the TCP sockets that a process has open.
func socketsOf(pid int) (sockets []socket) {
	own := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		own[target] = true
	}
	portOf := func(address string) int {
		port, _ := strconv.ParseInt(address[strings.IndexByte(address, ':')+1:], 16, 32)
		return int(port)
	}
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(text)) {
			const local, remote, state, inode = 1, 2, 3, 9
			if f := strings.Fields(line); len(f) > inode && own["socket:["+f[inode]+"]"] {
				sockets = append(sockets, socket{portOf(f[local]), portOf(f[remote]), f[state] == "0A", !strings.HasPrefix(f[local], "0100007F:")})
			}
		}
	}
	return sockets
}

// Listeners lists the addresses on which a node's process listens, which must all be of loopback.
func (c *Cluster) Listeners(name string) (addresses []string) {
	c.t.Helper()
	for _, s := range socketsOf(c.PID(name)) {
		if s.listens && s.exposed {
			c.t.Errorf("%s listens beyond loopback, on port %d", name, s.port)
		} else if s.listens {
			addresses = append(addresses, fmt.Sprint("127.0.0.1:", s.port))
		}
	}
	return addresses
}

// FreeAddress is one of loopback that nobody listens on.
func FreeAddress(t testing.TB) string {
	listener, err := cluster.ListenOnFreePort("127.0.0.1")
	Check(t, err)
	Check(t, listener.Close())
	return listener.Addr().String()
}
