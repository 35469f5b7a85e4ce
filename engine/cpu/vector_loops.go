package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// vectorLoop is a hot kernel's floating loop, and the cost of one element in it.
type vectorLoop struct {
	loop loop
	cost int
}

func vectorLoops[T floating]() map[device.Kernel]vectorLoop {
	m := routinesOf[T]()
	return map[device.Kernel]vectorLoop{
		device.KernelAdd:          {scaledBy(1, m.Add), 1},
		device.KernelSub:          {scaledBy(-1, m.Add), 1},
		device.KernelMul:          {plain(m.Mul), 1},
		device.KernelDiv:          {plain(m.Div), 1},
		device.KernelAddcmul:      {scaledBy(1, m.AddCMul), 1},
		device.KernelAddcdiv:      {scaledBy(1, m.AddCDiv), 2},
		device.KernelLerp:         {plain(m.Lerp), 2},
		device.KernelSquaredError: {plain(m.SquaredGap), 1},
		device.KernelReciprocal:   {func(b block) { m.DivInto(b.n, (*T)(b.out), (*T)(b.in[0]), nil, nil, 1) }, 1},

		device.KernelNeg:   {plain(m.Neg), 1},
		device.KernelAbs:   {plain(m.Abs), 1},
		device.KernelSign:  {plain(m.Sign), 1},
		device.KernelRound: {plain(m.Round), 1},
		device.KernelFloor: {plain(m.Floor), 1},
		device.KernelCeil:  {plain(m.Ceil), 1},
		device.KernelTrunc: {plain(m.Trunc), 1},

		device.KernelChoose:   {plain(m.Choose), 1},
		device.KernelMaximum:  {plain(m.Maximum), 1},
		device.KernelMinimum:  {plain(m.Minimum), 1},
		device.KernelClampMin: {plain(m.Maximum), 1},
		device.KernelClampMax: {plain(m.Minimum), 1},
		device.KernelEq:       {comparing(m.Compare[simd.Equal]), 1},
		device.KernelNe:       {comparing(m.Compare[simd.NotEqual]), 1},
		device.KernelLt:       {comparing(m.Compare[simd.Less]), 1},
		device.KernelLe:       {comparing(m.Compare[simd.LessEqual]), 1},
		device.KernelGt:       {comparing(m.Compare[simd.Greater]), 1},
		device.KernelGe:       {comparing(m.Compare[simd.GreaterEqual]), 1},

		device.KernelSqrt:  {plain(m.Sqrt), 2},
		device.KernelRsqrt: {plain(m.Rsqrt), 2},
		device.KernelExp:   {plain(m.Exp), 3},
		device.KernelExp2:  {plain(m.Exp2), 3},
		device.KernelExpm1: {plain(m.Expm1), 4},
		device.KernelLog:   {plain(m.Log), 4},
		device.KernelLog1p: {plain(m.Log1p), 4},
		device.KernelSin:   {plain(m.Sin), 4},
		device.KernelCos:   {plain(m.Cos), 4},
		device.KernelTanh:  {plain(m.Tanh), 4},
		device.KernelErf:   {plain(m.Erf), 4},

		device.KernelRelu:         {plain(m.Relu), 1},
		device.KernelLeakyRelu:    {selfGated(scaledBy(1, m.LeakyGate)), 1},
		device.KernelHardsigmoid:  {plain(m.HardSigmoid), 1},
		device.KernelHardswish:    {plain(m.HardSwish), 1},
		device.KernelSigmoid:      {plain(m.Sigmoid), 4},
		device.KernelGate:         {plain(m.SoftGate), 4},
		device.KernelOppositeGate: {plain(m.OppositeGate), 4},
		device.KernelGateBackward: {plain(m.GateBackward), 5},
		device.KernelSilu:         {selfGated(plain(m.SoftGate)), 4},
		device.KernelLogLogistic:  {plain(m.LogSigmoid), 7},
		device.KernelGeluExact:    {plain(m.Gelu), 4},
		device.KernelGeluTanh:     {plain(m.GeluTanh), 4},
		device.KernelHardtanh:     {withTwoParams(m.Clamp), 1},
		device.KernelSoftplus:     {withTwoParams(m.Softplus), 8},
		device.KernelElu: {func(b block) {
			alpha, scale := param[T](b.params[0]), param[T](b.params[1])
			m.Elu(b.n, (*T)(b.out), (*T)(b.in[0]), alpha*scale, scale, param[T](b.params[2]))
		}, 4},

		device.KernelKeepScaled: {scaledBy(1, m.MulScaled), 1},
		device.KernelCentreAndScale: {func(b block) {
			m.RescaleEach(b.n, (*T)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), (*T)(b.in[2]), (*T)(b.in[3]))
		}, 1},

		device.KernelThresholdBackward:    {scaledBy(1, m.Gate), 1},
		device.KernelLeakyReluBackward:    {scaledBy(1, m.LeakyGate), 1},
		device.KernelSquaredErrorBackward: {plain(m.GapSlope), 1},
		device.KernelSigmoidBackward:      {plain(m.SigmoidBackward), 1},
		device.KernelTanhBackward:         {plain(m.TanhBackward), 1},
		device.KernelSiluBackward:         {plain(m.SiluBackward), 4},
		device.KernelGeluExactBackward:    {plain(m.GeluBackward), 6},
		device.KernelGeluTanhBackward:     {plain(m.GeluTanhBackward), 5},
		device.KernelSoftplusSlope:        {withTwoParams(m.SoftplusSlope), 4},
		device.KernelEluSlope: {func(b block) {
			alpha, scale, inner := param[T](b.params[0]), param[T](b.params[1]), param[T](b.params[2])
			m.EluSlope(b.n, (*T)(b.out), (*T)(b.in[0]), alpha*scale*inner, scale, inner)
		}, 3},
	}
}

