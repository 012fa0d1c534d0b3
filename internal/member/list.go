package member

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// List is a set of members that its owner keeps current. Use NewList.
type List struct {
	writing sync.Mutex
	state   atomic.Pointer[listState]
}

type listState struct {
	members []Member
	changed chan struct{}
}

// NewList starts with the given members.
func NewList(members ...Member) *List {
	l := new(List)
	l.state.Store(&listState{changed: make(chan struct{})})
	l.Replace(members)
	return l
}

// Alone is the roster of a cluster of one.
func Alone(name string) Roster {
	return NewList(Member{Name: name, Roles: AllRoles, Up: true}).Roster(name)
}

// Replace makes members the whole list. It fills in each Since that is zero.
func (l *List) Replace(members []Member) {
	l.edit(func([]Member) []Member { return slices.Clone(members) })
}

// Put adds a member, or replaces the one of its name.
func (l *List) Put(m Member) {
	l.edit(func(members []Member) []Member { return append(without(members, m.Name), m) })
}

// SetUp marks a member as up or down.
func (l *List) SetUp(name string, up bool) {
	l.edit(func(members []Member) []Member {
		if i := index(members, name); i >= 0 {
			members[i].Up, members[i].Since = up, time.Time{}
		}
		return members
	})
}

// Remove drops a member.
func (l *List) Remove(name string) {
	l.edit(func(members []Member) []Member { return without(members, name) })
}

func (l *List) edit(change func([]Member) []Member) {
	l.writing.Lock()
	defer l.writing.Unlock()
	old, now := l.state.Load(), time.Now()
	members := change(slices.Clone(old.members))
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	for i := range members {
		if m := &members[i]; m.Since.IsZero() {
			m.Since = now
			if j := index(old.members, m.Name); j >= 0 && old.members[j].Up == m.Up {
				m.Since = old.members[j].Since
			}
		}
	}
	if !slices.Equal(members, old.members) {
		l.state.Store(&listState{members: members, changed: make(chan struct{})})
		close(old.changed)
	}
}

func index(members []Member, name string) int {
	return slices.IndexFunc(members, func(m Member) bool { return m.Name == name })
}

func without(members []Member, name string) []Member {
	return slices.DeleteFunc(members, func(m Member) bool { return m.Name == name })
}

// Members is as in Roster.
func (l *List) Members() []Member { return l.state.Load().members }

// Changed is as in Roster.
func (l *List) Changed() <-chan struct{} { return l.state.Load().changed }

// Roster is the list as the named node sees it.
func (l *List) Roster(self string) Roster { return roster{l, self} }

type roster struct {
	*List
	self string
}

func (r roster) Self() Member {
	m, _ := Find(r, r.self)
	m.Name = r.self // A dropped node still knows its name.
	return m
}
