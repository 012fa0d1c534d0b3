package csv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/format/formattest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

type named = map[string]string

func saved(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readCSV spells a file's table as "name type|name type; value|value; ...".
func readCSV(t testing.TB, content string, args named, given ...Column) (string, error) {
	path := saved(t, content)
	columns, opts, _, err := Sniff(t.Context(), path, args, given)
	if err != nil {
		return "", err
	}
	return spell(t, path, columns, opts)
}

func spell(t testing.TB, path string, columns []Column, opts Options) (string, error) {
	source, err := OpenFile(t.Context(), path, columns, opts, types.DefaultEnv())
	if err != nil {
		return "", err
	}
	rows, err := formattest.ReadAll(source, 2)
	var header, lines []string
	for _, column := range columns {
		header = append(header, column.Name+" "+column.Type.Kind.CatalogName())
	}
	for _, row := range append([][]string{header}, rows...) {
		lines = append(lines, strings.Join(row, "|"))
	}
	return strings.Join(lines, "; "), err
}

func TestLayoutsGiveOneTable(t *testing.T) {
	const (
		clean = "id,name,price\n1,Ann,2.5\n2,\"Bo, Jr\",\n3,5\" disk,1234.75\n"
		want  = `id int8|name text|price float8; 1|Ann|2.5; 2|Bo, Jr|<null>; 3|5" disk|1234.75`
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, content := range map[string]string{
		"clean":            clean,
		"BOM":              "\ufeff" + clean,
		"CRLF":             with("\n", "\r\n"),
		"CR":               with("\n", "\r"),
		"CR CR LF":         "Title\r\r\n" + with("\n", "\r\r\n"),
		"mixed line ends":  with("price\n", "price\r\n"),
		"no last line end": strings.TrimSpace(clean),
		"blank rows":       "\n \n" + with("2.5\n", "2.5\n\n,,\n  \n") + "\"\",\"\",\"\"\n\n",
		"title":            "Prices, by \"part\n\n" + clean,
		"padded title":     "Prices,,\nExported:,2026-01-01,\n,,\n" + with("price\n", "price\n"),
		"comments":         "# one\n# two\n# three\n# four\n# five\n" + clean,
		"Excel's hint":     "sep=,\n" + clean,
		"group names":      "Who,,Cost\n" + clean,
		"trailing commas":  with("\n", ",\n"),
		"spaces":           "id, name, price\n1, Ann, 2.5\n2, \"Bo, Jr\", \n3, 5\" disk, 1234.75\n",
		"spaces or quotes": "id, name, price\n1, Ann, 2.5\n2,\"Bo, Jr\", \n3, 5\" disk, 1234.75\n",
		"all quoted":       "\"id\",\"name \",\"price\"\n\"1\",\"Ann\",\"2.5\"\n\"2\",\"Bo, Jr\",\"\"\n\"3\",\"5\"\" disk\",\"1,234.75\"\n",
		"semicolons":       "id;name;price\n1;Ann;2,5\n2;Bo, Jr;\n3;5\" disk;1.234,75\n",
		"tabs":             "id\tname\tprice\n1\tAnn\t2,5\n2\tBo, Jr\t\n3\t5\" disk\t1\u00a0234,75\n",
		"pipes":            "id|name|price\n1|Ann| 2.5 \n2|Bo, Jr|\n3|5\" disk|1.23475e3\n",
	} {
		if got, err := readCSV(t, content, nil); got != want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestInferredTypesKeepValues(t *testing.T) {
	for values, want := range map[string]string{
		"true|FALSE":                        "bool; t; f",
		"t|f":                               "bool; t; f",
		"f|f":                               "text; f; f",
		"0|-7|+3|\u22124":                   "int8; 0; -7; 3; -4",
		"10001|00501":                       "text; 10001; 00501",
		"+4930123456":                       "text; +4930123456",
		"9007199254740993":                  "int8; 9007199254740993",
		"9007199254740993|0.5":              "numeric; 9007199254740993; 0.5",
		"1|9223372036854775808":             "numeric; 1; 9223372036854775808",
		"0.1234567890123456789":             "numeric; 0.1234567890123456789",
		"0.30000000000000004|NaN|-.5|1e-7":  "float8; 0.30000000000000004; NaN; -0.5; 1e-07",
		"1|(2.50)|3.25-":                    "float8; 1; -2.5; -3.25",
		"1|(2)|3-":                          "text; 1; (2); 3-",
		"12E456":                            "text; 12E456",
		"Nan|Inf":                           "text; Nan; Inf",
		"1|n/a":                             "text; 1; n/a",
		"1,234,567|12":                      "int8; 1234567; 12",
		"1.234":                             "float8; 1.234",
		"192.168.100.200":                   "text; 192.168.100.200",
		"123 456 789":                       "text; 123 456 789",
		"2024-02-29|2024/3/1":               "date; 2024-02-29; 2024-03-01",
		"2023-02-29":                        "text; 2023-02-29",
		"03/04/2026|13/04/2026":             "date; 2026-04-03; 2026-04-13",
		"3/4/2026|4/13/2026":                "date; 2026-03-04; 2026-04-13",
		"13/04/2026|04/13/2026":             "text; 13/04/2026; 04/13/2026",
		"03.04.2026":                        "date; 2026-04-03",
		"1.2.10":                            "text; 1.2.10",
		"Jan 1 2000|2-FEB-2001|May 3, 2002": "date; 2000-01-01; 2001-02-02; 2002-05-03",
		"2024-01-02|2024-01-02T03:04:05.5":  "timestamp; 2024-01-02 00:00:00; 2024-01-02 03:04:05.5",
		"1/31/2024 12:05 AM":                "timestamp; 2024-01-31 00:05:00",
		"2024-01-02T03:04Z|2024-01-02 03:04:05+0530": "timestamptz; 2024-01-02 03:04:00+00; 2024-01-01 21:34:05+00",
		"2024-01-02 03:04Z|2024-01-02 03:04":         "text; 2024-01-02 03:04Z; 2024-01-02 03:04",
		"2024-01-02 03:04:05.123456789":              "text; 2024-01-02 03:04:05.123456789",
		"9:30|1:02:03 pm":                            "time; 09:30:00; 13:02:03",
		"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11":       "uuid; a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
	} {
		got, err := readCSV(t, "v\n"+strings.ReplaceAll(values, "|", "\n"), named{"delimiter": `\t`})
		if got != "v "+want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", values, got, err, want)
		}
	}
}

func TestHeadersAndArguments(t *testing.T) {
	for _, test := range []struct {
		content string
		args    named
		want    string
	}{
		{"1,x\n2,y\n", nil, "column1 int8|column2 text; 1|x; 2|y"},
		{"1,,\n2,y,z\n", nil, "column1 int8|column2 text|column3 text; 1|<null>|<null>; 2|y|z"},
		{"1,5;2,5\n3,5;4\n", nil, "column1 float8|column2 float8; 1.5|2.5; 3.5|4"},
		{"a,b\n", nil, "a text|b text"},
		{",a,a,a_1\n0,1,2,3\n", nil, "column1 int8|a int8|a_2 int8|a_1 int8; 0|1|2|3"},
		{strings.Repeat(strings.Repeat("é", 40)+",", 2) + "\n1,2\n", nil, strings.Repeat("é", 31) + " int8|" + strings.Repeat("é", 30) + "_1 int8; 1|2"},
		{"land,2019,2020\nPE,5,9\n", nil, "land text|2019 int8|2020 int8; PE|5|9"},
		{"a,b\nc,d\n", named{"header": "false"}, "column1 text|column2 text; a|b; c|d"},
		{"x,y\n1,2\n3,4\n", named{"skip": "1", "header": "true"}, "1 int8|2 int8; 3|4"},
		{"a,b\nNA,NA\n,\"\"\n1,\n", named{"null": "NA"}, "a int8|b text; <null>|<null>; 1|"},
		{"a,b\n03/04/26,1\n", named{"date_format": "MM/DD/YY"}, "a date|b int8; 2026-03-04|1"},
		{"a,b\n03/04/2026,1\n", named{"date_format": "%d/%m/%Y"}, "a date|b int8; 2026-04-03|1"},
		{"a,b\n03/04/2026,04/30/2026\n", nil, "a date|b date; 2026-03-04|2026-04-30"},
		{"a;b\n1.234;1,234\n", named{"decimal": ","}, "a int8|b float8; 1234|1.234"},
		{"a;b\n1 234;1 000,5\n", nil, "a int8|b float8; 1234|1000.5"},
		{"a;b\n1.234;0,5\n", nil, "a int8|b float8; 1234|0.5"},
		{"a,b\n\"1,2\",0.5\n", nil, "a text|b float8; 1,2|0.5"},
		{"a,b\n\"x\" y,1\n", named{"quote": ""}, `a text|b int8; "x" y|1`},
		{"a,b\n\"x\\\",y\",1\n", named{"escape": `\`}, `a text|b int8; x",y|1`},
	} {
		if got, err := readCSV(t, test.content, test.args); got != test.want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", test.content, got, err, test.want)
		}
	}
	got, err := readCSV(t, "a;b;c\n007;1,5;13/01/2026\n", nil, Column{Name: "x", Type: types.Int2}, Column{Name: "y", Type: types.NumericOf(5, 2)}, Column{Name: "z", Type: types.Date})
	if want := "x int2|y numeric|z date; 7|1.50|2026-01-13"; got != want || err != nil {
		t.Errorf("with columns: got %s, %v", got, err)
	}
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	for _, test := range []struct {
		content string
		args    named
		says    string
	}{
		{"a,b\n03/04/2026,1\n", nil, "date_format =>"},
		{"a,b\n\"1,234\",1\n", nil, "decimal =>"},
		{"a;b\n1.234;1\n", nil, "decimal =>"},
		{"a,b\n1,2\n3\n4,5\n", nil, "line 3, column b"},
		{"a,b\nr1,1,2\nr2,3,4\n", nil, "the header has 2 fields"},
		{"a,b\n\"x\" y,1\n", nil, "quote =>"},
		{"a,b\n1,2\n\"3,4\n", nil, "unterminated"},
		{"a,b\ncaf\xe9,1\n", nil, "UTF-8"},
		{"", nil, "no header and no rows"},
		{strings.Repeat("a,", maxColumns+5), nil, "more than 1600 columns"},
		{"a\n", named{"sep": ";"}, "delimiter"},
		{"a\n", named{"skip": "-1"}, "a count of lines"},
	} {
		_, err := readCSV(t, test.content, test.args)
		if err == nil || !strings.Contains(err.Error()+sqlerr.From(err).Hint, test.says) {
			t.Errorf("%.40q: got %v, want mention of %s", test.content, err, test.says)
		}
	}
}

func TestLateValueWidensTheType(t *testing.T) {
	got, err := readCSV(t, "a,b\n"+strings.Repeat("1234567,1234567\n", 150_000)+"00501,0.5\n", nil)
	if !strings.HasPrefix(got, "a text|b float8; ") || !strings.HasSuffix(got, "; 00501|0.5") || err != nil {
		t.Errorf("got %.40s, %v", got, err)
	}
}

func TestValuePastTheSampleIsNotDamaged(t *testing.T) {
	for usual, late := range map[string]string{"1": "00501", "1.5": "9007199254740993", "2026-01-02": "2026-01-02 03:04", "13/01/2026": "01/13/2026"} {
		content := "v\n" + strings.Repeat(usual+"\n", 100) + late + "\n"
		file, err := os.Open(saved(t, content))
		if err != nil {
			t.Fatal(err)
		}
		args, _ := parseArguments(nil)
		args.sampleBytes = 100
		found, err := args.sniff(t.Context(), file, int64(len(content)), nil)
		if _ = file.Close(); err != nil || found.rows < 80 || found.rows > 120 {
			t.Fatalf("estimated %d rows, %v", found.rows, err)
		}
		if _, err = spell(t, file.Name(), found.columns, found.opts); err == nil || !strings.HasSuffix(sqlerr.From(err).Where, "line 102, column v") {
			t.Errorf("%s: got %v", late, err)
		}
	}
}

// FuzzSniff checks that a file whose types were inferred can then be read.
func FuzzSniff(f *testing.F) {
	f.Add("Title\n\na;b;c\n1,5;03.04.2026 1:02 PM;\"x\"\n")
	f.Add("2024-01-02T03:04:05.6+07:00,1e5,true,Jan 2 2003,\"1,234.5\",10:20\n")
	f.Fuzz(func(t *testing.T, content string) {
		path := saved(t, content)
		columns, opts, _, err := Sniff(t.Context(), path, nil, nil)
		if err == nil {
			if _, err := spell(t, path, columns, opts); err != nil {
				t.Fatalf("%v: %v", columns, err)
			}
		} else if sqlerr.Is(err, sqlerr.Internal) {
			t.Fatal(err)
		}
	})
}

func BenchmarkSniff(b *testing.B) {
	content := lineitem(100_000)
	path := saved(b, string(content))
	b.SetBytes(int64(len(content)))
	for i := 0; b.Loop(); i++ {
		// A new argument defeats the cache.
		if _, _, _, err := Sniff(b.Context(), path, named{"null": fmt.Sprint("none", i)}, nil); err != nil {
			b.Fatal(err)
		}
	}
}
