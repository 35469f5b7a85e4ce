package cpu

import (
	"math"

	"gotensor/engine/cpu/jit"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// formula adds a kernel's instructions to a generated loop. They are those of the kernel's own vector loop,
// so the results are the same. x has the inputs, and then the parameters.
type formula func(f *jit.Function, x []jit.Value) jit.Value

const signBit = 1 << 31

func instructionOf(op jit.Opcode) formula {
	return func(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(op, x[0], x[1]) }
}

func comparisonOf(p jit.Predicate) formula {
	return func(f *jit.Function, x []jit.Value) jit.Value { return f.Compare(x[0], p, x[1]) }
}

// extremeOf lets NaN win.
func extremeOf(op jit.Opcode) formula {
	return func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Where(f.Compare(x[0], jit.Unordered, x[0]), x[0], f.Apply(op, x[0], x[1]))
	}
}

func magnitude(f *jit.Function, x []jit.Value) jit.Value {
	return f.Apply(jit.AndNot, f.Bits(signBit), x[0])
}

func signOf(f *jit.Function, x []jit.Value) jit.Value {
	unit := f.Apply(jit.Or, f.Apply(jit.And, x[0], f.Bits(signBit)), f.Constant(1))
	return f.Apply(jit.And, unit, f.Compare(magnitude(f, x), jit.Greater, f.Bits(0)))
}

func inverse(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.Div, f.Constant(1), x[0]) }

func squareRoot(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.Sqrt, x[0]) }

func inverseRoot(f *jit.Function, x []jit.Value) jit.Value {
	return f.Apply(jit.Div, f.Constant(1), squareRoot(f, x))
}

var floatFormulas = map[device.Kernel]formula{
	device.KernelAdd: func(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.PlusProduct, x[0], x[2], x[1]) },
	device.KernelSub: func(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.MinusProduct, x[0], x[2], x[1]) },
	device.KernelMul: instructionOf(jit.Mul), device.KernelDiv: instructionOf(jit.Div),
	device.KernelAddcmul: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.PlusProduct, x[0], f.Apply(jit.Mul, x[3], x[1]), x[2])
	},
	device.KernelAddcdiv: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.Add, x[0], f.Apply(jit.Div, f.Apply(jit.Mul, x[3], x[1]), x[2]))
	},
	device.KernelReciprocal: inverse, device.KernelSqrt: squareRoot, device.KernelRsqrt: inverseRoot,

	device.KernelNeg: func(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.Xor, x[0], f.Bits(signBit)) },
	device.KernelAbs: magnitude, device.KernelSign: signOf, device.KernelSgn: signOf,
	device.KernelChoose: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Where(f.Compare(x[0], jit.NotEqual, f.Bits(0)), x[1], x[2])
	},
	device.KernelMaximum: extremeOf(jit.Max), device.KernelClampMin: extremeOf(jit.Max),
	device.KernelMinimum: extremeOf(jit.Min), device.KernelClampMax: extremeOf(jit.Min),
	device.KernelEq: comparisonOf(jit.Equal), device.KernelNe: comparisonOf(jit.NotEqual),
	device.KernelLt: comparisonOf(jit.Less), device.KernelLe: comparisonOf(jit.LessEqual),
	device.KernelGt: comparisonOf(jit.Greater), device.KernelGe: comparisonOf(jit.GreaterEqual),
	device.KernelIsnan: func(f *jit.Function, x []jit.Value) jit.Value { return f.Compare(x[0], jit.Unordered, x[0]) },

	device.KernelRelu: func(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.Max, f.Bits(0), x[0]) },
	device.KernelKeepScaled: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.Mul, x[0], f.Apply(jit.Mul, x[1], x[2]))
	},
	device.KernelThresholdBackward: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.AndNot, f.Compare(x[1], jit.LessEqual, x[2]), x[0])
	},
	device.KernelSigmoidBackward: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.Mul, f.Apply(jit.Mul, x[0], f.Apply(jit.Sub, f.Constant(1), x[1])), x[1])
	},
	device.KernelTanhBackward: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.Mul, x[0], f.Apply(jit.MinusProduct, f.Constant(1), x[1], x[1]))
	},
}

// powerFormulas has one for each exponent that [device.Link.PlainExponent] can give.
var powerFormulas = map[float64]formula{
	1: func(_ *jit.Function, x []jit.Value) jit.Value { return x[0] },
	2: func(f *jit.Function, x []jit.Value) jit.Value { return f.Apply(jit.Mul, x[0], x[0]) },
	3: func(f *jit.Function, x []jit.Value) jit.Value {
		return f.Apply(jit.Mul, f.Apply(jit.Mul, x[0], x[0]), x[0])
	},
	-1: inverse, 0.5: squareRoot, -0.5: inverseRoot,
}

func negation(f *jit.Function, x []jit.Value) jit.Value {
	return f.Apply(jit.Xor, x[0], f.Bits(math.MaxUint32))
}

var logicFormulas = map[device.Kernel]formula{
	device.KernelLogicalAnd: instructionOf(jit.And), device.KernelBitwiseAnd: instructionOf(jit.And),
	device.KernelLogicalOr: instructionOf(jit.Or), device.KernelBitwiseOr: instructionOf(jit.Or),
	device.KernelLogicalNot: negation, device.KernelBitwiseNot: negation,
}

// formulaFor returns nil for a link that has to run its own loop.
func formulaFor(l *device.Link, compute dtype.DType) formula {
	switch {
	case compute == dtype.Bool:
		return logicFormulas[l.Kernel]
	case compute != dtype.Float32:
		return nil
	case l.Kernel == device.KernelPow:
		return powerFormulas[l.PlainExponent()]
	}
	return floatFormulas[l.Kernel]
}

// conversionFormula returns nil unless a generated loop gives the very bits that a copy would.
func conversionFormula(from, to dtype.DType) formula {
	if !jit.Holds(from) || !jit.Holds(to) || from == to && (to == dtype.Bool || to == dtype.Float16) {
		return nil
	}
	return func(f *jit.Function, x []jit.Value) jit.Value { return f.Convert(x[0], from, to) }
}
