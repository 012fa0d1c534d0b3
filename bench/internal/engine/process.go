package engine

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// stopTimeout is how long a clean shutdown may take before the kill.
	stopTimeout = 30 * time.Second
	// crashTimeout is how long to wait for the exit behind a broken pipe.
	crashTimeout = 200 * time.Millisecond
)

// process is a child whose output goes to a log file.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	exitErr error // Set once exited is closed.
}

func startProcess(cmd *exec.Cmd, dir string) (*process, error) {
	p := &process{cmd: cmd, logPath: dir + ".log", exited: make(chan struct{})}
	logFile, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()
	cmd.Stdout, cmd.Stderr = logFile, logFile
	cmd.Env = append(cmd.Environ(), "TZ=UTC")
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.exitErr = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) PeakMemory() uint64 { return peakMemory(p.cmd.Process.Pid) }

// peakMemory reads Linux's high-water mark. getrusage is no substitute: it
// starts a child at its parent's peak.
func peakMemory(pid int) uint64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib uint64
	_, _ = fmt.Sscan(rest, &kib)
	return kib << 10
}

// cpuTime reads a running process's user and system time, on Linux.
func cpuTime(pid int) time.Duration {
	// Counted from the end of the command's name, and in the fixed ticks that /proc shows.
	const userField, tick = 11, 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system int64
	if len(fields) > userField+1 {
		_, _ = fmt.Sscan(fields[userField]+" "+fields[userField+1], &user, &system)
	}
	return time.Duration(user+system) * tick
}

func (p *process) exitsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process is gone.
	<-p.exited
}

// wait waits for a process that has been asked to stop.
func (p *process) wait() error {
	if !p.exitsWithin(stopTimeout) {
		p.kill()
		return fmt.Errorf("killed: still running %v after being asked to stop; see %s", stopTimeout, p.logPath)
	}
	if p.exitErr != nil {
		return fmt.Errorf("%w; see %s", p.exitErr, p.logPath)
	}
	return nil
}

// lost wraps cause in ErrLost, and says so if the process has ended.
func (p *process) lost(cause error) error {
	if p.exitsWithin(crashTimeout) {
		return fmt.Errorf("%w: %v; see %s", ErrLost, p.cmd.ProcessState, p.logPath)
	}
	return fmt.Errorf("%w: %w", ErrLost, cause)
}
