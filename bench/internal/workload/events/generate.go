package events

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/basalt/basalt/bench/internal/engine"
)

// The events span days from firstDay, whatever their number.
var firstDay = time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)

const (
	days = 30
	// openVisits is how many visits are under way at once, their events interleaved.
	openVisits = 512
)

// generate writes both tables. Every run writes the same rows.
func generate(ctx context.Context, dir string, rows int) error {
	w := newWorld()
	g := &generator{world: w, dice: newDice(eventStream, 0), rows: rows}
	return errors.Join(writeCSV(ctx, dir, sitesTable, siteCount, w.siteRow), writeCSV(ctx, dir, eventsTable, rows, g.eventRow))
}

// writeCSV writes a table's file, in which an empty field is NULL.
func writeCSV(ctx context.Context, dir string, t engine.Table, rows int, row func(i int) []string) error {
	f, err := os.Create(filepath.Join(dir, t.Name+".csv"))
	if err != nil {
		return err
	}
	out := csv.NewWriter(bufio.NewWriterSize(f, 1<<20))
	var header []string
	for _, c := range t.Columns {
		header = append(header, c.Name)
	}
	err = out.Write(header)
	for i := 0; i < rows && err == nil; i++ {
		err = errors.Join(out.Write(row(i)), ctx.Err())
	}
	out.Flush()
	return errors.Join(err, out.Error(), f.Close())
}

// siteID scatters the ranks, so that an ID says nothing of a site's traffic.
func siteID(rank int) string { return strconv.Itoa(1 + rank*7919%siteCount) }

func (w *world) siteRow(rank int) []string {
	s := w.sites[rank]
	joined := firstDay.AddDate(0, 0, -1-rank*37%3000)
	return []string{siteID(rank), s.host, s.category, s.tier, joined.Format(time.DateOnly)}
}

// A visit is one user's run of events on one site.
type visit struct {
	id         int64
	user       user
	site       int
	eventsLeft int
	page       page
	// referrer is what led to page, and searchPhrase what led to the visit.
	referrer, searchPhrase string
}

type generator struct {
	*world
	dice
	rows       int
	visits     [openVisits]visit
	visitCount int64
}

func (g *generator) newVisit() visit {
	g.visitCount++
	v := visit{id: g.visitCount, user: g.user(g.zipf(g.rows, 200)), eventsLeft: 1 + int(g.ExpFloat64()*3)}
	v.site = v.user.homeSite
	if g.chance(0.4) {
		v.site = g.zipf(siteCount, 1)
	}
	v.page = g.randomPage(v.site)
	switch p := g.Float64(); {
	case p < 0.35:
		words := g.phrase(g.dice, 1+g.IntN(4))
		if g.chance(0.03) {
			words[0] = pick(g.dice, foreignWords)
		}
		v.searchPhrase = strings.Join(words, " ")
		v.referrer = "https://" + pick(g.dice, []string{"www.search.example", "find.example", "www.ask.example"}) + "/?q=" + strings.Join(words, "+")
	case p < 0.50:
		v.referrer = g.randomPage(g.zipf(siteCount, 1)).url
	case p < 0.62:
		v.page.url += fmt.Sprintf("?utm_source=%s&utm_campaign=%s&click_id=%016x",
			pick(g.dice, []string{"newsletter", "social", "ads", "partner"}), pick(g.dice, g.words[:500]), g.Uint64())
	}
	return v
}

// randomPage gives the more popular sites more pages.
func (g *generator) randomPage(site int) page {
	return g.page(site, g.zipf(max(100, pagesPerSite/(1+site/10)), 0.5))
}

// timestamp follows a daily wave of traffic. Events arrive a little out of
// order, and a few arrive hours late.
func (g *generator) timestamp(i int) time.Time {
	day := days * float64(i) / float64(g.rows)
	day += 0.08 * math.Sin(2*math.Pi*day)
	delay := g.ExpFloat64() * 2
	if g.chance(0.002) {
		delay *= 3600
	}
	return firstDay.Add(time.Duration(max(0, day*86400-delay) * float64(time.Second)))
}

var (
	eventTypes = strings.Fields("view click scroll play submit add_to_cart share")
	badStatus  = strings.Fields("304 302 404 301 403 500 429 503")
)

func (g *generator) eventRow(i int) []string {
	v := &g.visits[g.IntN(openVisits)]
	eventType := "view"
	if v.eventsLeft == 0 {
		*v = g.newVisit()
	} else if eventType = pick(g.dice, eventTypes); eventType == "view" {
		v.referrer, v.page, v.searchPhrase = v.page.url, g.randomPage(v.site), ""
	}
	v.eventsLeft--

	status := "200"
	var duration, scrollDepth, revenue, stackTrace string
	switch p := g.Float64(); {
	case p < 0.012:
		eventType, revenue = "purchase", strconv.FormatFloat(g.logNormal(35, 1.1), 'f', 2, 64)
	case p < 0.027:
		eventType, stackTrace = "error", g.stackTrace(v.site, g.zipf(1000, 1))
	case p < 0.15:
		status = pick(g.dice, badStatus)
	}
	if !v.user.browser.bot && g.chance(0.8) {
		duration = strconv.Itoa(int(min(g.logNormal(4000, 1.5), 1_800_000)))
	}
	if eventType == "scroll" || eventType == "view" && g.chance(0.3) {
		scrollDepth = strconv.FormatFloat(g.Float64(), 'f', -1, 64) // Every digit is noise.
	}
	loadSeconds := strconv.FormatFloat(g.logNormal(0.8, 0.7), 'f', 3, 64)
	return []string{
		eventID(i), g.timestamp(i).Format(time.DateTime + ".000"), siteID(v.site),
		strconv.FormatInt(v.user.id, 10), strconv.FormatInt(v.id, 10), eventType,
		v.page.url, v.page.title, v.referrer, v.searchPhrase,
		v.user.browser.userAgent, v.user.browser.device, strconv.FormatBool(v.user.browser.bot),
		v.user.ip, v.user.country, v.user.city,
		status, strconv.Itoa(v.page.bytes + g.IntN(500)), duration, loadSeconds, scrollDepth, revenue, stackTrace,
	}
}

// eventID returns the version 4 UUID of row i.
func eventID(i int) string {
	d := newDice(idStream, i)
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], d.Uint64()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(id[8:], d.Uint64()>>2|1<<63)
	return id.String()
}
