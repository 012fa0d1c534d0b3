package erasure

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// shunTime is how long a job passes over a node that failed it. The roster learns of a death
// sooner than that.
const shunTime = 30 * time.Second

// Candidate is a node that could take a file, with the bytes that it has.
type Candidate struct {
	Name, Zone string
	Bytes      int64
}

// Choose picks up to n candidates to join some peers: each from a zone that has the fewest so far,
// and then the emptiest. Chance settles a tie, so that writers who cannot see each other differ.
func Choose(candidates, peers []Candidate, n int) (chosen []Candidate) {
	inZone := map[string]int{}
	rest := slices.Clone(candidates)
	rand.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	take := func(c Candidate) {
		inZone[c.Zone]++
		rest = slices.DeleteFunc(rest, func(other Candidate) bool { return other.Name == c.Name })
	}
	for _, peer := range peers {
		take(peer)
	}
	for len(chosen) < n && len(rest) > 0 {
		best := slices.MinFunc(rest, func(a, b Candidate) int {
			return cmp.Or(inZone[a.Zone]-inZone[b.Zone], cmp.Compare(a.Bytes, b.Bytes))
		})
		take(best)
		chosen = append(chosen, best)
	}
	return chosen
}

// Ledger counts the bytes that a node's running jobs have placed, which the metadata does not show
// yet. The zero Ledger is empty.
type Ledger struct {
	mu    sync.Mutex
	bytes map[string]int64
}

// Placer finds nodes and names for one job's files. It is safe for concurrent use.
type Placer struct {
	Roster member.Roster
	// Admits says which Foundation nodes may be used.
	Admits func(node string) bool
	// Stored is the committed bytes of each node.
	Stored map[string]int64
	Ledger *Ledger
	// NewFile names a file, and keeps it from the collector.
	NewFile func(foundation.Kind) foundation.FileID

	// The ledger's lock guards these.
	charged map[string]int64
	failed  map[string]failure
}

type failure struct {
	at  time.Time
	err error
}

// Usable counts the nodes that could take a file now.
func (p *Placer) Usable() int {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	return len(p.candidates())
}

func (p *Placer) candidates() (list []Candidate) {
	for _, m := range p.Roster.Members() {
		if m.Roles.Has(member.Foundation) && m.Up && p.Admits(m.Name) && time.Since(p.failed[m.Name].at) > shunTime {
			list = append(list, Candidate{m.Name, m.Zone, p.Stored[m.Name] + p.Ledger.bytes[m.Name]})
		}
	}
	return list
}

// place picks a node to join some peers, if there is one, and charges bytes to it.
func (p *Placer) place(peers []string, bytes int64) string {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	placed := make([]Candidate, len(peers))
	for i, name := range peers {
		m, _ := member.Find(p.Roster, name)
		placed[i] = Candidate{Name: name, Zone: m.Zone}
	}
	chosen := Choose(p.candidates(), placed, 1)
	if len(chosen) == 0 {
		return ""
	}
	p.add(chosen[0].Name, bytes)
	return chosen[0].Name
}

func (p *Placer) add(node string, bytes int64) {
	if p.charged == nil {
		p.charged = map[string]int64{}
	}
	if p.Ledger.bytes == nil {
		p.Ledger.bytes = map[string]int64{}
	}
	p.charged[node] += bytes
	p.Ledger.bytes[node] += bytes
}

func (p *Placer) charge(node string, bytes int64) {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	p.add(node, bytes)
}

func (p *Placer) shun(node string, err error) {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	if p.failed == nil {
		p.failed = map[string]failure{}
	}
	p.failed[node] = failure{time.Now(), err}
}

// Close takes the job's bytes out of the ledger.
func (p *Placer) Close() {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	for node, bytes := range p.charged {
		p.Ledger.bytes[node] -= bytes
	}
	p.charged = nil
}

// Shortage is the error of a job that needs more nodes than are usable. If one that answers has
// failed, as on a full disk, it has the code of that failure.
func (p *Placer) Shortage(needed int) error {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	var down, reasons []string
	var cause error
	for _, m := range p.Roster.Members() {
		failed := p.failed[m.Name]
		if !m.Roles.Has(member.Foundation) || !p.Admits(m.Name) || m.Up && time.Since(failed.at) > shunTime {
			continue
		}
		down = append(down, strconv.Quote(m.Name))
		if failed.err != nil {
			reasons = append(reasons, fmt.Sprintf("%s: %v", m.Name, failed.err))
			if _, lost := rpc.Unreachable(failed.err); !lost {
				cause = failed.err
			}
		}
	}
	usable := len(p.candidates())
	if cause != nil && usable == 0 && len(down) == 1 {
		return cause
	}
	code, message := sqlerr.InsufficientResources, fmt.Sprintf("too few Foundation nodes can take the rows: %d of the %d needed", usable, needed)
	if cause != nil {
		code = sqlerr.From(cause).Code
	}
	if len(down) > 0 {
		message += "; down or failing: " + strings.Join(down, ", ")
	}
	return sqlerr.New(code, "%s", message).WithDetail("%s", strings.Join(reasons, "\n"))
}

// lost reports whether a node was lately found unreachable.
func (p *Placer) lost(node string) bool {
	p.Ledger.mu.Lock()
	defer p.Ledger.mu.Unlock()
	_, lost := rpc.Unreachable(p.failed[node].err)
	return lost && time.Since(p.failed[node].at) <= shunTime
}
