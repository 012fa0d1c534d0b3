package shell

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressBar shows how much is done of a long statement. It drops errors: a bar that cannot be
// drawn is no reason to fail a statement.
type progressBar struct {
	// terminal is nil if there is nowhere to draw.
	terminal io.Writer

	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

func (p *progressBar) show(fraction float64) {
	const steps = 1000
	if p.terminal == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		p.bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(40),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetRenderBlankState(true))
	}
	_ = p.bar.Set(int(min(max(fraction*steps, 0), steps-1)))
}

func (p *progressBar) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

// follow shows how much has been read of a file that is uploaded, whose size the server does not know.
func (p *progressBar) follow(file *os.File) io.Reader {
	const quietTime = 100 * time.Millisecond
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return file
	}
	return &followedFile{file: file, bar: p, size: info.Size(), since: time.Now().Add(quietTime)}
}

type followedFile struct {
	file       *os.File
	bar        *progressBar
	read, size int64
	since      time.Time
}

func (f *followedFile) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	if f.read += int64(n); time.Now().After(f.since) {
		f.bar.show(float64(f.read) / float64(f.size))
	}
	return n, err
}
