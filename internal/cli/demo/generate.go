package demo

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	days     = 28
	products = 20_000
	// eventsPerUser is the mean. A few users have thousands.
	eventsPerUser = 6
	// The outage that the tour finds hits one country for two hours.
	outageCountry, outageHour, outageHours = "DE", 17*24 + 14, 2
)

var (
	firstDay = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

	// These lists put the commonest first.
	countries = []string{"US", "DE", "GB", "IN", "BR", "FR", "JP", "CA", "AU", "ES", "MX", "NL", "IT", "SE", "PL", "KR"}
	sources   = []string{"", "search", "newsletter", "social", "partner", "advert"}
	devices   = []struct {
		name             string
		latency, buyRate float64
	}{{"phone", 140, 0.22}, {"desktop", 70, 0.41}, {"tablet", 110, 0.33}}
	materials = []string{"oak", "linen", "steel", "walnut", "copper", "wool", "glass", "bamboo", "marble", "cork", "clay"}
	goods     = []string{"lamp", "chair", "kettle", "shelf", "blanket", "desk", "bowl", "mirror", "stool", "clock", "tray", "vase", "bench"}
)

// skewed maps a uniform number in [0, 1) to a rank below n, with odds that fall as 1/rank.
func skewed(uniform float64, n int) int { return int(math.Pow(float64(n+1), uniform)) - 1 }

// trait is a uniform number that is fixed for each pair of an identifier and a topic.
func trait(id, topic int) float64 {
	return float64(rand.NewPCG(uint64(id), uint64(topic)).Uint64()>>11) / (1 << 53)
}

// traffic is the relative load in an hour: highest in the evening, and growing through the month.
func traffic(hour int) float64 {
	return (1.5 + math.Cos(float64(hour%24-19)*math.Pi/12)) * (1 + float64(hour)/(days*24*3))
}

type generator struct {
	*rand.Rand
	users    int
	urls     []string
	sessions int64
	out      []byte
}

// generate writes the same events at every run, as CSV that is in time order hour by hour.
func generate(ctx context.Context, w io.Writer, events int) (size int64, err error) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 1)), users: events/eventsPerUser + 1}
	for i := range products {
		g.urls = append(g.urls, fmt.Sprintf("https://shop.example/products/%s-%s-%d", materials[i%len(materials)], goods[i%len(goods)], 1000+i))
	}
	remaining := 0.0
	for hour := range days * 24 {
		remaining += traffic(hour)
	}
	for hour := range days * 24 {
		if ctx.Err() != nil {
			return size, context.Cause(ctx)
		}
		quota := min(events, int(math.Round(float64(events)*traffic(hour)/remaining)))
		events, remaining, g.out = events-quota, remaining-traffic(hour), g.out[:0]
		prefix := firstDay.Add(time.Duration(hour) * time.Hour).Format("2006-01-02 15:")
		for done := 0; done < quota; {
			done += g.session(prefix, hour, done*3600/quota, quota-done)
		}
		n, err := w.Write(g.out)
		if size += int64(n); err != nil {
			return size, err
		}
	}
	return size, nil
}

// session appends one visit of up to limit events, and returns how many it had.
func (g *generator) session(hourPrefix string, hour, second, limit int) (events int) {
	user := int(float64(g.users) * math.Pow(g.Float64(), 2))
	country, device := countries[skewed(trait(user, 0), len(countries))], devices[skewed(trait(user, 1), len(devices))]
	g.sessions++
	visit := fmt.Appendf(nil, "+00,%d,%d,%s,%s,%s,", user+1, g.sessions, country, device.name, sources[skewed(g.Float64(), len(sources))])
	errorRate, slowdown := 0.001, 1.0
	if country == outageCountry && hour >= outageHour && hour < outageHour+outageHours {
		errorRate, slowdown = 0.4, 9
	}
	action, product := "view", skewed(g.Float64(), products)
	for events < limit {
		events++
		status := "200"
		if chance := g.Float64(); action != "purchase" && chance < errorRate {
			status = "503"
		} else if action == "view" && chance > 0.985 {
			status = "404"
		}
		b := append(g.out, hourPrefix...)
		b = append(b, byte('0'+second/600), byte('0'+second/60%10), ':', byte('0'+second%60/10), byte('0'+second%10))
		b = append(b, visit...)
		for _, field := range [...]string{action, g.urls[product], status} {
			b = append(append(b, field...), ',')
		}
		b = append(strconv.AppendInt(b, int64(device.latency*slowdown*math.Exp(0.6*g.NormFloat64())), 10), ',')
		if action == "purchase" {
			b = strconv.AppendFloat(b, math.Floor(9*math.Pow(40, trait(product, 2)))+0.99, 'f', 2, 64)
		}
		g.out = append(b, '\n')

		second = min(second+g.IntN(40), 3599)
		switch chance := g.Float64(); {
		case action == "purchase" || status == "503":
			return events
		case action == "add_to_cart" && chance < device.buyRate:
			action = "purchase"
		case action == "view" && status == "200" && chance < 0.11:
			action = "add_to_cart"
		case chance < 0.78:
			action, product = "view", skewed(g.Float64(), products)
		default:
			return events
		}
	}
	return events
}
