package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/internal/ordered"
)

// kept holds arrays on the heap, where their addresses stay valid.
var kept any

func addressOf[T any](elements []T) uintptr {
	kept = elements
	return uintptr(unsafe.Pointer(&elements[0]))
}

// Package cpu tests the leaves of the other dtypes, through Reduce.
func TestLeavesMatchTheirTwins(t *testing.T) { forBoth(t, testLeaves[float32], testLeaves[float64]) }

func testLeaves[T Float](t *testing.T, r *rand.Rand) {
	d, twin := dtype.Of[T](), portableLinear[T]()
	for op, fold := range ordered.Entries(map[device.Fold]func(int, *T) T{device.Sum: twin.Sum, device.Max: twin.Max, device.Min: twin.Min}) {
		leaf := LeafFor(op, device.Elements, d, d)
		for width := 8; leaf != nil && width < 80; width++ {
			const height = 3
			in := guarded[T](r, width*height)[guard:]
			for _, down := range []bool{false, true} {
				count := height
				if down {
					count = width
				}
				got := guarded[T](r, count)
				want := slices.Clone(got)
				for i := range count {
					if down {
						want[guard+i] = fold(height, &[]T{in[i], in[width+i], in[2*width+i]}[0])
					} else {
						want[guard+i] = fold(width, &in[i*width])
					}
				}
				leaf.Fold(addressOf(got[guard:]), addressOf(in), width*d.Size(), width, height, down)
				require.Equal(t, want, got)
			}
			both := make([]T, 2)
			BoundsFor(d).Find(addressOf(both), addressOf(in), width)
			require.Equal(t, []T{twin.Min(width, &in[0]), twin.Max(width, &in[0])}, both)
			in[r.IntN(width)] = T(math.NaN())
			BoundsFor(d).Find(addressOf(both), addressOf(in), width)
			require.True(t, math.IsNaN(float64(both[0])) && math.IsNaN(float64(both[1])))
		}
	}
}

func TestIndexersMatchTheirTwins(t *testing.T) {
	forBoth(t, testIndexers[float32], testIndexers[float64])
}

func testIndexers[T Float](t *testing.T, r *rand.Rand) {
	const places, height = 7, 3
	size := dtype.Of[T]().Size()
	for action, twin := range portableIndexers[T]() {
		for width := 1; width < 30; width++ {
			values := make([]int, width*height)
			for i := range values {
				values[i] = r.IntN(2*places) - places
			}
			if width%5 == 0 {
				values[r.IntN(len(values))] = []int{places, -places - 1, math.MinInt}[r.IntN(3)]
			}
			dense, indexed := guarded[T](r, len(values)), guarded[T](r, places*height)
			run := func(routine Indexer) []any {
				dense, indexed := slices.Clone(dense), slices.Clone(indexed)
				bad, found := routine(Strided{int(addressOf(dense[guard:])), size, size * width}, Strided{int(addressOf(values)), 8, 8 * width},
					Strided{int(addressOf(indexed[guard:])), 0, size * places}, places, size, places, width, height)
				return []any{bad, found, dense, indexed}
			}
			require.Equal(t, run(twin), run(IndexerFor(IndexAction(action), dtype.Of[T]())))
		}
	}
}

func TestIntegerSearchesAndScalingMatchTheirTwins(t *testing.T) {
	r, fast, twin := rand.New(rand.NewPCG(1, 2)), LinearOf[int64](), portableLinear[int64]()
	for n := 1; n < 70; n++ {
		x := make([]int64, n)
		for i := range x {
			x[i] = (r.Int64N(41) - 20) << 33
		}
		answers := func(l *Linear[int64]) []any {
			return []any{l.Max(n, &x[0]), l.Min(n, &x[0]), l.FindAbove(n, &x[0], 18<<33), l.FindBelow(n, &x[0], -18<<33), l.FindEqual(n, &x[0], 0)}
		}
		require.Equal(t, answers(&twin), answers(fast))
		require.Equal(t, findOutside(n, &x[0], -19<<33, 19<<33), FindOutside(n, &x[0], -19<<33, 19<<33))

		got := guarded[float32](r, n)
		want := slices.Clone(got)
		scaleWidened(n, &want[guard], &want[guard], 0.1)
		ScaleWidened(n, &got[guard], &got[guard], 0.1)
		require.Equal(t, want, got)
	}
}

func TestScannersMatchTheirTwins(t *testing.T) {
	const length, lanes = 9, 3
	r := rand.New(rand.NewPCG(1, 2))
	for op, twin := range portableScanners[float32, float64]() {
		for step, first := range ordered.Entries(map[int]int{1: guard, -1: guard + length - 1}) {
			in, blank := guarded[float32](r, length*lanes), guarded[float32](r, length*lanes)
			run := func(routine Scanner[float32, float64]) []any {
				totals, out := []float64{0.1, 2, 3}, slices.Clone(blank)
				routine(totals, &out[first], &in[first], length, length, step, step*length)
				return []any{totals, out}
			}
			require.Equal(t, run(twin), run(ScannerFor[float32, float64](device.Fold(op))))
		}
	}
}
