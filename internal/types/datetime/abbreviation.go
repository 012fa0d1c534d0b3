package datetime

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"
)

// abbreviatedZone returns what a lower-case abbreviation means, or nil. IST is Israel's, unless
// the session is in India or Ireland.
func abbreviatedZone(word string, session *time.Location) *time.Location {
	if location := ownAbbreviations(session)[word]; location != nil {
		return location
	}
	switch word {
	case "msk":
		return ownAbbreviations(namedZone("Europe/Moscow"))[word]
	case "sgt":
		return namedZone("Asia/Singapore")
	}
	return fixedAbbreviations()[word]
}

var fixedAbbreviations = sync.OnceValue(func() map[string]*time.Location {
	locations := map[string]*time.Location{}
	for word, minutes := range abbreviations {
		locations[word] = fixedZone(strings.ToUpper(word), minutes*MicrosPerMinute)
	}
	return locations
})

// homeZones maps the location of an abbreviation whose meaning has changed to the zone that uses it.
var homeZones sync.Map

// HomeZone returns the zone behind such an abbreviation, summer time and all, which is how
// date_trunc reads it. It returns any other location as it is.
func HomeZone(location *time.Location) *time.Location {
	if home, ok := homeZones.Load(location); ok {
		return home.(*time.Location)
	}
	return location
}

// meaning says that an abbreviation stands for an offset from some time on. Both are in seconds.
type meaning struct{ since, east int64 }

// zoneAbbreviations remembers ownAbbreviations, by the zone's name.
var zoneAbbreviations sync.Map

// ownAbbreviations returns the abbreviations that a zone whose clocks change has ever used.
func ownAbbreviations(location *time.Location) map[string]*time.Location {
	if known, ok := zoneAbbreviations.Load(location.String()); ok {
		return known.(map[string]*time.Location)
	}
	if _, fixed := NewZone(location).Fixed(); fixed {
		return nil
	}
	const firstYear, lastYear = 1800, 2040
	history := map[string][]meaning{}
	for t := time.Date(firstYear, 1, 1, 0, 0, 0, 0, location); t.Year() < lastYear; {
		name, east := t.Zone()
		if past := history[name]; len(past) == 0 || past[len(past)-1].east != int64(east) {
			history[name] = append(past, meaning{t.Unix(), int64(east)})
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		// Under a recurring rule, a leap year's last span is reported to end a day early.
		if !end.After(t) {
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	locations := map[string]*time.Location{}
	for name, meanings := range history {
		if word := strings.ToLower(name); isLetter(at(word, 0)) {
			if locations[word] = zoneOfMeanings(name, meanings); len(meanings) > 1 {
				homeZones.Store(locations[word], location)
			}
		}
	}
	zoneAbbreviations.Store(location.String(), locations)
	return locations
}

// zoneOfMeanings makes a location that follows an abbreviation through its history. Package time
// builds one only from the TZif format of RFC 8536.
func zoneOfMeanings(name string, meanings []meaning) *time.Location {
	// The 32-bit block is empty. The last three counts are of changes, offsets and bytes of names.
	header := append([]byte("TZif2"), make([]byte, 15+6*4)...)
	data := append(header, header[:len(header)-3*4]...)
	for _, count := range []int{len(meanings) - 1, len(meanings), len(name) + 1} {
		data = binary.BigEndian.AppendUint32(data, uint32(count))
	}
	for _, m := range meanings[1:] {
		data = binary.BigEndian.AppendUint64(data, uint64(m.since))
	}
	for i := range meanings[1:] {
		data = append(data, byte(i+1))
	}
	for _, m := range meanings {
		data = append(binary.BigEndian.AppendUint32(data, uint32(m.east)), 0, 0)
	}
	location, _ := time.LoadLocationFromTZData(name, append(append(data, name...), 0)) // It is well formed.
	return location
}

// abbreviations has the common short names of offsets, in minutes east, with PostgreSQL's meanings.
var abbreviations = map[string]int64{
	"z": 0, "zulu": 0, "ut": 0, "utc": 0, "uct": 0, "gmt": 0, "wet": 0,
	"bst": 60, "cet": 60, "met": 60, "mez": 60, "wat": 60, "wetdst": 60,
	"cest": 120, "mest": 120, "mesz": 120, "eet": 120, "ist": 120, "sast": 120,
	"eest": 180, "eat": 180, "idt": 180, "pkt": 300, "npt": 345, "ict": 420,
	"hkt": 480, "myt": 480, "pht": 480, "awst": 480, "jst": 540, "kst": 540,
	"acst": 570, "aest": 600, "acdt": 630, "aedt": 660, "nzst": 720, "nzdt": 780,
	"brst": -120, "ndt": -150, "adt": -180, "brt": -180, "nst": -210, "ast": -240,
	"edt": -240, "est": -300, "cdt": -300, "cst": -360, "mdt": -360, "mst": -420,
	"pdt": -420, "pst": -480, "akdt": -480, "akst": -540, "hst": -600,
}
