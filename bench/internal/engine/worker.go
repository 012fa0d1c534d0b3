package engine

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
)

// DuckDB and ClickHouse come as libraries. The benchmark runs a copy of itself
// as a worker for each: statements go to its standard input and replies come
// back on descriptor 3. A worker times its own statements, so the pipes cost
// the peers nothing.

// workerVariable names, in a worker's environment, the library that it runs.
const workerVariable = "BASALT_BENCH_WORKER"

// library is a database inside a worker.
type library interface {
	query(sql string) (Result, error)
	close() error
}

// libraries opens each library from a worker's arguments.
var libraries = map[string]func(args []string) (library, error){
	"duckdb":     openDuckDB,
	"clickhouse": openClickHouse,
}

type reply struct {
	Result Result
	Error  string
}

// ServeIfWorker never returns in a worker, and does nothing elsewhere. Every
// program that starts engines calls it first.
func ServeIfWorker() {
	name := os.Getenv(workerVariable)
	if name == "" {
		return
	}
	lib, err := libraries[name](os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.NewFile(3, "replies"))
	for {
		var sql string
		if requests.Decode(&sql) != nil {
			break
		}
		result, err := lib.query(sql)
		r := reply{Result: result}
		if err != nil {
			r.Error = err.Error()
		}
		if replies.Encode(r) != nil {
			break
		}
	}
	if err := lib.close(); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// worker is the parent's end of a worker.
type worker struct {
	*process
	stdin, replyPipe io.Closer
	requests         *gob.Encoder
	replies          *gob.Decoder
}

// startWorker opens the named library with args, and runs the setup statements.
func startWorker(ctx context.Context, name, dir string, args, setup []string) (Engine, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Env = append(cmd.Environ(), workerVariable+"="+name)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replyPipe, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{childEnd}
	p, err := startProcess(cmd, dir)
	_ = childEnd.Close()
	if err != nil {
		return nil, errors.Join(err, replyPipe.Close())
	}
	w := &worker{p, stdin, replyPipe, gob.NewEncoder(stdin), gob.NewDecoder(replyPipe)}
	if _, err := Exec(ctx, w, setup...); err != nil {
		_ = w.Stop() // It can only repeat err.
		return nil, err
	}
	return w, nil
}

func (w *worker) Query(ctx context.Context, sql string) (Result, error) {
	defer context.AfterFunc(ctx, w.kill)()
	var r reply
	err := w.requests.Encode(sql)
	if err == nil {
		err = w.replies.Decode(&r)
	}
	switch {
	case ctx.Err() != nil:
		return Result{}, fmt.Errorf("%w: %w", ErrLost, ctx.Err())
	case err != nil:
		return Result{}, w.lost(err)
	case r.Error != "":
		return Result{}, errors.New(r.Error)
	}
	return r.Result, nil
}

func (w *worker) Stop() error {
	_ = w.stdin.Close() // The exit status is the verdict.
	return errors.Join(w.wait(), w.replyPipe.Close())
}
