// Package dtype defines element types, scalars and the rules that promote them.
package dtype

// DType is the type of a tensor's elements.
type DType uint8

// The element types. None stands for "not given" where a dtype is optional.
const (
	None DType = iota
	Bool
	Uint8
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
	Complex64
	Complex128
)

var table = [...]struct {
	name string
	size int
}{
	None:       {"none", 0},
	Bool:       {"bool", 1},
	Uint8:      {"uint8", 1},
	Int8:       {"int8", 1},
	Int16:      {"int16", 2},
	Int32:      {"int32", 4},
	Int64:      {"int64", 8},
	Float16:    {"float16", 2},
	BFloat16:   {"bfloat16", 2},
	Float32:    {"float32", 4},
	Float64:    {"float64", 8},
	Complex64:  {"complex64", 8},
	Complex128: {"complex128", 16},
}

// All returns every element type.
func All() []DType {
	return append(Reals(), Complex64, Complex128)
}

// Reals returns the element types that are not complex.
func Reals() []DType {
	return []DType{Bool, Uint8, Int8, Int16, Int32, Int64, Float16, BFloat16, Float32, Float64}
}

// String returns a name such as "float32".
func (d DType) String() string { return table[d].name }

// Size returns the bytes that one element takes.
func (d DType) Size() int { return table[d].size }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d >= Float16 && d <= Float64 }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

// IsInexact reports whether d is a floating-point or a complex type: one that can have gradients.
func (d DType) IsInexact() bool { return d >= Float16 && d <= Complex128 }

// Real returns the type of a complex type's parts, and any other type itself.
func (d DType) Real() DType {
	switch d {
	case Complex64:
		return Float32
	case Complex128:
		return Float64
	default:
		return d
	}
}

// Complex returns the smallest complex type that holds d.
func (d DType) Complex() DType {
	if d.Real() == Float64 {
		return Complex128
	}
	return Complex64
}

// IsInteger reports whether d is an integer type. Bool is not.
func (d DType) IsInteger() bool { return d >= Uint8 && d <= Int64 }

// IsSigned reports whether d holds negative values.
func (d DType) IsSigned() bool { return d > Uint8 }

// Or returns d, or fallback if d is None.
func (d DType) Or(fallback DType) DType {
	if d == None {
		return fallback
	}
	return d
}

// Compute returns the type that kernels calculate in for elements of type d:
// Int64 for Bool and the integers, Float32 for the half types, otherwise d.
func (d DType) Compute() DType {
	switch {
	case d <= Int64:
		return Int64
	case d <= Float32:
		return Float32
	}
	return d
}

// Range returns the least and the greatest value of Bool or an integer type.
func (d DType) Range() (low, high int64) {
	switch d {
	case Bool:
		return 0, 1
	case Uint8:
		return 0, 255
	}
	low = -1 << (8*d.Size() - 1)
	return low, ^low
}

// Element lists the Go types that have a DType.
type Element interface {
	bool | uint8 | int8 | int16 | int32 | int64 | Half | Brain | float32 | float64 | complex64 | complex128
}

// Of returns the DType of a Go type.
func Of[T Element]() DType {
	var zero T
	switch any(zero).(type) {
	case bool:
		return Bool
	case uint8:
		return Uint8
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case Half:
		return Float16
	case Brain:
		return BFloat16
	case float32:
		return Float32
	case complex64:
		return Complex64
	case complex128:
		return Complex128
	}
	return Float64
}
