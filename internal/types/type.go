// Package types names the SQL types and says how each lies in a vector.
//
// Few layouts serve many types, so that each operator and kernel is written once:
//
//	Int64    boolean (0, 1), smallint, integer, bigint; date (days since 2000-01-01);
//	         time, timestamp, timestamptz (microseconds since midnight or 2000-01-01 UTC);
//	         fixed-point numeric of up to 18 digits (the value times 10^Scale)
//	Float64  double precision; real, rounded to float32 and widened again
//	Int128   fixed-point numeric of up to 38 digits; uuid (big-endian, top bit flipped, so
//	         that signed order is byte order); interval (months<<32|days high, microseconds low)
//	Bytes    text, varchar, bytea; char(n), without its padding; bpchar of no length, with it;
//	         every other numeric, as package numeric encodes it; json, as its text; jsonb, as
//	         package jsonb stores it; arrays and maps, as lists of package nested
//
// Infinite dates are the extremes of int32, and infinite timestamps those of int64.
package types

import (
	"fmt"
	"strings"
)

// Kind is a SQL type without its modifiers. Kinds are stored: never renumber them.
type Kind uint8

// The kinds. KindUnknown is a literal or parameter whose type its context has yet to settle.
const (
	KindUnknown Kind = iota
	KindBool
	KindInt2
	KindInt4
	KindInt8
	KindFloat4
	KindFloat8
	KindNumeric
	KindText
	KindVarchar
	KindChar
	KindBytea
	KindDate
	KindTime
	KindTimestamp
	KindTimestampTZ
	KindInterval
	KindUUID
	KindJSON
	KindJSONB
)

// Layout is how values lie in a vector.
type Layout uint8

// The layouts; the package comment says which types use each.
const (
	LayoutInt64 Layout = iota
	LayoutFloat64
	LayoutInt128
	LayoutBytes
)

// The most decimal digits that every value of an integer layout can hold.
const (
	MaxDigitsInt64  = 18
	MaxDigitsInt128 = 38
)

// Type is a SQL type. Types compare with ==.
type Type struct {
	Kind Kind
	// Digits, when not zero, says that a numeric is fixed-point: every value prints with
	// Scale decimals and has at most Digits digits in all. Statistics may prove fewer digits
	// than were declared, and expressions inherit bounds from their operands.
	Digits uint8
	// Scale is a numeric's count of decimals, where Digits or Width is set.
	Scale int16
	// Width is the declared modifier, or zero for none: the length of a varchar or char, the
	// precision of a numeric, or one more than the fractional digits of a time or timestamp.
	Width int32
}

// The types without modifiers.
var (
	Unknown     = Type{Kind: KindUnknown}
	Bool        = Type{Kind: KindBool}
	Int2        = Type{Kind: KindInt2}
	Int4        = Type{Kind: KindInt4}
	Int8        = Type{Kind: KindInt8}
	Float4      = Type{Kind: KindFloat4}
	Float8      = Type{Kind: KindFloat8}
	Numeric     = Type{Kind: KindNumeric}
	Text        = Type{Kind: KindText}
	Varchar     = Type{Kind: KindVarchar}
	Char        = Type{Kind: KindChar}
	Bytea       = Type{Kind: KindBytea}
	Date        = Type{Kind: KindDate}
	Time        = Type{Kind: KindTime}
	Timestamp   = Type{Kind: KindTimestamp}
	TimestampTZ = Type{Kind: KindTimestampTZ}
	Interval    = Type{Kind: KindInterval}
	UUID        = Type{Kind: KindUUID}
	JSON        = Type{Kind: KindJSON}
	JSONB       = Type{Kind: KindJSONB}
)

// Fixed is the type of numerics known to have the given scale and at most the given digits.
// Where fixed-point cannot hold them it is plain Numeric.
func Fixed(digits, scale int) Type {
	if digits > MaxDigitsInt128 || scale < 0 || scale > MaxDigitsInt128 {
		return Numeric
	}
	return Type{Kind: KindNumeric, Digits: uint8(max(digits, 1)), Scale: int16(scale)}
}

// NumericOf is the declared type numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	t := Fixed(precision, scale)
	t.Width, t.Scale = int32(precision), int16(scale)
	return t
}

// Declared drops what was only derived: it is the type that clients and new tables see.
func (t Type) Declared() Type {
	switch {
	case t.Kind != KindNumeric:
		return t
	case t.Width == 0:
		return Numeric
	}
	return NumericOf(int(t.Width), int(t.Scale))
}

// Layout says how the type's values lie in a vector.
func (t Type) Layout() Layout {
	switch t.Kind {
	case KindFloat4, KindFloat8:
		return LayoutFloat64
	case KindInterval, KindUUID:
		return LayoutInt128
	case KindUnknown, KindText, KindVarchar, KindChar, KindBytea:
		return LayoutBytes
	case KindNumeric:
		if t.Digits == 0 {
			return LayoutBytes
		}
		if t.Digits > MaxDigitsInt64 {
			return LayoutInt128
		}
	}
	if t.Kind.IsNested() {
		return LayoutBytes
	}
	return LayoutInt64
}

// Words is how many 64-bit words a value takes in a vector.
func (t Type) Words() int {
	if t.Layout() == LayoutInt128 {
		return 2
	}
	return 1
}

// Plain reports whether values compare as their layout does: as signed integers or as bytes.
// Package key maps the other types to plain ones.
func (t Type) Plain() bool {
	switch t.Kind {
	case KindFloat4, KindFloat8, KindInterval:
		return false
	case KindNumeric:
		return t.Digits != 0
	case KindChar:
		return t.Width != 0
	}
	return !t.Kind.IsNested()
}

