package pgwire

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	mechanism = "SCRAM-SHA-256"
	saltBytes = 16
)

// NewVerifier returns what a server stores to check a password, spelled as PostgreSQL does:
// SCRAM-SHA-256$iterations:salt$StoredKey:ServerKey.
func NewVerifier(password string) (string, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // It never fails.
	stored, err := derive(password, scram.KeyFactors{Salt: string(salt), Iters: session.ScramIterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s$%d:%s$%s:%s", mechanism, stored.Iters, encode(salt), encode(stored.StoredKey), encode(stored.ServerKey)), err
}

// Verifies reports whether verifier was made from password.
func Verifies(verifier, password string) bool {
	stored, ok := parseVerifier(verifier)
	if !ok {
		return false
	}
	derived, err := derive(password, stored.KeyFactors)
	return err == nil && string(derived.StoredKey) == string(stored.StoredKey)
}

func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// PostgreSQL's clients use a password as it is where SASLprep refuses it.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return client.GetStoredCredentialsWithError(factors)
}

func parseVerifier(verifier string) (stored scram.StoredCredentials, ok bool) {
	parts := strings.FieldsFunc(verifier, func(r rune) bool { return r == '$' || r == ':' })
	if len(parts) != 5 || parts[0] != mechanism {
		return stored, false
	}
	iterations, err := strconv.Atoi(parts[1])
	var keys [3][]byte
	for i := 0; i < len(keys) && err == nil; i++ {
		keys[i], err = base64.StdEncoding.DecodeString(parts[2+i])
	}
	factors := scram.KeyFactors{Salt: string(keys[0]), Iters: iterations}
	return scram.StoredCredentials{KeyFactors: factors, StoredKey: keys[1], ServerKey: keys[2]}, err == nil
}

// credentials makes up steady ones, which no password fits, for a user who does not exist, so that
// the exchange does not tell who does.
func (s *Server) credentials(user string) scram.StoredCredentials {
	if stored, ok := parseVerifier(s.engine.Verifier(user)); ok {
		return stored
	}
	salt := sha256.Sum256([]byte(s.secret + user))
	return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(salt[:saltBytes]), Iters: session.ScramIterations}}
}

// authenticate checks the password of the startup packet's user. SCRAM's own user name is ignored,
// as libpq leaves it empty.
func (c *conn) authenticate(user string) error {
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		return c.server.credentials(user), nil
	})
	if err != nil {
		return err
	}
	conversation := server.NewConversation()

	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}}, &first); err != nil {
		return err
	}
	if first.AuthMechanism != mechanism {
		return violation("client selected an invalid SASL authentication mechanism")
	}
	nonce, err := conversation.Step(string(first.Data))
	if err != nil {
		return violation("malformed SCRAM message")
	}
	var proof pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(nonce)}, &proof); err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() {
		return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

func (c *conn) challenge(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return err
	}
	kind, err := c.in.next()
	if err != nil {
		return err
	}
	if kind != 'p' {
		return violation("expected SASL response, got message type %d", kind)
	}
	body, err := c.in.body(maxLoginBytes)
	if err != nil {
		return err
	}
	if err := answer.Decode(body); err != nil {
		return malformed(err)
	}
	return nil
}
