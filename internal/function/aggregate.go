package function

import "github.com/basalt/basalt/internal/types"

// Aggregate is one of the folds that the executor runs. SQL's other aggregates are expressions
// over these: avg is a sum divided by a count.
type Aggregate uint8

// The folds. All but CountRows skip NULLs, and all but the counts give NULL for no rows.
const (
	CountRows Aggregate = iota
	Count
	Sum
	Min
	Max
	// AnyRow is the value in some row of the group.
	AnyRow
	// Deviance is the sum of the squares by which floats differ from their mean.
	Deviance
	// Concatenate joins values of type bytea, in any order.
	Concatenate
)

func (a Aggregate) String() string {
	return [...]string{"count", "count", "sum", "min", "max", "any_value", "deviance", "concatenate"}[a]
}

// sumGrowthDigits bounds how much a sum outgrows its terms: a query sums fewer than 10^18 rows.
const sumGrowthDigits = 18

// Result is the fold's type for an argument of type arg. Sum takes a number or an interval.
func (a Aggregate) Result(arg types.Type) types.Type {
	switch {
	case a == CountRows || a == Count:
		return types.Int8
	case a == Deviance:
		return types.Float8
	case a != Sum:
		return arg
	case arg.Kind == types.KindInt2 || arg.Kind == types.KindInt4:
		return types.Int8
	case arg.Kind == types.KindInt8:
		return types.Fixed(types.MaxDigitsInt64+1+sumGrowthDigits, 0)
	case arg.IsFixed():
		return types.Fixed(int(arg.Digits)+sumGrowthDigits, int(arg.Scale))
	}
	return types.Type{Kind: arg.Kind}
}
