package server_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
)

// terminal plays the part of a person, at a terminal that answers no queries.
type terminal struct {
	*testing.T
	file *os.File

	mu     sync.Mutex
	unseen string
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unseen += string(p)
	return len(p), nil
}

// press types keys, and waits for each text to appear in turn.
func (t *terminal) press(keys string, texts ...string) {
	t.Helper()
	must(t.file.WriteString(keys))
	for _, text := range texts {
		eventually(t, text+" after "+keys, func() bool {
			t.mu.Lock()
			defer t.mu.Unlock()
			_, rest, found := strings.Cut(t.unseen, text)
			if found {
				t.unseen = rest
			}
			return found
		})
	}
}

func TestShellOnATerminal(t *testing.T) {
	t.Parallel()
	const prompt, up, ctrlC, ctrlD = "basalt> ", "\x1b[A", "\x03", "\x04"
	history := filepath.Join(t.TempDir(), "history")
	cmd := basalt(t, "sql", "--data", t.TempDir())
	cmd.Env = append(cmd.Env, "TERM=xterm", "BASALT_HISTORY="+history)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	defer func() { _ = file.Close() }()
	screen := &terminal{T: t, file: file}
	go func() { _, _ = io.Copy(screen, file) }()

	screen.press("", prompt)
	screen.press("CREATE TABLE quarries AS\rSELECT 6 AS tonnage;\r", "SELECT 1", "Time: ", prompt)
	screen.press("INSERT INTO quar\t", "quarries")
	screen.press(" VALUES (7000);\r", "INSERT 0 1", prompt)
	screen.press(up, "7000")
	screen.press("\r", "INSERT 0 1", prompt)
	screen.press("BEGIN;\r", "basalt*> ")
	screen.press(endless+";\r", "0% ")
	screen.press(ctrlC, "57014", "basalt!> ")
	screen.press("ROLLBACK;\r", "Time: ", prompt)
	screen.press("SELECT sum(tonnage) FROM quarries;\r", "14006", prompt)
	screen.press(ctrlD)
	check(t, cmd.Wait())
	wantText(t, string(must(os.ReadFile(history))), "INSERT INTO quarries")
}
