// Package formattest helps to test readers and writers, with rows spelled as text.
package formattest

import (
	"maps"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Null spells NULL.
const Null = "<null>"

type morsel struct {
	rows [][]string
	err  error
}

// ReadAll reads and closes a source. It returns the rows in order, or else the first error.
func ReadAll(source vector.Source, workers int) (rows [][]string, err error) {
	var mu sync.Mutex
	var group sync.WaitGroup
	morsels := map[int]morsel{}
	for range workers {
		group.Go(func() {
			r := source.NewReader(nil)
			for number, ok := r.Claim(); ok; number, ok = r.Claim() {
				var m morsel
				m.rows, m.err = readMorsel(r)
				mu.Lock()
				morsels[number] = m
				mu.Unlock()
			}
		})
	}
	group.Wait()
	err = source.Close()
	for _, number := range slices.Sorted(maps.Keys(morsels)) {
		if morsels[number].err != nil {
			return nil, morsels[number].err
		}
		rows = append(rows, morsels[number].rows...)
	}
	return rows, err
}

func readMorsel(r vector.Reader) (rows [][]string, err error) {
	defer sqlerr.Recover(&err)
	for {
		batch, err := r.Next()
		if batch == nil {
			return rows, err
		}
		for i := range batch.Len {
			row := slices.Repeat([]string{Null}, len(batch.Columns))
			for j, v := range batch.Columns {
				if !v.IsNull(i) {
					row[j] = codec.Format(v.Type, v.Value(i), types.DefaultEnv())
				}
			}
			rows = append(rows, row)
		}
	}
}

// WriteAll returns a whole file of the given rows.
func WriteAll(t interface{ Fatal(...any) }, w format.Writer, columns []format.Column, rows [][]string) []byte {
	batch := &vector.Batch{Len: len(rows)}
	for j, column := range columns {
		v := vector.New(column.Type, len(rows))
		for i, row := range rows {
			if row[j] == Null {
				v.SetNull(i)
			} else if value, err := codec.Parse(column.Type, row[j], types.DefaultEnv()); err != nil {
				t.Fatal(err)
			} else {
				v.Set(i, value)
			}
		}
		batch.Columns = append(batch.Columns, v)
	}
	file := w.AppendHeader(nil)
	w.SetBatch(batch)
	for i := range rows {
		file = w.AppendRow(file, i)
	}
	return w.AppendTrailer(file)
}
