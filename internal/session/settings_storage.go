package session

import (
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair"
)

// repairDefinitions are the settings that the elected admin consults.
var repairDefinitions = []definition{
	{"rebuild_grace_period", "5min", false, duration(func(c *config) *time.Duration { return &c.repair.GracePeriod }), "How long a node may be down before its segments are rebuilt elsewhere."},
	{"repair_rate", "128MB", false, rate(func(c *config) *int64 { return &c.repair.RepairRate }), "The bytes a second that repair writes to each node."},
	{"scrub_interval", "1d", false, duration(func(c *config) *time.Duration { return &c.repair.ScrubInterval }), "The longest rest between scrubs, or 0 for no scrubs."},
	{"scrub_rate", "16MB", false, rate(func(c *config) *int64 { return &c.repair.ScrubRate }), "The bytes a second that the scrub reads on each node."},
}

func init() {
	for _, d := range repairDefinitions {
		definitions[d.name], systemOnly[d.name] = d, true
	}
}

// RepairSettings returns the values that ALTER SYSTEM has given, and the defaults of the others.
func (e *Engine) RepairSettings() repair.Settings {
	var c config
	system := e.Store.Catalog().Settings()
	for _, d := range repairDefinitions {
		_, _ = d.parse(&c, d.initial)
		if value, given := system.Value(d.name); given {
			_, _ = d.parse(&c, value) // One that this version cannot read leaves the default.
		}
	}
	return c.repair
}

func rate(field func(*config) *int64) parser {
	const least, most = 64 << 10, 1 << 40
	return func(c *config, value string) (string, error) {
		bytes, err := catalog.ParseSize(value)
		if err != nil || bytes < least || bytes > most {
			return "", invalidValue("The value must be a size from %s to %s.", spellSize(least), spellSize(most))
		}
		*field(c) = int64(bytes)
		return spellSize(int64(bytes)), nil
	}
}

// parseName takes the name of an object, which need not exist until the setting is used.
func parseName(_ *config, value string) (string, error) {
	if value == "" {
		return "", invalidValue("The value must be a name.")
	}
	return value, nil
}