// IsInteger reports whether t is smallint, integer or bigint.
func (t Type) IsInteger() bool { return t.Kind >= KindInt2 && t.Kind <= KindInt8 }

// IsFixed reports whether t is a fixed-point numeric.
func (t Type) IsFixed() bool { return t.Digits != 0 }

// IsString reports whether t is text, varchar or char.
func (t Type) IsString() bool { return t.Kind >= KindText && t.Kind <= KindChar }

var kinds = [...]struct {
	name, catalogName string
	oid, arrayOID     uint32
	size              int16
}{
	KindUnknown:     {"unknown", "unknown", 705, 0, -2},
	KindBool:        {"boolean", "bool", 16, 1000, 1},
	KindInt2:        {"smallint", "int2", 21, 1005, 2},
	KindInt4:        {"integer", "int4", 23, 1007, 4},
	KindInt8:        {"bigint", "int8", 20, 1016, 8},
	KindFloat4:      {"real", "float4", 700, 1021, 4},
	KindFloat8:      {"double precision", "float8", 701, 1022, 8},
	KindNumeric:     {"numeric", "numeric", 1700, 1231, -1},
	KindText:        {"text", "text", 25, 1009, -1},
	KindVarchar:     {"character varying", "varchar", 1043, 1015, -1},
	KindChar:        {"character", "bpchar", 1042, 1014, -1},
	KindBytea:       {"bytea", "bytea", 17, 1001, -1},
	KindDate:        {"date", "date", 1082, 1182, 4},
	KindTime:        {"time without time zone", "time", 1083, 1183, 8},
	KindTimestamp:   {"timestamp without time zone", "timestamp", 1114, 1115, 8},
	KindTimestampTZ: {"timestamp with time zone", "timestamptz", 1184, 1185, 8},
	KindInterval:    {"interval", "interval", 1186, 1187, 16},
	KindUUID:        {"uuid", "uuid", 2950, 2951, 16},
	KindJSON:        {"json", "json", 114, 199, -1},
	KindJSONB:       {"jsonb", "jsonb", 3802, 3807, -1},
}

// String is the name that PostgreSQL's messages use.
func (k Kind) String() string {
	switch {
	case k.IsPolymorphic():
		return k.CatalogName()
	case k.IsArray():
		return k.Scalar().String() + "[]"
	case k.IsMap():
		return "map(text, " + k.Scalar().String() + ")"
	}
	return kinds[k].name
}

// Valid reports whether a stored number is a kind.
func (k Kind) Valid() bool {
	return int(k.Scalar()) < len(kinds) && !k.IsPolymorphic() && (k.IsArray() || k.IsMap() || !k.IsContainer())
}

// CatalogName is the name in pg_type.
func (k Kind) CatalogName() string {
	switch {
	case k == AnyElement.Kind:
		return "anyelement"
	case k == AnyArray.Kind:
		return "anyarray"
	case k.IsArray():
		return "_" + k.Scalar().CatalogName()
	case k.IsMap():
		return "map"
	}
	return kinds[k].catalogName
}

// OID is PostgreSQL's identifier for the type. To clients a map is jsonb.
func (k Kind) OID() uint32 {
	switch {
	case k.IsArray():
		return kinds[k.Scalar()].arrayOID
	case k.IsMap():
		return KindJSONB.OID()
	}
	return kinds[k].oid
}

// Size is PostgreSQL's typlen.
func (k Kind) Size() int16 {
	if k.IsContainer() {
		return -1
	}
	return kinds[k].size
}

// KindByOID finds a kind by PostgreSQL's identifier.
func KindByOID(oid uint32) (Kind, bool) {
	for k := range kinds {
		if kinds[k].oid == oid {
			return Kind(k), true
		}
		if kinds[k].arrayOID == oid && oid != 0 {
			return Kind(k).Array(), true
		}
	}
	return KindUnknown, false
}

// KindByName finds a kind by its name in pg_type.
func KindByName(name string) (Kind, bool) {
	name, isArray := strings.CutPrefix(name, "_")
	for k := range kinds {
		switch {
		case kinds[k].catalogName != name:
		case !isArray:
			return Kind(k), true
		case kinds[k].arrayOID != 0:
			return Kind(k).Array(), true
		}
	}
	return KindUnknown, false
}

// Modifier is PostgreSQL's typmod.
func (t Type) Modifier() int32 {
	const headerBytes = 4
	switch {
	case t.Width == 0:
		return -1
	case t.Kind.IsArray():
		return t.DeclaredElement().Modifier()
	case t.Kind == KindNumeric:
		return (t.Width<<16 | int32(t.Scale)&0x7ff) + headerBytes
	case t.IsString():
		return t.Width + headerBytes
	}
	return t.Width - 1
}

// String spells the declared type as PostgreSQL's format_type does.
func (t Type) String() string {
	switch {
	case t.Width == 0:
		return t.Kind.String()
	case t.Kind.IsArray():
		return t.DeclaredElement().String() + "[]"
	case t.Kind == KindNumeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Width, t.Scale)
	case t.IsString():
		return fmt.Sprintf("%s(%d)", t.Kind, t.Width)
	case t.Kind == KindTimestampTZ:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Width-1)
	}
	return fmt.Sprintf("%s(%d) without time zone", t.Kind.CatalogName(), t.Width-1)
}
