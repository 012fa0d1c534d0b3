package catalog

import "slices"

// Owner is a transaction. Its claims lapse with its node's epoch.
type Owner struct {
	Node  string
	Epoch uint32
	Txn   uint64
}

// Claim holds, or waits for, a table's write lock. Those that are Shared admit each other.
type Claim struct {
	Owner
	Table  ID
	Shared bool `json:",omitempty"`
}

// Claims is the queues of all tables, in order of arrival. It is immutable.
type Claims []Claim

// blockers lists the transactions that the claim at an index waits for.
func (c Claims) blockers(at int) (owners []Owner) {
	for _, earlier := range c[:at] {
		if earlier.Table == c[at].Table && earlier.Owner != c[at].Owner && (!earlier.Shared || !c[at].Shared) {
			owners = append(owners, earlier.Owner)
		}
	}
	return owners
}

// Granted reports whether a claim holds its lock, and whether it is listed at all.
func (c Claims) Granted(claim Claim) (granted, listed bool) {
	at := slices.Index(c, claim)
	return at >= 0 && len(c.blockers(at)) == 0, at >= 0
}

// With queues a claim, unless its owner would then wait for itself.
func (c Claims) With(claim Claim) (_ Claims, deadlock bool) {
	if slices.Contains(c, claim) {
		return c, false
	}
	at := len(c)
	if slices.Contains(c, Claim{claim.Owner, claim.Table, true}) {
		// Those who wait for the shared claim could never go first.
		if writer := slices.IndexFunc(c, func(other Claim) bool { return other.Table == claim.Table && !other.Shared }); writer >= 0 {
			at = writer
		}
	}
	next := slices.Concat(c[:at], Claims{claim}, c[at:])
	seen := map[Owner]bool{}
	for queue := next.blockers(at); len(queue) > 0; queue = queue[1:] {
		owner := queue[0]
		if owner == claim.Owner {
			return c, true
		}
		if seen[owner] {
			continue
		}
		seen[owner] = true
		for i := range next {
			if next[i].Owner == owner {
				queue = append(queue, next.blockers(i)...)
			}
		}
	}
	return next, false
}

// Without returns the claims that are not gone.
func (c Claims) Without(gone func(Claim) bool) Claims {
	return slices.DeleteFunc(slices.Clone(c), gone)
}

const kindLocks objectKind = "locks"

// locks is the record of a cluster's claims, which exists while there are any.
type locks struct {
	ID     ID
	Claims Claims
}

// locksID lies below FirstID, so that a lock needs no reservation of IDs.
const locksID ID = 1

func (l *locks) identify() (*ID, name) { return &l.ID, name{0, kindLocks, ""} }

// Claims lists those whose nodes still have their epochs.
func (s *Snapshot) Claims() Claims {
	record := find[*locks](s.objects, locksID)
	if record == nil {
		return nil
	}
	return record.Claims.Without(func(c Claim) bool { return s.Node(c.Node).Epoch != c.Epoch })
}

// SetClaims replaces the cluster's claims.
func (e *Edit) SetClaims(claims Claims) {
	switch record := (&locks{locksID, claims}); {
	case slices.Equal(claims, e.Claims()):
	case len(claims) == 0:
		e.deleteObject(record)
	default:
		e.putObject(record)
	}
}
