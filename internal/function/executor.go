package function

import (
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Scalar is a fixed-width layout.
type Scalar interface{ int64 | float64 | types.Int128 }

// Values views a flat vector in its layout.
func Values[T Scalar](v *vector.Vector) []T { return memory.View[T](v.Words) }

// EachRow makes a strict kernel from a function that writes one row of out.
// These executors cost a call for each row; the hottest operators have loops of their own.
func EachRow(f func(args []*vector.Vector, out *vector.Vector, row int) error) Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		for row := range out.Len {
			if out.IsNull(row) {
				continue
			}
			if err := f(args, out, row); err != nil {
				return err
			}
		}
		return nil
	}
}

// Unary makes a strict kernel from a function of one value.
func Unary[A, R Scalar](f func(A) (R, error)) Kernel {
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		results := Values[R](out)
		for row, a := range Values[A](args[0]) {
			if out.IsNull(row) {
				continue
			}
			if results[row], err = f(a); err != nil {
				return err
			}
		}
		return nil
	}
}

// Binary makes a strict kernel from a function of two values.
func Binary[A, B, R Scalar](f func(A, B) (R, error)) Kernel {
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		bs, results := Values[B](args[1]), Values[R](out)
		for row, a := range Values[A](args[0]) {
			if out.IsNull(row) {
				continue
			}
			if results[row], err = f(a, bs[row]); err != nil {
				return err
			}
		}
		return nil
	}
}

// Appending makes a strict kernel from a function that appends one row's string to dst.
// The kernel has scratch space, so make one for each worker.
func Appending(f func(dst []byte, args []*vector.Vector, row int) ([]byte, error)) Kernel {
	var buf []byte
	return EachRow(func(args []*vector.Vector, out *vector.Vector, row int) (err error) {
		if buf, err = f(buf[:0], args, row); err == nil {
			out.SetBytes(row, buf)
		}
		return err
	})
}
