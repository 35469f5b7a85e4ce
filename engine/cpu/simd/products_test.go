package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStripMatchesItsTwin(t *testing.T) { forBoth(t, testStrip[float32], testStrip[float64]) }

func testStrip[T Float](t *testing.T, r *rand.Rand) {
	width := PanelColumns[T]()
	for range 1000 {
		rows, columns, depth := 1+r.IntN(TileRows), 1+r.IntN(10*width), 1+r.IntN(20)
		aRow, aColumn, bRow, bPanel, cRow := r.IntN(9), r.IntN(9), r.IntN(20), width+r.IntN(30), columns+r.IntN(3)
		a := &guarded[T](r, (rows-1)*aRow+(depth-1)*aColumn+1)[guard]
		b := &guarded[T](r, (depth-1)*bRow+(columns-1)/width*bPanel+(columns-1)%width+1)[guard]
		c, panels, bias := guarded[T](r, (rows-1)*cRow+columns), guarded[T](r, columns/width*width*depth), guarded[T](r, columns)
		adds, packs := r.IntN(3), r.IntN(2)
		run := func(routine Strip[T]) []T {
			c, panels := slices.Clone(c), slices.Clone(panels)
			routine(rows, columns, depth, a, aRow, aColumn, b, bRow, bPanel, []*T{nil, &panels[guard]}[packs],
				&c[guard], cRow, []*T{nil, &bias[guard], &c[guard]}[adds], adds/2*cRow)
			return append(c, panels...)
		}
		require.Equal(t, run(strip[T](1)), run(LinearOf[T]().Strip))
		require.Equal(t, run(strip[T](-1)), run(LinearOf[T]().NegatedStrip))
	}
}

func TestGatheredProductsMatchTheirTwins(t *testing.T) {
	forBoth(t, testGathered[float32], testGathered[float64])
}

func testGathered[T Float](t *testing.T, r *rand.Rand) {
	width := PanelColumns[T]()
	for range 200 {
		places, offsets, depth := make([][2]int, TileRows*(1+r.IntN(3))), r.Perm(20), r.IntN(20)
		for i, to := range r.Perm(len(places)) {
			places[i] = [2]int{r.IntN(30), to * width}
		}
		a, b, c := &guarded[T](r, 50+width)[guard], &guarded[T](r, depth*width)[guard], guarded[T](r, len(places)*width)
		addend := []*T{nil, &guarded[T](r, width)[guard]}[r.IntN(2)]
		run := func(routine Gathered[T]) []T {
			c := slices.Clone(c)
			routine(&c[guard], len(places), &places[0], a, depth, &offsets[0], b, addend)
			return c
		}
		require.Equal(t, run(gathered[T](0)), run(LinearOf[T]().Gathered))
		require.Equal(t, run(gathered[T](1)), run(LinearOf[T]().GatheredLanes))
		whole, half := run(gathered[T](0)), run(GatheredHalf[T]())
		for _, place := range places {
			require.Equal(t, whole[guard+place[1]:][:width/2], half[guard+place[1]:][:width/2])
		}
	}
}

func TestStreamsAndSearchesMatchTheirTwins(t *testing.T) {
	forBoth(t, testStreams[float32], testStreams[float64])
}

func testStreams[T Float](t *testing.T, r *rand.Rand) {
	for n := 1; n < 100; n++ {
		step, bound := r.IntN(n+3), T(r.IntN(21)-10)
		rows, x, y := &guarded[T](r, (Streams-1)*step+n)[guard], guarded[T](r, n), guarded[T](r, n)
		y[guard+r.IntN(n)] = T(math.NaN())
		run := func(l Linear[T]) []any {
			results := []any{l.Sums(n, rows, step), l.Dots(n, rows, step, &x[guard])}
			for _, in := range []*T{&x[guard], &y[guard]} {
				results = append(results, l.FindAbove(n, in, bound), l.FindBelow(n, in, bound), l.FindEqual(n, in, bound))
			}
			return results
		}
		require.Equal(t, run(portableLinear[T]()), run(*LinearOf[T]()))
	}
}

func TestCountLessMatchesItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= 48; n++ {
		var x, got, want [64]int64
		for i := range x {
			x[i] = r.Int64N(19) - 9
		}
		CountLess(n, &got[0], &x[0])
		countLess(n, &want[0], &x[0])
		require.Equal(t, want[:n], got[:n])
		require.Equal(t, want[48:], got[48:])
	}
}
