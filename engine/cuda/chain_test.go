package cuda

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/internal/ordered"
	"gotensor/engine/strides"
)

// linkOf takes an int for an earlier value, and a float64 for a constant.
func linkOf(kernel device.Kernel, common, result dtype.DType, inputs ...any) device.Link {
	l := device.Link{Kernel: kernel, Common: common, Result: result}
	for _, in := range inputs {
		if constant, ok := in.(float64); ok {
			l.In = append(l.In, device.LinkInput{Constant: dtype.Float(constant)})
		} else {
			l.In = append(l.In, device.LinkInput{Value: in.(int)})
		}
	}
	for range expressions[kernel].params {
		l.Params = append(l.Params, dtype.Float(1.7))
	}
	return l
}

// mixedChain has every kind of link, and one whose result is unused.
func mixedChain() *device.Chain {
	const half, single, double, integer = dtype.Float16, dtype.Float32, dtype.Float64, dtype.Int32
	return &device.Chain{
		In: []device.ChainOperand{{DType: single}, {DType: half}, {DType: integer}},
		Links: []device.Link{
			linkOf(device.KernelMul, half, single, 0, 1),             // 3
			linkOf(device.KernelAdd, single, single, 3, 0.1),         // 4
			linkOf(device.KernelLt, double, dtype.Bool, 4, 2),        // 5
			linkOf(device.KernelCopy, dtype.None, half, 2.3),         // 6
			linkOf(device.KernelChoose, single, single, 5, 4, 6),     // 7
			linkOf(device.KernelTanh, single, single, 7),             // 8
			linkOf(device.KernelCopy, dtype.None, dtype.BFloat16, 7), // 9
			linkOf(device.KernelMul, integer, integer, 2, 2),         // 10
			linkOf(device.KernelNeg, single, single, 0),              // 11
		},
		Out: []device.ChainOperand{
			{DType: single, Value: 8}, {DType: dtype.Bool, Value: 5}, {DType: dtype.BFloat16, Value: 9}, {DType: integer, Value: 10},
		},
	}
}

func fillChain() *device.Chain {
	return &device.Chain{
		Links: []device.Link{linkOf(device.KernelCopy, dtype.None, dtype.Int16, 7.0)},
		Out:   []device.ChainOperand{{DType: dtype.Int16}},
	}
}

// largestChain has so many operands and numbers that its layout has less room than usual.
func largestChain() *device.Chain {
	const d = dtype.Float32
	chain := new(device.Chain)
	for i := range device.MaxChainOperands {
		chain.In = append(chain.In, device.ChainOperand{DType: d})
		chain.Out = append(chain.Out, device.ChainOperand{DType: d, Value: device.MaxChainOperands + device.MaxChainLinks - 1 - i})
	}
	for i := range device.MaxChainLinks {
		l := linkOf(device.KernelAddcmul, d, d, i, 0.5, float64(i))
		l.Params = slices.Repeat(l.Params, device.MaxParams)
		chain.Links = append(chain.Links, l)
	}
	return chain
}

// fusing runs a chain on its inputs and outputs. With fewer operands, the first input is the first output.
func fusing(chain *device.Chain) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		if len(o) < len(chain.In)+len(chain.Out) {
			o = slices.Insert(o, len(chain.In), o[0])
		}
		chain.Shape = o[0].Shape
		var addresses []uintptr
		for i, operand := range o {
			if addresses = append(addresses, operand.Addr); i < len(chain.In) {
				chain.In[i].Strides = operand.Strides
			} else {
				chain.Out[i-len(chain.In)].Strides = operand.Strides
			}
		}
		b.(device.Fuser).Fuse(c, chain).Run(c, addresses, chain.Numbers())
	}
}

// linkByLink is fusing with a Map for each link.
func linkByLink(chain *device.Chain) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		if len(o) < len(chain.In)+len(chain.Out) {
			o = slices.Insert(o, len(chain.In), o[0])
		}
		gpu, values := b.(*Backend), slices.Clone(o[:len(chain.In)])
		for _, l := range chain.Links {
			out, block := gpu.scratch(c, l.Result, o[0].Shape...)
			defer b.Free(block)
			m := device.Map{Kernel: l.Kernel, Common: l.Common, Out: out, Params: l.Params}
			for _, in := range l.In {
				if in.Constant.Given() {
					m.In = append(m.In, device.Input{Constant: in.Constant})
				} else {
					m.In = append(m.In, inputOf(values[in.Value]))
				}
			}
			b.Map(c, &m)
			values = append(values, out)
		}
		for i, out := range chain.Out {
			gpu.copyElements(c, o[len(chain.In)+i], values[out.Value])
		}
	}
}

func TestAChainEqualsItsMapsToTheBit(t *testing.T) {
	fill := between(-9, 9)
	manyAxes := slices.Repeat([]int{2}, 11)
	layouts := map[string]func(d dtype.DType, repeats bool) array{
		"dense":     func(d dtype.DType, _ bool) array { return dense(d, fill, 13, 79) },
		"no axes":   func(d dtype.DType, _ bool) array { return dense(d, fill) },
		"scrambled": func(d dtype.DType, _ bool) array { return scrambled(d, fill, 3, 5, 7) },
		"many axes": func(d dtype.DType, _ bool) array { return scrambled(d, fill, manyAxes...) },
		"unaligned": func(d dtype.DType, _ bool) array {
			a := dense(d, fill, 1027)
			a.offset++
			return a
		},
		"transposed, with a scalar": func(d dtype.DType, repeats bool) array {
			if repeats {
				return strided(d, fill, []int{7, 9}, []int{0, 0})
			}
			return strided(d, fill, []int{7, 9}, []int{1, 7})
		},
		"broadcast": func(d dtype.DType, repeats bool) array {
			if repeats {
				return strided(d, fill, []int{7, 9}, []int{0, 1})
			}
			return dense(d, fill, 7, 9)
		},
	}
	bothWidths(t, func(t *testing.T) {
		for name, layout := range ordered.Entries(layouts) {
			for _, chain := range []*device.Chain{mixedChain(), fillChain(), largestChain()} {
				var arrays []array
				for i, o := range slices.Concat(chain.In, chain.Out) {
					arrays = append(arrays, layout(o.DType, i == 1))
				}
				cases := [][]array{arrays}
				if inputs := len(chain.In); inputs > 0 {
					cases = append(cases, slices.Concat(arrays[:inputs], arrays[inputs+1:]))
				}
				for _, arrays := range cases {
					require.Equal(t, runOn(Open(0), linkByLink(chain), arrays...), runOn(Open(0), fusing(chain), arrays...), name)
				}
			}
		}
	})
}

func TestAChainsSourceHasNoNumberOrShape(t *testing.T) {
	first, second := mixedChain(), mixedChain()
	second.Shape, second.Links[1].Params[0] = []int{5}, dtype.Int(3)
	second.Links[1].In[1].Constant, second.In[0].Strides = dtype.Float(8), strides.Contiguous(second.Shape)
	a, _, _ := chainVariant(first, false)
	b, _, _ := chainVariant(second, false)
	assert.Equal(t, a, b)
}

func TestAChainReportsADivisionByZero(t *testing.T) {
	const d = dtype.Int64
	chain := &device.Chain{
		In: []device.ChainOperand{{DType: d}}, Out: []device.ChainOperand{{DType: d, Value: 1}},
		Links: []device.Link{linkOf(device.KernelRemainder, d, d, 0, 0.0)},
	}
	assert.Contains(t, raised(t, func() { runOn(Open(0), fusing(chain), dense(d, small, 9)) }).Message, "ZeroDivision")
}
