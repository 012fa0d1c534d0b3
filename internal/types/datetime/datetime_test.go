package datetime

import (
	"archive/zip"
	"go/build"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	dates := []int64{MinDate, MaxDate}
	for i := range int64(daysPerEra) {
		dates = append(dates, i-daysPerEra/2, MinDate+r.Int64N(MaxDate-MinDate))
	}
	for _, date := range dates {
		want := time.Date(2000, 1, 1+int(date), 0, 0, 0, 0, time.UTC)
		year, month, day := Civil(date)
		isoYear, week := ISOWeek(date)
		wantISOYear, wantWeek := want.ISOWeek()
		got := [...]int64{year, month, day, isoYear, week, (Weekday(date) + 1) % 7, Date(year, month, day), MonthDays(year, month)}
		if got != [...]int64{
			int64(want.Year()), int64(want.Month()), int64(want.Day()), int64(wantISOYear), int64(wantWeek), int64(want.Weekday()),
			date, int64(want.AddDate(0, 1, -want.Day()+1).AddDate(0, 0, -1).Day()),
		} {
			t.Fatalf("%v is taken apart as %v", want, got)
		}
	}
}

func envIn(t testing.TB, zone string) *types.Env {
	env := types.DefaultEnv()
	var err error
	if env.Zone, err = LoadZone(zone); err != nil {
		t.Fatal(err)
	}
	return env
}

func TestZonesAgreeWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Europe/Dublin", "UTC+3"} {
		location := envIn(t, name).Zone
		zone := NewZone(location)
		for range 20000 {
			const century = 36525 * MicrosPerDay
			instant := r.Int64N(3*century) - 3*century/2
			want := ToTime(instant).In(location)
			_, offset := want.Zone()
			back, err := zone.Instant(zone.Local(instant))
			if zone.Offset(instant) != int64(offset)*MicrosPerSecond || err != nil || zone.Local(back) != zone.Local(instant) {
				t.Fatalf("%s at %v: offset %d, and back to %v (%v)", name, want, zone.Offset(instant), ToTime(back), err)
			}
			if text := string(AppendTimestamp(nil, zone.Local(instant), nil)); text != want.Format("2006-01-02 15:04:05.999999") {
				t.Fatalf("%v prints as %s", want, text)
			}
		}
	}
}

// The names are those of the database that Go embeds, which is all that some machines have.
func TestEveryZoneLoadsInAnyCase(t *testing.T) {
	database, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = database.Close() }()
	for _, file := range database.File {
		if location, err := LoadZone(strings.ToLower(file.Name)); err != nil || location.String() != file.Name {
			t.Errorf("%s loads as %v (%v)", file.Name, location, err)
		}
	}
	for _, name := range []string{"", "Local", "localtime", "Mars/Olympus", "../UTC", "UTC+168", "NaN"} {
		if _, err := LoadZone(name); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestLocalTimesAndAbbreviations(t *testing.T) {
	for _, c := range [][3]string{
		{"America/New_York", "2024-03-10 02:30", "2024-03-10 03:30:00-04"},
		{"America/New_York", "2024-11-03 01:30", "2024-11-03 01:30:00-05"},
		{"America/New_York", "1800-01-01", "1800-01-01 00:00:00-04:56:02"},
		{"UTC", "2024-01-01 12:00 IST", "2024-01-01 10:00:00+00"},
		{"Asia/Kolkata", "2024-01-01 12:00 IST", "2024-01-01 12:00:00+05:30"},
		{"Asia/Shanghai", "2024-01-01 12:00 CST", "2024-01-01 12:00:00+08"},
		{"UTC", "2012-01-01 12:00 MSK", "2012-01-01 08:00:00+00"},
		{"UTC", "2005-07-01 12:00 MSK", "2005-07-01 09:00:00+00"},
	} {
		env := envIn(t, c[0])
		ts, err := ParseTimestamp(c[1], env, NewZone(env.Zone))
		if got := string(AppendTimestamp(nil, ts, NewZone(env.Zone))); err != nil || got != c[2] {
			t.Errorf("%s in %s is %s (%v), want %s", c[1], c[0], got, err, c[2])
		}
	}
}

// survives checks that text is refused as bad data, or else gives a value whose print reads back.
func survives[T comparable](t *testing.T, text string, parse func(string) (T, error), format func(T) []byte) {
	value, err := parse(text)
	if err != nil {
		if !strings.HasPrefix(string(sqlerr.From(err).Code), "22") {
			t.Fatalf("%q: %v", text, err)
		}
		return
	}
	if back, err := parse(string(format(value))); err != nil || back != value {
		t.Fatalf("%q prints as %s, which reads as %v (%v)", text, format(value), back, err)
	}
}

func FuzzParseDateAndTime(f *testing.F) {
	for seed := range strings.SplitSeq("2024-02-29T04:05:06.789+05:30|Jan 8 99 4:05 PM PST|1999.008 040506 Europe/Paris|J2451187.5|"+
		"4714-11-24 BC|294276-12-31 23:59:60|24:00|-infinity|tomorrow allballs|19990108 0405-08", "|") {
		f.Add(seed)
	}
	env := envIn(f, "America/New_York")
	f.Fuzz(func(t *testing.T, text string) {
		survives(t, text, func(s string) (int64, error) { return ParseDate(s, env) }, func(v int64) []byte { return AppendDate(nil, v) })
		survives(t, text, func(s string) (int64, error) { return ParseTime(s, env) }, func(v int64) []byte { return AppendTime(nil, v) })
		for _, zone := range []*Zone{nil, NewZone(env.Zone)} {
			survives(t, text, func(s string) (int64, error) { return ParseTimestamp(s, env, zone) }, func(v int64) []byte { return AppendTimestamp(nil, v, zone) })
		}
	})
}

func FuzzParseInterval(f *testing.F) {
	for seed := range strings.SplitSeq("1 year 2.5 mons -3 days +04:05:06.7|@ 1-2 3 4:05 ago|P1Y2M3.5WT4H5M6e1S|P0001-02-03T04:05:06|"+
		"P00010203T040506|-infinity|9223372036854775807 us|-178956970 years", "|") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(s string) (Interval, error) { return ParseInterval(s, Qualifier{}) }
		// PostgreSQL cannot read its own print of the least time either.
		if v, _ := parse(text); v.Micros != PastInterval.Micros || v == PastInterval {
			survives(t, text, parse, func(v Interval) []byte { return v.AppendText(nil) })
		}
	})
}
