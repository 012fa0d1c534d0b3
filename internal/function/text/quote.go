package text

import (
	"bytes"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	total("quote_ident", "Text as a name in SQL, in double quotes if it needs them.", appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		return appendIdentifier(dst, args[0].Bytes(row)), nil
	}), types.Text, types.Text)
	for _, t := range []types.Type{types.Text, types.Unknown} {
		total("quote_literal", "A value as a string literal of SQL.", quoteLiteral, types.Text, t)
		total("quote_nullable", "A value as a string literal of SQL, or the word NULL.", quoteLiteral, types.Text, t).CalledOnNull = true
	}
}

func quoteLiteral(call *function.Call) (function.Kernel, error) {
	printer := castPrinter(call.Args[0], call.Env)
	var value, quoted []byte
	return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
		if args[0].IsNull(row) {
			out.SetBytes(row, []byte("NULL"))
			return nil
		}
		value = printer(value[:0], args[0], row)
		quoted = appendLiteral(quoted[:0], value)
		out.SetBytes(row, quoted)
		return nil
	}), nil
}

func appendLiteral(dst, s []byte) []byte {
	if bytes.IndexByte(s, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	dst = append(dst, '\'')
	for _, b := range s {
		if dst = append(dst, b); b == '\'' || b == '\\' {
			dst = append(dst, b)
		}
	}
	return append(dst, '\'')
}

func appendIdentifier(dst, s []byte) []byte {
	_, reserved := slices.BinarySearch(reservedWords, string(s))
	special := func(b byte) bool { return b-'a' >= 26 && b != '_' && !isDigit(b) }
	if len(s) > 0 && !reserved && !isDigit(s[0]) && !slices.ContainsFunc(s, special) {
		return append(dst, s...)
	}
	dst = append(dst, '"')
	for _, b := range s {
		if dst = append(dst, b); b == '"' {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

// reservedWords are, in order, the keywords that PostgreSQL 18 reserves in some place or other.
var reservedWords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both
	case cast char character check coalesce collate collation column concurrently constraint create cross
	current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
	decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign
	freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect
	interval into is isnull join json json_array json_arrayagg json_exists json_object json_objectagg
	json_query json_scalar json_serialize json_table json_value lateral leading least left like limit localtime
	localtimestamp merge_action national natural nchar none normalize not notnull null nullif numeric offset on
	only or order out outer overlaps overlay placing position precision primary real references returning right
	row select session_user setof similar smallint some substring symmetric system_user table tablesample then
	time timestamp to trailing treat trim true union unique user using values varchar variadic verbose when
	where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi
	xmlroot xmlserialize xmltable`)
