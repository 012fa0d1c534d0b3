package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// attempt is the SQL node's side of one job, over the slabs in [from, to) of each table.
type attempt struct {
	*Gather
	query    *exec.Query
	from, to int
	rows     *exchange.Spool
	progress atomic.Int64

	views []*table.View
	dealt [][]string // by view and slab
	// common is the order, but for its Tables.
	common   order
	fragment *fragment
	encoded  []byte
}

// refusal is the answer of a node that runs another version.
type refusal struct{ node string }

func (r *refusal) Error() string {
	return "node " + r.node + " runs a version that cannot take part in this query"
}

func (a *attempt) run() error {
	if err := a.prepare(); err != nil {
		return err
	}
	a.Service.views.Store(a.common.Job, a.views)
	defer a.Service.views.Delete(a.common.Job)
	reports := make([]report, len(a.common.Nodes))
	group, ctx := errgroup.WithContext(a.query.Context)
	for i := range reports {
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			return a.direct(ctx, i, &reports[i])
		})
	}
	if err := group.Wait(); err != nil {
		if cause := context.Cause(a.query.Context); cause != nil {
			return cause
		}
		return err
	}
	for _, r := range reports {
		a.include(r)
	}
	return nil
}

// prepare deals the slabs and encodes the fragment.
func (a *attempt) prepare() (err error) {
	var nodes []string
	for _, t := range a.Tables {
		if !slices.Contains(a.views, t.View) {
			dealt := a.Service.deal(t.View, a.shunned)
			a.views, a.dealt, nodes = append(a.views, t.View), append(a.dealt, dealt), append(nodes, dealt[a.from:min(a.to, len(dealt))]...)
		}
	}
	slices.Sort(nodes)
	a.common = order{Job: rand.Text(), Dialect: dialect(), Nodes: slices.Compact(nodes), Env: environmentOf(a.query.Env), Ranked: a.InWaves}
	if a.query.Workers != runtime.GOMAXPROCS(0) {
		a.common.Workers = a.query.Workers
	}
	for _, r := range a.Ranges {
		r.Lasts, r.Owners = nil, nil
		for i, node := range a.dealt[slices.Index(a.views, r.View)] {
			owner, _ := slices.BinarySearch(a.common.Nodes, node)
			r.Lasts, r.Owners = append(r.Lasts, r.View.Slabs()[i].Stats(r.Ordinal).Max.Word), append(r.Owners, owner)
		}
	}
	if a.fragment, a.encoded, err = encode(a.Input); err != nil {
		return err
	}
	for _, s := range objectsOf[*scan.Scan](a.fragment) {
		t := a.Tables[slices.IndexFunc(a.Tables, func(t Table) bool { return t.Scan == s })]
		a.common.Scans = append(a.common.Scans, slices.Index(a.views, t.View))
	}
	return nil
}

// direct gives one node its order, and takes its answer.
func (a *attempt) direct(ctx context.Context, i int, r *report) error {
	node, o := a.common.Nodes[i], a.common
	var unread int64
	for v, view := range a.views {
		s, rows := shareOf(view, a.dealt[v], node, a.from, min(a.to, len(a.dealt[v])))
		o.Tables = append(o.Tables, s)
		for _, scanned := range o.Scans {
			if scanned == v {
				unread += rows
			}
		}
	}
	stream, err := a.Service.endpoint.Open(ctx, node, rpc.Data, runMethod)
	if err != nil {
		return err
	}
	defer stream.Close()
	// A node that refuses stops listening, and its answer says why.
	if err := a.send(stream, &o, i == 0); err != nil && !errors.Is(err, rpc.ErrFinished) {
		return err
	}
	var read int64
	advance := func(to int64) {
		a.progress.Add(to - read)
		a.query.Progress.Advance(to - read)
		read = to
	}
	messages := 0
	r.Messages = -1
	err = receiveAll(stream, func(body []byte, k kind, number uint64) error {
		switch k {
		case kindRows:
			messages++
			return a.rows.Add(number, body)
		case kindProgress:
			advance(min(int64(number), unread))
			return nil
		}
		return json.Unmarshal(body, r)
	})
	switch {
	case err != nil:
		return err
	case r.Refused:
		return &refusal{node}
	case r.Messages != messages:
		return errMiscounted(node)
	}
	advance(unread)
	return nil
}

func (a *attempt) send(stream *rpc.Stream, o *order, first bool) error {
	if err := stream.SendJSON(o); err != nil {
		return err
	}
	if err := stream.Send(a.encoded); err != nil {
		return err
	}
	out := outlet{stream: stream}
	for number, given := range objectsOf[*exchange.Given](a.fragment) {
		if !first && !given.Everywhere {
			continue
		}
		if err := given.Rows.Each(func(message []byte) error { return out.send(message, kindRows, uint64(number)) }); err != nil {
			return err
		}
	}
	return stream.CloseSend()
}

// include adds a node's counts to the operators that EXPLAIN ANALYZE reads.
func (a *attempt) include(r report) {
	for i, s := range objectsOf[*scan.Scan](a.fragment) {
		s.Blocks.Add(r.Scans[i][0])
		s.Skipped.Add(r.Scans[i][1])
		s.Bytes.Add(r.Scans[i][2])
		s.Indexed.Add(r.Scans[i][3])
	}
	for i, m := range objectsOf[*exec.Measured](a.fragment) {
		m.Include(r.Operators[i].Rows, r.Operators[i].Elapsed, r.Operators[i].Ran)
	}
	i := slices.IndexFunc(a.usage, func(u Usage) bool { return u.Node == r.Usage.Node })
	if i < 0 {
		a.usage = append(a.usage, r.Usage)
		return
	}
	u := &a.usage[i]
	u.Time, u.Sent, u.Received = u.Time+r.Usage.Time, u.Sent+r.Usage.Sent, u.Received+r.Usage.Received
}
