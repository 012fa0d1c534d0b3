// Package jsonb is the stored form of jsonb, its text, and what is defined on it.
//
// A value is a byte with the version in its high half and the Kind in its low half, and then a
// string's bytes, a number as package numeric encodes it, or a list of package nested: an array's
// values, or an object's keys and values in turn. Each part of a value is so a value itself.
package jsonb

import (
	"bytes"
	"strconv"

	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/types/numeric"
)

// Kind is a type of JSON. Kinds are stored, and are in PostgreSQL's sort order.
type Kind byte

// The kinds.
const (
	Null Kind = iota
	String
	Number
	False
	True
	Array
	Object
)

const version = 1

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "boolean", "array", "object"}[k]
}

// Begin starts a value of this kind, whose body the caller appends.
func (k Kind) Begin(b *nested.Builder) nested.Mark {
	b.Buf = append(b.Buf, version<<4|byte(k))
	return b.Open()
}

// Value is a stored value. Lookups return nil for what is absent.
type Value []byte

// Kind is the value's type. The empty string, which a dictionary may hold for NULL rows, is null.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	if v[0]>>4 != version {
		panic(nested.ErrVersion)
	}
	return Kind(v[0] & 15)
}

// Body is a string's bytes or a number's encoding.
func (v Value) Body() []byte { return v[1:] }

// Items opens an array or object.
func (v Value) Items() nested.List { return nested.Open(v[1:]) }

// Field is an object's value for a key.
func (v Value) Field(key []byte) Value {
	if v.Kind() != Object {
		return nil
	}
	items := v.Items()
	value, _ := items.Find(key)
	return value
}

// Element is an array's element, counted from zero or, if negative, from the end.
func (v Value) Element(i int) Value {
	if v.Kind() != Array {
		return nil
	}
	items := v.Items()
	if i < 0 {
		i += items.Len()
	}
	if i < 0 || i >= items.Len() {
		return nil
	}
	return items.At(i)
}

// Step follows one step of a path: a key or, in an array, an index.
func (v Value) Step(step []byte) Value {
	if v.Kind() != Array {
		return v.Field(step)
	}
	if i, ok := Index(step); ok {
		return v.Element(i)
	}
	return nil
}

// Index reads a step of a path as an index.
func Index(step []byte) (int, bool) {
	i, err := strconv.ParseInt(string(bytes.TrimLeft(step, numeric.Spaces)), 10, 32)
	return int(i), err == nil
}

// Has reports whether a string is a key of an object, an element of an array, or the value itself.
func (v Value) Has(s []byte) bool {
	is := func(v Value) bool { return v.Kind() == String && bytes.Equal(v.Body(), s) }
	if v.Kind() == Array {
		return v.anyItem(is)
	}
	return is(v) || v.Field(s) != nil
}

func (v Value) anyItem(test func(Value) bool) bool {
	items := v.Items()
	for i := range items.Len() {
		if test(items.At(i)) {
			return true
		}
	}
	return false
}

// Contains is the operator @>.
func (v Value) Contains(part Value) bool {
	if v.Kind() == Array && part.Kind() < Array { // Only at the top does an array contain a scalar.
		return v.anyItem(func(item Value) bool { return item.covers(part) })
	}
	return v.covers(part)
}

func (v Value) covers(part Value) bool {
	switch kind := v.Kind(); {
	case kind != part.Kind():
		return false
	case kind == Number:
		return bytes.Equal(v, part) || numeric.Decode(v.Body()).Compare(numeric.Decode(part.Body())) == 0
	case kind == Array:
		return v.coversElements(part)
	case kind == Object:
		wanted := part.Items()
		for i := 0; i < wanted.Len(); i += 2 {
			if value := v.Field(wanted.At(i)); value == nil || !value.covers(wanted.At(i+1)) {
				return false
			}
		}
		return true
	}
	return bytes.Equal(v, part)
}

// maxSearched is the most elements that are each searched for, rather than looked up in a set.
const maxSearched = 16

func (v Value) coversElements(part Value) bool {
	var present map[string]bool
	if wanted := part.Items(); wanted.Len() > maxSearched {
		present = map[string]bool{}
		for items, i := v.Items(), 0; i < items.Len(); i++ {
			present[string(items.At(i))] = true
		}
	}
	return !part.anyItem(func(wanted Value) bool {
		return !present[string(wanted)] && !v.anyItem(func(item Value) bool { return item.covers(wanted) })
	})
}

// CheckDepth refuses a value that was built up past MaxDepth, whose text could not be read back.
func (v Value) CheckDepth() error {
	if v.deeperThan(MaxDepth) {
		return errTooDeep
	}
	return nil
}

func (v Value) deeperThan(levels int) bool {
	const leastBytesPerLevel = 3
	if v.Kind() < Array || len(v) < leastBytesPerLevel*levels {
		return false
	}
	items, stride := v.Items(), 1
	if v.Kind() == Object {
		stride = 2
	}
	for i := stride - 1; levels > 0 && i < items.Len(); i += stride {
		if Value(items.At(i)).deeperThan(levels - 1) {
			return true
		}
	}
	return levels == 0
}
