package datetime

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work on a machine that has no database of them.

	"github.com/basalt/basalt/internal/sqlerr"
)

// Zone converts between instants and a location's clock. It remembers the offsets that it has
// looked up, so each goroutine needs its own.
type Zone struct {
	location *time.Location
	// span is the one last used, and known has the earlier ones too, in order.
	span
	known []span
}

// span says that an offset holds for the instants from first to last.
type span struct{ first, last, offset int64 }

// maxKnownSpans covers centuries of changes of the clocks.
const maxKnownSpans = 1024

// NewZone returns a Zone for a location.
func NewZone(location *time.Location) *Zone {
	z := &Zone{location: location}
	z.lookUp(0)
	return z
}

// Fixed returns the zone's offset if it never changes.
func (z *Zone) Fixed() (offset int64, ok bool) {
	return z.offset, z.first == PastTimestamp && z.last == FutureTimestamp
}

// Span returns the offset at an instant, and some instants around it, first to last, that share it.
func (z *Zone) Span(instant int64) (offset, first, last int64) {
	return z.Offset(instant), z.first, z.last
}

// Offset is how many microseconds the clock is ahead of UTC at an instant.
func (z *Zone) Offset(instant int64) int64 {
	if instant < z.first || instant > z.last {
		z.seek(instant)
	}
	return z.offset
}

func (z *Zone) seek(instant int64) {
	i := sort.Search(len(z.known), func(i int) bool { return z.known[i].last >= instant })
	if i < len(z.known) && z.known[i].first <= instant {
		z.span = z.known[i]
		return
	}
	if z.lookUp(instant); len(z.known) < maxKnownSpans {
		z.known = slices.Insert(z.known, i, z.span)
	}
}

func (z *Zone) lookUp(instant int64) {
	t := ToTime(instant).In(z.location)
	_, seconds := t.Zone()
	start, end := t.ZoneBounds()
	z.first, z.last, z.offset = PastTimestamp, FutureTimestamp, int64(seconds)*MicrosPerSecond
	if !start.IsZero() {
		z.first = min(FromTime(start), instant)
	}
	if !end.IsZero() {
		z.last = max(FromTime(end)-1, instant)
	}
}

// Abbreviation is the zone's short name at an instant.
func (z *Zone) Abbreviation(instant int64) string {
	name, _ := ToTime(instant).In(z.location).Zone()
	return name
}

// Local returns what the clock reads at an instant. The result may lie a little out of range.
func (z *Zone) Local(instant int64) int64 {
	if Infinite(instant) {
		return instant
	}
	return instant + z.Offset(instant)
}

// Instant returns when the clock reads local. A reading that a change skips takes the offset
// before the change, and one that occurs twice takes the offset after.
func (z *Zone) Instant(local int64) (int64, error) {
	if Infinite(local) {
		return local, nil
	}
	before, offset := z.Offset(local-MicrosPerDay), z.Offset(local+MicrosPerDay)
	if offset != before && z.Offset(local-offset) != offset {
		offset = before
	}
	if !ValidTimestamp(local - offset) {
		return 0, ErrTimestampRange
	}
	return local - offset, nil
}

// maxOffsetSeconds is PostgreSQL's bound on a zone's offset: under a week.
const maxOffsetSeconds = 168*3600 - 1

// LoadZone reads a value of the TimeZone setting: a name from the zone database, a number of
// hours east, or a POSIX offset such as UTC+3, which counts west. The location's String is the
// setting as PostgreSQL shows it.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && math.Abs(hours)*3600 <= maxOffsetSeconds {
		east := int64(hours*3600) * MicrosPerSecond
		return fixedZone(fmt.Sprintf("<%s>%s", appendOffset(nil, east), strings.Replace(string(appendOffset(nil, -east)), "+00", "-00", 1)), east), nil
	}
	if location := namedZone(name); location != nil {
		return location, nil
	}
	return nil, errUnknownZone(name)
}

// FindZone reads a zone as AT TIME ZONE and a timestamp's text give it: an abbreviation, a name
// from the zone database, or a POSIX offset. The session's zone has the first say on abbreviations.
func FindZone(name string, session *time.Location) (*time.Location, error) {
	if location := abbreviatedZone(strings.ToLower(name), session); location != nil {
		return location, nil
	}
	if location := namedZone(name); location != nil {
		return location, nil
	}
	return nil, errUnknownZone(name)
}

func errUnknownZone(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

func fixedZone(name string, east int64) *time.Location {
	return time.FixedZone(name, int(east/MicrosPerSecond))
}

var (
	posixOffset = regexp.MustCompile(`^(?:[A-Za-z]*|<[^>]*>)([+-]?)(\d{1,3})(?::([0-5]?\d)(?::([0-5]?\d))?)?$`)
	zoneName    = regexp.MustCompile(`^[a-z][a-z0-9_/+-]{1,40}$`)
	zoneWord    = regexp.MustCompile(`[a-z]+`)
	// loadedZones maps lower-case names to locations.
	loadedZones sync.Map
)

func namedZone(name string) *time.Location {
	lower := strings.ToLower(name)
	if location, ok := loadedZones.Load(lower); ok {
		return location.(*time.Location)
	}
	// The machine's own zone is no part of the database.
	if zoneName.MatchString(lower) && !strings.HasPrefix(lower, "local") {
		for _, spelling := range []string{zoneWord.ReplaceAllStringFunc(lower, spellZoneWord), strings.ToUpper(name)} {
			if location, err := time.LoadLocation(spelling); err == nil {
				loadedZones.Store(lower, location)
				return location
			}
		}
	}
	match := posixOffset.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	var west int64
	for _, part := range match[2:] {
		n, _ := strconv.Atoi(part) // A part that is absent counts as zero.
		west = west*60 + int64(n)
	}
	if west > maxOffsetSeconds {
		return nil
	}
	if match[1] == "-" {
		west = -west
	}
	return fixedZone(strings.ToUpper(name), -west*MicrosPerSecond)
}

// spellZoneWord gives a word the case that it has in the database, which minds case as SQL does not.
func spellZoneWord(word string) string {
	for irregular := range strings.FieldsSeq("US GB NZ UTC UCT GMT ACT LHI NSW IN of es au McMurdo DumontDUrville ComodRivadavia BajaNorte BajaSur DeNoronha EasterIsland") {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
