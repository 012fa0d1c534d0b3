package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Session is an Engine that outlives its process: a statement that crashes
// it or runs out of time fails alone, and the next one starts it again.
type Session struct {
	kind    *Kind
	cfg     Config
	dir     string
	timeout time.Duration
	engine  Engine // Nil while stopped.
	peak    uint64
}

// NewSession starts an engine on dir. Each statement gets timeout to finish.
func NewSession(ctx context.Context, kind *Kind, cfg Config, dir string, timeout time.Duration) (*Session, error) {
	e, err := kind.Start(ctx, cfg, dir)
	return &Session{kind: kind, cfg: cfg, dir: dir, timeout: timeout, engine: e}, err
}

// Engine is the running engine, or nil.
func (s *Session) Engine() Engine { return s.engine }

// Query implements Engine.
func (s *Session) Query(ctx context.Context, sql string) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if s.engine == nil {
		e, err := s.kind.Start(ctx, s.cfg, s.dir)
		if err != nil {
			return Result{}, fmt.Errorf("restarting: %w", err)
		}
		s.engine = e
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	result, err := s.engine.Query(ctx, sql)
	if errors.Is(err, ErrLost) {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("no answer in %v", s.timeout)
		}
		_ = s.Stop() // err already says what happened to it.
	}
	return result, err
}

// PeakMemory implements Engine, over all the processes of the session.
func (s *Session) PeakMemory() uint64 {
	if s.engine != nil {
		s.peak = max(s.peak, s.engine.PeakMemory())
	}
	return s.peak
}

// Stop implements Engine.
func (s *Session) Stop() error {
	if s.engine == nil {
		return nil
	}
	s.PeakMemory()
	e := s.engine
	s.engine = nil
	return e.Stop()
}
