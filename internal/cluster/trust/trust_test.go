package trust

import (
	"crypto/tls"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func adminKeyring(t *testing.T) *Keyring {
	k, authority := must(Open(t.TempDir())), must(NewAuthority())
	if err := k.Enrol(authority, must(authority.Issue("a", k.PublicKey(), true, time.Hour))); err != nil {
		t.Fatal(err)
	}
	return k
}

// accepts reports whether the server's side of a handshake succeeds.
func accepts(k *Keyring, client *tls.Config) bool {
	near, far := net.Pipe()
	defer func() { _ = far.Close() }()
	go func() { _, _ = tls.Client(near, client).Read(make([]byte, 1)) }()
	return tls.Server(far, k.ServerConfig()).Handshake() == nil
}

func TestOnlyATrueTokenIsAccepted(t *testing.T) {
	k, now := adminKeyring(t), time.Now()
	token := func(expires time.Time) *Token { return must(ParseToken(k.Authority().NewToken(expires))) }
	expired, extended, foreign := token(now.Add(-time.Minute)), token(now.Add(-time.Minute)), token(now.Add(time.Hour))
	extended.Expires, foreign.key = now.Add(time.Hour), must(NewAuthority()).tokenKey(foreign.Expires.Unix())
	for name, token := range map[string]*Token{"expired": expired, "extended": extended, "foreign": foreign} {
		if accepts(k, must(token.ClientConfig())) {
			t.Errorf("the %s token was accepted", name)
		}
	}
	config := must(token(now.Add(time.Hour)).ClientConfig())
	if !accepts(k, config) {
		t.Error("a true token was refused")
	}
	if config.ServerName = AdminName; accepts(k, config) {
		t.Error("a token was taken for a node's certificate")
	}
}

func TestAnAlteredTokenIsNoticed(t *testing.T) {
	text := must(NewAuthority()).NewToken(time.Now())
	want := must(ParseToken(" " + text + "\n"))
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
		got, err := ParseToken(text[:at] + rapid.StringN(0, 2, -1).Draw(t, "instead") + text[at+1:])
		if err == nil && (got.authority != want.authority || !got.Expires.Equal(want.Expires) || !got.key.Equal(want.key)) {
			t.Fatal("it is another token")
		}
	})
}

func TestKeyringFilesArePrivateAndChecked(t *testing.T) {
	k, other := adminKeyring(t), adminKeyring(t)
	for _, file := range []string{AuthorityFile, AuthorityKeyFile, CertificateFile, KeyFile} {
		path := k.Path(file)
		if mode := must(os.Stat(path)).Mode(); mode.Perm() != 0o600 {
			t.Errorf("%s has the mode %v", file, mode)
		}
		good := must(os.ReadFile(path))
		for _, text := range [][]byte{nil, good[:len(good)/2], must(os.ReadFile(other.Path(file))), good} {
			if err := os.WriteFile(path, text, 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := Open(k.dir); (err == nil) != (string(text) == string(good)) || err != nil && !strings.Contains(err.Error(), file) {
				t.Errorf("with %d bytes in %s: %v", len(text), file, err)
			}
		}
	}
}
