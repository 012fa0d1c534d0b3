// Package trust is how nodes know each other: a cluster's certificate authority, which only admin
// nodes hold, the certificates that it issues, and the tokens that entitle a new node to one.
package trust

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"slices"
	"time"
)

// The names that a TLS client may ask a node to prove. They also choose among its services.
const (
	// AdminName is in the certificate of every admin node.
	AdminName = "admin.basalt"
	// EtcdName is too, and leads to its etcd member.
	EtcdName = "etcd.basalt"
	// JoinName leads to the service that takes tokens.
	JoinName = "join.basalt"
)

// NodeName is in the certificate of just one node.
func NodeName(id string) string { return id + ".node.basalt" }

const (
	// clockSlack lets a node whose clock is behind accept a new certificate.
	clockSlack        = 24 * time.Hour
	authorityLifetime = 100 * 365 * 24 * time.Hour
)

// ID stands for a key, and so for the node or the authority that has it.
func ID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:idBytes])
}

const idBytes = 16

// Holder is who a certificate is for.
type Holder struct {
	ID, Name string
	Admin    bool
}

// HolderOf reads a certificate that has been verified.
func HolderOf(certificate *x509.Certificate) Holder {
	key, _ := certificate.PublicKey.(ed25519.PublicKey)
	return Holder{ID(key), certificate.Subject.CommonName, slices.Contains(certificate.DNSNames, AdminName)}
}

// Authority issues a cluster's certificates.
type Authority struct {
	Certificate *x509.Certificate
	Key         ed25519.PrivateKey
}

// NewAuthority makes that of a new cluster.
func NewAuthority() (*Authority, error) {
	a := &Authority{Key: newKey()}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Basalt cluster " + ID(public(a.Key))},
		IsCA:    true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	var err error
	a.Certificate, err = sign(template, authorityLifetime, public(a.Key), template, a.Key)
	return a, err
}

// Issue makes a node's certificate.
func (a *Authority) Issue(name string, key ed25519.PublicKey, admin bool, lifetime time.Duration) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{NodeName(ID(key))},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if admin {
		template.DNSNames = append(template.DNSNames, AdminName, EtcdName)
	}
	return sign(template, lifetime, key, a.Certificate, a.Key)
}

// RenewalTime is when a third of a certificate's life has passed.
func RenewalTime(certificate *x509.Certificate) time.Time {
	issued := certificate.NotBefore.Add(clockSlack)
	return issued.Add(certificate.NotAfter.Sub(issued) / 3)
}

func sign(template *x509.Certificate, lifetime time.Duration, key ed25519.PublicKey, issuer *x509.Certificate, issuerKey ed25519.PrivateKey) (*x509.Certificate, error) {
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-clockSlack), now.Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key, issuerKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil) // The system's source does not fail.
	return key
}

func public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }
