package dtype

import (
	"math"
	"strconv"
	"unsafe"
)

// Scalar is a plain number: a bool, an int64, a uint64 beyond that, a float64 or a complex128.
// The zero Scalar stands for "not given" where a number is optional.
type Scalar struct {
	bits      uint64
	imaginary float64
	kind      DType
}

// Truth returns a bool as a Scalar.
func Truth(v bool) Scalar {
	if v {
		return Scalar{bits: 1, kind: Bool}
	}
	return Scalar{bits: 0, kind: Bool}
}

// Int returns an integer as a Scalar.
func Int[T int | int64](v T) Scalar { return Scalar{bits: uint64(v), kind: Int64} }

// Uint returns an unsigned integer as a Scalar, of dtype Uint64 only if no int64 holds it.
func Uint(v uint64) Scalar {
	if v > math.MaxInt64 {
		return Scalar{bits: v, kind: Uint64}
	}
	return Int(int64(v))
}

// Float returns a float64 as a Scalar.
func Float(v float64) Scalar { return Scalar{bits: math.Float64bits(v), kind: Float64} }

// Complex returns a complex128 as a Scalar.
func Complex(v complex128) Scalar { return Scalar{math.Float64bits(real(v)), imag(v), Complex128} }

// DType returns Bool, Int64, Uint64, Float64 or Complex128, or None for the zero Scalar.
func (s Scalar) DType() DType { return s.kind }

// Given reports whether s holds a number.
func (s Scalar) Given() bool { return s.kind != None }

// Complex returns s as a complex128.
func (s Scalar) Complex() complex128 { return complex(s.Float(), s.imaginary) }

// Float returns s, or its real part, as a float64.
func (s Scalar) Float() float64 {
	if s.kind.IsInexact() {
		return math.Float64frombits(s.bits)
	}
	if s.kind == Uint64 {
		return float64(s.bits)
	}
	return float64(int64(s.bits))
}

// Int returns s truncated to an int64. A Uint64 wraps around.
func (s Scalar) Int() int64 {
	if s.kind.IsInexact() {
		return int64(math.Float64frombits(s.bits))
	}
	return int64(s.bits)
}

// Uint returns s truncated to a uint64. A negative number wraps around.
func (s Scalar) Uint() uint64 {
	if s.kind.IsInexact() && s.Float() >= 0x1p63 {
		return uint64(int64(s.Float()-0x1p63)) ^ 1<<63
	}
	return uint64(s.Int())
}

// Bool reports whether s is not zero.
func (s Scalar) Bool() bool { return s.Complex() != 0 }

func (s Scalar) String() string {
	switch s.kind {
	case None:
		return "none"
	case Bool:
		return strconv.FormatBool(s.Bool())
	case Int64:
		return strconv.FormatInt(s.Int(), 10)
	case Uint64:
		return strconv.FormatUint(s.bits, 10)
	case Complex128:
		return strconv.FormatComplex(s.Complex(), 'g', -1, 128)
	}
	return strconv.FormatFloat(s.Float(), 'g', -1, 64)
}

// As returns the value that s has after being stored as a d: rounded, truncated or wrapped.
func (s Scalar) As(d DType) Scalar {
	var element complex128
	s.Store(d, unsafe.Pointer(&element))
	return Load(d, unsafe.Pointer(&element))
}

// Fits reports whether s is within d's range. As in PyTorch, a negative integer fits
// an unsigned type if its magnitude does, and infinities and NaN fit every floating type that has them.
func (s Scalar) Fits(d DType) bool {
	switch {
	case d == Bool:
		return true
	case d.IsComplex():
		return Float(s.Float()).Fits(d.Real()) && Float(s.imaginary).Fits(d.Real())
	case s.imaginary != 0:
		return false
	case d.IsFloat():
		size := math.Abs(s.Float())
		return size <= d.Largest() || math.IsInf(size, 0) && (!d.IsFloat8() || d == Float8E5M2) || math.IsNaN(size)
	}
	low, high := d.Range()
	switch {
	case s.kind == Uint64:
		return d == Uint64
	case s.kind.IsInexact() && d == Uint64:
		return s.Float() >= 0 && s.Float() < 0x1p64
	case s.kind.IsInexact():
		return s.Float() >= float64(low) && s.Float() <= float64(high) && s.Float() < 0x1p63
	case d == Uint64:
		return true
	case !d.IsSigned():
		low = -high
	}
	return s.Int() >= low && s.Int() <= high
}

// Largest returns the greatest finite value of a floating type, or of a complex type's parts.
func (d DType) Largest() float64 {
	if d.IsFloat8() {
		return float64(d.InternalFloat8().Value(d.InternalFloat8().largest))
	}
	switch d.Real() {
	case Float16:
		return float64(Half(0x7bff).Float32())
	case BFloat16:
		return float64(Brain(0x7f7f).Float32())
	case Float32:
		return math.MaxFloat32
	}
	return math.MaxFloat64
}

// Load reads the element of type d at p.
func Load(d DType, p unsafe.Pointer) Scalar {
	switch d {
	case Bool:
		return Truth(*(*uint8)(p) != 0)
	case Uint8:
		return Int(int64(*(*uint8)(p)))
	case Uint16:
		return Int(int64(*(*uint16)(p)))
	case Uint32:
		return Int(int64(*(*uint32)(p)))
	case Uint64:
		return Uint(*(*uint64)(p))
	case Int8:
		return Int(int64(*(*int8)(p)))
	case Int16:
		return Int(int64(*(*int16)(p)))
	case Int32:
		return Int(int64(*(*int32)(p)))
	case Int64:
		return Int(*(*int64)(p))
	case Float16:
		return Float(float64((*Half)(p).Float32()))
	case BFloat16:
		return Float(float64((*Brain)(p).Float32()))
	case Float32:
		return Float(float64(*(*float32)(p)))
	case Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float8E8M0FNU:
		return Float(float64(d.InternalFloat8().Value(*(*uint8)(p))))
	case Complex32:
		parts := (*[2]Half)(p)
		return Complex(complex128(complex(parts[0].Float32(), parts[1].Float32())))
	case Complex64:
		return Complex(complex128(*(*complex64)(p)))
	case Complex128:
		return Complex(*(*complex128)(p))
	}
	return Float(*(*float64)(p))
}

// Store writes s to p as an element of type d.
func (s Scalar) Store(d DType, p unsafe.Pointer) {
	switch d {
	case Bool:
		*(*bool)(p) = s.Bool()
	case Uint8, Int8:
		*(*uint8)(p) = uint8(s.Int())
	case Int16, Uint16:
		*(*int16)(p) = int16(s.Int())
	case Int32, Uint32:
		*(*int32)(p) = int32(s.Int())
	case Int64:
		*(*int64)(p) = s.Int()
	case Uint64:
		*(*uint64)(p) = s.Uint()
	case Float16:
		*(*Half)(p) = ToHalf(float32(s.Float()))
	case BFloat16:
		*(*Brain)(p) = ToBrain(float32(s.Float()))
	case Float32:
		*(*float32)(p) = float32(s.Float())
	case Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float8E8M0FNU:
		*(*uint8)(p) = d.InternalFloat8().Round(float32(s.Float()))
	case Complex32:
		*(*[2]Half)(p) = [2]Half{ToHalf(float32(s.Float())), ToHalf(float32(s.imaginary))}
	case Complex64:
		*(*complex64)(p) = complex64(s.Complex())
	case Complex128:
		*(*complex128)(p) = s.Complex()
	default:
		*(*float64)(p) = s.Float()
	}
}
