package values_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random calls")
	rounds = flag.Int("rounds", 8, "how many random calls to make of each signature")
	exact  = flag.Bool("exact", false, "require the last bit of transcendental floats, and the same fault in malformed text")
)

var zones = []string{"UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "America/Sao_Paulo"}

// generator makes literals: mostly ordinary, and often at an edge.
type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(*seed, 0))} }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// oneOf picks from choices that commas part.
func (g generator) oneOf(choices string) string { return pick(g, strings.Split(choices, ",")...) }

func (g generator) digits(n int) string {
	s, nines := make([]byte, n), g.IntN(6) == 0
	for i := range s {
		if s[i] = '0' + byte(g.IntN(10)); nines {
			s[i] = '9'
		}
	}
	return string(s)
}

// variant gives a type modifiers that change its representation, and chooses for one left open.
func (g generator) variant(t types.Type) types.Type {
	switch t {
	case types.Unknown:
		t = typeNamed(g.oneOf("bool,int8,float4,float8,numeric,numeric,date,time,timestamp,timestamptz,interval,uuid"))
	case types.Char:
		t = typeNamed(g.oneOf("bpchar,bpchar(5)"))
	}
	if t.Kind != types.KindNumeric || g.IntN(3) == 0 {
		return t
	}
	precision := pick(g, 1, 2, 9, 15, 17, 18, 19, 20, 37, 38, 39, 1+g.IntN(18), 1+g.IntN(45))
	return types.NumericOf(precision, pick(g, 0, 1, 2, 2, 4, g.IntN(precision+1), g.IntN(8)-3))
}

func (g generator) text(t types.Type) string {
	if t.Kind.IsNested() {
		return g.nestedText(t)
	}
	edge, sign := g.IntN(5) == 0, g.oneOf(",,-")
	switch t.Kind {
	case types.KindBool:
		return g.oneOf("t,f")
	case types.KindInt2, types.KindInt4, types.KindInt8:
		limit := int64(math.MaxInt64) >> (64 - 8*t.Kind.Size())
		if edge {
			return fmt.Sprint(pick(g, 0, 1, -1, limit, -limit, ^limit))
		}
		return sign + fmt.Sprint(g.Int64N(pick(g, 5, 13, 60, 2100, limit>>g.IntN(10))))
	case types.KindFloat4, types.KindFloat8:
		if edge {
			return g.oneOf("0,-0,1,-1,0.5,2.5,-1.5,1000,NaN,Infinity,-Infinity,1e38,1e-38,2147483647.5,9223372036854775808,1e23,1e308,5e-324")
		}
		return sign + strconv.FormatFloat(g.Float64()*math.Pow10(pick(g, 0, 0, 1, 2, g.IntN(50)-25)), 'g', 1+g.IntN(17), 64)
	case types.KindNumeric:
		return g.number(t, edge, sign)
	case types.KindDate:
		if edge {
			return g.oneOf("infinity,-infinity,4714-11-24 BC,5874897-12-31,0001-01-01,0001-12-31 BC,2000-02-29,294276-12-31,0011-06-01 BC")
		}
		return g.date()
	case types.KindTime:
		if edge {
			return g.oneOf("00:00,24:00,12:00,23:59:59.999999")
		}
		return g.clock()
	case types.KindTimestamp, types.KindTimestampTZ:
		if edge {
			return g.oneOf("infinity,-infinity,4714-11-25 BC,294276-12-30 23:59:59.999999,0001-01-01,0101-12-31 10:00 BC,2000-01-01,1883-11-18 12:01," +
				"2024-03-10 02:30,2024-11-03 01:30,2024-11-03 01:30-04,2017-10-15 00:30,2018-02-17 23:30,2024-04-07 01:45,2040-12-31 12:00,2024-01-31")
		}
		return g.date() + " " + g.clock()
	case types.KindInterval:
		if edge {
			return g.oneOf("infinity,-infinity,0,1 mon,-1 day,24 hours,1 mon -1 us,-1 mon 30 days,2147483647 days,178956970 years,9223372036854775807 us,-2147483648 mon")
		}
		return pick(g, "", fmt.Sprint(g.IntN(300)-100, " mon ")) + pick(g, "", fmt.Sprint(g.IntN(120)-40, " days ")) + sign + pick(g, g.clock(), "00:15", "100:00")
	case types.KindUUID:
		return fmt.Sprintf("%016x%016x", g.Uint64(), g.Uint64())
	case types.KindBytea:
		return `\x` + fmt.Sprintf("%018x", g.Uint64())[2*g.IntN(10):]
	}
	return g.oneOf(",a,ab ,  ,12,-7 ,1.5,héé  ,t,2024-02-03,10:11,abcdefgh")
}

func (g generator) number(t types.Type, edge bool, sign string) string {
	if t.Width != 0 {
		return fmt.Sprintf("%s0%se%d", sign, g.digits(pick(g, int(t.Width), g.IntN(int(t.Width)+1))), -t.Scale)
	}
	if edge {
		return g.oneOf("0,0.00,1,-1,1.0,2,10,100,0.5,-0.5,1.05,0.999999999,10000,1e-30,1e40,NaN,Infinity,-Infinity,170141183460469231731687303715884105727")
	}
	return sign + "0" + g.digits(pick(g, 0, 1, 1, 2, 5, g.IntN(45))) + "." + g.digits(pick(g, 0, 1, 2, 6, g.IntN(45)))
}

