// Package function is the registry of SQL functions, operators and casts. Each is declared once,
// with its signature, its description and its kernel. The families live in packages below this
// one, and package builtin imports them all.
package function

import (
	"fmt"
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Kernel computes one call over a batch. The arguments are flat, and of equal length with out,
// which was Reset to the result type. For a strict function, out is already NULL wherever an
// argument is; such rows hold arbitrary values and must not raise errors. A kernel writes into
// out.Words, and may point out.Data at an argument's. It runs on one goroutine, so it may keep
// scratch space between calls.
type Kernel func(args []*vector.Vector, out *vector.Vector) error

// Test is the kernel of a strict boolean function: it clears the rows of keep where the function
// is false. Rows with a NULL argument are already clear, and clear rows must not raise errors.
type Test func(args []*vector.Vector, keep vector.Mask) error

// Set is the rows that a set-returning function gives for one list of arguments.
type Set interface {
	Len() int64
	// Fill writes out.Len rows, starting at row from, into a vector that was Reset.
	// Calls may overlap.
	Fill(from int64, out *vector.Vector) error
}

// Call is what is known about one use of a function before any row is seen.
type Call struct {
	Args   []types.Type
	Result types.Type
	// Consts has the value of each argument that is a constant, and nil for the others.
	Consts []*types.Value
	Env    *types.Env
}

// Func is one signature of a function or operator. Exactly one of Kernel, Test and Rows is set.
type Func struct {
	// Name is lower case, or an operator's symbol as PostgreSQL's parser gives it.
	Name string
	// Args are matched by kind alone: a fixed-point numeric or a char(n) arrives as it is.
	// KindUnknown accepts any type. Those of types.AnyArray, AnyMap and AnyElement, here and in
	// Result, share one kind of element.
	Args []types.Type
	// Compatible casts those elements to a common kind. Otherwise they must be of the same.
	Compatible bool
	// NoArrays keeps KindUnknown from accepting an array.
	NoArrays bool
	// Variadic repeats the last argument one or more times.
	Variadic bool
	Result   types.Type
	// Doc is one sentence for the reference.
	Doc string

	// Resolve, if set, refines Result, such as to a fixed-point type. It may also replace
	// call.Args with other types of the same kinds, to which the arguments are then cast.
	Resolve func(call *Call)
	// Kernel and Test prepare one worker's kernel.
	Kernel func(call *Call) (Kernel, error)
	Test   func(call *Call) (Test, error)
	// Rows makes the function set-returning. No argument is NULL.
	Rows func(call *Call, args []types.Value) (Set, error)
	// Column, if set, names the column of those rows in FROM.
	Column string
	// Bounds, if set, maps inclusive bounds on the arguments to bounds on the result, where all
	// have layout Int64 or are constants. It returns false if it knows none.
	Bounds func(call *Call, lo, hi []int64) (resultLo, resultHi int64, ok bool)

	// CalledOnNull is set if a NULL argument need not give NULL. Otherwise the function is strict.
	CalledOnNull bool
	// Local is set if the kernel reads the session's settings, which other nodes do not have.
	Local bool
	// Volatile is set if equal arguments may give different results within one statement.
	Volatile bool
	// Total is set if no argument makes the kernel fail, so that it may run on rows that the
	// query would not have shown it.
	Total bool
	// TotalFor, if set, says so of some calls, such as those with a constant and valid pattern.
	TotalFor func(call *Call) bool
}

// IsTotal reports whether no row can make a call fail.
func (f *Func) IsTotal(call *Call) bool { return f.Total || f.TotalFor != nil && f.TotalFor(call) }

var registry = map[string][]*Func{}

// Register adds signatures. It is called only while the program initialises.
func Register(funcs ...*Func) {
	for _, f := range funcs {
		registry[f.Name] = append(registry[f.Name], f)
		Identify(fmt.Sprint(f.Name, f.Args, f.Variadic), f)
	}
}

var byID, ids = map[string]*Func{}, map[*Func]string{}

// Identify gives a function an ID that is the same on every node, and returns it. Register does so
// itself; this is for the functions that SQL cannot name. It is called only while the program initialises.
func Identify(id string, f *Func) *Func {
	if byID[id] != nil {
		panic("two functions have the ID " + id)
	}
	byID[id], ids[f] = f, id
	return f
}

// ID names f to other nodes, or is empty if they cannot run it.
func (f *Func) ID() string {
	if f.Local {
		return ""
	}
	return ids[f]
}

// ByID undoes ID. It returns nil for a function that this node lacks.
func ByID(id string) *Func { return byID[id] }

// Lookup returns the signatures of a name.
func Lookup(name string) []*Func { return registry[name] }

// Names lists the registry in order.
func Names() []string { return slices.Sorted(maps.Keys(registry)) }

// Stateless adapts a kernel that needs no preparation.
func Stateless(k Kernel) func(*Call) (Kernel, error) {
	return func(*Call) (Kernel, error) { return k, nil }
}
