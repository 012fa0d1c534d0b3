package rpc

import (
	"net"
	"sync/atomic"
)

// Traffic is the bytes that a node has exchanged with others, on both networks, before encryption.
type Traffic struct{ SentBytes, ReceivedBytes int64 }

type meter struct{ sent, received atomic.Int64 }

// Traffic counts from the endpoint's start.
func (e *Endpoint) Traffic() Traffic { return Traffic{e.meter.sent.Load(), e.meter.received.Load()} }

type meteredConn struct {
	net.Conn
	meter *meter
}

func (c meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meter.received.Add(int64(n))
	return n, err
}

func (c meteredConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.meter.sent.Add(int64(n))
	return n, err
}

// TrafficMethod asks any node for its Traffic.
var TrafficMethod = Method[struct{}, Traffic]{Plane: Admin, Name: "rpc.traffic"}
