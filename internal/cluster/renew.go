package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"log/slog"
	"time"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
)

const (
	// defaultCertificateLifetime lets a node be off for eight months and return without a token.
	defaultCertificateLifetime = 365 * 24 * time.Hour
	// renewalCheckInterval bounds a sleep, whose clock stands still while the machine is suspended.
	renewalCheckInterval = time.Hour
)

// certify makes sure that the node has a certificate that is valid.
func (c *Cluster) certify(ctx context.Context) (err error) {
	held, authority := c.keyring.Certificate(), c.keyring.Authority()
	switch {
	case held != nil && time.Now().Before(held.NotAfter):
		return c.remember()
	case held != nil && authority.Key != nil:
	case c.settings.Joined || exists(c.path(peersFile)):
		return c.join(ctx)
	default:
		if authority, err = trust.NewAuthority(); err != nil {
			return err
		}
	}
	certificate, err := authority.Issue(c.settings.Name, c.keyring.PublicKey(), true, c.config.CertificateLifetime)
	if err != nil {
		return err
	}
	if err := c.remember(); err != nil {
		return err
	}
	return c.keyring.Enrol(authority, certificate)
}

func (c *Cluster) keepCertified(ctx context.Context) {
	for ctx.Err() == nil {
		if wait := time.Until(trust.RenewalTime(c.keyring.Certificate())); wait > 0 {
			sleep(ctx, min(wait, renewalCheckInterval))
			continue
		}
		if err := c.renew(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("could not renew this node's certificate", "expires", c.keyring.Certificate().NotAfter, "error", err)
		}
		sleep(ctx, beatInterval)
	}
}

func (c *Cluster) renew(ctx context.Context) error {
	der, err := ask(ctx, c, renewMethod, c.keyring.PublicKey())
	if err != nil {
		return err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return err
	}
	return c.keyring.Renew(certificate)
}

// serveRenewal certifies again the key that the caller joined with.
func (c *Cluster) serveRenewal(ctx context.Context, key ed25519.PublicKey) ([]byte, error) {
	s, err := c.registry.read(ctx)
	if err != nil {
		return nil, err
	}
	node, _ := s.find(rpc.Caller(ctx))
	if node.ID != trust.ID(key) {
		return nil, refusal("that is not the key of node %q", rpc.Caller(ctx))
	}
	certificate, err := c.keyring.Authority().Issue(node.Name, key, node.Roles.Has(member.Admin), c.config.CertificateLifetime)
	if err != nil {
		return nil, err
	}
	return certificate.Raw, nil
}
