package system

import (
	"context"
	"errors"
	"regexp"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// evaluate returns the text of a call on one row.
func evaluate(env *types.Env, name string, args ...*vector.Vector) (string, error) {
	f := function.Lookup(name)[0]
	call, out := &function.Call{Env: env, Result: f.Result}, vector.New(f.Result, 1)
	for _, arg := range args {
		call.Args = append(call.Args, arg.Type)
	}
	k, err := f.Kernel(call)
	if err == nil {
		err = k(args, out)
	}
	return codec.Format(out.Type, out.Value(0), env), err
}

func TestFunctions(t *testing.T) {
	env := types.DefaultEnv()
	env.User, env.Database, env.BackendID = "loader", "sales", 7
	env.Setting = func(name string) (string, bool) { return "UTC", name == "timezone" }
	text := func(s string) *vector.Vector { return vector.Of(types.Text, types.BytesValue(s)) }
	check := func(pattern, name string, args ...*vector.Vector) {
		if got, err := evaluate(env, name, args...); err != nil || !regexp.MustCompile("^"+pattern+"$").MatchString(got) {
			t.Errorf("%s is %s (%v), want %s", name, got, err, pattern)
		}
	}
	check(`PostgreSQL 18\.0 \(Basalt .*`, "version")
	check("loader", "current_user")
	check("sales", "current_database")
	check("NULL", "current_schema")
	check("7", "pg_backend_pid")
	check("numeric", "pg_typeof", vector.Of(types.NumericOf(5, 2), types.Null))
	check("UTC", "current_setting", text("TimeZone"))
	check("NULL", "current_setting", text("other"), vector.Of(types.Bool, types.BoolValue(true)))
	check(`\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}`, "gen_random_uuid")
	if _, err := evaluate(env, "current_setting", text("other")); !sqlerr.Is(err, sqlerr.UndefinedObject) {
		t.Errorf("an unknown setting: %v", err)
	}
}

func TestSleepIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	env := types.DefaultEnv()
	env.Done = ctx.Done()
	if _, err := evaluate(env, "pg_sleep", vector.Of(types.Float8, types.FloatValue(1e300))); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
