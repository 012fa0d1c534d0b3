package bind

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
)

// elementKind is the kind of element that a signature's polymorphic parameters take from a call's
// arguments. It reports whether they agree on one, as they do if it has no such parameters.
func elementKind(f *function.Func, args []types.Kind) (element types.Kind, ok bool) {
	polymorphic := false
	for i, arg := range args {
		parameter := parameterKind(f, i)
		if parameter == types.KindUnknown && f.NoArrays && arg.IsArray() {
			return element, false
		}
		if polymorphic = polymorphic || parameter.IsPolymorphic(); !parameter.IsPolymorphic() || arg == types.KindUnknown {
			continue
		}
		switch next := arg.Scalar(); {
		case parameter.Instance(next) != arg:
			return element, false
		case element == types.KindUnknown || element == next:
			element = next
		case !f.Compatible:
			return element, false
		case castsImplicitly(element, next) && !castsImplicitly(next, element):
			element = next
		case !castsImplicitly(next, element):
			return element, false
		}
	}
	return element, !polymorphic || element != types.KindUnknown
}
