// Package clustertest runs clusters of real processes, and kills, pauses and cuts off their nodes.
// A test binary that uses it calls Main from TestMain, and so doubles as the basalt program.
package clustertest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/cli"
)

const (
	// Password is the superuser's.
	Password = "test-password"
	// Patience bounds every wait, so that a hang fails one test. No test measures speed by it.
	Patience = time.Minute

	programVariable = "BASALT_TEST_PROGRAM"
)

// Main runs the tests, or basalt if this process was started as that.
func Main(m *testing.M) {
	if os.Getenv(programVariable) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

// Process is a run of basalt, which is killed at the end of its test.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Launch starts basalt, and does not wait.
func Launch(t testing.TB, args ...string) *Process {
	t.Helper()
	program, err := os.Executable()
	Check(t, err)
	p := &Process{t: t, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), programVariable+"=1", "BASALT_PASSWORD="+Password)
	p.cmd.Stdout, p.cmd.Stderr = p, p
	Check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.Signal(syscall.SIGKILL); t.Failed() {
			t.Logf("basalt %s:\n%s", strings.Join(args, " "), p.Output())
		}
		<-p.exited
	})
	return p
}

func (p *Process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

// Output is both streams so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Signal does nothing to a process that has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatal("gave up waiting for basalt to end")
	}
	return p.cmd.ProcessState.ExitCode()
}

// Expect waits for output that matches a pattern, and returns its groups.
func (p *Process) Expect(pattern string) (groups []string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Eventually(p.t, "basalt to print "+pattern, func() bool {
		select {
		case <-p.exited:
			if !wanted.MatchString(p.Output()) {
				p.t.Fatalf("basalt has ended, and did not print %s", pattern)
			}
		default:
		}
		groups = wanted.FindStringSubmatch(p.Output())
		return groups != nil
	})
	return groups
}

// Ready waits for a server or a playground, and returns its address for clients, if it has one.
func (p *Process) Ready() string {
	p.t.Helper()
	return p.Expect(`Basalt is ready(?: on (\S+))?, with`)[1]
}

// Fails waits for the process to end with an error that matches a pattern.
func (p *Process) Fails(pattern string) {
	p.t.Helper()
	if p.Expect(pattern); p.Wait() != 1 {
		p.t.Errorf("basalt ended with %s", p.cmd.ProcessState)
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(5*time.Millisecond+time.Since(start)/10, 200*time.Millisecond)) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
