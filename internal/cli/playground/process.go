package playground

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/node"
)

// TokenVariable gives a node its token, where other users cannot see it as they can a flag.
const TokenVariable = "BASALT_TOKEN"

// process is one node.
type process struct {
	name, dir string
	role      member.Role
	args      []string

	cmd     *exec.Cmd
	orders  io.WriteCloser
	reports chan Report
	exited  chan struct{}
	// up is the first report. While watched, the node's end is news.
	up      Report
	watched atomic.Bool
}

// start runs this program again, as the node. join is empty for one that needs no help.
func (n *process) start(join, token string, logger *log.Logger) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(program, n.args...)
	if join != "" {
		// A node whose folder was emptied comes back as a new one.
		cmd.Args, cmd.Env = append(cmd.Args, "--join", join, "--replace"), append(os.Environ(), TokenVariable+"="+token)
	}
	// In a group of its own it is spared the terminal's Ctrl-C, and is stopped in the right order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	orders, ordersErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	stderr, stderrErr := cmd.StderrPipe()
	if err := errors.Join(ordersErr, stdoutErr, stderrErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	n.cmd, n.orders, n.reports, n.exited = cmd, orders, make(chan Report, 1), make(chan struct{})
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		for lines := bufio.NewReader(stderr); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			logger.Printf("%s: %s", n.name, line)
		}
	}()
	go func() {
		defer close(n.exited)
		for decoder, r := json.NewDecoder(stdout), (Report{}); decoder.Decode(&r) == nil; r = (Report{}) {
			n.reports <- r
		}
		<-logged
		_ = cmd.Wait()
		if close(n.reports); n.watched.Load() {
			logger.Printf("%s has ended (%s). To start it again: basalt serve --data %s", n.name, cmd.ProcessState, n.dir)
		}
	}()
	return nil
}

// await returns the node's next report. That it was dropped is no failure.
func (n *process) await(ctx context.Context) (Report, error) {
	select {
	case r, ok := <-n.reports:
		if !ok {
			return r, fmt.Errorf("%s has ended (%s)", n.name, n.cmd.ProcessState)
		} else if r.Failure != "" && !r.Dropped {
			return r, fmt.Errorf("%s: %s", n.name, r.Failure)
		}
		return r, nil
	case <-ctx.Done():
		return Report{}, context.Cause(ctx)
	}
}

func (n *process) command(ctx context.Context, o order) error {
	_ = json.NewEncoder(n.orders).Encode(o) // If the node has ended, await says so.
	_, err := n.await(ctx)
	return err
}

// stop ends the node, and gives it some time to do so itself. It also ends one that someone else
// has started in the folder: the user after a kill, or a playground that was killed itself.
func (n *process) stop(grace time.Duration) error {
	if n.watched.Store(false); n.cmd != nil {
		_ = n.orders.Close()
		_ = n.cmd.Process.Signal(syscall.SIGCONT)
		defer time.AfterFunc(grace, func() { _ = n.cmd.Process.Kill() }).Stop()
		<-n.exited
	}
	const pause, killTime = 20 * time.Millisecond, 10 * time.Second
	for start, told, seen := time.Now(), 0, 0; ; time.Sleep(pause) {
		pid, err := node.FolderUser(n.dir)
		switch waited := time.Since(start); {
		case pid == 0 && err == nil:
			return nil
		case waited > grace+killTime:
			return errors.Join(fmt.Errorf("the process that uses %q does not stop", n.dir), err)
		case err != nil || pid != seen: // It may have the lock, and be about to write its id.
			seen = pid
		case waited > grace:
			_ = syscall.Kill(pid, syscall.SIGKILL)
		case pid != told:
			_, _, told = syscall.Kill(pid, syscall.SIGTERM), syscall.Kill(pid, syscall.SIGCONT), pid
		}
	}
}
