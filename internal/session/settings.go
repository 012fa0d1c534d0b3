package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// maxSettings and maxSettingBytes bound what a session can keep in settings of its own naming.
	maxSettings     = 1000
	maxSettingBytes = 64 << 10
)

// config is a value for every setting. Once in use it is immutable, so a transaction keeps the
// one to return to, and a running statement the one that it started with, for nothing.
type config struct {
	// text is what SHOW prints, by lower-case name.
	text map[string]string
	// chosen has the names that the session has set, which ALTER SYSTEM leaves alone.
	chosen map[string]bool

	// The settings that statements consult, parsed.
	searchPath       []string
	zone             *time.Location
	dayFirst         bool
	extraFloatDigits int
	timeout          time.Duration
	threads          int
	distributeRows   int
	reportProgress   bool
	readOnly         bool
	isolation        string
	messageLevel     int
	repair           repair.Settings
}

func (c *config) clone() *config {
	copied := *c
	copied.text, copied.chosen = maps.Clone(c.text), maps.Clone(c.chosen)
	return &copied
}

func (c *config) lookup(name string) (value string, ok bool) {
	value, ok = c.text[name]
	return value, ok
}

// assign changes a config that is not yet in use.
func (c *config) assign(name, value string) error {
	definition, known := definitions[name]
	_, present := c.text[name]
	switch {
	case len(name)+len(value) > maxSettingBytes:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a setting is longer than the limit of %d bytes", maxSettingBytes)
	case !known && !strings.Contains(name, "."):
		return unknownSetting(name)
	case !present && len(c.text) >= maxSettings:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session may have at most %d settings", maxSettings)
	case !known: // A name with a dot is the application's own.
	case definition.parse == nil:
		return sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", definition.name)
	default:
		parsed, err := definition.parse(c, value)
		if sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			return sqlerr.Unsupported("setting %s to %q", definition.name, value).WithDetail("%s", err)
		} else if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", definition.name, value).WithDetail("%s", err)
		}
		value = parsed
	}
	c.text[name] = value
	return nil
}

// choose is assign at a session's wish, which may be to go by ALTER SYSTEM again.
func (c *config) choose(name, value string, own bool) error {
	if systemOnly[name] {
		return sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed now", name).WithHint("Use ALTER SYSTEM SET.")
	}
	c.chosen[name] = own
	return c.assign(name, value)
}

// transactionModes are the settings that last for a transaction, and start as "default_" + name.
var transactionModes = []string{"transaction_isolation", "transaction_read_only", "transaction_deferrable"}

// betweenTransactions returns c with the transaction's modes at their defaults.
func (c *config) betweenTransactions() *config {
	next := c.clone()
	for _, name := range transactionModes {
		_ = next.assign(name, c.text["default_"+name]) // The two accept the same values.
	}
	return next
}

func unknownSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}

// settings follows a session's config through transactions.
type settings struct {
	// initial is what RESET returns to, and committed what ROLLBACK does. COMMIT keeps pending,
	// which is current without SET LOCAL. The client was last told of reported.
	initial, committed, pending, current, reported *config
	// system is the state of ALTER SYSTEM that they reflect.
	system *catalog.Settings
}

func newSettings(login Login, superuser bool) (settings, error) {
	c := &config{text: map[string]string{}, chosen: map[string]bool{}}
	for name, definition := range definitions {
		if c.text[name] = definition.initial; definition.parse != nil {
			if err := c.assign(name, definition.initial); err != nil {
				return settings{}, err
			}
		}
	}
	c.text["session_authorization"], c.text["is_superuser"] = login.User, onOff(superuser)
	for name, value := range login.Settings {
		if err := c.choose(name, value, true); err != nil {
			return settings{}, err
		}
	}
	c = c.betweenTransactions()
	return settings{initial: c, committed: c, pending: c, current: c, reported: &config{}}, nil
}