func (g generator) date() string {
	return fmt.Sprintf("%04d-%02d-%02d", pick(g, 1990+g.IntN(50), 1+g.IntN(3000)), 1+g.IntN(12), 1+g.IntN(28))
}

func (g generator) clock() string {
	return fmt.Sprintf("%02d:%02d:%02d.%s0", g.IntN(24), g.IntN(60), g.IntN(60), g.digits(g.IntN(7)))
}

const unitNames = "microseconds,milliseconds,second,minute,HOUR,day,week,month,quarter,year,decade,century,millennium," +
	"dow,isodow,doy,isoyear,julian,epoch,timezone,timezone_hour,timezone_minute,fortnight"

const templateWords = `HH HH12 HH24 MI SS MS US FF1 FF4 SSSS AM pm A.M. Y,YYY YYYY YYY YY Y IYYY IY I BC a.d. MONTH Month month MON Mon ` +
	`MM mm DAY Day dy Dy DDD IDDD DD D ID W WW IW CC J Q RM rm TZ tz TZH TZM OF FM FM FM TM TH th FX - : / é "Day" "a\"b" \" \`

// word returns the text argument of a function.
func (g generator) word(name string, position int) string {
	switch {
	case name == "to_char":
		template := ""
		for range g.IntN(6) {
			template += pick(g, strings.Fields(templateWords)...)
		}
		return template
	case name == "timezone" || name == "date_trunc" && position == 2:
		return pick(g, append(strings.Split("utc,PST,europe/london,UTC+3,-05:30,EST,IST,msk,LMT,Mars/Olympus", ","), zones...)...)
	case name == "extract" || name == "date_part" || name == "date_trunc":
		return g.oneOf(unitNames)
	case name == "format" && position == 0:
		return g.oneOf("%s,<%L>,%I,%30s|,%1$s%1$-9L,%%")
	case (name == "encode" || name == "decode") && position == 1:
		return g.oneOf("hex,base64,escape")
	case strings.HasPrefix(name, "convert_") && position == 1:
		return "UTF8"
	case strings.HasPrefix(name, "regexp_") && position > 2:
		return g.oneOf(",i")
	}
	// Package text tries patterns in depth. These are enough to meet every kind of vector.
	return g.oneOf(",a,i,ab,%a%,_b%,a.,(é|b)+,61,Abc ab,  héé ,it's a rather longer string")
}

// argument returns a literal for the given position of a call.
func (g generator) argument(name string, position int, t types.Type) literal {
	switch {
	case t == types.Text && name != "cast":
		return literal{t, g.word(name, position)}
	case t == types.Int4 && (strings.HasPrefix(name, "->") || strings.HasPrefix(name, "array_")):
		return literal{t, g.oneOf("0,1,1,-1,2,-3")}
	case strings.HasPrefix(name, "make_") && g.IntN(8) != 0:
		return literal{t, fmt.Sprint(1 + g.IntN(13))}
	case t.IsInteger() && slices.Contains([]string{"repeat", "lpad", "rpad"}, name):
		return literal{t, fmt.Sprint(pick(g, g.IntN(12)-2, g.IntN(40), math.MinInt32))}
	case t.IsInteger() && (strings.HasPrefix(name, "regexp_") || strings.HasPrefix(name, "subst") || name == "overlay") && g.IntN(8) != 0:
		return literal{t, g.oneOf("0,1,1,1,2,3")}
	case name == "factorial":
		return literal{t, fmt.Sprint(pick(g, g.IntN(40)-2, g.IntN(100), 32178))}
	case (name == "round" || name == "trunc") && position == 1:
		return literal{t, fmt.Sprint(pick(g, g.IntN(8)-3, g.IntN(90)-45))}
	}
	return literal{t, g.text(t)}
}

// shapes returns a call of every signature and cast, with its types but no values.
func (g generator) shapes() (calls []call) {
	// These depend on the session or on chance.
	unrepeatable := strings.Fields("now current_timestamp transaction_timestamp statement_timestamp localtimestamp localtime current_date " +
		"version current_database current_catalog current_schema current_user session_user current_role user pg_backend_pid current_setting pg_typeof")
	for _, name := range function.Names() {
		for _, f := range function.Lookup(name) {
			if slices.Contains(unrepeatable, name) || f.Volatile || f.Rows != nil || hasMap(f) || name == "age" && len(f.Args) == 1 {
				continue
			}
			// Numerics have many representations, and a text argument often selects one of many functions.
			copies := 1
			if slices.Contains(f.Args, types.Numeric) || slices.Contains(f.Args, types.Unknown) || slices.Contains(f.Args, types.Text) && f.Result != types.Text || name == "to_char" {
				copies = 6
			}
			for range copies {
				c, element := call{name: name}, g.element()
				for _, t := range f.Args {
					t.Kind = t.Kind.Instance(element)
					c.args = append(c.args, literal{t: g.variant(t)})
				}
				calls = append(calls, c)
			}
		}
	}
	return calls
}

func (g generator) castShapes() (calls []call) {
	var all []types.Type
	for name := range strings.FieldsSeq("bool int2 int4 int8 float4 float8 numeric numeric numeric numeric numeric text varchar varchar(3) " +
		"bpchar bpchar(2) bpchar(5) bytea date time time(1) timestamp timestamp(0) timestamptz timestamptz(3) interval uuid") {
		all = append(all, typeNamed(name))
	}
	for _, from := range all {
		for _, to := range all {
			calls = append(calls, call{"cast", []literal{{t: g.variant(from)}}, g.variant(to)})
		}
	}
	return calls
}

// series returns short calls of generate_series.
func (g generator) series() (calls []call) {
	add := func(args ...literal) { calls = append(calls, call{name: "generate_series", args: args}) }
	for _, t := range []types.Type{types.Int4, types.Int8, types.Numeric} {
		number := func(choices string) literal { return literal{t, g.oneOf(choices)} }
		add(number("-3,0,5,2.50"), number("-3,4,7.1,NaN"))
		add(number("-3,0,5,2.50"), number("-3,4,7.1"), number("0,1,-2,0.75,Infinity"))
		add(number("2147483640,-2147483648"), number("2147483647,-2147483648"), number("2147483647,-2147483648,1000000000"))
	}
	for _, t := range []types.Type{types.Timestamp, types.TimestampTZ} {
		ends := "2024-01-31,2024-03-09 02:30,2024-04-08,2023-10-31 01:30"
		add(literal{t, g.oneOf(ends)}, literal{t, g.oneOf(ends)}, literal{types.Interval, g.oneOf("1 mon,-1 mon,9 days,-200 hours,1 mon 1 day 1 hour,0,infinity")})
	}
	return calls
}

// fill gives a shape values.
func (g generator) fill(c call) call {
	c.args = slices.Clone(c.args)
	for i, arg := range c.args {
		c.args[i] = g.argument(c.name, i, arg.t)
		if runes := []rune(c.args[i].text); arg.t.IsString() && arg.t.Width != 0 {
			c.args[i].text = string(runes[:min(len(runes), int(arg.t.Width))])
		}
	}
	return c
}

// spelling returns text that is, or nearly is, a value of the type.
func (g generator) spelling(t types.Type) string {
	join := func(separators string, words string, most int) (s string) {
		for range 1 + g.IntN(most) {
			s += pick(g, strings.Split(words, "|")...) + g.oneOf(separators)
		}
		return s
	}
	switch t.Kind {
	case types.KindBool:
		return join(",,, ", "t|TRUE|fa|y|no|o|on|of|1|0|x|", 2)
	case types.KindInt2, types.KindInt4, types.KindInt8, types.KindNumeric, types.KindFloat4, types.KindFloat8:
		return join(",,,,,, ", "-|+|0|1|32768|2147483647|9223372036854775808|12345678|.|.5|_|e|E-|e3|0x|0o|0b|F|nan|inf|Infinity|000", 4)
	case types.KindBytea:
		return join("", `\x|\x|0a|F|g| |\\|\|\101|\400|é`, 4)
	case types.KindUUID:
		return g.oneOf(",,{, ") + strings.Repeat("a0Ee"+g.oneOf(",-,-,--"), pick(g, 7, 7, 7, 6)) + "bc99" + g.oneOf(",,},-")
	case types.KindInterval:
		if g.IntN(4) == 0 {
			return "P" + join("", "1Y|2.5M|-3D|1.5W|T|T4H|5.25S|0001-02-03|T04:05:06|00010203|T040506|1", 3)
		}
		return join(" ", "1|-2|+3|1.5|-0.25|.5|1 year|2.7 mons|1.5 weeks|-3 d|4h|5 min|6.7 s|8 ms|9 us|1 decade|1-2|-1-11|1-12|4:05|-4:05:06.7|1:02.5|100:00|1:60|ago|@|day|infinity|2147483648 days", 3)
	}
	date := g.oneOf("2024-02-29,2023-02-29,1/8/1999,13/1/99,01.02.2003,1999.008,19990108,990108,Jan 8 1999,8 January 99,1999-Jan-08,08-jan-1999,jan-08-99," +
		"Friday 8 Jan 1999,2024/1/2,J2451187,0000-01-01,10000-01-01,99-01-08,1999 1 8,2024-13-01,2024-01,epoch,infinity,-infinity,")
	clock := g.oneOf(",,04:05,04:05:06,4:5:6.789,040506,0405,23:59:60,24:00:00,24:00:01,25:00,04:05:06.1234567,04:05 PM,12:00 am,13:00 pm,05:06.5,allballs")
	zone := g.oneOf(",,,,Z,+02,-0330,+05:30,-8,+16,-03:04:05, PST, UTC, IST, MSK, LMT, Europe/Paris, utc+3, Mars/Olympus, BC, AD, x")
	return g.oneOf(",,, ") + date + g.oneOf(" , ,T") + clock + zone
}
