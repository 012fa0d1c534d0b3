package remote

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/aggregate"
	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/exec/join"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/exec/sort"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/field"
)

// A fragment travels as the exported fields of its operators, but for those tagged `remote:"-"`.
// Unlike encoding/gob this keeps pointers shared: a join and a scan meet in a sieve, and an
// expression may be exponentially larger as a tree. A function is its ID, and a sieve has its mesh.

// portable lists what an interface in a fragment can hold.
var portable = []reflect.Type{
	reflect.TypeFor[*scan.Scan](), reflect.TypeFor[*exec.Filter](), reflect.TypeFor[*exec.Project](),
	reflect.TypeFor[*exec.Expand](), reflect.TypeFor[*exec.Union](), reflect.TypeFor[*exec.Limit](),
	reflect.TypeFor[*exec.Measured](), reflect.TypeFor[*join.Join](), reflect.TypeFor[*aggregate.Aggregate](),
	reflect.TypeFor[*sort.Sort](), reflect.TypeFor[*sort.Top](),
	reflect.TypeFor[*exchange.Shuffle](), reflect.TypeFor[*exchange.Given](), reflect.TypeFor[*exchange.Pool](),
}

// revision must grow when a fragment comes to mean something else, or rows are hashed or encoded
// differently, while the operators' fields stay the same.
const revision = 1

// dialect is equal on nodes that can run each other's fragments.
var dialect = sync.OnceValue(func() uint64 {
	h, seen := xxh3.New(), map[reflect.Type]bool{reflect.TypeFor[*function.Func](): true}
	fmt.Fprintln(h, revision)
	for _, t := range append(slices.Clone(portable), reflect.TypeFor[exec.Mesh]()) {
		describe(h, t, seen)
	}
	return h.Sum64()
})

func describe(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	if fmt.Fprintln(w, t, t.Kind()); seen[t] {
		return
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice:
		describe(w, t.Elem(), seen)
	case reflect.Struct:
		for _, i := range sentFields(t) {
			fmt.Fprintln(w, t.Field(i).Name)
			describe(w, t.Field(i).Type, seen)
		}
	}
}

var fieldsByType sync.Map

