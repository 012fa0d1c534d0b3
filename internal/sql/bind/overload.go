package bind

import (
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// This file follows "Type Conversion" in PostgreSQL's manual.

func kindsOf(operands []operand) []types.Kind {
	kinds := make([]types.Kind, len(operands))
	for i, o := range operands {
		kinds[i] = o.Type.Kind
	}
	return kinds
}

// parameterKind is what f takes at a position. KindUnknown stands for any type.
func parameterKind(f *function.Func, i int) types.Kind { return f.Args[min(i, len(f.Args)-1)].Kind }

// matching keeps the signatures that accept each of the arguments.
func matching(signatures []*function.Func, args []types.Kind, accepts func(arg, parameter types.Kind) bool) (kept []*function.Func) {
	for _, f := range signatures {
		ok := len(args) == len(f.Args) || f.Variadic && len(args) > len(f.Args)
		for i := 0; ok && i < len(args); i++ {
			ok = accepts(args[i], parameterKind(f, i))
		}
		if ok {
			_, ok = elementKind(f, args)
		}
		if ok {
			kept = append(kept, f)
		}
	}
	return kept
}

func isExact(arg, parameter types.Kind) bool { return arg == parameter && arg != types.KindUnknown }

func isCoercible(arg, parameter types.Kind) bool {
	return parameter == types.KindUnknown || parameter.IsPolymorphic() || castsImplicitly(arg, parameter)
}

func exactMatches(signatures []*function.Func, args []types.Kind) []*function.Func {
	return matching(signatures, args, isExact)
}

// bestMatches returns one signature, or none if none fits, or several if the call is ambiguous.
func bestMatches(signatures []*function.Func, args []types.Kind) []*function.Func {
	if exact := exactMatches(signatures, args); len(exact) > 0 {
		return exact
	}
	candidates := matching(signatures, args, isCoercible)
	candidates = keepMost(candidates, args, isExact)
	candidates = keepMost(candidates, args, func(arg, parameter types.Kind) bool {
		return isExact(arg, parameter) || isPreferred(parameter) && categories[parameter] == categories[arg]
	})
	if len(candidates) > 1 {
		candidates = keepLikelyCategories(candidates, args)
	}
	if len(candidates) > 1 {
		// If the known arguments are all of one kind, take the unknown ones to be of it too.
		known := slices.Compact(slices.DeleteFunc(slices.Clone(args), func(k types.Kind) bool { return k == types.KindUnknown }))
		if len(known) == 1 {
			if last := matching(candidates, slices.Repeat(known, len(args)), isCoercible); len(last) == 1 {
				return last
			}
		}
	}
	return candidates
}

// keepMost keeps the candidates that pass a test at the most positions.
func keepMost(candidates []*function.Func, args []types.Kind, test func(arg, parameter types.Kind) bool) (kept []*function.Func) {
	best := 0
	for _, f := range candidates {
		score := 0
		for i, arg := range args {
			if test(arg, parameterKind(f, i)) {
				score++
			}
		}
		if score > best {
			best, kept = score, nil
		}
		if score == best {
			kept = append(kept, f)
		}
	}
	return kept
}

// keepLikelyCategories guesses a category for each unknown argument: string if some candidate takes
// one, else the only one taken. It keeps the candidates that take those, by their preferred types
// if any does.
func keepLikelyCategories(candidates []*function.Func, args []types.Kind) []*function.Func {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if arg != types.KindUnknown {
			continue
		}
		preferred := map[category]bool{}
		likely := categoryString
		for _, f := range candidates {
			likely = categories[parameterKind(f, i)]
			preferred[likely] = preferred[likely] || isPreferred(parameterKind(f, i))
		}
		if _, ok := preferred[categoryString]; ok {
			likely = categoryString
		} else if len(preferred) > 1 {
			return candidates
		}
		kept = slices.DeleteFunc(kept, func(f *function.Func) bool {
			kind := parameterKind(f, i)
			return categories[kind] != likely || preferred[likely] && !isPreferred(kind)
		})
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

func chooseFunction(name string, signatures []*function.Func, args []operand, location int32) *function.Func {
	kinds := kindsOf(args)
	candidates := bestMatches(signatures, kinds)
	if len(candidates) == 1 {
		return candidates[0]
	}
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.String()
	}
	err := sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(names, ", ")).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
	if len(candidates) > 1 {
		err = sqlerr.New(sqlerr.AmbiguousFunction, "function %s(%s) is not unique", name, strings.Join(names, ", ")).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
	}
	panic(err.At(int(location)))
}
