package playground

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/internal/cluster"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/node"
)

const (
	planFile = "playground.json"
	// MaxCount bounds the nodes of one role.
	MaxCount = 100
)

// Layout is what a playground remembers of its flags. Zero stands for "as before".
type Layout struct {
	SQL, Foundation, Loader, Admin int
	Listen                         string
	// MemoryBytes is for all nodes together.
	MemoryBytes int64 `json:",omitempty"`
}

// plan is the contents of planFile.
type plan struct {
	Format int
	Layout
	// Started says that the cluster has been up, and HasSpace that its storage space was made.
	Started, HasSpace bool
}

func recall(config Config) (p plan, err error) {
	if cluster.IsNodeFolder(config.Dir) {
		return p, fmt.Errorf("%q is the folder of one node, which basalt serve runs", config.Dir)
	}
	if _, err := cluster.ReadFile(filepath.Join(config.Dir, planFile), &p); err != nil {
		return p, err
	}
	for _, count := range []struct {
		role           member.Role
		kept           *int
		given, initial int
	}{
		{member.SQL, &p.SQL, config.SQL, 1}, {member.Foundation, &p.Foundation, config.Foundation, 3},
		{member.Loader, &p.Loader, config.Loader, 1}, {member.Admin, &p.Admin, config.Admin, 1},
	} {
		if p.Started && count.given != 0 && count.given < *count.kept {
			return p, fmt.Errorf("this playground has %d %s nodes, and --%[2]s cannot take any away: stop one, and run DROP NODE", *count.kept, count.role)
		}
		*count.kept = cmp.Or(count.given, *count.kept, count.initial)
	}
	p.Format, p.Listen, p.MemoryBytes = cluster.FileFormat, cmp.Or(config.Listen, p.Listen, node.DefaultListen), cmp.Or(config.MemoryBytes, p.MemoryBytes)
	return p, nil
}

// RefuseFolder keeps one node from being started in a playground's folder.
func RefuseFolder(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, planFile)); err == nil {
		return fmt.Errorf("%q is the folder of a whole cluster, which basalt playground runs", dir)
	}
	return nil
}

// AdminFolder is the folder of an admin node if dir is a playground's, and otherwise dir.
func AdminFolder(dir string) string {
	folders, _ := filepath.Glob(filepath.Join(dir, "admin-*"))
	for _, folder := range folders {
		if cluster.HasJoined(folder) {
			return folder
		}
	}
	return dir
}

// An admin node holds no rows, so it gets less of the memory.
const adminWeight, otherWeight = 1, 16

// nodes lists the processes, admin nodes first.
func (p plan) nodes(config Config, budget int64) (nodes []*process, err error) {
	count := int64(p.Admin + p.SQL + p.Loader + p.Foundation)
	spare := budget - count*node.MinBudgetBytes
	if spare < 0 {
		return nil, fmt.Errorf("%d nodes need a --memory of at least %s", count, humanize.IBytes(uint64(count*node.MinBudgetBytes)))
	}
	unit := spare / (int64(p.Admin)*adminWeight + (count-int64(p.Admin))*otherWeight)
	for _, group := range []struct {
		role   member.Role
		count  int
		weight int64
	}{{member.Admin, p.Admin, adminWeight}, {member.SQL, p.SQL, otherWeight}, {member.Loader, p.Loader, otherWeight}, {member.Foundation, p.Foundation, otherWeight}} {
		for i := range group.count {
			n := &process{name: fmt.Sprintf("%s-%d", group.role, i+1), role: group.role}
			n.dir = filepath.Join(config.Dir, n.name)
			n.args = []string{
				"serve", "--supervised", "--data", n.dir, "--name", n.name, "--roles", n.role.String(), "--admin-addr", "127.0.0.1",
				"--memory", strconv.FormatInt((node.MinBudgetBytes+unit*group.weight)>>20<<20, 10),
			}
			if n.role == member.SQL {
				err = n.addAddress("--listen", p.Listen, i)
			}
			if err == nil && config.ProfileAddress != "" {
				err = n.addAddress("--pprof", config.ProfileAddress, len(nodes))
			}
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

// addAddress passes the address that is offset ports after first. Port 0 stays any free one.
func (n *process) addAddress(flag, first string, offset int) error {
	host, text, err := net.SplitHostPort(first)
	port, portErr := strconv.Atoi(text)
	if err != nil || portErr != nil {
		return fmt.Errorf("%s wants HOST:PORT, not %q", flag, first)
	}
	if port != 0 {
		port += offset
	}
	n.args = append(n.args, flag, net.JoinHostPort(host, strconv.Itoa(port)))
	return nil
}

// spaceStatements make the default storage space of a number of Foundation nodes, at least two.
func spaceStatements(nodes int) []string {
	const maxWidth, widthForTwoLosses = 10, 6
	width, parity := min(nodes, maxWidth), 1
	if width >= widthForTwoLosses {
		parity = 2
	}
	return []string{
		fmt.Sprintf("CREATE STORAGESPACE IF NOT EXISTS main WITH (width = %d, parity_width = %d)", width, parity),
		"CREATE CLUSTER IF NOT EXISTS main WITH (storagespace = 'main')",
		"ALTER SYSTEM SET default_storagespace = 'main'",
	}
}
