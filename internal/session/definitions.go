package session

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function/system"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

// ScramIterations is the cost of a stored password: PostgreSQL's default.
const ScramIterations = 4096

// maxThreads bounds the goroutines of one statement.
const maxThreads = 1024

// definition describes a setting.
type definition struct {
	name, initial string
	// reported settings are sent to the client whenever they change.
	reported bool
	// parse is nil for a setting that cannot be changed.
	parse       parser
	description string
}

// parser checks a value, notes its meaning in c, and returns its usual spelling. Its error is a
// sentence, with the code FeatureNotSupported if PostgreSQL would have taken the value.
type parser func(c *config, value string) (string, error)

var definitions = byName([]definition{
	{"application_name", "", true, parseApplicationName, "The client's name for itself."},
	{"bytea_output", "hex", false, only("hex"), "How bytea is printed."},
	{"client_encoding", "UTF8", true, parseEncoding, "The client's character set."},
	{"client_min_messages", "notice", false, parseMessageLevel, "The least severe messages that are sent."},
	{"DateStyle", "ISO, MDY", true, parseDateStyle, "How dates are printed, and the order of day and month in input."},
	{"default_storagespace", catalog.BuiltInSpace, false, parseName, "The storage space of new tables that name none."},
	{"default_transaction_deferrable", "off", false, boolean(nil), "Whether transactions start as DEFERRABLE."},
	{"default_transaction_isolation", readCommitted, false, parseIsolation, "The isolation level that transactions start with."},
	{"default_transaction_read_only", "off", true, boolean(nil), "Whether transactions start as READ ONLY."},
	{"distribute_rows", "50000", false, integer(0, math.MaxInt32, func(c *config) *int { return &c.distributeRows }), "How many rows are too few to be worth dividing among nodes: the SQL node reads such a table itself."},
	{"extra_float_digits", "1", false, integer(-15, 3, func(c *config) *int { return &c.extraFloatDigits }), "Above 0, floats print exactly; otherwise they lose this many digits."},
	{"idle_in_transaction_session_timeout", "0", false, only("0"), "Idle transactions are never ended."},
	{"idle_session_timeout", "0", false, only("0"), "Idle sessions are never ended."},
	{"in_hot_standby", "off", true, nil, "Whether the server is a standby."},
	{"integer_datetimes", "on", true, nil, "Whether times are whole microseconds."},
	{"IntervalStyle", "postgres", true, only("postgres"), "How intervals are printed."},
	{"is_superuser", "off", true, nil, "Whether the user is a superuser."},
	{"jit", "off", false, boolean(nil), "Permits compiling queries to machine code, which Basalt never does."},
	{"lock_timeout", "0", false, duration(nil), "The longest wait for a lock; no statement waits for one."},
	{"max_identifier_length", "63", false, nil, "The longest name, in bytes."},
	{"report_progress", "off", false, boolean(func(c *config) *bool { return &c.reportProgress }), "Whether a long statement reports the fraction of it that is done."},
	{"row_security", "on", false, boolean(nil), "Whether row policies apply; there are none."},
	{"scram_iterations", strconv.Itoa(ScramIterations), true, nil, "The cost of a stored password."},
	{"search_path", `"$user", public`, true, parseSearchPath, "The schemas in which bare names are looked up."},
	{"server_encoding", "UTF8", true, nil, "The character set of stored text."},
	{"server_version", system.ServerVersion, true, nil, "The version of PostgreSQL whose dialect Basalt speaks."},
	{"server_version_num", "180000", false, nil, "server_version as a number."},
	{"session_authorization", "", true, nil, "The user."},
	{"standard_conforming_strings", "on", true, only("on", "true"), "Whether a backslash in a plain string is itself."},
	{"statement_timeout", "0", false, duration(func(c *config) *time.Duration { return &c.timeout }), "The longest that a statement may run, or 0 for no limit."},
	{"synchronous_commit", "on", false, only("on", "true"), "Whether a commit waits for the disk."},
	{"threads", "0", false, integer(0, maxThreads, func(c *config) *int { return &c.threads }), "How many threads run a statement, or 0 for one on each CPU."},
	{"TimeZone", "UTC", true, parseZone, "The zone in which timestamptz is read and printed."},
	{"transaction_deferrable", "off", false, boolean(nil), "Whether this transaction is DEFERRABLE, which only matters to SERIALIZABLE."},
	{"transaction_isolation", readCommitted, false, parseOwnIsolation, "This transaction's isolation level."},
	{"transaction_read_only", "off", false, boolean(func(c *config) *bool { return &c.readOnly }), "Whether this transaction is READ ONLY."},
	{"transaction_timeout", "0", false, only("0"), "Long transactions are never ended."},
})

func byName(list []definition) map[string]definition {
	named := map[string]definition{}
	for _, d := range list {
		named[strings.ToLower(d.name)] = d
	}
	return named
}

func cannotHonour(format string, args ...any) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, format, args...)
}

