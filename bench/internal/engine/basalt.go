package engine

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"strings"
)

// Basalt is `basalt serve`, queried over the wire.
var Basalt = &Kind{Name: "basalt", Start: startBasalt, Create: basaltCreate, Load: copyAndVacuum}

// BasaltMeta is the folder of Basalt's embedded etcd, inside its data folder.
const BasaltMeta = "meta"

// BuildBasalt builds the checkout that holds the benchmark's module, as a user
// would, and returns the binary's path.
func BuildBasalt(ctx context.Context, cache string) (string, error) {
	log.Print("building basalt")
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	binary := filepath.Join(cache, "bin", "basalt")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/basalt")
	cmd.Dir = filepath.Dir(filepath.Dir(strings.TrimSpace(string(goMod))))
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building basalt in %s (run from bench/, or give -basalt): %w\n%s", cmd.Dir, err, out)
	}
	return binary, nil
}

func startBasalt(ctx context.Context, cfg Config, dir string) (Engine, error) {
	return runBasalt(ctx, cfg, dir, append([]string{"serve"}, cfg.BasaltArgs...)...)
}

// runBasalt starts a command that takes the flags of `basalt serve`.
func runBasalt(ctx context.Context, cfg Config, dir string, command ...string) (Engine, error) {
	l, err := newLogin(cfg, "basalt")
	if err != nil {
		return nil, err
	}
	args := []string{command[0], "--data", dir, "--listen", l.address()}
	if cfg.MemoryBytes > 0 {
		args = append(args, "--memory", fmt.Sprintf("%dMiB", cfg.MemoryBytes>>20))
	}
	cmd := exec.Command(cfg.BasaltBinary, append(args, command[1:]...)...)
	cmd.Env = append(cmd.Environ(), "BASALT_PASSWORD="+l.password, fmt.Sprintf("GOMAXPROCS=%d", cfg.Threads))
	return startServer(ctx, cmd, dir, l)
}

func basaltCreate(t Table) string {
	if t.TimeKey == "" {
		return standardCreate(t)
	}
	return fmt.Sprintf("%s WITH (timekey = %s, time_bucket = '1 day', clustering_key = %s)",
		standardCreate(t), Literal(t.TimeKey), Literal(t.ClusteringKey))
}
