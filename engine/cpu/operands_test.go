package cpu

import (
	"flag"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// trial is one case of a property. It owns the memory of its operands.
type trial struct {
	*rapid.T
	*rand.Rand
	c *device.Context
}

// check runs a property with some number of threads, and holds that it leaks no memory.
func check(t *testing.T, property func(t trial)) {
	defer SetThreads(Threads())
	before := BytesInUse()
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		SetThreads(rapid.IntRange(1, 3).Draw(t, "threads"))
		property(trial{t, rand.New(rand.NewPCG(seed, 0)), new(device.Context)})
	})
	require.Equal(t, before, BytesInUse())
}

// checkBriefly runs a costly property for a few seeds only.
func checkBriefly(t *testing.T, property func(t trial)) {
	runs := 0
	check(t, func(t trial) {
		if runs++; runs <= 3 {
			property(t)
		}
	})
}

func pick[T any](t trial, options ...T) T { return options[t.IntN(len(options))] }

func (t trial) coin() bool { return t.IntN(2) == 0 }

func (t trial) anyDType() dtype.DType {
	return pick(t, append(dtype.Reals(), dtype.Float32, dtype.Float32)...)
}

// shape has sizes on both sides of a vector, a leaf and a tile.
func (t trial) shape(rank int) []int {
	shape, room := make([]int, rank), 20000
	for _, dim := range t.Perm(rank) {
		shape[dim] = min(room, pick(t, 1, 2, 3, 5, 8, 17, 33, 70, 300, 600, 4500))
		room /= shape[dim]
	}
	return shape
}

// layout returns strides in any order, with gaps, and with zeros if repeats is set.
func (t trial) layout(shape []int, repeats bool) []int {
	if t.IntN(3) == 0 {
		return strides.Contiguous(shape)
	}
	steps, step := make([]int, len(shape)), pick(t, 1, 1, 1, 2)
	for _, dim := range t.Perm(len(shape)) {
		if !repeats || t.IntN(4) > 0 {
			steps[dim] = step
			step = step*shape[dim] + pick(t, 0, 0, 3)
		}
	}
	return steps
}

const guardBytes, guardByte = 64, 0xff

// output returns an operand full of NaN bytes. When the trial ends, no other byte may have changed.
func (t trial) output(d dtype.DType, shape, steps []int) tensor {
	memory := newScratch(strides.Extent(shape, steps)*d.Size() + 2*guardBytes)
	bytes := device.Slice[byte](memory.addr, memory.bytes)
	fill(bytes, guardByte)
	x := tensor{device.Operand{Addr: memory.addr + guardBytes, Shape: shape, Strides: steps, DType: d}}
	t.Cleanup(func() {
		defer memory.free()
		for p := range positions(shape) {
			fill(device.Slice[byte](x.addr(p), d.Size()), guardByte)
		}
		require.False(t, slices.ContainsFunc(bytes, func(b byte) bool { return b != guardByte }), "a write out of bounds")
	})
	return x
}

func (t trial) anyOutput(d dtype.DType, shape []int) tensor {
	return t.output(d, shape, t.layout(shape, false))
}

func (t trial) contiguous(d dtype.DType, shape ...int) tensor {
	return t.output(d, shape, strides.Contiguous(shape))
}

func (t trial) input(d dtype.DType, shape []int, value func() float64) tensor {
	return t.output(d, shape, t.layout(shape, true)).filled(value)
}

// small gives integers whose sums and products are exact in any order.
func (t trial) small() float64 { return float64(t.IntN(7) - 3) }

func (t trial) fraction() float64 { return 300 * t.NormFloat64() * t.Float64() }

// awkward gives ties and, in a floating dtype, sometimes NaN, infinities and both zeros.
func (t trial) awkward(d dtype.DType) func() float64 {
	rarity := pick(t, 5, 500, math.MaxInt)
	return func() float64 {
		if d.IsFloat() && t.IntN(rarity) == 0 {
			return pick(t, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1))
		}
		return math.Round(t.fraction()) / 4
	}
}

// tensor reads and writes an operand the slow and plain way.
type tensor struct{ device.Operand }

func offsetOf(p, steps []int) (offset int) {
	for dim, i := range p {
		offset += i * steps[dim]
	}
	return offset
}

func (x tensor) addr(p []int) uintptr        { return advance(x.Addr, x.DType, offsetOf(p, x.Strides)) }
func (x tensor) get(p ...int) dtype.Scalar   { return dtype.Load(x.DType, device.Pointer(x.addr(p))) }
func (x tensor) set(p []int, v dtype.Scalar) { v.Store(x.DType, device.Pointer(x.addr(p))) }

func (x tensor) filled(value func() float64) tensor {
	for p := range positions(x.Shape) {
		x.set(p, dtype.Float(value()))
	}
	return x
}

func (x tensor) floats() []float64 {
	var all []float64
	for p := range positions(x.Shape) {
		all = append(all, x.get(p...).Float())
	}
	return all
}

// lane returns the elements along dim through p.
func (x tensor) lane(p []int, dim int) []dtype.Scalar {
	lane := make([]dtype.Scalar, x.Shape[dim])
	for i := range lane {
		lane[i] = x.get(with(p, dim, i)...)
	}
	return lane
}

func with(p []int, dim, value int) []int {
	p = slices.Clone(p)
	p[dim] = value
	return p
}

// positions yields a shape's positions in row-major order, in one slice that it reuses.
func positions(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		p := make([]int, len(shape))
		for range strides.Count(shape) {
			if !yield(p) {
				return
			}
			for dim := len(p) - 1; dim >= 0; dim-- {
				if p[dim]++; p[dim] < shape[dim] {
					break
				}
				p[dim] = 0
			}
		}
	}
}

// holds checks that x has want, rounded to its dtype, at p.
func (t trial) holds(x tensor, p []int, want dtype.Scalar) {
	got, want := x.get(p...), want.As(x.DType)
	if x.DType.IsFloat() && (got.Float() == want.Float() || isnan(got.Float()) && isnan(want.Float())) || got == want {
		return
	}
	t.Fatalf("%+v at %v: got %v, want %v", x.Operand, p, got, want)
}
