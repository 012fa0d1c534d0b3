package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Postgres is a private PostgreSQL server with default settings, made by the
// initdb on PATH. It is the peer for inserts and a second judge of answers.
var Postgres = &Kind{Name: "postgres", Start: startPostgres, Create: standardCreate, Load: copyAndVacuum}

// postgresServer hides the postmaster's peak memory, which says nothing of
// its backends'.
type postgresServer struct{ Server }

func (postgresServer) PeakMemory() uint64 { return 0 }

func startPostgres(ctx context.Context, cfg Config, dir string) (Engine, error) {
	initdb, err := exec.LookPath("initdb")
	if err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
	}
	if err != nil {
		return nil, fmt.Errorf("put PostgreSQL's bin folder on PATH: %w", err)
	}
	l, err := newLogin(cfg, "postgres")
	if err != nil {
		return nil, err
	}
	owner, err := postgresOwner()
	if err != nil {
		return nil, err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), program), args...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if _, err := os.Stat(filepath.Join(dir, "data")); err != nil {
		passwordFile := filepath.Join(dir, "password")
		err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(passwordFile, []byte(l.password), 0o600))
		if err == nil && owner != nil {
			uid, gid := int(owner.Uid), int(owner.Gid)
			err = errors.Join(os.Chown(dir, uid, gid), os.Chown(passwordFile, uid, gid))
		}
		if err != nil {
			return nil, err
		}
		out, err := command("initdb", "--pgdata=data", "--username="+l.user, "--pwfile=password",
			"--auth=scram-sha-256", "--locale=C", "--encoding=UTF8").CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("initdb in %s: %w\n%s", dir, err, out)
		}
	}
	e, err := startServer(ctx, command("postgres", "-D", "data", "-h", l.host, "-p", l.port, "-k", ""), dir, l)
	if err != nil {
		return nil, err
	}
	return postgresServer{e.(Server)}, nil
}

// postgresOwner returns nobody's credentials when we are root, which
// PostgreSQL refuses to run as, and otherwise nil.
func postgresOwner() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// PostgresCanReach reports whether the user that runs PostgreSQL may enter dir.
func PostgresCanReach(dir string) bool {
	if os.Geteuid() != 0 {
		return true
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}
