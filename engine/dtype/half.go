package dtype

import "math"

// Half holds the bits of an IEEE 754 binary16 number, an element of Float16.
type Half uint16

// Brain holds the upper half of a float32's bits, an element of BFloat16.
type Brain uint16

const (
	signBit32     = 1 << 31
	infinity32    = 0xff << 23
	infinity16    = 0x1f << 10
	exponentShift = (127 - 15) << 23 // the difference between the two exponent biases
)

// ToHalf rounds f to the nearest Half, ties to even.
func ToHalf(f float32) Half {
	bits := math.Float32bits(f)
	sign, size := Half(bits>>16)&0x8000, bits&^signBit32
	switch {
	case size > infinity32:
		return sign | infinity16 | 0x200
	case size >= (127+16)<<23:
		return sign | infinity16
	case size < (127-14)<<23:
		// At 0.5 a float32's last place is the least subnormal Half, so the addition rounds.
		return sign | Half(math.Float32bits(math.Float32frombits(size)+0.5)-math.Float32bits(0.5))
	}
	return sign | Half((size-exponentShift+0xfff+size>>13&1)>>13)
}

// Float32 returns h's value, exactly.
func (h Half) Float32() float32 {
	sign, size := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	switch {
	case size >= infinity16:
		return math.Float32frombits(sign | infinity32 | size<<13)
	case size < 1<<10:
		return math.Float32frombits(sign | math.Float32bits(float32(size)*0x1p-24))
	}
	return math.Float32frombits(sign | (size<<13 + exponentShift))
}

// ToBrain rounds f to the nearest Brain, ties to even.
func ToBrain(f float32) Brain {
	bits := math.Float32bits(f)
	if bits&^signBit32 > infinity32 {
		return 0x7fc0
	}
	return Brain((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 returns b's value, exactly.
func (b Brain) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }
