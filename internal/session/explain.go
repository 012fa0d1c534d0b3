package session

import (
	"fmt"
	"strings"
	"time"

	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/vector"
)

func (p *Portal) explain(explain *bind.Explain) (lines []string, err error) {
	var operators []string
	start := time.Now()
	var compileTime time.Duration
	run := func(query *plan.Query, emit func(*vector.Batch) error) error {
		before := time.Now()
		program, err := p.compile(query)
		if compileTime += time.Since(before); err != nil {
			return err
		}
		var described []string
		if explain.Analyze {
			described, err = program.Analyze(p.ctx, emit)
		} else {
			described, err = program.Explain()
		}
		operators = append(operators, described...)
		return err
	}
	var heading string
	switch b := explain.Statement.(type) {
	case *bind.Select:
		err = run(b.Query, func(*vector.Batch) error { return nil })
	case *bind.Change:
		if heading = b.Command[:1] + strings.ToLower(b.Command[1:]) + " on " + b.Relation.Name; explain.Analyze {
			_, err = p.write(b, run, nil)
			break
		}
		if b.Conflict != nil {
			err = run(b.Conflict.Proposed.Query, nil)
		}
		if err == nil {
			err = run(b.Query, nil)
		}
	case *bind.CreateTable:
		if heading = "Create table " + b.Name.Name; explain.Analyze {
			_, err = p.createTable(b, run)
		} else if b.Query != nil {
			err = run(b.Query, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	runTime, indent := time.Since(start)-compileTime, ""
	if heading != "" {
		lines, indent = []string{heading}, "  "
	}
	for _, line := range operators {
		lines = append(lines, indent+line)
	}
	if explain.Summary {
		lines = append(lines, fmt.Sprintf("Planning Time: %.3f ms", 1000*(p.bindTime+compileTime).Seconds()))
	}
	if explain.Summary && explain.Analyze {
		lines = append(lines, fmt.Sprintf("Execution Time: %.3f ms", 1000*runTime.Seconds()))
	}
	return lines, nil
}
