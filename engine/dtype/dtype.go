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
	Uint16
	Uint32
	Uint64
	Complex32
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Float8E8M0FNU
)

// category orders the kinds of number: a higher one can hold a lower one's values.
type category uint8

const (
	truth category = iota + 1
	integer
	floating
	complexNumber
)

// table has an entry for every uint8, so that a look-up needs no bounds check.
var table = [1 << 8]struct {
	name     string
	size     uint8
	category category
	signed   bool
	compute  DType
	// digits is how many binary digits of a value the type keeps, not counting the sign.
	digits uint8
}{
	None:           {"none", 0, 0, false, Int64, 0},
	Bool:           {"bool", 1, truth, false, Int64, 1},
	Uint8:          {"uint8", 1, integer, false, Int64, 8},
	Uint16:         {"uint16", 2, integer, false, Int64, 16},
	Uint32:         {"uint32", 4, integer, false, Int64, 32},
	Uint64:         {"uint64", 8, integer, false, Int64, 64},
	Int8:           {"int8", 1, integer, true, Int64, 7},
	Int16:          {"int16", 2, integer, true, Int64, 15},
	Int32:          {"int32", 4, integer, true, Int64, 31},
	Int64:          {"int64", 8, integer, true, Int64, 63},
	Float8E4M3FN:   {"float8_e4m3fn", 1, floating, true, Float32, 4},
	Float8E4M3FNUZ: {"float8_e4m3fnuz", 1, floating, true, Float32, 4},
	Float8E5M2:     {"float8_e5m2", 1, floating, true, Float32, 3},
	Float8E5M2FNUZ: {"float8_e5m2fnuz", 1, floating, true, Float32, 3},
	Float8E8M0FNU:  {"float8_e8m0fnu", 1, floating, false, Float32, 1},
	Float16:        {"float16", 2, floating, true, Float32, 11},
	BFloat16:       {"bfloat16", 2, floating, true, Float32, 8},
	Float32:        {"float32", 4, floating, true, Float32, 24},
	Float64:        {"float64", 8, floating, true, Float64, 53},
	Complex32:      {"complex32", 4, complexNumber, true, Complex64, 11},
	Complex64:      {"complex64", 8, complexNumber, true, Complex64, 24},
	Complex128:     {"complex128", 16, complexNumber, true, Complex128, 53},
}

// All returns every element type but the [Limited] ones.
func All() []DType {
	return append(Reals(), Complex64, Complex128)
}

// Reals returns those of All that are not complex.
func Reals() []DType {
	return []DType{Bool, Uint8, Int8, Int16, Int32, Int64, Float16, BFloat16, Float32, Float64}
}

// Limited returns the element types that serve mostly for storage. Not every operator takes them, and
// [Promote] refuses to mix some of them with others.
func Limited() []DType {
	return []DType{Uint16, Uint32, Uint64, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float8E8M0FNU, Complex32}
}

// String returns a name such as "float32".
func (d DType) String() string { return table[d].name }

// Size returns the bytes that one element takes.
func (d DType) Size() int { return int(table[d].size) }

// Digits returns how many binary digits of a value d keeps, not counting the sign.
func (d DType) Digits() int { return int(table[d].digits) }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return table[d].category == floating }

// IsFloat8 reports whether d is a floating-point type of one byte.
func (d DType) IsFloat8() bool { return d.IsFloat() && d.Size() == 1 }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return table[d].category == complexNumber }

// IsInexact reports whether d is a floating-point or a complex type: one that can have gradients.
func (d DType) IsInexact() bool { return table[d].category >= floating }

// IsInteger reports whether d is an integer type. Bool is not.
func (d DType) IsInteger() bool { return table[d].category == integer }

// IsSigned reports whether d holds negative values.
func (d DType) IsSigned() bool { return table[d].signed }

// Real returns the type of a complex type's parts, and any other type itself.
func (d DType) Real() DType {
	switch d {
	case Complex32:
		return Float16
	case Complex64:
		return Float32
	case Complex128:
		return Float64
	default:
		return d
	}
}

// Complex returns the complex type whose parts are of d's type, or Complex64 if there is none.
func (d DType) Complex() DType {
	switch d.Real() {
	case Float16:
		return Complex32
	case Float64:
		return Complex128
	default:
		return Complex64
	}
}

// Or returns d, or fallback if d is None.
func (d DType) Or(fallback DType) DType {
	if d == None {
		return fallback
	}
	return d
}

// Compute returns the type that kernels calculate in for elements of type d: Int64 for Bool and the
// integers, single precision for the narrower floating and complex types, otherwise d. A Uint64 keeps
// its bits in an Int64, so what depends on its order needs a kernel of its own.
func (d DType) Compute() DType { return table[d].compute }

// Range returns the least and the greatest value of Bool or an integer type, as far as int64 reaches.
func (d DType) Range() (low, high int64) {
	high = 1<<min(d.Digits(), 63) - 1
	if d.IsSigned() {
		low = ^high
	}
	return low, high
}

// Element lists the Go types that have a DType.
type Element interface {
	bool | uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64 | Half | Brain | float32 | float64 | complex64 | complex128
}

// Of returns the DType of a Go type.
func Of[T Element]() DType {
	var zero T
	switch any(zero).(type) {
	case bool:
		return Bool
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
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
