package temporal

import (
	"strings"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	for _, t := range timestamps {
		function.Define("to_char", "Formats a timestamp by a template such as YYYY-MM-DD HH24:MI.", specialised(formatKernel), types.Text, t, types.Text)
	}
}

// moment is a timestamp taken apart.
type moment struct {
	instant, date, year, month, day, clock int64
	// zone is nil for a timestamp without one.
	zone *datetime.Zone
}

// piece appends one part of a template.
type piece func(dst []byte, m *moment) []byte

// modifiers are the prefix and suffix of a pattern.
type modifiers struct {
	// compact (FM) drops padding, as translated (TM) does for names.
	compact, translated bool
	// ordinal is "TH", "th" or empty.
	ordinal string
}

func formatKernel(call *function.Call, texts []string) (function.Kernel, error) {
	pieces, m := compileTemplate(texts[0]), &moment{zone: zoneOf(call.Args[0], call.Env)}
	var text []byte
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		m.instant = args[0].Words[row]
		if datetime.Infinite(m.instant) || texts[0] == "" {
			out.SetNull(row)
			return nil
		}
		m.date, m.clock = datetime.Split(m.instant + m.offset())
		m.year, m.month, m.day = datetime.Civil(m.date)
		text = text[:0]
		for _, p := range pieces {
			text = p(text, m)
		}
		out.SetBytes(row, text)
		return nil
	}), nil
}

func (m *moment) offset() int64 {
	if m.zone == nil {
		return 0
	}
	return m.zone.Offset(m.instant)
}

func compileTemplate(template string) (pieces []piece) {
	var literal []byte
	flush := func() {
		if text := string(literal); text != "" {
			pieces = append(pieces, func(dst []byte, _ *moment) []byte { return append(dst, text...) })
		}
		literal = literal[:0]
	}
	for template != "" {
		var mods modifiers
		switch template[:min(2, len(template))] {
		case "FM", "fm":
			mods.compact, template = true, template[2:]
		case "TM", "tm":
			mods.translated, template = true, template[2:]
		}
		name := longestPattern(template)
		if name == "" {
			literal, template = cutLiteral(literal, template)
			continue
		}
		template = template[len(name):]
		switch suffix := template[:min(2, len(template))]; suffix {
		case "TH", "th":
			mods.ordinal, template = suffix, template[2:]
		case "SP":
			template = template[2:]
		}
		flush()
		pieces = append(pieces, patterns[name](mods))
	}
	flush()
	return pieces
}

func longestPattern(template string) string {
	for n := min(len(template), len("Y,YYY")); n > 0; n-- {
		if patterns[template[:n]] != nil {
			return template[:n]
		}
	}
	return ""
}

// cutLiteral moves one character, or a run in double quotes, from a template to dst.
func cutLiteral(dst []byte, template string) (_ []byte, rest string) {
	if !strings.HasPrefix(template, `"`) {
		if strings.HasPrefix(template, `\"`) {
			template = template[1:]
		}
		_, size := utf8.DecodeRuneInString(template)
		return append(dst, template[:size]...), template[size:]
	}
	for i := 1; i < len(template); i++ {
		switch {
		case template[i] == '"':
			return dst, template[i+1:]
		case template[i] == '\\' && i+1 < len(template):
			i++
		}
		dst = append(dst, template[i])
	}
	return dst, ""
}
