package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"syscall"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
)

// Address is a node's place on one network. Each part is HOST:PORT, or just HOST.
type Address struct {
	// Listen, with no port or port 0, gets a free one, which is remembered.
	Listen string `json:",omitempty"`
	// Advertise is what the others dial, if that is not Listen. With no port it has Listen's.
	Advertise string `json:",omitempty"`
	// Chosen says that the port was picked for the node, and so may be picked again.
	Chosen bool `json:",omitempty"`
}

// over returns a, with what it leaves open taken from an earlier address.
func (a Address) over(earlier Address) Address {
	host, port := split(a.Listen)
	if earlierHost, _ := split(earlier.Listen); a.Listen == "" || port == "" && host == earlierHost {
		a.Listen, a.Chosen = earlier.Listen, earlier.Chosen
	}
	a.Advertise = cmp.Or(a.Advertise, earlier.Advertise)
	return a
}

func (a Address) advertised() string {
	host, port := split(a.Listen)
	otherHost, otherPort := split(a.Advertise)
	return net.JoinHostPort(cmp.Or(otherHost, host), cmp.Or(otherPort, port))
}

// split gives an empty port for a missing one, or for 0.
func split(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]"), ""
	}
	return host, strings.TrimLeft(port, "0")
}

// listen opens the node's two ports. An address that was not given is on the other's host, or
// else on the one from which this machine reaches the cluster.
func (c *Cluster) listen() (listeners [2]net.Listener, err error) {
	s := &c.settings
	for plane, pair := range [][2]*Address{rpc.Admin: {&s.Admin, &s.Data}, rpc.Data: {&s.Data, &s.Admin}} {
		own, other := pair[0], pair[1]
		switch {
		case own.Listen != "":
		case other.Listen != "":
			host, _ := split(other.Listen)
			advertised, _ := split(other.Advertise)
			own.Listen, own.Advertise = net.JoinHostPort(host, "0"), cmp.Or(own.Advertise, advertised)
		case len(c.config.Join) > 0:
			if own.Listen, err = hostToward(c.config.Join[0]); err != nil {
				return listeners, err
			}
		default:
			return listeners, errors.New("an address to advertise needs --admin-addr or --data-addr")
		}
		// The others find the cluster by its admin nodes, so those must stay where they are.
		movable := own.Chosen && (rpc.Plane(plane) == rpc.Data || !s.Roles.Has(member.Admin))
		listener, err := own.listen(movable)
		if err != nil {
			return listeners, fmt.Errorf("--%s-addr: %w", rpc.Plane(plane), err)
		}
		listeners[plane] = listener
		c.undo = append(c.undo, func() { _ = listener.Close() })
	}
	return listeners, nil
}

func (a *Address) listen(movable bool) (listener net.Listener, err error) {
	if host, _ := split(a.advertised()); host == "" || net.ParseIP(host).IsUnspecified() {
		return nil, fmt.Errorf("other nodes cannot dial %q: name one of this machine's addresses, or give one to advertise", a.Listen)
	}
	host, port := split(a.Listen)
	if port != "" {
		if listener, err = net.Listen("tcp", a.Listen); !movable || !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
	if listener, err = ListenOnFreePort(host); err == nil {
		_, port = split(listener.Addr().String())
		a.Listen, a.Chosen = net.JoinHostPort(host, port), true
	}
	return listener, err
}

// ListenOnFreePort picks a port that is likely to be free at the next start too: one below those
// that systems lend to outgoing connections.
func ListenOnFreePort(host string) (listener net.Listener, err error) {
	const first, count, attempts = 20000, 12000, 100
	for range attempts {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(first+rand.IntN(count)))); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return listener, err
}

// hostToward asks the routing table, and sends nothing.
func hostToward(address string) (string, error) {
	conn, err := net.Dial("udp", address)
	if err != nil {
		return "", fmt.Errorf("--join: %w", err)
	}
	defer func() { _ = conn.Close() }()
	host, _ := split(conn.LocalAddr().String())
	return host, nil
}
