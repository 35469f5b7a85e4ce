package cpu

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/jit"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// arity returns how many inputs and parameters a kernel that has a formula takes.
func arity(kernel device.Kernel) (inputs, params int) {
	switch kernel {
	case device.KernelAddcmul, device.KernelAddcdiv:
		return 3, 1
	case device.KernelChoose:
		return 3, 0
	case device.KernelAdd, device.KernelSub, device.KernelKeepScaled, device.KernelThresholdBackward:
		return 2, 1
	case device.KernelCopy, device.KernelReciprocal, device.KernelSqrt, device.KernelRsqrt, device.KernelNeg, device.KernelAbs,
		device.KernelSign, device.KernelSgn, device.KernelIsnan, device.KernelRelu, device.KernelLogicalNot, device.KernelBitwiseNot:
		return 1, 0
	default:
		return 2, 0
	}
}

func (t trial) heldDType() dtype.DType {
	return pick(t, dtype.Float32, dtype.Float32, dtype.Float32, dtype.BFloat16, dtype.Float16, dtype.Bool)
}

func (t trial) special() float64 {
	return pick(t, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1, 1e-40, -3e38, 65520, t.fraction(), t.fraction()/7, t.small())
}

// inlinedLink draws a link that has a formula, and reads any of count values.
func (t trial) inlinedLink(count int) device.Link {
	l := device.Link{Common: t.heldDType()}
	formulas := floatFormulas
	if l.Common == dtype.Bool {
		formulas = logicFormulas
	}
	l.Kernel, l.Result = pick(t, append(slices.Sorted(maps.Keys(formulas)), device.KernelCopy)...), pick(t, l.Common, l.Common, t.heldDType())
	if l.Common != dtype.Bool && t.IntN(10) == 0 {
		exponent := dtype.Float(pick(t, slices.Sorted(maps.Keys(powerFormulas))...))
		l.Kernel, l.In = device.KernelPow, []device.LinkInput{{Value: t.IntN(count)}, {Constant: exponent}}
		return l
	}
	inputs, params := arity(l.Kernel)
	for range inputs {
		l.In = append(l.In, device.LinkInput{Value: pick(t, count-1, t.IntN(count), t.IntN(count))})
	}
	if inputs > 1 && t.IntN(3) == 0 {
		l.In[t.IntN(inputs)] = device.LinkInput{Constant: dtype.Float(t.special()).As(l.Common)}
	}
	for range params {
		l.Params = append(l.Params, dtype.Float(pick(t, 1, t.fraction())))
	}
	return l
}

// A long chain with many outputs needs more registers than there are, so it becomes several loops.
func TestGeneratedLoopsGiveTheKernelsOwnBits(t *testing.T) {
	check(t, func(t trial) {
		for range 10 {
			t.compareInlinedChain()
		}
	})
}

func (t trial) compareInlinedChain() {
	width := pick(t, 8, 16, 40)
	shape := []int{pick(t, 1, 3), width}
	chain, addresses := &device.Chain{Shape: shape}, []uintptr{}
	var values, outputs []tensor
	for range pick(t, 2, 3, device.MaxChainOperands) {
		in := t.output(t.heldDType(), shape, pick(t, []int{width, 1}, []int{width + 3, 1}, []int{0, 1}, []int{1, 0})).filled(t.special)
		chain.In = append(chain.In, device.ChainOperand{Strides: in.Strides, DType: in.DType})
		values, addresses = append(values, in), append(addresses, in.Addr)
	}
	for range pick(t, 1, 4, device.MaxChainLinks) {
		l := t.inlinedLink(len(values))
		chain.Links, values = append(chain.Links, l), append(values, t.mapLink(l, shape, values))
	}
	for range pick(t, 1, 3, device.MaxChainOperands) {
		value := len(chain.In) + t.IntN(len(chain.Links))
		out := t.output(values[value].DType, shape, []int{width + pick(t, 0, 5), 1})
		chain.Out = append(chain.Out, device.ChainOperand{Strides: out.Strides, DType: out.DType, Value: value})
		outputs, addresses = append(outputs, out), append(addresses, out.Addr)
	}

	f := backend{}.Fuse(t.c, chain)
	require.Equal(t, jit.IsAvailable(), f.(*fused).inlined != nil)
	f.Run(t.c, addresses, chain.Numbers())
	for i, out := range outputs {
		for p := range positions(shape) {
			got, want := out.get(p...).Float(), values[chain.Out[i].Value].get(p...).Float()
			require.True(t, math.Float64bits(got) == math.Float64bits(want) || isnan(got) && isnan(want), "got %v, want %v, in %+v", got, want, chain)
		}
	}
}
