package dtype

import "math"

// InternalFloat8 describes an 8-bit floating type, and converts its elements.
type InternalFloat8 struct {
	fraction, bias uint32
	// largest is the code of the greatest finite value, and overflow that of anything beyond it.
	largest, overflow uint8
	values            [256]float32
}

// unsignedNaN is the only NaN of the fnuz types, where others have a negative zero.
const unsignedNaN = 0x80

var float8s = [...]*InternalFloat8{
	Float8E4M3FN:   {fraction: 3, bias: 7, largest: 0x7e, overflow: 0x7e},
	Float8E4M3FNUZ: {fraction: 3, bias: 8, largest: 0x7f, overflow: unsignedNaN},
	Float8E5M2:     {fraction: 2, bias: 15, largest: 0x7b, overflow: 0x7c},
	Float8E5M2FNUZ: {fraction: 2, bias: 16, largest: 0x7f, overflow: unsignedNaN},
	Float8E8M0FNU:  {fraction: 0, bias: 127, largest: 0xfe, overflow: 0xff},
}

func init() {
	for _, f := range float8s {
		for code := 0; f != nil && code < len(f.values); code++ {
			f.values[code] = f.decode(uint8(code))
		}
	}
}

// InternalFloat8 returns the format of a type for which IsFloat8 holds.
func (d DType) InternalFloat8() *InternalFloat8 { return float8s[d] }

// Value returns an element's value, exactly.
func (f *InternalFloat8) Value(code uint8) float32 { return f.values[code] }

func (f *InternalFloat8) decode(code uint8) float32 {
	const quietNaN = infinity32 | 1<<22
	sign, size := uint32(code&0x80)<<24, code&0x7f
	if f.fraction == 0 {
		sign, size = 0, code
	}
	switch {
	case code == unsignedNaN && f.overflow == unsignedNaN:
		return math.Float32frombits(quietNaN)
	case size > f.largest && size == f.overflow && f.fraction > 0:
		return math.Float32frombits(sign | infinity32)
	case size > f.largest:
		return math.Float32frombits(sign | quietNaN)
	case f.fraction == 0 && size == 0:
		return 0x1p-127
	case size < 1<<f.fraction:
		least := math.Float32frombits((128 - f.bias - f.fraction) << 23)
		return math.Float32frombits(sign | math.Float32bits(float32(size)*least))
	}
	return math.Float32frombits(sign | (uint32(size)<<(23-f.fraction) + (127-f.bias)<<23))
}

// Round returns the element nearest to x, ties to even. Beyond the range, as in PyTorch, that is the
// greatest finite one for Float8E4M3FN, infinity for Float8E5M2, and NaN for the others.
func (f *InternalFloat8) Round(x float32) uint8 {
	bits := math.Float32bits(x)
	sign, size := uint8(bits>>24)&0x80, bits&^signBit32
	if f.fraction == 0 {
		return roundToPower(size)
	}
	var code uint32
	if dropped := 23 - f.fraction; size < (128-f.bias)<<23 {
		// At this number a float32's last place is the least subnormal element, so the addition rounds.
		pivot := (128 - f.bias + dropped) << 23
		code = math.Float32bits(math.Float32frombits(size)+math.Float32frombits(pivot)) - pivot
	} else {
		code = (size - (127-f.bias)<<23 + 1<<(dropped-1) - 1 + size>>dropped&1) >> dropped
	}
	switch unsignedZero := f.overflow == unsignedNaN; {
	case size > infinity32 && !unsignedZero:
		return sign | 0x7f
	case code > uint32(f.largest):
		return sign | f.overflow
	case code == 0 && unsignedZero:
		return 0
	}
	return sign | uint8(code)
}

// roundToPower is Round for Float8E8M0FNU, which has only an exponent. Its ties go up.
func roundToPower(size uint32) uint8 {
	const leastPower = 1 << 22
	if size <= leastPower {
		return 0
	}
	return uint8(min((size+leastPower)>>23, 0xff))
}
