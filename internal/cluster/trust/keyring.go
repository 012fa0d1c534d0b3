package trust

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/basalt/basalt/internal/storage/vfs"
)

// The files of a keyring's folder, in PEM.
const (
	AuthorityFile    = "ca.crt"
	AuthorityKeyFile = "ca.key"
	CertificateFile  = "node.crt"
	KeyFile          = "node.key"
)

// Keyring is a node's key and certificates, kept in a folder that only its owner can read.
type Keyring struct {
	dir string
	key ed25519.PrivateKey
	// These are set by Open or by Enrol, before any TLS.
	authority *Authority // Only an admin node has its Key.
	roots     *x509.CertPool

	chain atomic.Pointer[tls.Certificate]
}

// Open loads a keyring, or starts one with a new key.
func Open(dir string) (*Keyring, error) {
	k := &Keyring{dir: dir}
	var err error
	if k.key, err = readKey(k.Path(KeyFile)); errors.Is(err, fs.ErrNotExist) {
		k.key = newKey()
		return k, k.writeKey(KeyFile, k.key)
	} else if err != nil {
		return nil, err
	}
	certificate, err := readCertificate(k.Path(CertificateFile))
	if errors.Is(err, fs.ErrNotExist) { // It is the last file that Enrol writes.
		return k, nil
	} else if err != nil {
		return nil, err
	}
	if HolderOf(certificate).Admin {
		k.authority, err = ReadAuthority(dir)
	} else {
		k.authority = new(Authority)
		k.authority.Certificate, err = readCertificate(k.Path(AuthorityFile))
	}
	if err != nil {
		return nil, err
	}
	k.roots = poolOf(k.authority.Certificate)
	return k, k.use(certificate)
}

// ReadAuthority reads the authority from the keyring of an admin node, which may be running.
func ReadAuthority(dir string) (a *Authority, err error) {
	a = new(Authority)
	if a.Key, err = readKey(filepath.Join(dir, AuthorityKeyFile)); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, AuthorityFile)
	if a.Certificate, err = readCertificate(path); err == nil && !public(a.Key).Equal(a.Certificate.PublicKey) {
		err = fmt.Errorf("%q does not go with %s beside it", path, AuthorityKeyFile)
	}
	return a, err
}

// Enrol keeps the authority, with its key if that is given, and the node's certificate.
func (k *Keyring) Enrol(authority *Authority, certificate *x509.Certificate) error {
	k.authority, k.roots = authority, poolOf(authority.Certificate)
	if authority.Key != nil {
		if err := k.writeKey(AuthorityKeyFile, authority.Key); err != nil {
			return err
		}
	}
	if err := k.write(AuthorityFile, "CERTIFICATE", authority.Certificate.Raw); err != nil {
		return err
	}
	return k.Renew(certificate)
}

// Renew replaces the certificate, for the connections that follow.
func (k *Keyring) Renew(certificate *x509.Certificate) error {
	if err := k.write(CertificateFile, "CERTIFICATE", certificate.Raw); err != nil {
		return err
	}
	return k.use(certificate)
}

func (k *Keyring) use(certificate *x509.Certificate) error {
	if !k.PublicKey().Equal(certificate.PublicKey) || certificate.CheckSignatureFrom(k.authority.Certificate) != nil {
		return fmt.Errorf("%q does not go with %s and %s beside it", k.Path(CertificateFile), KeyFile, AuthorityFile)
	}
	k.chain.Store(&tls.Certificate{Certificate: [][]byte{certificate.Raw, k.authority.Certificate.Raw}, PrivateKey: k.key, Leaf: certificate})
	return nil
}

// Path is where one of the files is.
func (k *Keyring) Path(file string) string { return filepath.Join(k.dir, file) }

// PublicKey is the node's.
func (k *Keyring) PublicKey() ed25519.PublicKey { return public(k.key) }

// Certificate is the node's, or nil before Enrol.
func (k *Keyring) Certificate() *x509.Certificate {
	if chain := k.chain.Load(); chain != nil {
		return chain.Leaf
	}
	return nil
}

// Authority is the cluster's.
func (k *Keyring) Authority() *Authority { return k.authority }

// ClientConfig is for reaching the node that can prove a name.
func (k *Keyring) ClientConfig(serverName string) *tls.Config {
	config := baseConfig(k.chain.Load())
	config.RootCAs, config.ServerName = k.roots, serverName
	return config
}

// ServerConfig demands a certificate of the cluster, or for JoinName a token.
func (k *Keyring) ServerConfig() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		config := baseConfig(k.chain.Load())
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, k.roots
		if hello.ServerName == JoinName && k.authority.Key != nil {
			config.ClientAuth, config.ClientCAs, config.VerifyConnection = tls.RequireAnyClientCert, nil, k.authority.checkToken
		}
		return config, nil
	}}
}

func baseConfig(chain *tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{*chain},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
}

func poolOf(root *x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(root)
	return pool
}

func (k *Keyring) writeKey(file string, key ed25519.PrivateKey) error {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return k.write(file, "PRIVATE KEY", der)
}

func (k *Keyring) write(file, kind string, der []byte) error {
	return vfs.ReplaceFile(k.Path(file), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func readCertificate(path string) (*x509.Certificate, error) {
	return read(path, x509.ParseCertificate)
}

func readKey(path string) (ed25519.PrivateKey, error) {
	return read(path, func(der []byte) (ed25519.PrivateKey, error) {
		parsed, err := x509.ParsePKCS8PrivateKey(der)
		key, ok := parsed.(ed25519.PrivateKey)
		if err == nil && !ok {
			err = errors.New("it is not an Ed25519 key")
		}
		return key, err
	})
}

func read[T any](path string, parse func(der []byte) (T, error)) (value T, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return value, fmt.Errorf("%q is damaged: it is not in PEM form", path)
	}
	if value, err = parse(block.Bytes); err != nil {
		err = fmt.Errorf("%q is damaged: %w", path, err)
	}
	return value, err
}
