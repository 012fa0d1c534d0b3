package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/sqlerr"
)

// joinTimeout is how long one admin node is given to answer.
const joinTimeout = 20 * time.Second

type joinRequest struct {
	// Node may lack a name.
	Node      Node
	PublicKey ed25519.PublicKey
	// Replace asks for the name of a dead node.
	Replace bool
	// External says that an admin node has --etcd.
	External bool
}

type joinReply struct {
	Refusal *sqlerr.Error `json:",omitempty"`

	Name, Cluster          string
	Certificate, Authority []byte
	// AuthorityKey is given only to admin nodes.
	AuthorityKey ed25519.PrivateKey `json:",omitempty"`
	Peers        *state
}

// NewToken makes a join token from the data folder of an admin node, which need not be running.
func NewToken(dir string, lifetime time.Duration) (string, error) {
	authority, err := trust.ReadAuthority(filepath.Join(dir, keyringFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%q is not the data folder of an admin node that accepts joins: start one with --admin-addr", dir)
	} else if err != nil {
		return "", err
	}
	return authority.NewToken(time.Now().Add(lifetime)), nil
}

// HasJoined reports whether a data folder is that of a node with a certificate.
func HasJoined(dir string) bool {
	return exists(filepath.Join(dir, keyringFolder, trust.CertificateFile))
}

// join trades the token for a name and a certificate. The node is known by its key, so it can ask
// again after a crash, or once its certificate has expired.
func (c *Cluster) join(ctx context.Context) error {
	if len(c.config.Join) == 0 || c.config.Token == "" {
		return errors.New("this node has no valid certificate: give --join and a --token, which basalt token prints on an admin node")
	}
	token, err := trust.ParseToken(c.config.Token)
	if err != nil {
		return err
	}
	if time.Now().After(token.Expires) {
		return fmt.Errorf("the token expired at %s", token.Expires.Format(time.RFC3339))
	}
	reply, err := c.askToJoin(ctx, token)
	if err != nil {
		return err
	}
	if c.settings.Cluster != "" && c.settings.Cluster != reply.Cluster {
		return errors.New("the token is for another cluster than this node's")
	}
	root, rootErr := x509.ParseCertificate(reply.Authority)
	certificate, err := x509.ParseCertificate(reply.Certificate)
	if err := errors.Join(rootErr, err); err != nil {
		return err
	}
	c.settings.Name, c.settings.Cluster, c.settings.Registered = reply.Name, reply.Cluster, true
	if err := errors.Join(WriteFile(c.path(peersFile), reply.Peers), c.remember()); err != nil {
		return err
	}
	return c.keyring.Enrol(&trust.Authority{Certificate: root, Key: reply.AuthorityKey}, certificate)
}

func (c *Cluster) askToJoin(ctx context.Context, token *trust.Token) (reply joinReply, err error) {
	config, err := token.ClientConfig()
	if err != nil {
		return reply, err
	}
	request := joinRequest{c.record(), c.keyring.PublicKey(), c.config.Replace, c.settings.external()}
	var failures []error
	for _, address := range c.config.Join {
		ctx, cancel := context.WithTimeout(ctx, joinTimeout)
		reply = joinReply{}
		admin, err := connect(ctx, address, config, func(admin *conn) error {
			if err := writeMessage(admin, request); err != nil {
				return err
			}
			return readMessage(admin, &reply)
		})
		if cancel(); err == nil {
			if _ = admin.Close(); reply.Refusal == nil {
				return reply, nil
			}
			err = reply.Refusal
		}
		failures = append(failures, fmt.Errorf("could not join at %s: %w", address, err))
	}
	return reply, errors.Join(failures...)
}

// serveJoin answers a caller whose token the handshake has accepted.
func (c *Cluster) serveJoin(caller *conn) {
	var request joinRequest
	if !c.settings.Roles.Has(member.Admin) || readMessage(caller, &request) != nil || caller.SetDeadline(time.Now().Add(joinTimeout)) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, joinTimeout-time.Second)
	defer cancel()
	reply, err := c.accommodate(ctx, request)
	if err != nil {
		reply = joinReply{Refusal: sqlerr.From(err)}
	}
	_ = writeMessage(caller, reply) // The caller can ask again.
}

func (c *Cluster) accommodate(ctx context.Context, request joinRequest) (reply joinReply, err error) {
	defer sqlerr.Recover(&err)
	select {
	case <-c.opened:
	case <-ctx.Done():
		return reply, errors.New("that admin node is waiting for the others")
	}
	node, admin := request.Node, request.Node.Roles.Has(member.Admin)
	switch {
	case len(request.PublicKey) != ed25519.PublicKeySize || node.Roles == 0:
		return reply, errors.New("the request is malformed")
	case admin && request.External && !c.settings.external():
		return reply, errors.New("this cluster's admin nodes keep the metadata themselves: leave --etcd out")
	case admin && !request.External && c.settings.external():
		return reply, errors.New("this cluster's metadata is in an etcd of your own: give admin nodes --etcd")
	}
	node.ID = trust.ID(request.PublicKey)
	if err := errors.Join(checkName(node.Name), node.Protocol.check(c.settings.Name, c.protocol)); err != nil {
		return reply, err
	}
	if request.Replace {
		c.probe(ctx, node.Name)
	}
	s, err := c.registry.add(ctx, &node, request.Replace)
	if err != nil {
		return reply, err
	}
	authority := c.keyring.Authority()
	certificate, err := authority.Issue(node.Name, request.PublicKey, admin, c.config.CertificateLifetime)
	if err != nil {
		return reply, err
	}
	reply = joinReply{Name: node.Name, Cluster: c.settings.Cluster, Certificate: certificate.Raw, Authority: authority.Certificate.Raw, Peers: s.peers()}
	if admin {
		reply.AuthorityKey = authority.Key
	}
	return reply, nil
}

// rediscover takes the addresses of --join as news of where admin nodes are, on a node that has
// joined before: all that it remembers may have moved.
func (c *Cluster) rediscover(ctx context.Context, peers *state) error {
	for _, address := range c.config.Join {
		ctx, cancel := context.WithTimeout(ctx, beatTimeout)
		admin, err := c.greet(ctx, address, trust.AdminName)
		cancel()
		if _, foreign := errors.AsType[x509.UnknownAuthorityError](err); foreign {
			return fmt.Errorf("this node belongs to another cluster than the one at %s; a node joins with an empty data folder", address)
		} else if err != nil {
			slog.Warn("no admin node of this cluster answers at an address of --join", "address", address, "error", err)
			continue
		}
		_ = admin.Close()
		peers.Nodes = slices.DeleteFunc(peers.Nodes, func(e entry) bool { return e.Name == admin.Node() })
		peers.Nodes = append(peers.Nodes, entry{Node: Node{ID: admin.holder.ID, Name: admin.Node(), Roles: member.Admin, AdminAddr: address}})
	}
	slices.SortFunc(peers.Nodes, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	return nil
}
