// Package system has the functions that describe the server and the session.
package system

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// Release is Basalt's own version.
	Release = "0.1.0"
	// ServerVersion is the server_version setting: the PostgreSQL that Basalt answers as, then itself.
	ServerVersion = "18.0 (Basalt " + Release + ")"
	// Version is what version() returns.
	Version = "PostgreSQL " + ServerVersion
)

func init() {
	defineText("version", "The server's version.", func(*function.Call) string { return Version })
	defineText("current_database current_catalog", "The session's database.", func(call *function.Call) string { return call.Env.Database })
	defineText("current_schema", "The first schema of the search path that exists.", func(call *function.Call) string { return call.Env.Schema })
	defineText("current_user session_user current_role user", "The session's user.", func(call *function.Call) string { return call.Env.User })
	defineText("pg_typeof", "The name of a value's type.", func(call *function.Call) string { return call.Args[0].Kind.String() }, types.Unknown)
	defineFact("pg_backend_pid", "The number of the session.", types.Int4, func(call *function.Call) types.Value {
		return types.IntValue(int64(call.Env.BackendID))
	})

	const docSetting = "The value of a setting. If the second argument is true, an unknown name gives NULL."
	function.Define("current_setting", docSetting, currentSetting, types.Text, types.Text).Local = true
	function.Define("current_setting", docSetting, currentSetting, types.Text, types.Text, types.Bool).Local = true
	for _, name := range []string{"gen_random_uuid", "uuidv4"} {
		function.Define(name, "A random UUID of version 4.", function.Stateless(randomUUIDs), types.UUID).Volatile = true
	}
	function.Define("pg_sleep", "Waits for some seconds, and returns an empty string.", sleep, types.Text, types.Float8).Volatile = true
}

// defineFact registers a function whose value is known before any row is.
func defineFact(name, doc string, result types.Type, read func(*function.Call) types.Value, args ...types.Type) {
	f := function.Define(name, doc, func(call *function.Call) (function.Kernel, error) {
		value := read(call)
		return func(_ []*vector.Vector, out *vector.Vector) error {
			out.Fill(out.Type, value, out.Len)
			return nil
		}, nil
	}, result, args...)
	f.Total, f.CalledOnNull = true, true
}

// defineText is defineFact for several names and a string, which is NULL where empty.
func defineText(names, doc string, read func(*function.Call) string, args ...types.Type) {
	for name := range strings.FieldsSeq(names) {
		defineFact(name, doc, types.Text, func(call *function.Call) types.Value {
			text := read(call)
			return types.Value{Bytes: text, Null: text == ""}
		}, args...)
	}
}

func currentSetting(call *function.Call) (function.Kernel, error) {
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		name := string(args[0].Bytes(row))
		value, ok := call.Env.Setting(strings.ToLower(name))
		if !ok && (len(args) == 1 || args[1].Words[row] == 0) {
			return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
		}
		out.Set(row, types.Value{Bytes: value, Null: !ok})
		return nil
	}), nil
}

func randomUUIDs(_ []*vector.Vector, out *vector.Vector) error {
	var raw [16]byte
	for row := range out.Len {
		_, _ = rand.Read(raw[:]) // It never fails.
		raw[6], raw[8] = raw[6]&0x0f|0x40, raw[8]&0x3f|0x80
		out.Wides()[row] = codec.UUIDOf(raw[:])
	}
	return nil
}

func sleep(call *function.Call) (function.Kernel, error) {
	const centurySeconds = 100 * 365 * 86400 // Within what a Duration holds.
	return function.EachRow(func(args []*vector.Vector, _ *vector.Vector, row int) error {
		seconds := args[0].Floats()[row]
		if !(seconds > 0) {
			return nil
		}
		select {
		case <-time.After(time.Duration(min(seconds, centurySeconds) * float64(time.Second))):
			return nil
		case <-call.Env.Done:
			return context.Canceled
		}
	}), nil
}
