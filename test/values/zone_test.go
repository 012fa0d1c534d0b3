package values_test

import (
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/types"
)

// TestZonesAgainstPostgres tries every zone and abbreviation that the server knows.
func TestZonesAgainstPostgres(t *testing.T) {
	conn := connect(t)
	var names, abbreviations []string
	const list = `SELECT array(SELECT name FROM pg_timezone_names WHERE name !~ '^(posix|right|Factory)|localtime'), array(SELECT abbrev FROM pg_timezone_abbrevs)`
	if err := conn.QueryRow(t.Context(), list).Scan(&names, &abbreviations); err != nil {
		t.Fatal(err)
	}
	check := func(session string, zones []string, moments string, mayBeUnknown bool) {
		var calls []call
		for _, zone := range zones {
			for moment := range strings.SplitSeq(moments, ",") {
				calls = append(calls, call{name: "timezone", args: []literal{{types.Text, strings.ToLower(zone)}, {types.Timestamp, moment}}})
			}
		}
		env := newEnv(t, session)
		for i, want := range askPostgres(t, conn, session, calls) {
			if got := calls[i].answer(env, allConstant); got != want && (!mayBeUnknown || !strings.HasSuffix(got, "not recognized")) {
				t.Errorf("%s: %s\n got: %s\nwant: %s", session, calls[i], got, want)
			}
		}
	}
	// Releases of the zone database differ over the distant past and the future.
	check("UTC", names, "2015-01-15,2015-07-15", false)
	for _, session := range []string{"UTC", "Asia/Kolkata", "Europe/Dublin", "Asia/Shanghai", "Asia/Seoul", "America/Havana"} {
		check(session, abbreviations, "1910-06-01,1958-01-01,1975-07-01,2005-07-01,2012-01-01,2024-07-01", true)
	}
}
