//go:build !noasm

package simd

import (
	"math"
	"unsafe"

	"gotensor/engine/dtype"
)

func installMath() {
	Formulas = compiledFormulas
	math32 = Math[float32]{
		Add: add32, Mul: mul32, Div: div32, Shift: shift32, Scale: scale32, DivBy: divBy32, DivInto: divInto32,
		AddCMul: addCMul32, AddCDiv: addCDiv32, Lerp: lerp32, Cube: cube32,
		InverseSquare: inverseSquare32, Conjugate: conjugate32, Pair: pairBy(pairVectors32),
		SquaredGap: squaredGap32,
		AddProduct: addProduct32, Affine: affine32, Relu: relu32, Gate: gate32,
		Choose: choose32, Maximum: maximum32, Minimum: minimum32, Clamp: clamp32,
		Neg: neg32, Abs: abs32, Sign: sign32, Round: round32, Floor: floor32, Ceil: ceil32, Trunc: trunc32,
		Sqrt: sqrt32, Rsqrt: rsqrt32, Exp: exp32, Exp2: powerOfTwo32, Expm1: expm132, Log: log32, Log1p: log1p32,
		Tanh: tanh32, Sigmoid: sigmoid32, Erf: erf32, BoxMuller: boxMuller32,
		Sin: within(0x1p20, nearSin32, math.Sin), Cos: within(0x1p20, nearCos32, math.Cos),
		Activations: Activations[float32]{
			LeakyGate: leakyGate32, SoftGate: softGate32, HardSigmoid: hardSigmoid32, HardSwish: hardSwish32,
			OppositeGate: oppositeGate32, GateBackward: gateBackward32,
			LogSigmoid: logSigmoid32, Gelu: gelu32, GeluTanh: geluTanh32, Softplus: softplus32, Elu: elu32,
			SigmoidBackward: sigmoidBackward32, TanhBackward: tanhBackward32, SiluBackward: siluBackward32,
			GeluBackward: geluBackward32, GeluTanhBackward: geluTanhBackward32,
			SoftplusSlope: softplusSlope32, EluSlope: eluSlope32,
		},
		Compare: [Relations]Comparison[float32]{equal32, notEqual32, less32, lessEqual32, greater32, greaterEqual32},
		CompareNumber: [Relations]Comparison[float32]{
			equalNumber32, notEqualNumber32, lessNumber32, lessEqualNumber32, greaterNumber32, greaterEqualNumber32,
		},
	}
	math64 = Math[float64]{
		Add: add64, Mul: mul64, Div: div64, Shift: shift64, Scale: scale64, DivBy: divBy64, DivInto: divInto64,
		AddCMul: addCMul64, AddCDiv: addCDiv64, Lerp: lerp64, Cube: cube64,
		InverseSquare: inverseSquare64, Conjugate: conjugate64, Pair: pairBy(pairVectors64),
		SquaredGap: squaredGap64,
		AddProduct: addProduct64, Affine: affine64, Relu: relu64, Gate: gate64,
		Choose: choose64, Maximum: maximum64, Minimum: minimum64, Clamp: clamp64,
		Neg: neg64, Abs: abs64, Sign: sign64, Round: round64, Floor: floor64, Ceil: ceil64, Trunc: trunc64,
		Sqrt: sqrt64, Rsqrt: rsqrt64, Exp: exp64, Exp2: powerOfTwo64, Expm1: expm164, Log: log64, Log1p: log1p64,
		Tanh: tanh64, Sigmoid: sigmoid64, Erf: erf64, BoxMuller: boxMuller[float64],
		Sin: within(0x1p40, nearSin64, math.Sin), Cos: within(0x1p40, nearCos64, math.Cos),
		Activations: Activations[float64]{
			LeakyGate: leakyGate64, SoftGate: softGate64, HardSigmoid: hardSigmoid64, HardSwish: hardSwish64,
			OppositeGate: oppositeGate64, GateBackward: gateBackward64,
			LogSigmoid: logSigmoid64, Gelu: gelu64, GeluTanh: geluTanh64, Softplus: softplus64, Elu: elu64,
			SigmoidBackward: sigmoidBackward64, TanhBackward: tanhBackward64, SiluBackward: siluBackward64,
			GeluBackward: geluBackward64, GeluTanhBackward: geluTanhBackward64,
			SoftplusSlope: softplusSlope64, EluSlope: eluSlope64,
		},
		Compare: [Relations]Comparison[float64]{equal64, notEqual64, less64, lessEqual64, greater64, greaterEqual64},
		CompareNumber: [Relations]Comparison[float64]{
			equalNumber64, notEqualNumber64, lessNumber64, lessEqualNumber64, greaterNumber64, greaterEqualNumber64,
		},
	}
	And, Or, Xor, Nor = withRest(andVectors, And), withRest(orVectors, Or), withRest(xorVectors, Xor), withRest(norVectors, Nor)
}

