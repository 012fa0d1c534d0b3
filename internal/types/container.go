package types

// An array's or a map's kind is that of its elements with one of these bits. Its modifiers are
// those of its elements too.
const (
	arrayBit Kind = 0x40
	mapBit   Kind = 0x80
)

// These stand in signatures only. Within one call they all have the same kind of element.
var (
	AnyArray   = Type{Kind: arrayBit}
	AnyMap     = Type{Kind: mapBit}
	AnyElement = Type{Kind: arrayBit | mapBit}
)

// IsPolymorphic reports whether k is that of AnyArray, AnyMap or AnyElement.
func (k Kind) IsPolymorphic() bool { return k != KindUnknown && k.Scalar() == KindUnknown }

// IsArray reports whether k is an array.
func (k Kind) IsArray() bool { return k&(arrayBit|mapBit) == arrayBit }

// IsMap reports whether k is a map, whose keys are always text.
func (k Kind) IsMap() bool { return k&(arrayBit|mapBit) == mapBit }

// IsContainer reports whether k is an array or a map.
func (k Kind) IsContainer() bool { return k != k.Scalar() }

// IsNested reports whether k is a container, json or jsonb.
func (k Kind) IsNested() bool { return k.IsContainer() || k == KindJSON || k == KindJSONB }

// IsComparable reports whether values of k have equality and order, which json lacks.
func (k Kind) IsComparable() bool { return k.Scalar() != KindJSON }

// Scalar is the kind of a container's elements, and otherwise k itself.
func (k Kind) Scalar() Kind { return k &^ (arrayBit | mapBit) }

// Array is the kind of arrays of a scalar kind.
func (k Kind) Array() Kind { return k | arrayBit }

// Map is the kind of maps from text to a scalar kind.
func (k Kind) Map() Kind { return k | mapBit }

// Instance is what a signature's kind stands for in a call with the given elements.
func (k Kind) Instance(element Kind) Kind {
	switch {
	case k == AnyElement.Kind:
		return element
	case k.IsPolymorphic():
		return k | element
	}
	return k
}

// ArrayOf is the type of arrays whose elements are declared to have type t.
func ArrayOf(t Type) Type {
	t = t.Declared()
	return Type{Kind: t.Kind.Array(), Scale: t.Scale, Width: t.Width}
}

// Element is the type in which a container holds its elements: one without modifiers.
func (t Type) Element() Type { return Type{Kind: t.Kind.Scalar()} }

// DeclaredElement is the type that a container's elements must fit.
func (t Type) DeclaredElement() Type {
	t.Kind = t.Kind.Scalar()
	return t.Declared()
}
