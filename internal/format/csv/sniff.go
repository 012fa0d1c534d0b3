package csv

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// sampleBytes is how much of a file types are inferred from: all of most files, and yet a
	// fraction of a second's work.
	sampleBytes = 128 << 20
	// maxSniffWorkers bounds the buffers of a scan, which come from the Go heap.
	maxSniffWorkers = 8
	cachedFiles     = 64
	// settleTime outlasts the coarsest file timestamps, within which a change could go unseen.
	settleTime = 2 * time.Second
)

// sniffed is what Sniff returns.
type sniffed struct {
	columns []Column
	opts    Options
	rows    int64
}

// sniffCache spares a statement that is bound again and again from scanning its file each time.
var sniffCache = struct {
	sync.Mutex
	files map[string]sniffed
}{files: map[string]sniffed{}}

// Sniff works out how to read the file at path, for read_csv. The named arguments are given as
// text, except for `columns`, which the caller parses and passes as given. Pass the results to OpenFile.
func Sniff(ctx context.Context, path string, named map[string]string, given []Column) (columns []Column, opts Options, estimatedRows int64, err error) {
	args, err := parseArguments(named)
	if err != nil {
		return nil, opts, 0, err
	}
	file, err := format.Open(path)
	if err != nil {
		return nil, opts, 0, err
	}
	defer func() { _ = file.Close() }()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, opts, 0, format.ReadError(path, err)
	}
	key := fmt.Sprintf("%v %v %v %v %v %q %#v", stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim, named, given)
	settled := time.Since(time.Unix(stat.Ctim.Unix())) > settleTime

	sniffCache.Lock()
	found, cached := sniffCache.files[key]
	sniffCache.Unlock()
	if !cached {
		if found, err = args.sniff(ctx, file, stat.Size, given); err != nil {
			return nil, opts, 0, err
		}
	}
	if !cached && settled {
		sniffCache.Lock()
		if len(sniffCache.files) == cachedFiles {
			clear(sniffCache.files)
		}
		sniffCache.files[key] = found
		sniffCache.Unlock()
	}
	return slices.Clone(found.columns), found.opts, found.rows, nil
}

func (a *arguments) sniff(ctx context.Context, file *os.File, size int64, given []Column) (sniffed, error) {
	names, err := a.findLayout(ctx, file, size, file.Name())
	if err != nil {
		return sniffed{}, err
	}
	columns := slices.Clone(given)
	if given == nil {
		if names == nil {
			return sniffed{}, badFormat("%s has no header and no rows", file.Name()).
				WithHint("To read it as an empty table, pass columns to read_csv.")
		}
		for _, name := range names {
			columns = append(columns, Column{Name: name})
		}
	}
	seen, err := a.survey(ctx, io.NewSectionReader(file, 0, size), file.Name(), columns)
	if err != nil {
		return sniffed{}, err
	}
	a.delimiter = a.opts.Delimiter
	a.learn(seen.profiles)
	spellings := make([]spelling, len(columns))
	for i := range columns {
		s, err := a.settle(columns[i], seen.profiles[i])
		if err != nil {
			return sniffed{}, sqlerr.From(err).In("%s, column %s", file.Name(), columns[i].Name)
		}
		if seen.partial && !s.typ.IsString() {
			if given == nil {
				s.sample = &seen.profiles[i]
			} else {
				s.rewrite = true
			}
		}
		spellings[i], columns[i].Type = s, s.typ
	}
	a.opts.loose.spellings = spellings
	if seen.partial {
		seen.rows = int64(float64(seen.rows) * float64(size) / float64(seen.bytes))
	}
	return sniffed{columns, a.opts, seen.rows}, nil
}

// survey is what a scan of a file, or of its start, saw.
type survey struct {
	profiles    []profile
	rows, bytes int64
	partial     bool
	// fault is the first in file order, which was in faultMorsel.
	fault       error
	faultMorsel int
}

// survey profiles the columns in parallel, by reading them all as text.
func (a *arguments) survey(ctx context.Context, file *io.SectionReader, name string, columns []Column) (*survey, error) {
	asText := make([]Column, len(columns))
	for i, column := range columns {
		asText[i] = Column{Name: column.Name, Type: types.Text}
	}
	s := newSource(ctx, file, name, asText, a.opts, types.DefaultEnv())
	s.morselBytes = int(min(file.Size()+1, a.sampleBytes, morselBytes))
	s.sampleMorsels = int(a.sampleBytes / int64(s.morselBytes))
	parts := make([]survey, min(runtime.GOMAXPROCS(0), maxSniffWorkers, int(file.Size()/morselBytes)+1))
	var workers errgroup.Group
	for i := range parts {
		workers.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			parts[i].scan(s.newReader(nil), a.dates)
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	all := &parts[0]
	for _, part := range parts[1:] {
		for i, p := range part.profiles {
			all.profiles[i].merge(p)
		}
		all.rows, all.bytes = all.rows+part.rows, all.bytes+part.bytes
		if part.fault != nil && (all.fault == nil || part.faultMorsel < all.faultMorsel) {
			all.fault, all.faultMorsel = part.fault, part.faultMorsel
		}
	}
	all.partial = !s.done
	return all, all.fault
}

func (s *survey) scan(r *reader, dates dateRule) {
	s.profiles = make([]profile, len(r.source.columns))
	for s.fault == nil {
		var ok bool
		if s.faultMorsel, ok = r.Claim(); !ok {
			return
		}
		s.bytes += int64(len(r.data))
		var batch *vector.Batch
		for batch, s.fault = r.Next(); batch != nil; batch, s.fault = r.Next() {
			s.rows += int64(batch.Len)
			for i, v := range batch.Columns {
				p := &s.profiles[i]
				for row := 0; row < v.Len && !p.onlyText(); row++ {
					if !v.IsNull(row) {
						p.add(v.Bytes(row), dates)
					}
				}
			}
		}
	}
}
