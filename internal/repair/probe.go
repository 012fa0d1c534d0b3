package repair

import (
	"context"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/repair/plan"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

const (
	// probeFiles is the most files in one question to a node.
	probeFiles = 4096
	// probeTimeout bounds the answer, so that a disk that hangs holds up nothing else.
	probeTimeout = 20 * time.Second
)

// sighting is what a node says of one of its files without reading it.
type sighting struct {
	Condition plan.Condition
	Path      string
}

var probeMethod = rpc.Method[[]extent, []sighting]{Plane: rpc.Data, Name: "repair.probe"}

func (r *Repairer) serveProbe(ctx context.Context, files []extent) ([]sighting, error) {
	disk := r.Store.Disk(r.Store.Endpoint().Name())
	sightings := make([]sighting, len(files))
	for i, file := range files {
		sightings[i].Path = disk.Open(file.File, file.Bytes).Name()
		switch size, err := disk.Size(ctx, file.File); {
		case sqlerr.Is(err, sqlerr.UndefinedFile):
			sightings[i].Condition = plan.Missing
		case err != nil || size < file.Bytes:
			sightings[i].Condition = plan.Damaged
		}
	}
	return sightings, ctx.Err()
}

// probe asks the nodes that are up about the files of the parts that are wanted. It also lists
// those that did not answer.
func (r *Repairer) probe(ctx context.Context, snapshot *catalog.Snapshot, wanted func(*catalog.Part) bool) (seen map[fileID]sighting, silent []string) {
	var mu sync.Mutex
	var asked sync.WaitGroup
	seen = map[fileID]sighting{}
	held := byNode(snapshot, wanted)
	for _, node := range member.Up(r.Store.Roster(), member.Foundation) {
		var files []extent
		for _, h := range held[node] {
			files = append(files, h.files()...)
		}
		asked.Go(func() {
			sightings, err := r.probeNode(ctx, node, files)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				silent = append(silent, node)
				return
			}
			for i, s := range sightings {
				// Several runs share a log, and one that is cut short is at fault.
				if id := (fileID{node, files[i].File}); s.Condition >= seen[id].Condition {
					seen[id] = s
				}
			}
		})
	}
	asked.Wait()
	return seen, silent
}

// probeNode asks even about no files, to learn whether the node answers.
func (r *Repairer) probeNode(ctx context.Context, node string, files []extent) (all []sighting, err error) {
	for first := true; first || len(files) > 0; first = false {
		batch := files[:min(len(files), probeFiles)]
		bounded, cancel := context.WithTimeout(ctx, probeTimeout)
		sightings, err := probeMethod.Call(bounded, r.Store.Endpoint(), node, batch)
		cancel()
		if err != nil {
			return nil, err
		}
		all, files = append(all, sightings...), files[len(batch):]
	}
	return all, nil
}

// probeIfDue finds the files that a replaced disk has lost, long before a scrub would.
func (t *term) probeIfDue(ctx context.Context, snapshot *catalog.Snapshot) error {
	start := time.Now()
	t.mu.Lock()
	due := !start.Before(t.nextProbe)
	if due {
		t.nextProbe = start.Add(probeInterval)
	}
	t.mu.Unlock()
	if !due {
		return nil
	}
	t.findings.prune(snapshot)
	if len(snapshot.Clusters()) == 0 {
		return nil
	}
	seen, silent := t.probe(ctx, snapshot, func(part *catalog.Part) bool { return part.SpaceID() != 0 })
	if err := ctx.Err(); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.silent
	t.faulty, t.silent = map[fileID]plan.Condition{}, map[string]time.Time{}
	for id, s := range seen {
		if s.Condition != plan.Intact {
			t.faulty[id] = s.Condition
		}
	}
	for _, node := range silent {
		if t.silent[node] = before[node]; before[node].IsZero() {
			t.silent[node] = start
		}
	}
	if len(silent) == 0 && !t.nextProbe.IsZero() {
		t.nextProbe = start.Add(max(probeInterval, restFactor*time.Since(start)))
	}
	return nil
}

// conditionOf sums up a holding, given that of each file. One that has only lost its parity can
// still lend its rows.
func conditionOf(h holding, of func(fileID) plan.Condition) plan.Condition {
	condition := of(h.id())
	if h.ParityFile != (foundation.FileID{}) {
		condition = max(condition, min(of(fileID{h.Node, h.ParityFile}), plan.Damaged))
	}
	return condition
}