func invalidValue(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// only accepts the spellings of the one value that Basalt implements.
func only(spellings ...string) parser {
	return func(_ *config, value string) (string, error) {
		if !slices.Contains(spellings, strings.ToLower(value)) {
			return "", cannotHonour("The only value is %q.", spellings[0])
		}
		return spellings[0], nil
	}
}

func boolean(field func(*config) *bool) parser {
	return func(c *config, value string) (string, error) {
		parsed, err := codec.Parse(types.Bool, value, types.DefaultEnv())
		if err != nil {
			return "", invalidValue("The value must be on or off.")
		}
		if field != nil {
			*field(c) = parsed.Word != 0
		}
		return onOff(parsed.Word != 0), nil
	}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func integer(low, high int, field func(*config) *int) parser {
	return func(c *config, value string) (string, error) {
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || n < low || n > high {
			return "", invalidValue("The value must be an integer from %d to %d.", low, high)
		}
		*field(c) = n
		return strconv.Itoa(n), nil
	}
}

// timeUnits go from the largest down.
var timeUnits = []struct {
	name   string
	length time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}}

func duration(field func(*config) *time.Duration) parser {
	return func(c *config, value string) (string, error) {
		number, scale := strings.TrimSpace(value), time.Millisecond
		digits := strings.TrimRight(number, "dhminsu")
		for _, unit := range timeUnits {
			if unit.name == number[len(digits):] {
				number, scale = strings.TrimSpace(digits), unit.length
				break
			}
		}
		n, err := strconv.ParseFloat(number, 64)
		milliseconds := math.RoundToEven(n * float64(scale) / float64(time.Millisecond))
		if err != nil || math.IsNaN(n) || milliseconds < 0 || milliseconds > math.MaxInt32 {
			return "", invalidValue("The value must be from 0 to %d ms; the units are us, ms, s, min, h and d.", math.MaxInt32)
		}
		length := time.Duration(milliseconds) * time.Millisecond
		if field != nil {
			*field(c) = length
		}
		for _, unit := range timeUnits {
			if length > 0 && length%unit.length == 0 {
				return fmt.Sprint(int64(length/unit.length), unit.name), nil
			}
		}
		return "0", nil
	}
}

func parseApplicationName(_ *config, value string) (string, error) {
	const maxBytes = 63
	return strings.ToValidUTF8(value[:min(len(value), maxBytes)], ""), nil
}

func parseEncoding(_ *config, value string) (string, error) {
	switch strings.ToLower(strings.NewReplacer("-", "", "_", "", "'", "", `"`, "").Replace(value)) {
	case "utf8", "unicode":
		return "UTF8", nil
	case "sqlascii": // It asks for no conversion, and is what psql sends in the C locale.
		return "SQL_ASCII", nil
	}
	return "", cannotHonour("The only encoding is UTF8.")
}

// messageLevels go from the least severe up.
var messageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", notice, warning, "error"}

const notice, warning = "notice", "warning"

func parseMessageLevel(c *config, value string) (string, error) {
	if c.messageLevel = slices.Index(messageLevels, strings.ToLower(value)); c.messageLevel < 0 {
		return "", invalidValue("The values are %s.", strings.Join(messageLevels, ", "))
	}
	return messageLevels[c.messageLevel], nil
}

func parseDateStyle(c *config, value string) (string, error) {
	for word := range strings.SplitSeq(strings.ToLower(value), ",") {
		switch strings.TrimSpace(word) {
		case "iso":
		case "dmy", "euro", "european":
			c.dayFirst = true
		case "mdy", "us", "noneuro", "noneuropean", "default":
			c.dayFirst = false
		case "sql", "postgres", "german", "ymd":
			return "", cannotHonour(`The styles are "ISO, MDY" and "ISO, DMY".`)
		default:
			return "", invalidValue("Unrecognized key word: %q.", word)
		}
	}
	if c.dayFirst {
		return "ISO, DMY", nil
	}
	return "ISO, MDY", nil
}

func parseZone(c *config, value string) (name string, err error) {
	if c.zone, err = datetime.LoadZone(value); err != nil {
		return "", invalidValue("Give a name such as Europe/Paris, or an offset.")
	}
	return c.zone.String(), nil
}

const readCommitted, repeatableRead = "read committed", "repeatable read"

func parseIsolation(_ *config, value string) (string, error) {
	switch value = strings.ToLower(value); value {
	case readCommitted, repeatableRead, "read uncommitted":
		return value, nil
	case "serializable":
		return "", cannotHonour("The strictest level is REPEATABLE READ.")
	}
	return "", invalidValue("The levels are READ COMMITTED and REPEATABLE READ.")
}

func parseOwnIsolation(c *config, value string) (_ string, err error) {
	c.isolation, err = parseIsolation(c, value)
	return c.isolation, err
}

var pathItem = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s",]+))\s*(?:,|$)`)

func parseSearchPath(c *config, value string) (string, error) {
	c.searchPath = nil
	for rest := strings.TrimSpace(value); rest != ""; {
		item := pathItem.FindStringSubmatch(rest)
		if item == nil {
			return "", invalidValue("List syntax is invalid.")
		}
		c.searchPath = append(c.searchPath, strings.ReplaceAll(item[1], `""`, `"`)+strings.ToLower(item[2]))
		rest = rest[len(item[0]):]
	}
	return value, nil
}
