package cpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// anyLink draws a link that reads any of count values.
func (t trial) anyLink(count int, anyDType func() dtype.DType) device.Link {
	type choice struct {
		kernel         device.Kernel
		inputs, params int
		floatsOnly     bool
	}
	c := pick(t,
		choice{device.KernelCopy, 1, 0, false}, choice{device.KernelAdd, 2, 1, false}, choice{device.KernelMul, 2, 0, false},
		choice{device.KernelLt, 2, 0, false}, choice{device.KernelChoose, 3, 0, false}, choice{device.KernelMaximum, 2, 0, false},
		choice{device.KernelLogicalXor, 2, 0, false}, choice{device.KernelPow, 2, 0, true}, choice{device.KernelSin, 1, 0, true},
		choice{device.KernelTanh, 1, 0, true}, choice{device.KernelAddcmul, 3, 1, true}, choice{device.KernelSub, 2, 1, true},
	)
	l := device.Link{Kernel: c.kernel, Common: anyDType()}
	for c.floatsOnly && !l.Common.IsFloat() {
		l.Common = t.anyDType()
	}
	l.Result = pick(t, l.Common, l.Common, anyDType())
	for range c.inputs {
		in := device.LinkInput{Value: pick(t, count-1, t.IntN(count))}
		if t.IntN(5) == 0 {
			in = device.LinkInput{Constant: dtype.Float(t.fraction() / 100)}
		}
		l.In = append(l.In, in)
	}
	for range c.params {
		l.Params = append(l.Params, dtype.Float(t.small()))
	}
	return l
}

// mapLink runs a link on its own.
func (t trial) mapLink(l device.Link, shape []int, values []tensor) tensor {
	out := t.contiguous(l.Result, shape...)
	m := &device.Map{Kernel: l.Kernel, Common: l.Common, Out: out.Operand, Params: l.Params}
	for _, in := range l.In {
		if v := values[in.Value]; in.Constant.Given() {
			m.In = append(m.In, device.Input{Constant: in.Constant})
		} else {
			m.In = append(m.In, device.Input{Addr: v.Addr, Strides: v.Strides, DType: v.DType})
		}
	}
	Backend.Map(t.c, m)
	return out
}

func TestAChainEqualsItsMaps(t *testing.T) {
	check(t, func(t trial) {
		shape, dense := t.shape(t.IntN(4)), t.coin()
		anyDType := pick(t, t.anyDType, func() dtype.DType { return dtype.Float32 })
		layout := func(repeats bool) []int {
			if dense {
				return strides.Contiguous(shape)
			}
			return t.layout(shape, repeats)
		}
		chain := &device.Chain{Shape: shape}
		var values, writable, outputs []tensor
		var addresses []uintptr
		for range 1 + t.IntN(3) {
			d, repeats := anyDType(), t.coin()
			in := t.output(d, shape, layout(repeats)).filled(t.awkward(d))
			if !repeats {
				writable = append(writable, in)
			}
			chain.In = append(chain.In, device.ChainOperand{Strides: in.Strides, DType: d})
			values, addresses = append(values, in), append(addresses, in.Addr)
		}
		for range 1 + t.IntN(7) {
			l := t.anyLink(len(values), anyDType)
			chain.Links, values = append(chain.Links, l), append(values, t.mapLink(l, shape, values))
		}
		for range 1 + t.IntN(3) {
			value := len(chain.In) + pick(t, len(chain.Links)-1, t.IntN(len(chain.Links)))
			d := values[value].DType
			out := t.output(d, shape, layout(false))
			if i := slices.IndexFunc(writable, func(in tensor) bool { return in.DType == d }); i >= 0 && t.coin() {
				out = writable[i]
				writable = slices.Delete(writable, i, i+1)
			}
			chain.Out = append(chain.Out, device.ChainOperand{Strides: out.Strides, DType: d, Value: value})
			outputs, addresses = append(outputs, out), append(addresses, out.Addr)
		}

		Backend.(device.Fuser).Fuse(t.c, chain).Run(t.c, addresses, chain.Numbers())
		for i, out := range outputs {
			for p := range positions(shape) {
				t.holds(out, p, values[chain.Out[i].Value].get(p...))
			}
		}
	})
}

// eightLinks returns a chain from two vectors of float32 to a third.
func eightLinks(n int) *device.Chain {
	vector := device.ChainOperand{Strides: adjacent, DType: dtype.Float32, Value: 9}
	chain := &device.Chain{Shape: []int{n}, In: []device.ChainOperand{vector, vector}, Out: []device.ChainOperand{vector}}
	first, half := device.LinkInput{}, device.LinkInput{Constant: dtype.Float(0.5)}
	link := func(kernel device.Kernel, others ...device.LinkInput) {
		chain.Links = append(chain.Links, device.Link{
			Kernel: kernel, Common: dtype.Float32, Result: dtype.Float32, Params: []dtype.Scalar{dtype.Int(1)},
			In: append([]device.LinkInput{{Value: 1 + len(chain.Links)}}, others...),
		})
	}
	link(device.KernelMul, first)
	link(device.KernelAdd, half)
	link(device.KernelRelu)
	link(device.KernelMul, half)
	link(device.KernelSub, first)
	link(device.KernelSigmoid)
	link(device.KernelMul, first)
	link(device.KernelAdd, half)
	return chain
}

// zeroVectors returns the addresses of three vectors of float32.
func zeroVectors(t testing.TB, n int) (addresses []uintptr) {
	for range 3 {
		memory := newScratch(4 * n)
		t.Cleanup(memory.free)
		fill(device.Slice[float32](memory.addr, n), 0)
		addresses = append(addresses, memory.addr)
	}
	return addresses
}

func TestASmallChainAllocatesNothing(t *testing.T) {
	c, addresses := new(device.Context), zeroVectors(t, 64)
	chain, numbers := backend{}.Fuse(c, eightLinks(64)), eightLinks(64).Numbers()
	assert.Zero(t, testing.AllocsPerRun(100, func() { chain.Run(c, addresses, numbers) }))
}

func BenchmarkChain(b *testing.B) {
	for name, n := range map[string]int{"small": 64, "cached": 1 << 14, "large": 4 << 20} {
		c, addresses, chain := new(device.Context), zeroVectors(b, n), eightLinks(n)
		b.Run(name+"/fused", func(b *testing.B) {
			fused, numbers := backend{}.Fuse(c, chain), chain.Numbers()
			for b.Loop() {
				fused.Run(c, addresses, numbers)
			}
		})
		b.Run(name+"/maps", func(b *testing.B) {
			var maps []*device.Map
			for _, l := range chain.Links {
				m := &device.Map{Kernel: l.Kernel, Common: l.Common, Params: l.Params, Dense: n}
				m.Out = device.Operand{Addr: addresses[2], DType: l.Result}
				for _, in := range l.In {
					m.In = append(m.In, device.Input{Addr: addresses[min(in.Value, 2)], DType: l.Common, Constant: in.Constant})
				}
				maps = append(maps, m)
			}
			for b.Loop() {
				for _, m := range maps {
					Backend.Map(c, m)
				}
			}
		})
	}
}