// within extends a routine that is right up to a limit in size, with a slow function for the rest.
func within[T Float](limit T, near Pointwise[T], anywhere func(float64) float64) Pointwise[T] {
	const piece = 1024
	mixed := func(n int, out, a *T) {
		var saved [piece]T
		copy(saved[:], unsafe.Slice(a, n))
		near(n, out, a, nil, nil, 0)
		for i, x := range saved[:n] {
			if x < -limit || x > limit {
				*Offset(out, i) = T(anywhere(float64(x)))
			}
		}
	}
	folds := LinearOf[T]()
	return func(n int, out, a, _, _ *T, _ T) {
		for start := 0; start < n; start += piece {
			n, out, a := min(piece, n-start), Offset(out, start), Offset(a, start)
			if folds.Min(n, a) >= -limit && folds.Max(n, a) <= limit {
				near(n, out, a, nil, nil, 0)
			} else {
				mixed(n, out, a)
			}
		}
	}
}

// withRest leaves to a portable routine what doesn't fill a vector.
func withRest(vectors, rest Logic) Logic {
	const width = 32
	return func(n int, out, a, b *byte) {
		done := n &^ (width - 1)
		if done > 0 {
			vectors(done, out, a, b)
		}
		if done < n {
			rest(n-done, Offset(out, done), Offset(a, done), Offset(b, done))
		}
	}
}

// installConverters counts on F16C, which every processor with AVX2 and FMA has.
func installConverters() {
	type targets map[dtype.DType]Converter
	for from, routines := range map[dtype.DType]targets{
		dtype.Bool: {
			dtype.Uint8: boolToUint8, dtype.Int8: boolToUint8, dtype.Int16: boolToInt16, dtype.Int32: boolToInt32,
			dtype.Int64: boolToInt64, dtype.Float32: boolToFloat32, dtype.Float64: boolToFloat64,
		},
		dtype.Uint8: {
			dtype.Bool: uint8ToBool, dtype.Int16: uint8ToInt16, dtype.Int32: uint8ToInt32, dtype.Int64: uint8ToInt64,
			dtype.Float32: uint8ToFloat32, dtype.Float64: uint8ToFloat64,
		},
		dtype.Int8: {
			dtype.Bool: uint8ToBool, dtype.Int16: int8ToInt16, dtype.Int32: int8ToInt32, dtype.Int64: int8ToInt64,
			dtype.Float32: int8ToFloat32, dtype.Float64: int8ToFloat64,
		},
		dtype.Int16: {
			dtype.Bool: int16ToBool, dtype.Uint8: int16ToUint8, dtype.Int8: int16ToUint8, dtype.Int32: int16ToInt32,
			dtype.Int64: int16ToInt64, dtype.Float32: int16ToFloat32, dtype.Float64: int16ToFloat64,
		},
		dtype.Int32: {
			dtype.Bool: int32ToBool, dtype.Uint8: int32ToUint8, dtype.Int8: int32ToUint8, dtype.Int16: int32ToInt16,
			dtype.Int64: int32ToInt64, dtype.Float32: int32ToFloat32, dtype.Float64: int32ToFloat64,
		},
		dtype.Int64: {
			dtype.Bool: int64ToBool, dtype.Uint8: int64ToUint8, dtype.Int8: int64ToUint8, dtype.Int16: int64ToInt16,
			dtype.Int32: int64ToInt32, dtype.Float32: int64ToFloat32, dtype.Float64: int64ToFloat64,
		},
		dtype.Float32: {
			dtype.Bool: float32ToBool, dtype.Uint8: float32ToUint8, dtype.Int8: float32ToUint8, dtype.Int16: float32ToInt16,
			dtype.Int32: float32ToInt32, dtype.Int64: float32ToInt64, dtype.Float64: toFloat64, dtype.Float16: toFloat16,
			dtype.BFloat16: toBFloat16,
		},
		dtype.Float64: {
			dtype.Bool: float64ToBool, dtype.Uint8: float64ToUint8, dtype.Int8: float64ToUint8, dtype.Int16: float64ToInt16,
			dtype.Int32: float64ToInt32, dtype.Int64: float64ToInt64, dtype.Float32: fromFloat64,
		},
		dtype.Float16: {
			dtype.Float32: fromFloat16,
		},
		dtype.BFloat16: {
			dtype.Float32: fromBFloat16,
		},
	} {
		for to, routine := range routines {
			converters[to][from] = routine
		}
	}
	sameBytes := func(n int, out, in *byte) { Copy(unsafe.Slice(out, n), unsafe.Slice(in, n)) }
	converters[dtype.Int8][dtype.Uint8], converters[dtype.Uint8][dtype.Int8] = sameBytes, sameBytes
	Ramp = rampVectors
}
