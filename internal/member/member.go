// Package member says which nodes a cluster has, what each does, and which of them are up.
package member

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Role is a set of the jobs that a node can have.
type Role uint8

const (
	SQL Role = 1 << iota
	Foundation
	Loader
	Admin

	AllRoles = SQL | Foundation | Loader | Admin
)

// roleNames is in the order of the bits.
var roleNames = []string{"sql", "foundation", "loader", "admin"}

// Has reports whether r includes all of roles.
func (r Role) Has(roles Role) bool { return r&roles == roles }

// String separates the roles with commas, as ParseRoles wants them.
func (r Role) String() string {
	var names []string
	for bit, name := range roleNames {
		if r.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// ParseRoles reads a list such as "sql,loader".
func ParseRoles(list string) (roles Role, err error) {
	for name := range strings.SplitSeq(list, ",") {
		bit := slices.Index(roleNames, strings.ToLower(strings.TrimSpace(name)))
		if bit < 0 {
			return 0, fmt.Errorf("%q is not a role; the roles are %s", name, AllRoles)
		}
		roles |= 1 << bit
	}
	return roles, nil
}

func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r *Role) UnmarshalText(text []byte) (err error) {
	if *r = 0; len(text) > 0 {
		*r, err = ParseRoles(string(text))
	}
	return err
}

// Member is a node of the cluster.
type Member struct {
	Name  string
	Roles Role
	Zone  string
	Up    bool
	// Since is when Up last changed, on this node's clock.
	Since time.Time
}

// Roster is one node's picture of the cluster. It may lag: a node that is listed as up can be dead.
type Roster interface {
	Self() Member
	// Members is ordered by name, and has no dropped nodes. It is cheap, and must not be changed.
	Members() []Member
	// Changed is closed at the next change. Call it before Members, so as to miss none.
	Changed() <-chan struct{}
}

// Find looks a node up by name.
func Find(roster Roster, name string) (Member, bool) {
	members := roster.Members()
	i, ok := slices.BinarySearchFunc(members, name, func(m Member, name string) int { return strings.Compare(m.Name, name) })
	if !ok {
		return Member{}, false
	}
	return members[i], true
}

// Up names the nodes that have a role and are up, in order.
func Up(roster Roster, role Role) (names []string) {
	for _, m := range roster.Members() {
		if m.Up && m.Roles.Has(role) {
			names = append(names, m.Name)
		}
	}
	return names
}
