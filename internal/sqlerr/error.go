// Package sqlerr is the error that reaches a client: a SQLSTATE, a message and a place.
//
// There are three kinds. A user's mistake has its PostgreSQL code. Damaged storage is
// DataCorrupted. Anything else is our bug, and is reported as Internal.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Error carries the fields of a PostgreSQL ErrorResponse.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where names the place in the data, such as a file, line and column.
	Where string
	// Position is the byte offset in the query text plus one, or zero if unknown.
	Position int

	cause error
}

// New formats an error. A %w verb keeps the cause for errors.Is.
func New(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// Unsupported refuses a feature, which the format names.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

func (e *Error) Error() string {
	if e.Where != "" {
		return e.Message + " (" + e.Where + ")"
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.cause }

// At returns a copy that points at a zero-based byte offset in the query text,
// unless the error has a position already or the offset is negative.
func (e Error) At(offset int) *Error {
	if e.Position == 0 && offset >= 0 {
		e.Position = offset + 1
	}
	return &e
}

// WithHint returns a copy that advises the user.
func (e Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return &e
}

// WithDetail returns a copy with a secondary message.
func (e Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return &e
}

// In returns a copy that names the place in the data.
func (e Error) In(format string, args ...any) *Error {
	e.Where = fmt.Sprintf(format, args...)
	return &e
}

// From gives any non-nil error its client-facing form.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return New(QueryCanceled, "canceling statement due to user request")
	}
	return New(Internal, "%w", err)
}

// Is reports whether err has the given code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// Recover, deferred at the top of a goroutine, turns a panic into *err. A panic with an
// *Error is a deliberate unwind; any other is a bug and is logged with its stack.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		slog.Error("internal error", "panic", cause, "stack", string(debug.Stack()))
		*err = New(Internal, "internal error: %v", cause)
	}
}
