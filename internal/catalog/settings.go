package catalog

import "maps"

const kindSettings objectKind = "settings"

// Settings are the values of ALTER SYSTEM, by lower-case name. A catalog has at most one.
type Settings struct {
	ID     ID
	Values map[string]string
}

var settingsName = name{0, kindSettings, "system"}

func (s *Settings) identify() (*ID, name) { return &s.ID, settingsName }

// Settings is nil before the first ALTER SYSTEM. It is the same pointer until the next, as a rule.
func (s *Snapshot) Settings() *Settings { return find[*Settings](s.names, settingsName) }

// Value returns a setting in its usual spelling, if it has been given. s may be nil.
func (s *Settings) Value(name string) (value string, ok bool) {
	if s != nil {
		value, ok = s.Values[name]
	}
	return value, ok
}

// AlterSettings lets change edit a copy of the values.
func (e *Edit) AlterSettings(change func(values map[string]string)) error {
	next, old := &Settings{Values: map[string]string{}}, e.Settings()
	if old == nil {
		change(next.Values)
		return e.create(next)
	}
	next.ID = old.ID
	maps.Copy(next.Values, old.Values)
	change(next.Values)
	return e.store(next)
}