func sentFields(t reflect.Type) []int {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for i := range t.NumField() {
		if f := t.Field(i); f.IsExported() && f.Tag.Get("remote") != "-" {
			fields = append(fields, i)
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// errNotPortable is the fault of a fragment that only the node which made it can run.
var errNotPortable = sqlerr.New(sqlerr.FeatureNotSupported, "this node cannot run the fragment")

// fragment is a tree of operators, and every struct that it points to, in an order that is the
// same for each copy.
type fragment struct {
	root    exec.Input
	objects []any
}

// objectsOf returns a fragment's objects of one type.
func objectsOf[T any](f *fragment) (found []T) {
	for _, object := range f.objects {
		if match, ok := object.(T); ok {
			found = append(found, match)
		}
	}
	return found
}

type encoder struct {
	fragment
	buf     []byte
	numbers map[any]int
}

func encode(root exec.Input) (_ *fragment, _ []byte, err error) {
	defer sqlerr.Recover(&err)
	e := &encoder{fragment: fragment{root: root}, numbers: map[any]int{}}
	e.write(reflect.ValueOf(&e.root).Elem())
	return &e.fragment, e.buf, nil
}

func (e *encoder) write(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Bool:
		e.buf = append(e.buf, map[bool]byte{true: 1}[v.Bool()])
	case v.CanInt():
		e.buf = binary.AppendVarint(e.buf, v.Int())
	case v.CanUint():
		e.buf = binary.AppendUvarint(e.buf, v.Uint())
	case v.CanFloat():
		e.buf = binary.AppendUvarint(e.buf, math.Float64bits(v.Float()))
	case v.Kind() == reflect.String:
		e.buf = field.AppendSized(e.buf, v.String())
	case v.Kind() == reflect.Struct:
		for _, i := range sentFields(v.Type()) {
			e.write(v.Field(i))
		}
	case v.IsNil():
		e.buf = append(e.buf, 0)
	case v.Kind() == reflect.Slice:
		if e.buf = field.AppendCount(e.buf, v.Len()+1); v.Type().Elem().Kind() == reflect.Uint64 {
			e.buf = append(e.buf, bytesOf(v)...)
			return
		}
		for i := range v.Len() {
			e.write(v.Index(i))
		}
	case v.Kind() == reflect.Interface:
		i := slices.Index(portable, v.Elem().Type())
		if i < 0 {
			panic(errNotPortable)
		}
		e.buf = field.AppendCount(e.buf, i+1)
		e.write(v.Elem())
	default:
		e.writePointer(v)
	}
}

// bytesOf views a slice of uint64, such as a large bitmap.
func bytesOf(words reflect.Value) []byte {
	return memory.View[byte](words.Convert(reflect.TypeFor[[]uint64]()).Interface().([]uint64))
}

func (e *encoder) writePointer(v reflect.Value) {
	object := v.Interface()
	if number := e.numbers[object]; number > 0 {
		e.buf = field.AppendCount(e.buf, number)
		return
	}
	e.objects = append(e.objects, object)
	e.numbers[object], e.buf = len(e.objects), field.AppendCount(e.buf, len(e.objects))
	if f, ok := object.(*function.Func); ok {
		if e.buf = field.AppendSized(e.buf, f.ID()); f.ID() == "" {
			panic(errNotPortable)
		}
		return
	}
	e.write(v.Elem())
	if sieve, ok := object.(*exec.Sieve); ok {
		e.write(reflect.ValueOf(sieve.Mesh()))
	}
}

type decoder struct {
	fragment
	field.Reader
}

func decode(data []byte) (*fragment, error) {
	d := &decoder{Reader: field.NewReader(data)}
	d.read(reflect.ValueOf(&d.root).Elem())
	if err := d.End(); err != nil {
		return nil, errors.Join(errNotPortable, err)
	}
	return &d.fragment, nil
}

func (d *decoder) read(v reflect.Value) {
	switch {
	case d.Err() != nil:
	case v.Kind() == reflect.Bool:
		v.SetBool(d.Byte() != 0)
	case v.CanInt():
		v.SetInt(d.Varint())
	case v.CanUint():
		v.SetUint(d.Uvarint())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.Uvarint()))
	case v.Kind() == reflect.String:
		v.SetString(string(d.Sized()))
	case v.Kind() == reflect.Struct:
		for _, i := range sentFields(v.Type()) {
			d.read(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		d.readSlice(v)
	case v.Kind() == reflect.Interface:
		if i := d.Count("the kind of an operator", 0, len(portable)); i > 0 {
			held := reflect.New(portable[i-1]).Elem()
			d.read(held)
			v.Set(held)
		}
	default:
		d.readPointer(v)
	}
}

func (d *decoder) readSlice(v reflect.Value) {
	n := d.Count("the length of a list", 0, d.Len()+1) - 1
	if n < 0 {
		return
	}
	if v.Set(reflect.MakeSlice(v.Type(), n, n)); v.Type().Elem().Kind() == reflect.Uint64 {
		copy(bytesOf(v), d.Bytes(8*n))
		return
	}
	for i := range n {
		d.read(v.Index(i))
	}
}

func (d *decoder) readPointer(v reflect.Value) {
	switch number := d.Count("the number of an object", 0, len(d.objects)+1); {
	case number == 0:
	case number <= len(d.objects):
		v.Set(reflect.ValueOf(d.objects[number-1]))
	case v.Type() == reflect.TypeFor[*function.Func]():
		id := string(d.Sized())
		if v.Set(reflect.ValueOf(function.ByID(id))); v.IsNil() {
			d.Fail("the function %s is unknown", id)
		}
		d.objects = append(d.objects, v.Interface())
	default:
		v.Set(reflect.New(v.Type().Elem()))
		d.objects = append(d.objects, v.Interface())
		d.read(v.Elem())
		if sieve, ok := v.Interface().(*exec.Sieve); ok {
			var mesh *exec.Mesh
			d.read(reflect.ValueOf(&mesh).Elem())
			sieve.Set(mesh)
		}
	}
}
