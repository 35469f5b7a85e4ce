package cuda

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// margin is how many elements lie on each side of an array, to show stray writes.
const margin = 16

// array is a test's operand, with the memory around and between its elements.
type array struct {
	dtype          dtype.DType
	shape, strides []int
	offset         int
	data           []byte
}

type values func(r *rand.Rand) dtype.Scalar

func between(low, high float64) values {
	return func(r *rand.Rand) dtype.Scalar { return dtype.Float(low + (high-low)*r.Float64()) }
}

func integers(low, high int) values {
	return func(r *rand.Rand) dtype.Scalar { return dtype.Int(low + r.IntN(high-low+1)) }
}

func among(choices ...float64) values {
	return func(r *rand.Rand) dtype.Scalar { return dtype.Float(choices[r.IntN(len(choices))]) }
}

// mostly gives a rare value once in so many draws.
func mostly(usual, rare values, period int) values {
	return func(r *rand.Rand) dtype.Scalar {
		if r.IntN(period) == 0 {
			return rare(r)
		}
		return usual(r)
	}
}

var (
	negativeZero = math.Copysign(0, -1)
	specials     = among(0, negativeZero, 1, -1, 0.5, 2, 3, math.Inf(1), math.Inf(-1), math.NaN())
	// small values have sums that are exact in any order.
	small  = integers(-3, 3)
	source = rand.New(rand.NewPCG(1, 2))
)

// withSpecials mixes in what floating types have beyond ordinary numbers.
func withSpecials(d dtype.DType, usual values, period int) values {
	if d.IsFloat() {
		return mostly(usual, specials, period)
	}
	return usual
}

func strided(d dtype.DType, fill values, shape, steps []int) array {
	a := array{dtype: d, shape: shape, strides: steps, offset: margin}
	a.data = make([]byte, (strides.Extent(shape, steps)+2*margin)*d.Size())
	for at := 0; at < len(a.data); at += d.Size() {
		fill(source).Store(d, unsafe.Pointer(&a.data[at]))
	}
	return a
}

func dense(d dtype.DType, fill values, shape ...int) array {
	return strided(d, fill, shape, strides.Contiguous(shape))
}

// scrambled has gaps, and its dimensions in a random order.
func scrambled(d dtype.DType, fill values, shape ...int) array {
	steps, step := make([]int, len(shape)), 1+source.IntN(2)
	for _, dim := range source.Perm(len(shape)) {
		steps[dim] = step
		step = step*shape[dim] + source.IntN(2)
	}
	return strided(d, fill, shape, steps)
}

func (a array) at(i int) dtype.Scalar {
	return dtype.Load(a.dtype, unsafe.Pointer(&a.data[(a.offset+i)*a.dtype.Size()]))
}

func newStorage(c *device.Context, b device.Backend, bytes int) *device.Storage {
	st, on := new(device.Storage), device.CPU
	if gpu, ok := b.(*Backend); ok {
		on = device.Indexed(device.KindCUDA, gpu.Index())
	}
	st.Init(b.Allocate(c, bytes), b, on)
	return st
}

func upload(c *device.Context, b device.Backend, data []byte) *device.Storage {
	host, st := newStorage(c, cpu.Backend, len(data)), newStorage(c, b, len(data))
	defer host.Release()
	copy(device.Slice[byte](host.Addr, len(data)), data)
	b.Transfer(c, device.Transfer{To: st, From: host, Bytes: len(data)})
	return st
}

func download(c *device.Context, st *device.Storage) []byte {
	host := newStorage(c, cpu.Backend, st.Bytes)
	defer host.Release()
	st.Backend.Transfer(c, device.Transfer{To: host, From: st, Bytes: st.Bytes})
	return slices.Clone(device.Slice[byte](host.Addr, st.Bytes))
}

type work func(b device.Backend, c *device.Context, o []device.Operand)

// runOn returns the arrays as some work on a back end leaves them.
func runOn(b device.Backend, run work, arrays ...array) []array {
	c, results := new(device.Context), slices.Clone(arrays)
	var storages []*device.Storage
	var operands []device.Operand
	for _, a := range arrays {
		st := upload(c, b, a.data)
		defer st.Release()
		storages = append(storages, st)
		operands = append(operands, device.Operand{
			Addr: st.Addr + uintptr(a.offset*a.dtype.Size()), Shape: a.shape, Strides: a.strides, DType: a.dtype,
		})
	}
	run(b, c, operands)
	for i, st := range storages {
		results[i].data = download(c, st)
	}
	return results
}

var epsilons = map[dtype.DType]float64{
	dtype.Float16: 0x1p-10, dtype.BFloat16: 0x1p-7, dtype.Float32: 0x1p-23, dtype.Float64: 0x1p-52,
}

// exact allows no difference but the sign of a zero and the payload of a NaN.
const exact = 0

// agree requires the GPU to leave all memory as the CPU does. Floats may differ by so many epsilons
// of their compute type, relative to the greater of their size and 1, and then by their rounding.
func agree(t *testing.T, allowed float64, run work, arrays ...array) {
	t.Helper()
	before := Open(0).MemoryStats().Allocated
	wanted, results := runOn(cpu.Backend, run, arrays...), runOn(Open(0), run, arrays...)
	if leaked := Open(0).MemoryStats().Allocated - before; leaked != 0 {
		t.Fatalf("%d bytes leaked", leaked)
	}
	for k, a := range arrays {
		bound := allowed * epsilons[a.dtype.Compute()]
		if allowed != exact && a.dtype != a.dtype.Compute() {
			bound += epsilons[a.dtype]
		}
		for i := -a.offset; i < len(a.data)/a.dtype.Size()-a.offset; i++ {
			want, got := wanted[k].at(i), results[k].at(i)
			x, y := want.Float(), got.Float()
			near := !math.IsInf(x, 0) && math.Abs(x-y) <= bound*max(1, math.Abs(x)) || math.IsNaN(x) && math.IsNaN(y)
			if want != got && (!a.dtype.IsFloat() || !near) {
				t.Fatalf("operand %d (%s, shape %v, strides %v) has %v at offset %d, where the CPU has %v",
					k, a.dtype, a.shape, a.strides, got, i, want)
			}
		}
	}
}

func eachDType(t *testing.T, test func(*testing.T, dtype.DType)) {
	for _, d := range dtype.Reals() {
		t.Run(d.String(), func(t *testing.T) { test(t, d) })
	}
}

// bothWidths runs a test on the 32-bit variants and again on those for huge tensors.
func bothWidths(t *testing.T, test func(*testing.T)) {
	t.Run("narrow", test)
	defer func(limit int) { narrowLimit = limit }(narrowLimit)
	narrowLimit = 1
	t.Run("wide", test)
}

func inputOf(o device.Operand) device.Input {
	return device.Input{Addr: o.Addr, Strides: o.Strides, DType: o.DType}
}
