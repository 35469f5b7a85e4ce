//go:build !noasm

package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/internal/ordered"
)

var rare = []float64{0, math.Copysign(0, -1), 1, -1, 1e-42, 1e-310, 88.5, -100, 709.5, -740, 1e30, math.Inf(1), math.Inf(-1), math.NaN()}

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

func TestPointwiseRoutinesGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	forBoth(t, testPointwiseInBothSets[float32], testPointwiseInBothSets[float64])
}

func testPointwiseInBothSets[T Float](t *testing.T, r *rand.Rand) {
	for _, table := range []reflect.Value{reflect.ValueOf(*MathOf[T]()), reflect.ValueOf(*LayersOf[T]())} {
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
}

func TestRowRoutinesGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	forBoth(t, testRowsInBothSets[float32], testRowsInBothSets[float64])
}

func testRowsInBothSets[T Float](t *testing.T, r *rand.Rand) {
	const height = 3
	l, layers := LinearOf[T](), LayersOf[T]()
	for n := 1; n <= 300; n += 1 + n/40 {
		draw := func() *T { return &samples[T](r, height*n, []float64{0, -100, math.Inf(-1)})[guard] }
		a, b, c, d, out := draw(), draw(), draw(), draw(), samples[T](r, height*n+height, []float64{0})
		routines := map[string]func(out *T){
			"SumRows":     func(out *T) { l.SumRows(out, a, n, n, height) },
			"MixRows":     func(out *T) { l.MixRows(out, a, n, n, height, b, 1) },
			"Powers":      func(out *T) { *Offset(out, n) = layers.Powers(n, out, a, 0, 3) },
			"WeighRows":   func(out *T) { layers.WeighRows(height, n, out, n, a, n, Offset(out, height*n), 0.3) },
			"Tally":       func(out *T) { layers.Tally(n, out, Offset(out, n), a, b, 0.3, 2) },
			"RescaleEach": func(out *T) { layers.RescaleEach(n, out, a, b, c, d) },
			"Standardize": func(out *T) { layers.Standardize(n, out, a, b, c, 0, 0.3, 2) },
			"Recentre":    func(out *T) { layers.Recentre(n, out, a, b, 0.3, 2, 1.5, 0.7) },
			"Adam": func(out *T) {
				layers.Adam(n, out, Offset(out, n), Offset(out, 2*n), a, 0.9, 0.1, 0.99, 0.01, 0.3, 1e-8, -0.1)
			},
		}
		for name, rows := range map[string]Rows[T]{"CopyRows": l.CopyRows, "AddRows": l.AddRows, "MaxRows": l.MaxRows, "MinRows": l.MinRows, "FillRows": l.FillRows} {
			routines[name] = func(out *T) { rows(out, n, a, n, n, height) }
		}
		for i, distance := range DistancesOf[T]() {
			routines[fmt.Sprint("distance ", i)] = func(out *T) { distance.Add(out, a, n, n, height, b, 1) }
		}
		for name, routine := range routines {
			requireSameBits(t, name, out, routine)
		}
	}
}

// stored returns n samples in a dtype, which may be complex.
func stored(r *rand.Rand, d dtype.DType, n int, rare []float64) *byte {
	all, re, im := make([]byte, n*d.Size()), samples[float64](r, n, rare), samples[float64](r, n, rare)
	for i := range n {
		x := dtype.Float(re[guard+i])
		if d.IsComplex() {
			x = dtype.Complex(complex(re[guard+i], im[guard+i]))
		}
		x.Store(d, unsafe.Pointer(&all[i*d.Size()]))
	}
	return &all[0]
}

func bytesAt(out *float64) *byte { return (*byte)(unsafe.Pointer(out)) }

func TestFormulasGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	const n = 171
	r := rand.New(rand.NewPCG(1, 2))
	// A polynomial's degree, which is its second input, has a limit.
	degrees := slices.DeleteFunc(slices.Clone(rare), func(x float64) bool { return x == 1e30 })
	for _, f := range Formulas {
		number := math.Float64bits(2)
		if f.DType.Compute() == dtype.Float32 {
			number = uint64(math.Float32bits(2))
		}
		for range 4 {
			a, b, c, d := stored(r, f.DType, n, rare), stored(r, f.DType, n, degrees), stored(r, f.DType, n, rare), stored(r, f.DType, n, rare)
			requireSameBits(t, fmt.Sprint(f.Kernel, f.DType), guarded[float64](r, 2*n+1), func(out *float64) {
				if f.Run(n, bytesAt(Offset(out, 1)), a, b, c, d, number, number, number, number) {
					*out = 100
				}
			})
		}
	}
}

func TestRoutinesOnStoredElementsGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	r := rand.New(rand.NewPCG(1, 2))
	for d := range dtype.Float64 + 1 {
		for n := VectorBytes; n < 200 && d != dtype.None; n += 13 {
			a, b, out := stored(r, d, 2*n, rare), stored(r, d, 2*n, rare), guarded[float64](r, 2*n)
			address, step := func(p *byte) uintptr { return uintptr(unsafe.Pointer(p)) }, uintptr(n*d.Size())
			for kernel, routine := range binaries[d] {
				for repeats := uint8(RepeatsNone); routine != nil && repeats <= RepeatsB; repeats++ {
					requireSameBits(t, fmt.Sprint(kernel, d), out, func(out *float64) {
						routine(n*d.Size(), 2, address(bytesAt(out)), step, address(a), step, address(b), step, repeats)
					})
				}
			}
			for to := range converters {
				if convert := converters[to][d]; convert != nil {
					requireSameBits(t, fmt.Sprint(d, dtype.DType(to)), out, func(out *float64) { convert(n-n%ConverterWidth, bytesAt(out), a) })
				}
			}
			if d.Compute() == dtype.Float32 {
				testColumnStepsInBothSets[float32](t, r, d, n, a, b)
			} else if d == dtype.Float64 {
				testColumnStepsInBothSets[float64](t, r, d, n, a, b)
			}
		}
	}
}

func TestComplexProductsGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	forBoth(t, testComplexProductsInBothSets[float32], testComplexProductsInBothSets[float64])
}

func testComplexProductsInBothSets[T Float](t *testing.T, r *rand.Rand) {
	pairs := func(x *T) *Complex[T] { return (*Complex[T])(unsafe.Pointer(x)) }
	for n := 1; n <= 140; n++ {
		a, b := samples[T](r, 2*n, rare), samples[T](r, 2*n, rare)
		for i := range n {
			a[guard+i], b[guard+i] = T(rare[r.IntN(len(rare))]), T(rare[r.IntN(len(rare))])
		}
		requireSameBits(t, fmt.Sprint(n, " elements"), guarded[T](r, 2*n), func(out *T) {
			FourierOf[T]().Multiply(n, pairs(out), pairs(&a[guard]), pairs(&b[guard]))
		})
	}
}

func TestFoldsGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	forBoth(t, testFoldsInBothSets[float32], testFoldsInBothSets[float64])
}

func testFoldsInBothSets[T Float](t *testing.T, r *rand.Rand) {
	l := LinearOf[T]()
	for n := 8; n <= 400; n += 1 + n/40 {
		out := guarded[T](r, Streams)
		rows, x := &samples[T](r, Streams*n, []float64{0})[guard], &samples[T](r, n, []float64{0})[guard]
		requireSameBits(t, "Sums", out, func(out *T) { *(*[Streams]T)(unsafe.Pointer(out)) = l.Sums(n, rows, n) })
		requireSameBits(t, "Dots", out, func(out *T) { *(*[Streams]T)(unsafe.Pointer(out)) = l.Dots(n, rows, n, x) })
		for _, d := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64} {
			// Elements near 1 keep a product in range.
			in := make([]byte, 2*n*d.Size())
			for i := range 2 * n {
				dtype.Float(0.5+r.Float64()).Store(d, unsafe.Pointer(&in[i*d.Size()]))
			}
			for _, op := range []device.Fold{device.Sum, device.Product} {
				for term := range device.Squares + 1 {
					if leaf := LeafFor(op, term, d, dtype.Of[T]()); leaf != nil {
						requireSameBits(t, fmt.Sprint(op, term, d, n), out, func(out *T) {
							leaf.Fold(uintptr(unsafe.Pointer(out)), addressOf(in), n*d.Size(), n, 2, false)
						})
					}
				}
			}
		}
	}
}

