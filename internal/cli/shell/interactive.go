package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reeflective/readline"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Interact reads statements from the terminal until the user leaves.
func (s *Shell) Interact(ctx context.Context) error {
	s.interactive, s.Timing = true, true
	// Between statements, a late Ctrl-C must not end the process.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	words := &completer{conn: s.conn}
	editor := readline.NewShell()
	editor.Prompt.Primary(s.prompt)
	editor.AcceptMultiline = func(line []rune) bool { return isLeaving(string(line)) || isComplete(string(line)) }
	editor.Completer = func(line []rune, cursor int) readline.Completions { return words.complete(ctx, string(line[:cursor])) }
	for name, value := range map[string]bool{
		"completion-ignore-case": true, "enable-bracketed-paste": true,
		"cursor-position-probe": reportsCursor(editor),
		// These let the editor take and show text that is not ASCII.
		"convert-meta": false, "input-meta": true, "output-meta": true,
	} {
		if err := editor.Config.Set(name, value); err != nil {
			return err
		}
	}
	if history, err := openHistory(); err != nil {
		fmt.Fprintf(s.streams.Err, "History will not be saved: %v\n", err)
	} else {
		editor.History.Add("history", history)
	}

	fmt.Fprintln(s.streams.Out, `Statements end with a semicolon. Type \? for help, or \q to quit.`)
	for {
		entry, err := readEntry(ctx, editor)
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			continue
		case errors.Is(err, io.EOF) || err == nil && isLeaving(entry):
			return s.finish(nil)
		case err != nil:
			return err
		}
		sc := newScript(strings.NewReader(entry))
		err = s.run(ctx, "", sc, func() io.Reader { return s.typedData(sc) })
		switch {
		case errors.Is(err, errQuit):
			return s.finish(nil)
		case s.conn.IsClosed() || ctx.Err() != nil:
			return ErrReported
		case entry != "":
			fmt.Fprintln(s.streams.Out)
		}
		words.forget()
	}
}

var cursorReport = regexp.MustCompile(`\x1b\[\d+;\d+R`)

// reportsCursor asks the terminal where its cursor is, as the editor will to draw well at the foot
// of the screen. The editor would wait for ever on one that does not answer, such as expect's.
func reportsCursor(editor *readline.Shell) bool {
	const patienceMilliseconds = 1000
	terminal := int(os.Stdin.Fd())
	state, err := term.MakeRaw(terminal)
	if err != nil {
		return false
	}
	defer func() { _ = term.Restore(terminal, state) }()
	fmt.Print("\x1b[6n")
	var input []byte
	for chunk := make([]byte, 1024); !cursorReport.Match(input); {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(terminal), Events: unix.POLLIN}}, patienceMilliseconds)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if ready < 1 {
			break
		}
		n, err := os.Stdin.Read(chunk)
		if input = append(input, chunk[:n]...); err != nil {
			break
		}
	}
	editor.Keys.Feed(false, []rune(string(cursorReport.ReplaceAll(input, nil)))...) // What was typed ahead.
	return cursorReport.Match(input)
}

func isLeaving(entry string) bool {
	word := strings.ToLower(strings.Trim(entry, " ;"))
	return word == "quit" || word == "exit"
}

// prompt marks an open transaction with * and a failed one with !, as psql does.
func (s *Shell) prompt() string {
	return "basalt" + map[byte]string{'T': "*", 'E': "!"}[s.conn.TxStatus()] + "> "
}

// readEntry waits for the editor, or else for ctx to end, and then puts the terminal back.
func readEntry(ctx context.Context, editor *readline.Shell) (string, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	var entry string
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer sqlerr.Recover(&err)
		entry, err = editor.Readline()
	}()
	select {
	case err := <-done:
		return entry, err
	case <-ctx.Done():
		return "", errors.Join(context.Cause(ctx), term.Restore(terminal, state))
	}
}

// typedData is the data of a COPY FROM STDIN: what was pasted with it, or else what is typed next.
func (s *Shell) typedData(entry *script) io.Reader {
	if entry.input.Buffered() > 0 {
		return &inlineData{script: entry}
	}
	fmt.Fprintln(s.streams.Out, `Enter the rows, and then \. on a line of its own.`)
	return &inlineData{script: newScript(s.streams.In)}
}

// privateHistory keeps passwords out of the history.
type privateHistory struct{ readline.History }

func (h privateHistory) Write(entry string) (int, error) {
	if strings.Contains(strings.ToLower(entry), "password") {
		return h.Len(), nil
	}
	return h.History.Write(entry)
}

// openHistory opens $BASALT_HISTORY or ~/.basalt_history, and makes it private.
func openHistory() (readline.History, error) {
	path := os.Getenv("BASALT_HISTORY")
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(home, ".basalt_history")
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() { // It may be /dev/null.
		err = file.Chmod(0o600)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	history, err := readline.NewHistoryFromFile(path)
	return privateHistory{history}, err
}
