package cpu

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func combineScalars(op device.Fold, a, b dtype.Scalar) dtype.Scalar {
	if a.DType() == dtype.Float64 {
		return dtype.Float(combine(op, a.Float(), b.Float()))
	}
	return dtype.Int(combine(op, a.Int(), b.Int()))
}

// exactFor gives values that op folds without rounding.
func (t trial) exactFor(op device.Fold, d dtype.DType) func() float64 {
	switch {
	case op == device.Sum:
		return t.small
	case op == device.Product && d == dtype.Uint8:
		return func() float64 { return 1 }
	case op == device.Product:
		return func() float64 { return pick(t, 1.0, -1) }
	}
	return t.awkward(d)
}

func (t trial) checkReduce(op device.Fold, shape []int) {
	from := t.anyDType()
	to := pick(t, from, from, from.Compute(), dtype.Float64, dtype.Bool)
	kept := slices.Clone(shape)
	for dim := range kept {
		kept[dim] = pick(t, 1, kept[dim])
	}
	in, out := t.input(from, shape, t.exactFor(op, from)), t.anyOutput(to, kept)
	Backend.Reduce(t.c, op, out.Operand, in.Operand)

	want, steps := make([]dtype.Scalar, strides.Count(kept)), strides.Expand(kept, strides.Contiguous(kept), shape)
	for p := range positions(shape) {
		v, total := in.get(p...), &want[offsetOf(p, steps)]
		if to == dtype.Bool {
			v = v.As(to)
		}
		if v = v.As(to.Compute()); total.Given() {
			v = combineScalars(op, *total, v)
		}
		*total = v
	}
	for p := range positions(kept) {
		t.holds(out, p, want[offsetOf(p, steps)])
	}
}

func TestReduceFoldsAnyDimensions(t *testing.T) {
	check(t, func(t trial) {
		for op := range device.Min + 1 {
			t.checkReduce(op, t.shape(t.IntN(5)))
		}
	})
}

func TestReduceFoldsLongAxesInSegments(t *testing.T) {
	check(t, func(t trial) {
		if t.IntN(4) == 0 {
			t.checkReduce(pick(t, device.Sum, device.Max), pick(t, []int{140_001}, []int{50_000, 3}, []int{270, 520}))
		}
	})
}

func TestSumsArePairwiseAndIgnoreTheThreadCount(t *testing.T) {
	defer SetThreads(Threads())
	for _, shape := range [][]int{{1 << 22, 1}, {1 << 21, 2}, {1 << 16, 64}} {
		in, memory := newOperand(shape, dtype.Float32)
		out, result := newOperand([]int{1, shape[1]}, dtype.Float32)
		fill(device.Slice[float32](in.Addr, 1<<22), 0.1)
		var sums []float32
		for threads := 1; threads <= 3; threads++ {
			SetThreads(threads)
			Backend.Reduce(new(device.Context), device.Sum, out, in)
			sums = append(sums, device.Slice[float32](out.Addr, shape[1])...)
		}
		assert.InEpsilon(t, 0.1*float64(shape[0]), sums[0], 1e-6)
		assert.Len(t, slices.Compact(sums), 1)
		memory.free()
		result.free()
	}
}

// ascending orders NaN last.
func ascending(a, b dtype.Scalar) int { return -cmp.Compare(-a.Float(), -b.Float()) }

func (t trial) shapeAndDim() ([]int, int) {
	shape := t.shape(1 + t.IntN(3))
	return shape, t.IntN(len(shape))
}

func TestArgReduceFindsTheFirstExtremeOrNaN(t *testing.T) {
	check(t, func(t trial) {
		d, op := t.anyDType(), pick(t, device.Max, device.Min)
		shape, dim := t.shapeAndDim()
		kept := with(shape, dim, 1)
		in, values, indices := t.input(d, shape, t.awkward(d)), t.anyOutput(d, kept), t.anyOutput(dtype.Int64, kept)
		Backend.ArgReduce(t.c, op, values.Operand, indices.Operand, in.Operand, dim)
		for p := range positions(kept) {
			lane, best := in.lane(p, dim), 0
			for i, v := range lane {
				x, top := v.Float(), lane[best].Float()
				if !isnan(top) && (isnan(x) || op == device.Max && x > top || op == device.Min && x < top) {
					best = i
				}
			}
			t.holds(values, p, lane[best])
			t.holds(indices, p, dtype.Int(best))
		}
	})
}

