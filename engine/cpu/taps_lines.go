package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

const (
	// fewLines is the most lines that are mixed one by one. So few don't repay sorting the taps, nor fill a vector.
	fewLines = 4
	// lineBlock is how many columns of the table are taken at a time.
	lineBlock = 1 << 10
)

// lineMixing is MixTaps straight from the table, for a few lines along the mixed dimension.
type lineMixing[T simd.Float] struct {
	out, in device.Operand
	places  []int
	weights []T
	columns int
}

func mixLines[T simd.Float](c *device.Context, out, in, places, weights device.Operand, transposed bool) {
	count, lines := strides.Count(places.Shape), in.Shape[0]*in.Shape[2]
	m := &lineMixing[T]{out, in, device.Slice[int](places.Addr, count), device.Slice[T](weights.Addr, count), places.Shape[1]}
	if blocks := strides.CeilDiv(m.columns, lineBlock); !transposed {
		pool.For(c, pool.Func(m.collect), blocks, lines*count/blocks*pool.ScalarCost)
		return
	}
	clear(device.Slice[T](out.Addr, strides.Count(out.Shape)))
	pool.For(c, pool.Func(m.spread), lines, count*pool.ScalarCost)
}

// line returns where a line of an operand starts. Its elements lie the last dimension's size apart.
func (*lineMixing[T]) line(o device.Operand, number int) *T {
	inner := o.Shape[2]
	return simd.Offset(at[T](o.Addr), number/inner*o.Shape[1]*inner+number%inner)
}

// collect makes some blocks of each line.
func (m *lineMixing[T]) collect(from, to int) {
	room, step := memory.NewScratch[T](2*lineBlock), m.in.Shape[2]
	defer memory.Release(room)
	for first := from * lineBlock; first < min(to*lineBlock, m.columns); first += lineBlock {
		pool.Heed()
		n := min(lineBlock, m.columns-first)
		totals, picked := room[:n], room[lineBlock:][:n]
		for number := range m.in.Shape[0] * step {
			clear(totals)
			for i := first; i < len(m.places); i += m.columns {
				pickTaps(picked, m.line(m.in, number), step, m.places[i:])
				simd.MathOf[T]().AddCMul(n, &totals[0], &totals[0], &picked[0], &m.weights[i], 1)
			}
			out := uintptr(unsafe.Pointer(simd.Offset(m.line(m.out, number), first*step)))
			move(grid{out, m.out.DType, step, 0}, packed(uintptr(unsafe.Pointer(&totals[0])), m.out.DType, 0), extent{n, 1})
		}
	}
}

//go:noinline
func pickTaps[T simd.Float](picked []T, line *T, step int, places []int) {
	for i, place := range places[:len(picked)] {
		var v T
		if place >= 0 {
			v = *simd.Offset(line, place*step)
		}
		picked[i] = v
	}
}

// spread makes some whole lines of the transposed case, in which many columns may add to one element.
func (m *lineMixing[T]) spread(from, to int) {
	step := m.in.Shape[2]
	for number := from; number < to; number++ {
		for first := 0; first < m.columns; first += lineBlock {
			pool.Heed()
			n := min(lineBlock, m.columns-first)
			for i := first; i < len(m.places); i += m.columns {
				addTaps(m.line(m.out, number), simd.Offset(m.line(m.in, number), first*step), step, m.places[i:][:n], m.weights[i:])
			}
		}
	}
}

//go:noinline
func addTaps[T simd.Float](line, values *T, step int, places []int, weights []T) {
	weights = weights[:len(places)]
	for i, place := range places {
		if place >= 0 {
			total := simd.Offset(line, place*step)
			*total = T(float64(weights[i])*float64(*simd.Offset(values, i*step)) + float64(*total))
		}
	}
}
