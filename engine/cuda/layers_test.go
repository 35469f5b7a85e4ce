package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

var ordinary = between(-2, 2)

func floats(shapes ...[]int) (arrays []array) {
	for _, shape := range shapes {
		arrays = append(arrays, dense(dtype.Float32, ordinary, shape...))
	}
	return arrays
}

// temporaries gives work a way to get memory whose contents aren't compared.
func temporaries(run func(b device.Backend, c *device.Context, o []device.Operand, temporary func(dtype.DType, ...int) device.Operand)) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		var blocks []device.Block
		run(b, c, o, func(d dtype.DType, shape ...int) device.Operand {
			blocks = append(blocks, b.Allocate(c, strides.Count(shape)*d.Size()))
			return contiguous(blocks[len(blocks)-1].Addr, d, shape...)
		})
		for _, block := range blocks {
			b.Free(block)
		}
	}
}

func copyOn(b device.Backend, c *device.Context, to, from device.Operand) {
	b.Map(c, &device.Map{Kernel: device.KernelCopy, Out: to, In: []device.Input{inputOf(from)}})
}

func TestNormalizationAndItsGradient(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		// Rows, long rows, many rows, a batch's channels in parts, groups, and columns. Some are in packs.
		for _, size := range [][5]int{
			{1, 9, 50, 1, 1}, {1, 2, 8300, 1, 1}, {1, 300, 8, 1, 1}, {3, 2, 1, 3000, 2}, {3, 2, 1, 7, 2}, {1, 4, 3, 7, 2}, {1, 4, 3, 8, 2}, {300, 35, 1, 1, 35},
		} {
			shape, groups := size[:4], size[4]
			parameters := []int{1, groups * shape[2]}
			agree(t, 2000, temporaries(func(b device.Backend, c *device.Context, o []device.Operand, temporary func(dtype.DType, ...int) device.Operand) {
				k := b.(device.Layers)
				n := device.Normalization{In: o[0], Weight: o[4], Bias: o[5], Mean: o[8], Variance: o[9], Groups: groups, Eps: 1e-5}
				k.Normalize(c, o[1], n)
				rows := strides.CeilDiv(shape[1], k.GradientStride(n))
				weights, biases := temporary(dtype.Float32, rows, parameters[1]), temporary(dtype.Float32, rows, parameters[1])
				k.NormalizeGradient(c, o[3], weights, biases, o[2], n)
				b.Reduce(c, device.Sum, o[6], weights)
				b.Reduce(c, device.Sum, o[7], biases)
			}), floats(shape, shape, shape, shape, parameters, parameters, parameters, parameters, shape[1:2], shape[1:2])...)
		}
	})
}

func TestSoftmaxGradients(t *testing.T) {
	shape := []int{3, 700}
	for _, log := range []bool{false, true} {
		agree(t, 500, func(b device.Backend, c *device.Context, o []device.Operand) {
			b.(device.Layers).SoftmaxGradient(c, o[0], o[1], o[2], log)
		}, append(floats(shape, shape), dense(dtype.Float32, between(-0.1, 0.1), shape...))...)
	}
	got := runOn(Open(0), func(b device.Backend, c *device.Context, o []device.Operand) {
		b.(device.Classifier).LikelihoodGradient(c, o[0], o[1], o[2], o[3])
	}, append(floats([]int{2, 3}, []int{2}, []int{2, 3}), dense(dtype.Int64, among(1), 2))...)
	for i := range 6 {
		grad, hit := got[1].at(i/3).Float(), []float64{0, 1, 0}[i%3]
		assert.InDelta(t, grad*(hit-math.Exp(got[2].at(i).Float())), got[0].at(i).Float(), 1e-5)
	}
}

func TestAttentionAndItsGradient(t *testing.T) {
	for _, trial := range []struct {
		d                       dtype.DType
		queries, keys, features int
		epsilons                float64
	}{{dtype.Float32, 130, 35, 5, 200}, {dtype.Float32, 3, 10, 60, 200}, {dtype.Float16, 18, 70, 16, 1 << 17}, {dtype.Float16, 70, 66, 24, 1 << 17}} {
		queries, keys := []int{1, 1, trial.queries, trial.features}, []int{1, 1, trial.keys, trial.features}
		agree(t, trial.epsilons, temporaries(func(b device.Backend, c *device.Context, given []device.Operand, temporary func(dtype.DType, ...int) device.Operand) {
			o := slices.Clone(given)
			if b.(device.Layers).Fuses(trial.d) {
				for i := range o {
					o[i] = temporary(trial.d, o[i].Shape...)
					copyOn(b, c, o[i], given[i])
				}
				defer func() {
					for i := 4; i < len(o); i++ {
						copyOn(b, c, given[i], o[i])
					}
				}()
			}
			a := device.Attention{
				Query: o[0], Key: o[1], Value: o[2], Result: o[4], Statistics: temporary(dtype.Float32, trial.queries, 2),
				Factor: 0.2, Causal: trial.queries > trial.keys,
			}
			b.(device.Layers).Attend(c, o[4], a)
			b.(device.Layers).AttendGradient(c, o[5], o[6], o[7], o[3], a)
		}), floats(queries, keys, keys, queries, queries, queries, keys, keys)...)
	}
}

