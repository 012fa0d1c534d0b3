package suite

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
)

// generate makes the CSV files unless they were kept.
func (r *round) generate(ctx context.Context) error {
	dir := filepath.Join(r.dir, "csv")
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	log.Printf("generating %s", dir)
	partial := dir + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return err
	}
	if err := r.Generate(ctx, partial); err != nil {
		return fmt.Errorf("generating input: %w", err)
	}
	return os.Rename(partial, dir)
}

// scripts returns the statements that create the tables and those that fill them.
func (r *round) scripts(kind *engine.Kind) (create, load []string) {
	for _, t := range r.Tables {
		create = append(create, kind.Create(t))
		load = append(load, kind.Load(t)...)
	}
	return create, load
}

func script(statements ...string) string { return strings.Join(statements, ";\n") + ";\n" }

// writeSQL writes Basalt's statements as files for psql.
func (r *round) writeSQL() error {
	create, load := r.scripts(engine.Basalt)
	schema := "schema" + r.Variant + ".sql"
	files := map[string]string{
		schema:                      script(create...),
		"load" + r.Variant + ".sql": "\\set ON_ERROR_STOP on\n\\ir " + schema + "\n\\timing on\n" + script(load...),
	}
	for _, q := range r.Queries {
		files[fmt.Sprintf("q%02d.sql", q.Number)] = script(q.SQL)
	}
	dir := filepath.Join(r.dir, "sql")
	err := os.MkdirAll(dir, 0o755)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return err
}

// load fills an engine, unless it holds what the same statements loaded before.
func (r *round) load(ctx context.Context, o *outcome, force bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	dir := r.engineDir(o.kind)
	create, load := r.scripts(o.kind)
	marker, statements := dir+".loaded", script(create...)+script(load...)
	if kept, _ := os.ReadFile(marker); string(kept) == statements && !force {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
	}
	if err := r.generate(ctx); err != nil {
		return err
	}
	log.Printf("loading %s", dir)
	if err := errors.Join(os.RemoveAll(marker), os.RemoveAll(dir), os.RemoveAll(dir+".log"), r.warmInput()); err != nil {
		return err
	}
	e, err := o.kind.Start(ctx, r.opts.Config, dir)
	if err != nil {
		return err
	}
	if err := errors.Join(r.fill(ctx, e, o), e.Stop()); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte(statements), 0o644)
}

func (r *round) fill(ctx context.Context, e engine.Engine, o *outcome) error {
	create, load := r.scripts(o.kind)
	_, err := engine.Exec(ctx, e, create...)
	if err != nil {
		return err
	}
	if err := o.meter(ctx, e, "Load", func() (err error) {
		o.loadTime, err = engine.Exec(ctx, e, load...)
		return err
	}); err != nil {
		return err
	}
	o.loadPeak = e.PeakMemory()
	for _, t := range r.Tables {
		if o.kind.Tidy != nil && err == nil {
			err = o.kind.Tidy(ctx, e, t)
		}
	}
	return err
}

// warmInput reads the CSV files, so that each engine finds as much of them in
// the page cache, and syncs them, so that none waits for their write-back.
func (r *round) warmInput() error {
	for _, t := range r.Tables {
		f, err := os.Open(t.CSV)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, f)
		if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// references returns each query's reference, and asks DuckDB for those that
// were not kept.
func (r *round) references(ctx context.Context) (_ map[int]answer.Reference, err error) {
	dir := filepath.Join(r.dir, "answers")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	var judge engine.Engine
	defer func() {
		if judge != nil {
			err = errors.Join(err, judge.Stop())
		}
	}()
	ask := func(sql string) (_ answer.Table, err error) {
		if judge == nil {
			log.Print("computing reference answers")
			if err := r.load(ctx, &outcome{kind: engine.DuckDB}, false); err != nil {
				return answer.Table{}, err
			}
			if judge, err = engine.DuckDB.Start(ctx, r.opts.Config, r.engineDir(engine.DuckDB)); err != nil {
				return answer.Table{}, err
			}
		}
		result, err := judge.Query(ctx, sql)
		return result.Table, err
	}

	references := make(map[int]answer.Reference)
	for _, q := range r.Queries {
		sql := r.text(engine.DuckDB, q)
		path := filepath.Join(dir, fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(sql))))
		var ref answer.Reference
		if kept, _ := os.ReadFile(path); json.Unmarshal(kept, &ref) != nil {
			if ref, err = answer.NewReference(sql, ask); err != nil {
				return nil, fmt.Errorf("%v: %w", q, err)
			}
			encoded, err := json.Marshal(ref)
			if err := errors.Join(err, os.WriteFile(path, encoded, 0o644)); err != nil {
				return nil, err
			}
		}
		references[q.Number] = ref
	}
	return references, nil
}
