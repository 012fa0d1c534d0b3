package types

import (
	"math"
	"time"
)

// Value is one value in the layout of a type that is kept beside it. Values compare with ==
// by representation; package key compares them by meaning.
type Value struct {
	Null bool
	// Word is an Int64, the bits of a Float64, or the low half of an Int128.
	Word int64
	// High is the high half of an Int128.
	High  int64
	Bytes string
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// IntValue is a value of layout Int64.
func IntValue(i int64) Value { return Value{Word: i} }

// FloatValue is a value of layout Float64.
func FloatValue(f float64) Value { return Value{Word: int64(math.Float64bits(f))} }

// WideValue is a value of layout Int128.
func WideValue(w Int128) Value { return Value{Word: int64(w.Lo), High: w.Hi} }

// BytesValue is a value of layout Bytes.
func BytesValue(s string) Value { return Value{Bytes: s} }

// BoolValue is a boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{Word: 1}
	}
	return Value{}
}

// Float reads a value of layout Float64.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Word)) }

// Wide reads a value of layout Int128.
func (v Value) Wide() Int128 { return Int128{Lo: uint64(v.Word), Hi: v.High} }

// Env is what a value's meaning may depend on besides the value. It is fixed for a statement.
type Env struct {
	Zone *time.Location
	// TransactionTime and StatementTime are timestamptz values.
	TransactionTime, StatementTime int64
	// DayFirst reads 01/02/2024 as the first of February, as DateStyle DMY does.
	DayFirst bool
	// ExtraFloatDigits is PostgreSQL's setting: above zero, floats print their shortest exact form.
	ExtraFloatDigits int
	// Setting reads a session setting by its lower-case name. It may be called concurrently.
	Setting func(name string) (value string, ok bool)
	// Done is closed when the statement is cancelled, so that a function which waits can stop.
	// A session sets it to the Done channel of each statement's context.
	Done <-chan struct{}

	User, Database, Schema string
	BackendID              int32
}

// DefaultEnv is the environment of work that belongs to no session.
func DefaultEnv() *Env {
	return &Env{Zone: time.UTC, ExtraFloatDigits: 1, Setting: func(string) (string, bool) { return "", false }}
}
