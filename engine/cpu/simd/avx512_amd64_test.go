//go:build !noasm

package simd

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/dtype"
)

func needAVX512(t *testing.T) {
	if !hasAVX512() {
		t.Skip("the processor lacks AVX-512: `make test-avx512` emulates one")
	}
	t.Cleanup(func() { setAVX512(true) })
}

// requireSameBits runs a routine in each instruction set, on a copy of out.
func requireSameBits[T Float](t *testing.T, name string, out []T, routine func(out *T)) {
	t.Helper()
	var results [2][]byte
	for i := range results {
		written := slices.Clone(out)
		setAVX512(i == 1)
		routine(&written[guard])
		results[i] = unsafe.Slice((*byte)(unsafe.Pointer(&written[0])), len(out)*int(unsafe.Sizeof(out[0])))
	}
	require.True(t, slices.Equal(results[0], results[1]), name)
}

func TestFormulasGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	forBoth(t, testFormulasInBothSets[float32], testFormulasInBothSets[float64])
}

func testFormulasInBothSets[T Float](t *testing.T, r *rand.Rand) {
	rare := []float64{0, math.Copysign(0, -1), 1, -1, 1e-42, 1e-310, 88.5, -100, 709.5, -740, 1e30, math.Inf(1), math.Inf(-1), math.NaN()}
	table := reflect.ValueOf(*MathOf[T]())
	for n := 1; n <= 140; n += 1 + n/40 {
		a, b, c, out := &samples[T](r, n, rare)[guard], &samples[T](r, n, rare)[guard], &samples[T](r, n, rare)[guard], guarded[T](r, n)
		for _, field := range reflect.VisibleFields(table.Type()) {
			switch routine := table.FieldByIndex(field.Index).Interface().(type) {
			case Pointwise[T]:
				requireSameBits(t, field.Name, out, func(out *T) { routine(n, out, a, b, c, 0.3) })
			case Parametric[T]:
				requireSameBits(t, field.Name, out, func(out *T) { routine(n, out, a, 1.5, 2, 0.7) })
			}
		}
	}
}

func TestProductsGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	forBoth(t, testProductsInBothSets[float32], testProductsInBothSets[float64])
}

func testProductsInBothSets[T Float](t *testing.T, r *rand.Rand) {
	const depth = 7
	l, width := LinearOf[T](), PanelColumns[T]()
	draw := func(n int) *T { return &samples[T](r, n, []float64{0})[guard] }
	for columns := 1; columns <= 9*width; columns++ {
		a, b, bias := draw(TileRows*depth), draw(depth*columns), draw(columns)
		for rows := 1; rows <= TileRows; rows++ {
			for name, strip := range map[string]Strip[T]{"Strip": l.Strip, "NegatedStrip": l.NegatedStrip} {
				requireSameBits(t, name, guarded[T](r, rows*columns), func(c *T) {
					strip(rows, columns, depth, a, depth, 1, b, columns, width, nil, c, columns, bias, 0)
				})
			}
		}
	}

	places, offsets := make([][2]int, 2*TileRows), r.Perm(depth)
	for i := range places {
		places[i] = [2]int{r.IntN(30), i * width}
	}
	cStep, bStep := len(places)*width+3, depth*width+5
	a, b, c := draw(30+depth+width), draw(2*bStep), guarded[T](r, 2*cStep)
	for _, addend := range []*T{nil, draw(2 * width)} {
		for name, gathered := range map[string]Gathered[T]{"Gathered": l.Gathered, "GatheredLanes": l.GatheredLanes} {
			requireSameBits(t, name, c, func(c *T) { gathered(c, len(places), &places[0], a, depth, &offsets[0], b, addend) })
		}
		requireSameBits(t, "GatheredPair", c, func(c *T) {
			if l.GatheredPair != nil {
				l.GatheredPair(c, len(places), &places[0], a, depth, &offsets[0], b, addend, cStep, bStep)
				return
			}
			second := addend
			if addend != nil {
				second = Offset(addend, width)
			}
			l.Gathered(c, len(places), &places[0], a, depth, &offsets[0], b, addend)
			l.Gathered(Offset(c, cStep), len(places), &places[0], a, depth, &offsets[0], Offset(b, bStep), second)
		})
	}
}

func TestThinDotsGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	for _, d := range []dtype.DType{dtype.Float32, dtype.Float16, dtype.BFloat16} {
		testThinDotsInBothSets[float32](t, d)
	}
	testThinDotsInBothSets[float64](t, dtype.Float64)
}

func testThinDotsInBothSets[T Float](t *testing.T, d dtype.DType) {
	const mostRows, step = 13, 45
	r := rand.New(rand.NewPCG(1, 2))
	a, b := &samples[T](r, mostRows*step, []float64{0})[guard], make([]byte, ThinWidth*step*d.Size())
	for i := range ThinWidth * step {
		dtype.Float(r.NormFloat64()).Store(d, unsafe.Pointer(&b[i*d.Size()]))
	}
	for rows := 1; rows <= mostRows; rows++ {
		for depth := 8; depth <= step; depth++ {
			requireSameBits(t, d.String(), guarded[T](r, rows*ThinWidth), func(totals *T) {
				ThinOf[T](d).Dots(rows, depth, totals, a, step, &b[0], step*d.Size(), 512, 64)
			})
		}
	}
}