func TestScanKeepsRunningTotals(t *testing.T) {
	check(t, func(t trial) {
		d, op := t.anyDType(), pick(t, device.Sum, device.Product)
		shape, dim := t.shapeAndDim()
		in, out := t.input(d, shape, t.exactFor(op, d)), t.anyOutput(d, shape)
		Backend.Scan(t.c, op, out.Operand, in.Operand, dim)
		for p := range positions(with(shape, dim, 1)) {
			lane := in.lane(p, dim)
			for i := range lane {
				if i > 0 {
					lane[i] = combineScalars(op, lane[i-1], lane[i])
				}
				t.holds(out, with(p, dim, i), lane[i])
			}
		}
	})
}

func TestSortIsStableWithNaNGreatest(t *testing.T) {
	check(t, func(t trial) {
		d, sign := t.anyDType(), pick(t, 1, -1)
		shape, dim := t.shapeAndDim()
		in, values, indices := t.input(d, shape, t.awkward(d)), t.anyOutput(d, shape), t.anyOutput(dtype.Int64, shape)
		Backend.Sort(t.c, values.Operand, indices.Operand, in.Operand, dim, sign < 0)
		for p := range positions(with(shape, dim, 1)) {
			lane, order := in.lane(p, dim), make([]int, shape[dim])
			for i := range order {
				order[i] = i
			}
			slices.SortStableFunc(order, func(a, b int) int { return sign * ascending(lane[a], lane[b]) })
			for i, place := range order {
				t.holds(values, with(p, dim, i), lane[place])
				t.holds(indices, with(p, dim, i), dtype.Int(place))
			}
		}
	})
}

func TestSoftmaxNormalisesTheMiddleDimension(t *testing.T) {
	tolerances := map[dtype.DType]float64{dtype.Float16: 1e-3, dtype.BFloat16: 8e-3, dtype.Float32: 2e-6, dtype.Float64: 1e-13}
	check(t, func(t trial) {
		d, shape, log := pick(t, dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64), t.shape(3), t.coin()
		in := t.contiguous(d, shape...).filled(func() float64 {
			if t.IntN(1000) == 0 {
				return pick(t, math.NaN(), math.Inf(-1), math.Inf(1))
			}
			return 1000 + 3*t.NormFloat64()
		})
		out := t.contiguous(d, shape...)
		Backend.Softmax(t.c, out.Operand, in.Operand, log)
		for p := range positions(with(shape, 1, 1)) {
			lane, total := in.lane(p, 1), 0.0
			top := slices.MaxFunc(lane, ascending).Float()
			for _, v := range lane {
				total += math.Exp(v.Float() - top)
			}
			for i, got := range out.lane(p, 1) {
				want := lane[i].Float() - top - math.Log(total)
				if !log {
					want = math.Exp(want)
				}
				if isnan(want) || isinf(want) {
					t.holds(out, with(p, 1, i), dtype.Float(want))
					continue
				}
				require.InDelta(t, want, got.Float(), tolerances[d]*(math.Abs(want)+where(log, 1, 1e-4)))
			}
		}
	})
}

func TestSumTermsSkipsNaNOrSquares(t *testing.T) {
	check(t, func(t trial) {
		from, term := pick(t, dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64), pick(t, device.Numbers, device.Squares)
		shape, dim := t.shapeAndDim()
		in, out := t.input(from, shape, t.small), t.anyOutput(pick(t, from.Compute(), dtype.Float64), with(shape, dim, 1))
		if term == device.Numbers {
			in = t.input(from, shape, func() float64 { return pick(t, t.small(), t.small(), math.NaN()) })
		}
		backend{}.SumTerms(t.c, term, out.Operand, in.Operand)
		for p := range positions(out.Shape) {
			total := 0.0
			for _, v := range in.lane(p, dim) {
				if x := v.Float(); !isnan(x) {
					total += where(term == device.Squares, x*x, x)
				}
			}
			t.holds(out, p, dtype.Float(total))
		}
	})
}

func TestSumsToEndScansBackward(t *testing.T) {
	check(t, func(t trial) {
		d := pick(t, dtype.BFloat16, dtype.Float32, dtype.Float64)
		shape, dim := t.shapeAndDim()
		in, out := t.input(d, shape, t.small), t.anyOutput(d, shape)
		backend{}.SumsToEnd(t.c, out.Operand, in.Operand, dim)
		for p := range positions(with(shape, dim, 1)) {
			total := 0.0
			for i, v := range slices.Backward(in.lane(p, dim)) {
				total += v.Float()
				t.holds(out, with(p, dim, i), dtype.Float(total))
			}
		}
	})
}
