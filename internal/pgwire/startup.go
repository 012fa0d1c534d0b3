package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
)

// The codes that take the place of a protocol version in a startup packet.
const (
	cancelRequest = 1234<<16 + 5678 + iota
	sslRequest
	gssRequest
)

// The lengths of a cancel key in protocols 3.0 and 3.2.
const (
	shortKeyBytes = 4
	longKeyBytes  = 32
)

// login leaves c with a session, unless the client came only to cancel a statement.
func (c *conn) login(trusted bool) error {
	refused := map[uint32]bool{}
	for {
		packet, err := c.in.startupPacket()
		if err != nil {
			return err
		}
		if len(packet) < 4 {
			return violation("invalid length of startup packet")
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelRequest:
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				c.server.cancel(request.ProcessID, request.SecretKey)
			}
			return nil
		case (code == sslRequest || code == gssRequest) && !refused[code]:
			refused[code] = true
			if _, err := c.socket.Write([]byte{'N'}); err != nil {
				return lost(err)
			}
		case code>>16 == 3:
			return c.start(code, packet, trusted)
		default:
			return sqlerr.New(sqlerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.2", code>>16, code&0xffff)
		}
	}
}

func (c *conn) start(version uint32, packet []byte, trusted bool) error {
	// Every minor version has the same packet, but the decoder knows only some.
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30)
	var startup pgproto3.StartupMessage
	if err := startup.Decode(packet); err != nil {
		return violation("invalid startup packet layout")
	}
	c.negotiate(version, startup.Parameters)
	login, err := readLogin(startup.Parameters)
	if err != nil {
		return err
	}
	if err := c.confirmDefinitions(); err != nil {
		return err
	}
	if !trusted {
		if err := c.authenticate(login.User); err != nil {
			return err
		}
	}
	c.out.send(&pgproto3.AuthenticationOk{})
	if err := c.server.admit(c); err != nil {
		return err
	}
	login.ID = int32(c.id)
	if c.session, err = c.server.engine.Connect(c.ctx, login, c); err != nil {
		return err
	}
	c.out.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.cancelKey})
	return nil
}

// negotiate declines later versions and every protocol extension, which it takes out of parameters.
func (c *conn) negotiate(version uint32, parameters map[string]string) {
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(parameters, name)
		}
	}
	agreed := min(version, pgproto3.ProtocolVersion32)
	if agreed != version || extensions != nil {
		// Despite its name, clients read this field as the whole version number.
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: agreed, UnrecognizedOptions: extensions})
	}
	c.cancelKey = make([]byte, shortKeyBytes)
	if agreed == pgproto3.ProtocolVersion32 {
		c.cancelKey = make([]byte, longKeyBytes)
	}
	_, _ = rand.Read(c.cancelKey) // It never fails.
}

func readLogin(parameters map[string]string) (login session.Login, err error) {
	login.User = parameters["user"]
	login.Database = cmp.Or(parameters["database"], login.User)
	if login.User == "" {
		return login, sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	}
	if login.Settings, err = readOptions(parameters["options"]); err != nil {
		return login, err
	}
	for name, value := range parameters {
		switch name {
		case "user", "database", "options":
		case "replication":
			if !slices.Contains([]string{"false", "off", "no", "0"}, value) {
				return login, sqlerr.Unsupported("replication")
			}
		default:
			login.Settings[strings.ToLower(name)] = value
		}
	}
	return login, nil
}

// readOptions reads settings spelled as in PGOPTIONS: "-c name=value" or "--name=value", where a
// backslash keeps the next character, such as a space.
func readOptions(options string) (map[string]string, error) {
	const keptSpace = "\x00" // The packet's strings cannot hold it.
	words := strings.Fields(strings.NewReplacer(`\\`, `\`, `\ `, keptSpace, `\`, "").Replace(options))
	settings := map[string]string{}
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		word = strings.ReplaceAll(word, keptSpace, " ")
		name, value, ok := strings.Cut(word, "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid connection option %q", word).WithHint("Write -c name=value.")
		}
		settings[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	return settings, nil
}

// confirmTimeout outlasts an election, but not a client's patience with a login.
const confirmTimeout = 10 * time.Second

// confirmDefinitions makes a password or a database that has just changed on another node count here.
func (c *conn) confirmDefinitions() error {
	ctx, cancel := context.WithTimeout(c.ctx, confirmTimeout)
	defer cancel()
	_, err := c.server.engine.Store.Confirm(ctx)
	if err != nil && c.ctx.Err() == nil && ctx.Err() != nil {
		return sqlerr.New(sqlerr.CannotConnectNow, "the cluster's metadata cannot be reached").
			WithHint("Too many of the admin nodes are down, or this node is cut off from them.")
	}
	return err
}