func plain[T floating](routine simd.Pointwise[T]) loop {
	return func(b block) { routine(b.n, (*T)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), (*T)(b.in[2]), 0) }
}

// scaledBy passes the kernel's one parameter, times sign.
func scaledBy[T floating](sign T, routine simd.Pointwise[T]) loop {
	return func(b block) {
		routine(b.n, (*T)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), (*T)(b.in[2]), sign*param[T](b.params[0]))
	}
}

func withTwoParams[T floating](routine simd.Parametric[T]) loop {
	return func(b block) {
		routine(b.n, (*T)(b.out), (*T)(b.in[0]), param[T](b.params[0]), param[T](b.params[1]), 0)
	}
}

// selfGated gives a loop the first input as its second too.
func selfGated(gate loop) loop {
	return func(b block) {
		b.in[1] = b.in[0]
		gate(b)
	}
}

func comparing[T floating](routine simd.Comparison[T]) loop {
	return func(b block) { routine(b.n, (*bool)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), T(b.numbers[1])) }
}

// numberLoops returns the loops that take some inputs as numbers. Each gives what the kernel's
// ordinary loop would.
func numberLoops[T floating]() map[numbered]loop {
	const first, second, third, fourth = 1, 2, 4, 8
	m, layers := simd.MathOf[T](), simd.LayersOf[T]()
	with := func(routine simd.Pointwise[T], array, number int) loop {
		return func(b block) { routine(b.n, (*T)(b.out), (*T)(b.in[array]), nil, nil, T(b.numbers[number])) }
	}
	sum := func(routine simd.Parametric[T], sign T, array, number int) loop {
		return func(b block) {
			routine(b.n, (*T)(b.out), (*T)(b.in[array]), sign*param[T](b.params[0]), T(b.numbers[number]), 0)
		}
	}
	clamp := func(b block, low, high float64) { m.Clamp(b.n, (*T)(b.out), (*T)(b.in[0]), T(low), T(high), 0) }
	return map[numbered]loop{
		{device.KernelAdd, first}:  sum(m.Affine, 1, 1, 0),
		{device.KernelAdd, second}: sum(m.AddProduct, 1, 0, 1),
		{device.KernelSub, first}:  sum(m.Affine, -1, 1, 0),
		{device.KernelSub, second}: sum(m.AddProduct, -1, 0, 1),
		{device.KernelMul, first}:  with(m.Scale, 1, 0),
		{device.KernelMul, second}: with(m.Scale, 0, 1),
		{device.KernelDiv, first}:  with(m.DivInto, 1, 0),
		{device.KernelDiv, second}: with(m.DivBy, 0, 1),
		{device.KernelPow, second}: func(b block) { raise(m, b.n, (*T)(b.out), (*T)(b.in[0]), T(b.numbers[1])) },

		{device.KernelClampMin, second}:             func(b block) { clamp(b, b.numbers[1], math.Inf(1)) },
		{device.KernelClampMax, second}:             func(b block) { clamp(b, math.Inf(-1), b.numbers[1]) },
		{device.KernelClampBetween, second | third}: func(b block) { clamp(b, b.numbers[1], b.numbers[2]) },

		{device.KernelCentreAndScale, second | third | fourth}: func(b block) {
			layers.Rescale(b.n, (*T)(b.out), (*T)(b.in[0]), T(b.numbers[1]), T(b.numbers[2]), T(b.numbers[3]))
		},

		{device.KernelEq, second}: comparing(m.CompareNumber[simd.Equal]),
		{device.KernelNe, second}: comparing(m.CompareNumber[simd.NotEqual]),
		{device.KernelLt, second}: comparing(m.CompareNumber[simd.Less]),
		{device.KernelLe, second}: comparing(m.CompareNumber[simd.LessEqual]),
		{device.KernelGt, second}: comparing(m.CompareNumber[simd.Greater]),
		{device.KernelGe, second}: comparing(m.CompareNumber[simd.GreaterEqual]),
	}
}

