package optimize_test

import "testing"

// Each of these is a case that one of the rewrites could get wrong.
func TestRewritesKeepAnswers(t *testing.T) {
	db := openTen(t)
	const zeroAtFive = "(SELECT 10 / (o.a - 5) FROM t WHERE a = o.a)"
	for sql, want := range map[string]string{
		// An equality within one side carries no bound to the other.
		"SELECT count(r.a) FROM t l LEFT JOIN t r ON l.a = l.b AND l.a = r.a WHERE l.a > 6":             "3",
		"SELECT count(*) FROM t l WHERE NOT EXISTS (SELECT FROM t WHERE l.a = l.b AND a = 1) AND a > 6": "1",
		// A guard holds however far back it is, and whether it was false or NULL.
		"SELECT count(CASE WHEN a = 5 THEN 0 " + repeat(30, "WHEN b = -# THEN "+zeroAtFive, " ") + " ELSE " + zeroAtFive + " END) FROM t o": "10",
		"SELECT count(*) FROM t o WHERE a = 5 OR " + repeat(30, zeroAtFive+" = #", " OR "):                                                  "6",
		"SELECT count(*) FROM t o WHERE NOT (a <> 5 AND " + repeat(30, zeroAtFive+" <> #", " AND ") + ")":                                   "6",
		// A guard that is too large to move down keeps what it guards above it.
		"SELECT count(*) FROM (SELECT a, a" + repeat(99, " + 0", "") + " AS x FROM t) w WHERE x <> 5 AND 10 / (a - 5) > 0": "5",
	} {
		if got, err := db.Query(t.Context(), sql); got != want || err != nil {
			t.Errorf("%.200s: got %q (%v), want %q", sql, got, err, want)
		}
	}
}
