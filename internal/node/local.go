package node

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// LocalConfig connects as the superuser from inside this process. It needs no password and no
// listener: whoever could start the node can read its files anyway.
func (n *Node) LocalConfig() (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig("host=localhost port=5432 sslmode=disable target_session_attrs=any dbname=" + Database + " user=" + Superuser)
	if err != nil {
		return nil, err
	}
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return n.Dial() }
	return config, nil
}

// Dial returns the client's end of a connection that needs no password. It is a socket pair,
// which has no address, and unlike net.Pipe has the buffers that the protocol counts on.
func (n *Node) Dial() (net.Conn, error) {
	syscall.ForkLock.RLock() // No child process may inherit the pair.
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	server, serverErr := adopt(pair[0])
	client, clientErr := adopt(pair[1])
	if serverErr == nil {
		n.server.ServeTrusted(server) // It ends by itself if the client's end failed.
	} else if clientErr == nil {
		_ = client.Close()
	}
	if err := errors.Join(serverErr, clientErr); err != nil {
		return nil, err
	}
	return client, nil
}

func adopt(descriptor int) (net.Conn, error) {
	file := os.NewFile(uintptr(descriptor), "local")
	defer func() { _ = file.Close() }()
	return net.FileConn(file)
}
