package cluster_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/test/cluster/clustertest"
)

// selfSigned writes a certificate for 127.0.0.1 that no cluster has issued, and its key.
func selfSigned(t *testing.T) (certificateFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	clustertest.Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "admin-1"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{trust.AdminName, trust.EtcdName},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	clustertest.Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	clustertest.Check(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		clustertest.Check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", certificate), write("PRIVATE KEY", private)
}

// hear asks one of our nodes' ports for etcd's version, and returns all that it says. With no
// config that is in plain text.
func hear(t *testing.T, address string, config *tls.Config) string {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	clustertest.Check(t, err)
	defer func() { _ = conn.Close() }()
	clustertest.Check(t, conn.SetDeadline(time.Now().Add(clustertest.Patience)))
	if config != nil {
		conn = tls.Client(conn, config)
	}
	_, _ = io.WriteString(conn, "GET /version HTTP/1.0\r\nHost: localhost\r\n\r\n")
	said, _ := io.ReadAll(conn)
	return string(said)
}

func showing(service string, certificate tls.Certificate) *tls.Config {
	return &tls.Config{ServerName: service, InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &certificate, nil
	}}
}

func TestNoPortServesAnAnonymousCaller(t *testing.T) {
	clustertest.NeedProc(t)
	t.Parallel()
	c := clustertest.Play(t, "--foundation", "1", "--admin", "3")
	stranger, err := tls.LoadX509KeyPair(selfSigned(t))
	clustertest.Check(t, err)
	sqlAddress := c.Query("sql-1", "SELECT sql_addr FROM sys.nodes WHERE name = 'sql-1'")
	if _, err := pgx.Connect(t.Context(), strings.Replace(c.URL("sql-1"), ":"+clustertest.Password, "", 1)); err == nil || !strings.Contains(err.Error(), "28P01") {
		t.Errorf("with no password: %v", err)
	}
	ports := 0
	for _, name := range c.Names() {
		for _, address := range c.Listeners(name) {
			if address == sqlAddress {
				continue
			}
			ports++
			said := hear(t, address, nil)
			for _, service := range []string{"", trust.AdminName, trust.EtcdName, trust.JoinName} {
				said += hear(t, address, showing(service, tls.Certificate{})) + hear(t, address, showing(service, stranger))
			}
			if said != "" {
				t.Errorf("%s said %q on %s", name, said, address)
			}
		}
	}
	if ports != 2*len(c.Names()) {
		t.Errorf("%d nodes have %d ports", len(c.Names()), ports)
	}

	// The same question is answered for those who may ask it, until they are dropped.
	admin := c.Query("sql-1", "SELECT admin_addr FROM sys.nodes WHERE name = 'admin-1'")
	wantSaid := func(name, service, want string) {
		t.Helper()
		if said := hear(t, admin, showing(service, certificateOf(t, c, name))); !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("for %s, %s heard %q, and not %q", service, name, said, want)
		}
	}
	wantSaid("admin-3", trust.EtcdName, "etcdserver")
	wantSaid("loader-1", trust.EtcdName, "")
	wantSaid("loader-1", trust.JoinName, "")
	for _, name := range []string{"admin-3", "loader-1"} {
		c.Kill(name)
		c.Query("sql-1", "DROP NODE "+name)
		wantSaid(name, trust.AdminName, `"Dropped":true`)
	}
	wantSaid("admin-3", trust.EtcdName, "")
}

func TestALoneServerHasOnlyItsSQLPort(t *testing.T) {
	clustertest.NeedProc(t)
	t.Parallel()
	c := clustertest.New(t)
	address := c.Serve("lone", clustertest.Flags("lone", allRoles)...).Ready()
	if listeners := c.Listeners("lone"); len(listeners) != 1 || listeners[0] != address {
		t.Errorf("it listens on %v", listeners)
	}
}
