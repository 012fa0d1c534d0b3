// Package etcd runs an etcd member inside this process, or connects to the user's own etcd.
package etcd

import (
	"context"
	"fmt"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// Client reaches an etcd.
type Client struct {
	*clientv3.Client
	// Raw is the KV service beneath Client, for requests that arrive ready-made.
	Raw pb.KVClient
	// Name says where the records are, for messages.
	Name string
}

// External is the user's own etcd.
type External struct {
	Endpoints []string `json:",omitempty"`
	// The files for https endpoints. With no CAFile, the system's roots are trusted.
	CAFile, CertFile, KeyFile string `json:",omitempty"`
}

const (
	connectTimeout = 10 * time.Second
	// requestTimeout ends the wait for an etcd that is down, which the client would sit out.
	requestTimeout = 10 * time.Second
)

// Connect makes sure that the etcd answers.
func (x External) Connect(ctx context.Context) (_ *Client, err error) {
	name := strings.Join(x.Endpoints, ",")
	defer func() {
		if err != nil {
			err = fmt.Errorf("could not reach the etcd at %s: %w", name, err)
		}
	}()
	config := clientv3.Config{
		Endpoints: x.Endpoints, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 5 * time.Second,
	}
	if files := (transport.TLSInfo{TrustedCAFile: x.CAFile, CertFile: x.CertFile, KeyFile: x.KeyFile}); !files.Empty() || x.CAFile != "" {
		if strings.Contains(name, "http://") {
			return nil, fmt.Errorf("certificates were given, but http:// would not use them")
		}
		if config.TLS, err = files.ClientConfig(); err != nil {
			return nil, err
		}
	}
	client, err := clientv3.New(config)
	if err != nil {
		return nil, err
	}
	raw := bounded{clientv3.RetryKVClient(client), func(ctx context.Context) (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, requestTimeout)
	}}
	client.KV = clientv3.NewKVFromKVClient(raw, client)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := client.Get(ctx, "basalt/"); err != nil {
		_ = client.Close()
		return nil, err
	}
	return &Client{client, raw, name}, nil
}