// raise is power for an array and one exponent.
func raise[T floating](m *simd.Math[T], n int, out, in *T, exponent T) {
	switch exponent {
	case 1:
		m.Scale(n, out, in, nil, nil, 1)
	case 2:
		m.Mul(n, out, in, in, nil, 0)
	case 3:
		m.Cube(n, out, in, nil, nil, 0)
	case -1:
		m.DivInto(n, out, in, nil, nil, 1)
	case 0.5:
		m.Sqrt(n, out, in, nil, nil, 0)
	case -0.5:
		m.Rsqrt(n, out, in, nil, nil, 0)
	case -2:
		m.InverseSquare(n, out, in, nil, nil, 0)
	default:
		const piece = 512
		exponents := newScratch(8 * min(n, piece))
		defer exponents.free()
		fill(device.Slice[T](exponents.addr, min(n, piece)), exponent)
		general := routineFor(device.KernelPow, dtype.Of[T](), 0).loop
		for start := 0; start < n; start += piece {
			b := block{n: min(piece, n-start), out: unsafe.Pointer(simd.Offset(out, start))}
			b.in[0], b.in[1] = unsafe.Pointer(simd.Offset(in, start)), device.Pointer(exponents.addr)
			general(b)
		}
	}
}

// logicLoops returns loops that work on bools as they are stored.
func logicLoops() map[device.Kernel]loop {
	on := func(routine simd.Logic) loop {
		return func(b block) { routine(b.n, (*byte)(b.out), (*byte)(b.in[0]), (*byte)(b.in[1])) }
	}
	and, or, xor, not := on(simd.And), on(simd.Or), on(simd.Xor), selfGated(on(simd.Nor))
	same := func(b block) {
		xor(b)
		b.in[0] = b.out
		not(b)
	}
	return map[device.Kernel]loop{
		device.KernelEq: same, device.KernelMinimum: and, device.KernelMaximum: or,
		device.KernelLogicalAnd: and, device.KernelBitwiseAnd: and, device.KernelMul: and,
		device.KernelLogicalOr: or, device.KernelBitwiseOr: or,
		device.KernelLogicalXor: xor, device.KernelBitwiseXor: xor, device.KernelNe: xor,
		device.KernelLogicalNot: not, device.KernelBitwiseNot: not,
	}
}
