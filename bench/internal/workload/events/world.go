package events

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// A world is what exists before any event: a language, sites, places and
// browsers. Users and pages are too many to list, so each one's traits are
// drawn from a generator seeded with its rank.
type world struct {
	words    []string
	sites    []site
	browsers []browser
}

type site struct{ host, category, tier string }

type browser struct {
	userAgent, device string
	bot               bool
}

type user struct {
	id                int64
	ip, country, city string
	browser           browser
	homeSite          int
}

type page struct {
	url, title string
	bytes      int
}

const (
	wordCount    = 30_000
	siteCount    = 2_000
	browserCount = 4_000
	pagesPerSite = 50_000
)

// Each list runs from the most to the least common.
var (
	commonWords = strings.Fields(`the new best how free home online review guide price sale top news video
		world game music travel recipe phone weather city garden coffee winter market health school camera
		bicycle kitchen festival mountain insurance keyboard telescope`)
	foreignWords = strings.Fields("café größe año привет погода 東京 天気 지도 ελλάδα")
	sections     = strings.Fields("articles products search blog category videos docs account cart checkout help api/v2")
	categories   = strings.Fields("news shopping technology travel sports finance education games food health music jobs")
	tiers        = strings.Fields("free starter business enterprise")
	domains      = strings.Fields("com org net io de co.uk jp com.br")
	countries    = strings.Fields(`US IN BR DE GB JP FR ID CA MX ES IT KR AU NL PL TR VN PH AR
		SE CO ZA NG EG TH UA CH BE AT CL PT CZ RO NO DK FI IE NZ GR HU KE PE MA IS`)
	syllables = strings.Fields(`a an ar ba be ca co da de di el en er fa fo ga hi in is ka la le li lo ma me mi
		mo na ne no on or pa pe po ra re ri ro sa se si so sta ta te ti to tra un va ve vi wa zo ing tion ment ly`)
)

// dice draws the distributions that the data is made of.
type dice struct{ *rand.Rand }

// Streams keep apart the dice of things that have the same rank.
const (
	worldStream = iota
	eventStream
	idStream
	userStream
	pageStream
	traceStream
)

func newDice(stream, rank int) dice {
	const seed = 0x9e3779b97f4a7c15
	return dice{rand.New(rand.NewPCG(seed*uint64(stream+1), seed*uint64(rank+1)))}
}

// zipf returns a rank below n, where rank r has a weight close to 1/(r+head).
// A larger head flattens the most popular ranks.
func (d dice) zipf(n int, head float64) int {
	return min(n-1, int(head*(math.Pow(float64(n)/head+1, d.Float64())-1)))
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) logNormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*d.NormFloat64())
}

// pick favors the start of items.
func pick[T any](d dice, items []T) T { return items[d.zipf(len(items), 1)] }

func newWorld() *world {
	d := newDice(worldStream, 0)
	w := &world{words: append(make([]string, 0, wordCount), commonWords...)}
	for len(w.words) < wordCount {
		var word string
		for range 2 + d.IntN(3) {
			word += syllables[d.IntN(len(syllables))]
		}
		w.words = append(w.words, word)
	}
	for i := range siteCount {
		host := w.words[len(commonWords)+i] + pick(d, w.words) + "." + pick(d, domains)
		if d.chance(0.6) {
			host = "www." + host
		}
		w.sites = append(w.sites, site{host, pick(d, categories), pick(d, tiers)})
	}
	for range browserCount {
		w.browsers = append(w.browsers, w.newBrowser(d))
	}
	return w
}