func testColumnStepsInBothSets[T Float](t *testing.T, r *rand.Rand, d dtype.DType, n int, x, grad *byte) {
	for field, value := range reflect.ValueOf(*ColumnStepsFor[T](d)).Fields() {
		step, _ := reflect.TypeAssert[ColumnStep[T]](value)
		requireSameBits(t, field.Name, samples[T](r, 5*n, []float64{0}), func(out *T) {
			step(n, (*byte)(unsafe.Pointer(out)), x, grad, Offset(out, n), Offset(out, 2*n), Offset(out, 3*n), Offset(out, 4*n))
		})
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
			for name, strip := range ordered.Entries(map[string]Strip[T]{"Strip": l.Strip, "NegatedStrip": l.NegatedStrip}) {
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
	a, b, c := draw(30+depth+width), draw(4*bStep), guarded[T](r, 4*cStep)
	for _, addend := range []*T{nil, draw(4 * width)} {
		for name, gathered := range map[string]Gathered[T]{"Gathered": l.Gathered, "GatheredLanes": l.GatheredLanes} {
			requireSameBits(t, name, c, func(c *T) { gathered(c, len(places), &places[0], a, depth, &offsets[0], b, addend) })
		}
		for panels := 2; panels <= 4; panels++ {
			requireSameBits(t, "GatheredPanels", c, func(c *T) {
				if l.GatheredPanels != nil {
					l.GatheredPanels(c, len(places), &places[0], a, depth, &offsets[0], b, addend, panels, cStep, bStep)
					return
				}
				for panel := range panels {
					part := addend
					if addend != nil {
						part = Offset(addend, panel*width)
					}
					l.Gathered(Offset(c, panel*cStep), len(places), &places[0], a, depth, &offsets[0], Offset(b, panel*bStep), part)
				}
			})
		}
	}

	for channels := 1; channels <= 8*width; channels += 1 + channels/20 {
		const pixels = 10
		in, weights, lines := draw((pixels+8)*channels), draw(7*channels), [][2]int{{0, 3 * channels}, {4 * channels, 0}}
		requireSameBits(t, "Depthwise", guarded[T](r, pixels*channels), func(out *T) {
			l.Depthwise(pixels, channels, out, channels, in, channels, weights, Offset(weights, 6*channels), &lines[0], len(lines), 3, (1+channels%2)*channels, channels)
		})
	}
}

func TestThinProductsGiveTheSameBitsInBothSets(t *testing.T) {
	needAVX512(t)
	for _, d := range []dtype.DType{dtype.Float32, dtype.Float16, dtype.BFloat16} {
		testThinProductsInBothSets[float32](t, d)
	}
	testThinProductsInBothSets[float64](t, dtype.Float64)
}

func testThinProductsInBothSets[T Float](t *testing.T, d dtype.DType) {
	const mostRows, step = 13, 45
	r := rand.New(rand.NewPCG(1, 2))
	a, b := &samples[T](r, mostRows*step, []float64{0})[guard], make([]byte, ThinWidth*step*d.Size())
	for i := range ThinWidth * step {
		dtype.Float(r.NormFloat64()).Store(d, unsafe.Pointer(&b[i*d.Size()]))
	}
	for rows := 1; rows <= mostRows; rows++ {
		requireSameBits(t, d.String(), guarded[T](r, rows*ThinColumns[T]()), func(totals *T) {
			ThinOf[T](d).Mixes(rows, ThinWidth, 1, totals, a, step, &b[0], step*d.Size())
		})
		for depth := 8; depth <= step; depth++ {
			requireSameBits(t, d.String(), guarded[T](r, rows*ThinWidth), func(totals *T) {
				ThinOf[T](d).Dots(rows, depth, totals, a, step, &b[0], step*d.Size(), 512, 64)
			})
		}
	}
}