func TestAttentionDrawsTheMaskThatDropoutMaskWrites(t *testing.T) {
	// With equal scores and the identity for values and gradient, the result is the mask, and the values' gradient its transpose.
	const size = 37
	shape := []int{1, 2, size, size}
	got := runOn(Open(0), temporaries(func(b device.Backend, c *device.Context, o []device.Operand, temporary func(dtype.DType, ...int) device.Operand) {
		identity, numbers := temporary(dtype.Float32, shape...), temporary(dtype.Float32, size)
		b.Iota(c, numbers, dtype.Int(0), dtype.Int(1))
		along := func(steps ...int) device.Input {
			return device.Input{Addr: numbers.Addr, Strides: steps, DType: dtype.Float32}
		}
		b.Map(c, &device.Map{Kernel: device.KernelEq, Common: dtype.Float32, Out: identity, In: []device.Input{along(0, 0, 1, 0), along(0, 0, 0, 1)}})
		a := device.Attention{
			Query: identity, Key: identity, Value: identity, Result: o[0], Statistics: temporary(dtype.Float32, 2*size, 2),
			KeptFactor: size, Dropout: device.Dropout{Seed: o[5], Keep: 0.7},
		}
		b.(device.Layers).Attend(c, o[0], a)
		b.(device.Layers).AttendGradient(c, o[1], o[2], o[3], identity, a)
		b.(device.Dropper).DropoutMask(c, o[4], a.Dropout, 0, size)
	}), append(floats(shape, shape, shape, shape, shape), dense(dtype.Int64, among(12345), 1))...)
	kept := 0.0
	for i := range 2 * size * size {
		head, q, k, mask := i/(size*size), i/size%size, i%size, got[4].at(i).Float()
		assert.InDelta(t, mask, got[0].at(i).Float(), 1e-5)
		assert.InDelta(t, mask, got[3].at((head*size+k)*size+q).Float(), 1e-5)
		kept += mask
	}
	assert.InDelta(t, 0.7, kept/(2*size*size), 0.03)
}

func TestRecurrenceAndItsGradient(t *testing.T) {
	const units = 5
	for _, kind := range []device.Cell{device.LSTM, device.GRU} {
		width := kind.Gates() * units
		states, rows, gates := []int{3, units}, []int{6, units}, []int{6, width}
		agree(t, 500, func(b device.Backend, c *device.Context, o []device.Operand) {
			r := device.Recurrence{Kind: kind, Sizes: []int{3, 2, 1}, Hidden: o[0], Cell: o[1], Gates: o[2], Before: o[3], Kept: o[4], Weight: o[5]}
			b.(device.Layers).Recur(c, o[6], o[7], r)
			var ofHidden device.Operand
			if kind == device.GRU {
				ofHidden = o[9]
			}
			b.(device.Layers).RecurGradient(c, o[8], ofHidden, o[10], r)
		}, floats(states, states, gates, rows, rows, []int{width, units}, rows, []int{width}, gates, gates, rows)...)
	}
}

func TestABatchOfStepsOverManyTensors(t *testing.T) {
	var arrays []array
	for _, size := range append(slices.Repeat([]int{3}, listItems), 1, 2*listPiece+5) {
		shape := []int{size}
		arrays = append(append(arrays, floats(shape, shape, shape)...), dense(dtype.Float32, between(0, 1), size))
	}
	rule := device.AdamRule{Beta1: 0.9, Beta2: 0.99, Eps: 1e-8, Shrink: 0.9, Decay: 0.1, Rate: 0.01, Correction: 0.5}
	bothWidths(t, func(t *testing.T) {
		agree(t, 8, func(b device.Backend, c *device.Context, o []device.Operand) {
			c.Streams = new([device.MaxDevices]device.Stream)
			InBatches(c, func() {
				for ; len(o) > 0; o = o[4:] {
					factor := device.Input{Addr: o[3].Addr, Strides: []int{0}, DType: dtype.Float32}
					b.Map(c, &device.Map{Kernel: device.KernelMul, Common: dtype.Float32, Out: o[2], In: []device.Input{inputOf(o[2]), factor}})
					b.(device.Layers).Adam(c, o[0], o[1], o[3], o[2], rule)
				}
			})
		}, arrays...)
	})
}

func TestNormsOfManyTensors(t *testing.T) {
	arrays := floats(slices.Concat([][]int{{listItems + 2}, {2*listPiece + 5}}, slices.Repeat([][]int{{3}}, listItems+1))...)
	got := runOn(Open(0), func(b device.Backend, c *device.Context, o []device.Operand) {
		b.(device.ListReducer).Norms(c, o[0], o[1:], 2)
	}, arrays...)
	for k, a := range arrays[1:] {
		norm := 0.0
		for i := range a.shape[0] {
			norm = math.Hypot(norm, a.at(i).Float())
		}
		assert.InEpsilon(t, norm, got[0].at(k).Float(), 1e-6)
	}
}

func TestBroadcastRowsOfWholePacks(t *testing.T) {
	agree(t, exact, temporaries(func(b device.Backend, c *device.Context, o []device.Operand, temporary func(dtype.DType, ...int) device.Operand) {
		aligned := temporary(dtype.Float32, 5, 8)
		copyOn(b, c, aligned, o[0])
		column := device.Input{Addr: o[1].Addr, Strides: []int{1, 0}, DType: dtype.Float32}
		b.Map(c, &device.Map{Kernel: device.KernelMul, Common: dtype.Float32, Out: aligned, In: []device.Input{inputOf(aligned), column}})
		copyOn(b, c, o[0], aligned)
	}), floats([]int{5, 8}, []int{5})...)
}