func (s *settings) set(name, value string, local, own bool) error {
	current, pending := s.current.clone(), s.pending
	if err := current.choose(name, value, own); err != nil {
		return err
	}
	if !local {
		pending = pending.clone()
		if err := pending.choose(name, current.text[name], own); err != nil {
			return err
		}
	}
	s.current, s.pending = current, pending
	return nil
}

func (s *settings) resetAll() {
	reset := s.initial.clone()
	for _, name := range transactionModes {
		_ = reset.assign(name, s.current.text[name]) // It was accepted before.
	}
	s.current, s.pending = reset, reset
}

func (s *settings) endTransaction(commit bool) {
	if commit && s.pending != s.committed {
		s.committed = s.pending.betweenTransactions()
	}
	s.current, s.pending = s.committed, s.committed
}

// Report passes on each setting that clients follow and that has changed since the last call.
func (s *Session) Report(send func(name, value string)) {
	current, reported := s.settings.current, s.settings.reported
	if current == reported {
		return
	}
	for name, definition := range definitions {
		if old, told := reported.text[name]; definition.reported && (!told || old != current.text[name]) {
			send(definition.name, current.text[name])
		}
	}
	s.settings.reported = current
}

func (s *Session) set(set *bind.Set, inBlock bool) error {
	if set.Local && !inBlock {
		s.notify(warning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "SET LOCAL and SET TRANSACTION can only be used in transaction blocks"))
	}
	return s.apply(set.Settings, set.Local)
}

func (s *Session) apply(list []bind.Setting, local bool) error {
	for _, setting := range list {
		name, before := strings.ToLower(setting.Name), s.settings.current
		value, err := s.spell(name, setting.Values)
		if err == nil {
			err = s.settings.set(name, value, local, setting.Values != nil || s.settings.initial.chosen[name])
		}
		if err != nil {
			return err
		}
		after := s.settings.current
		if (s.txn.used || len(s.txn.savepoints) > 0) && (after.isolation != before.isolation || before.readOnly && !after.readOnly) {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "%s must be set before any query", name)
		}
	}
	return nil
}

// spell makes one string of the values that SET lists.
func (s *Session) spell(name string, values []string) (string, error) {
	switch {
	case values == nil:
		return s.settings.initial.text[name], nil
	case name == "search_path":
		quoted := make([]string, len(values))
		for i, schema := range values {
			quoted[i] = catalog.QuoteName(schema)
		}
		values = quoted
	case len(values) > 1 && name != "datestyle":
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	return strings.Join(values, ", "), nil
}

func (c *config) showFields(show *bind.Show) ([]bind.Field, error) {
	if show.Name == "" {
		return textFields("name", "setting", "description"), nil
	}
	if _, ok := c.text[show.Name]; !ok {
		return nil, unknownSetting(show.Name)
	}
	return textFields(cmp.Or(definitions[show.Name].name, show.Name)), nil
}

func (s *Session) show(show *bind.Show, emit func(*vector.Batch) error) error {
	text := s.settings.current.text
	if show.Name != "" {
		return emit(textBatch([]string{text[show.Name]}))
	}
	var names, values, descriptions []string
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		names, values = append(names, definitions[name].name), append(values, text[name])
		descriptions = append(descriptions, definitions[name].description)
	}
	return emit(textBatch(names, values, descriptions))
}

func textFields(names ...string) []bind.Field {
	fields := make([]bind.Field, len(names))
	for i, name := range names {
		fields[i] = bind.Field{Name: name, Type: types.Text}
	}
	return fields
}

func textBatch(columns ...[]string) *vector.Batch {
	batch := &vector.Batch{Len: len(columns[0])}
	for _, column := range columns {
		v := vector.New(types.Text, len(column))
		for row, text := range column {
			v.Set(row, types.BytesValue(text))
		}
		batch.Columns = append(batch.Columns, v)
	}
	return batch
}