func (w *world) newBrowser(d dice) browser {
	const webKit = "AppleWebKit/537.36 (KHTML, like Gecko)"
	major := 140 - d.zipf(40, 2)
	chrome := fmt.Sprintf("Chrome/%d.0.%d.%d", major, 4000+major*23, d.IntN(200))
	apple := func(model string) string {
		v, minor := 18-d.zipf(5, 1), d.IntN(7)
		return fmt.Sprintf("Mozilla/5.0 (%s OS %d_%d like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%[2]d.%[3]d Mobile/15E148 Safari/604.1", model, v, minor)
	}
	switch p := d.Float64(); {
	case p < 0.33:
		return browser{fmt.Sprintf("Mozilla/5.0 (Linux; Android %d; SM-A%03d) %s %s Mobile Safari/537.36", 15-d.zipf(7, 1), d.IntN(1000), webKit, chrome), "phone", false}
	case p < 0.58:
		return browser{fmt.Sprintf("Mozilla/5.0 (Windows NT 10.0; Win64; x64) %s %s Safari/537.36", webKit, chrome), "desktop", false}
	case p < 0.75:
		return browser{apple("iPhone; CPU iPhone"), "phone", false}
	case p < 0.83:
		return browser{fmt.Sprintf("Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) %s %s Safari/537.36", webKit, chrome), "desktop", false}
	case p < 0.90:
		return browser{fmt.Sprintf("Mozilla/5.0 (X11; Linux x86_64; rv:%d.0) Gecko/20100101 Firefox/%[1]d.0", major), "desktop", false}
	case p < 0.95:
		return browser{apple("iPad; CPU"), "tablet", false}
	}
	name := w.words[d.IntN(wordCount)]
	return browser{fmt.Sprintf("Mozilla/5.0 (compatible; %sBot/%d.%d; +https://%s.example/crawler)", capitalize(name), 1+d.IntN(3), d.IntN(10), name), "other", true}
}

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func (w *world) phrase(d dice, length int) []string {
	words := make([]string, length)
	for i := range words {
		words[i] = pick(d, w.words)
	}
	return words
}

// userID scatters the ranks over 53 bits, as IDs in cookies are.
func userID(rank int) int64 { return int64(uint64(rank+1) * 0x9e3779b97f4a7c15 >> 11) }

func (w *world) user(rank int) user {
	d := newDice(userStream, rank)
	country := d.zipf(len(countries), 1)
	u := user{
		id:       userID(rank),
		ip:       fmt.Sprintf("%d.%d.%d.%d", 11+country*2+d.IntN(2), d.zipf(256, 8), d.IntN(256), 1+d.IntN(254)),
		country:  countries[country],
		browser:  w.browsers[d.zipf(browserCount, 5)],
		homeSite: d.zipf(siteCount, 1),
	}
	if d.chance(0.85) {
		const citiesPerCountry = 400
		u.city = capitalize(w.words[wordCount-1-country*citiesPerCountry-d.zipf(citiesPerCountry, 1)])
	}
	return u
}

func (w *world) page(site, rank int) page {
	d := newDice(pageStream, site*pagesPerSite+rank)
	host := w.sites[site].host
	p := page{url: "https://" + host + "/", title: "Home | " + host, bytes: int(d.logNormal(40_000, 1))}
	if rank == 0 {
		return p
	}
	words := w.phrase(d, 2+d.IntN(6))
	p.url += fmt.Sprintf("%s/%s-%d", pick(d, sections), strings.Join(words, "-"), d.IntN(1_000_000))
	if d.chance(0.1) {
		words = append(words, pick(d, foreignWords))
	}
	p.title = capitalize(strings.Join(words, " ")) + pick(d, []string{"", ", part 2", ` ("updated")`}) + " | " + host
	return p
}

// stackTrace returns one of a site's recurring errors: several lines, and
// from 100 to about 2,500 bytes.
func (w *world) stackTrace(site, rank int) string {
	d := newDice(traceStream, site*pagesPerSite+rank)
	var b strings.Builder
	fmt.Fprintf(&b, pick(d, []string{
		`TypeError: cannot read property "%s" of undefined`,
		"NetworkError: request for /api/v2/%s ended in a timeout",
		"ReferenceError: %s is not defined",
		"RangeError: index out of range in %s",
	}), pick(d, w.words))
	bundle := d.Uint32()
	for range 1 + d.IntN(24) {
		fmt.Fprintf(&b, "\n    at %s.%s (https://%s/static/app.%08x.js:%d:%d)",
			capitalize(pick(d, w.words)), pick(d, w.words), w.sites[site].host, bundle, 1+d.IntN(40), d.IntN(90_000))
	}
	return b.String()
}
