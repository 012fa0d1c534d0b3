package trust

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"
)

// A token is tokenPrefix, and then in base64:
//
//	| the authority's ID (16) | expiry in Unix seconds (8) | seed of a key (32) | crc32 (4) |
//
// The seed is a MAC of the expiry under the authority's key, so any admin node can check a token
// that it has never seen. The token itself never travels: its holder shows a certificate for the
// key in a TLS handshake, and knows the cluster by the ID.
const (
	tokenPrefix = "basalt1-"
	tokenBytes  = idBytes + 8 + ed25519.SeedSize + crc32.Size
)

// Token lets nodes join until it expires.
type Token struct {
	authority string
	Expires   time.Time
	key       ed25519.PrivateKey
}

// NewToken makes a token, in the form that ParseToken reads.
func (a *Authority) NewToken(expires time.Time) string {
	raw, _ := hex.DecodeString(ID(public(a.Key)))
	raw = binary.BigEndian.AppendUint64(raw, uint64(expires.Unix()))
	raw = append(raw, a.tokenKey(expires.Unix()).Seed()...)
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw)))
}

func (a *Authority) tokenKey(expires int64) ed25519.PrivateKey {
	mac := hmac.New(sha256.New, a.Key.Seed())
	fmt.Fprint(mac, tokenPrefix, expires)
	return ed25519.NewKeyFromSeed(mac.Sum(nil))
}

// ParseToken checks a token's form.
func ParseToken(text string) (*Token, error) {
	encoded, ok := strings.CutPrefix(strings.TrimSpace(text), tokenPrefix)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	const body = tokenBytes - crc32.Size
	if !ok || err != nil || len(raw) != tokenBytes || crc32.ChecksumIEEE(raw[:body]) != binary.BigEndian.Uint32(raw[body:]) {
		return nil, errors.New("the token is not one that basalt token printed, or was not copied whole")
	}
	return &Token{
		authority: hex.EncodeToString(raw[:idBytes]),
		Expires:   time.Unix(int64(binary.BigEndian.Uint64(raw[idBytes:])), 0),
		key:       ed25519.NewKeyFromSeed(raw[idBytes+8 : body]),
	}, nil
}

// ClientConfig shows the token, and only to an admin node of the cluster that made it.
func (t *Token) ClientConfig() (*tls.Config, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: strconv.FormatInt(t.Expires.Unix(), 10)}}
	certificate, err := sign(template, time.Hour, public(t.key), template, t.key)
	if err != nil {
		return nil, err
	}
	config := baseConfig(&tls.Certificate{Certificate: [][]byte{certificate.Raw}, PrivateKey: t.key})
	config.ServerName = JoinName
	config.InsecureSkipVerify = true // The root arrives with the chain, so VerifyConnection does it.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf, root := state.PeerCertificates[0], state.PeerCertificates[len(state.PeerCertificates)-1]
		if HolderOf(root).ID != t.authority {
			return errors.New("the token is for another cluster")
		}
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: poolOf(root)}); err != nil {
			return err
		}
		if holder := HolderOf(leaf); !holder.Admin {
			return fmt.Errorf("node %q is not an admin node", holder.Name)
		}
		return nil
	}
	return config, nil
}

// checkToken accepts the holder of a token that has not expired.
func (a *Authority) checkToken(state tls.ConnectionState) error {
	shown := state.PeerCertificates[0]
	expires, err := strconv.ParseInt(shown.Subject.CommonName, 10, 64)
	if err != nil || !public(a.tokenKey(expires)).Equal(shown.PublicKey) || time.Now().Unix() > expires {
		return errors.New("the token is false or has expired")
	}
	return nil
}
