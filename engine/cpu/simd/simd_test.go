package simd

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/dtype"
	"gotensor/engine/internal/ordered"
)

const guard = 40

// guarded returns n small integers between guards. An exact result can't hide a guard's value.
func guarded[T Float](r *rand.Rand, n int) []T {
	all := slices.Repeat([]T{1e30}, n+2*guard)
	for i := range n {
		all[guard+i] = T(r.IntN(19) - 9)
	}
	return all
}

func forBoth(t *testing.T, single, double func(*testing.T, *rand.Rand)) {
	t.Run("float32", func(t *testing.T) { single(t, rand.New(rand.NewPCG(1, 32))) })
	t.Run("float64", func(t *testing.T) { double(t, rand.New(rand.NewPCG(1, 64))) })
}

func TestFoldsMatchTheirTwins(t *testing.T) { forBoth(t, testFolds[float32], testFolds[float64]) }

func testFolds[T Float](t *testing.T, r *rand.Rand) {
	fast, twin := LinearOf[T](), portableLinear[T]()
	for n := 1; n < 100; n++ {
		all := guarded[T](r, n)
		x, y := &all[guard], &guarded[T](r, n)[guard]
		require.Equal(t, twin.Sum(n, x), fast.Sum(n, x))
		require.Equal(t, twin.Dot(n, x, y), fast.Dot(n, x, y))
		for _, shift := range []T{-20, 40} {
			MathOf[T]().Shift(n, x, x, nil, nil, shift)
			require.Equal(t, twin.Max(n, x), fast.Max(n, x))
			require.Equal(t, twin.Min(n, x), fast.Min(n, x))
		}
		all[guard+r.IntN(n)] = T(math.NaN())
		require.True(t, math.IsNaN(float64(fast.Max(n, x))) && math.IsNaN(float64(fast.Min(n, x))))
	}
}

func TestRowsMatchTheirTwins(t *testing.T) { forBoth(t, testRows[float32], testRows[float64]) }

func testRows[T Float](t *testing.T, r *rand.Rand) {
	routines := func(l Linear[T]) []Rows[T] {
		return []Rows[T]{
			l.CopyRows, l.AddRows, l.MaxRows, l.MinRows, l.FillRows, l.Transpose,
			func(out *T, _ int, in *T, inStep, width, height int) { l.SumRows(out, in, inStep, width, height) },
			func(out *T, _ int, in *T, inStep, width, height int) {
				l.MixRows(out, in, inStep, width, height, in, inStep)
			},
		}
	}
	fast, twins := routines(*LinearOf[T]()), routines(portableLinear[T]())
	for range 200 {
		width, height := 1+r.IntN(90), 1+r.IntN(20)
		outStep, inStep := width+r.IntN(3), max(width, height)+r.IntN(3)
		in := &guarded[T](r, inStep*inStep)[guard]
		for i := range fast {
			got := guarded[T](r, (height-1)*outStep+width)
			want := slices.Clone(got)
			fast[i](&got[guard], outStep, in, inStep, width, height)
			twins[i](&want[guard], outStep, in, inStep, width, height)
			require.Equal(t, want, got, "routine %d, %d by %d", i, width, height)
		}
	}
}

func TestMaxPoolMatchesItsTwin(t *testing.T) { forBoth(t, testMaxPool[float32], testMaxPool[float64]) }

func testMaxPool[T Float](t *testing.T, r *rand.Rand) {
	for width := 1; width < 80; width++ {
		in, offsets := guarded[T](r, 8*(width+1)), r.Perm(6)[:1+r.IntN(6)]
		for i := range offsets {
			offsets[i] -= 2
			in[guard+r.IntN(8*width)] = T(math.NaN())
		}
		for routine := range 3 {
			run := func(l Contests[T]) ([]T, []int64) {
				values, places := make([]T, width+2*guard), slices.Repeat([]int64{-1}, width+2*guard)
				contest := []Contest[T]{l.MaxPool, l.Max, l.Min}[routine]
				contest(width, &values[guard], &places[guard], &in[guard], width+1, 3, &offsets[0], len(offsets))
				return values, places
			}
			got, gotPlaces := run(ContestsOf[T](8))
			want, wantPlaces := run(portableContests[T]())
			require.InDeltaSlice(t, want, got, 0)
			require.Equal(t, wantPlaces, gotPlaces)
		}
	}
}

func byName[T Float](m Math[T]) map[string]Pointwise[T] {
	routines := map[string]Pointwise[T]{}
	for field, value := range reflect.ValueOf(m).Fields() {
		if routine, ok := value.Interface().(Pointwise[T]); ok {
			routines[field.Name] = routine
		}
	}
	return routines
}

// ulps measures how far got is from want, in units of want's last place as a T.
func ulps[T Float](got T, want float64) float64 {
	rounded := T(want)
	switch {
	case math.IsNaN(want) && math.IsNaN(float64(got)):
		return 0
	case math.IsNaN(want) || math.IsNaN(float64(got)) || math.Signbit(want) != math.Signbit(float64(got)):
		return math.Inf(1)
	case got == rounded:
		return 0
	}
	size := min(math.Abs(float64(rounded)), math.Abs(float64(got)))
	next := math.Nextafter(size, math.Inf(1))
	if _, single := any(got).(float32); single {
		next = float64(math.Nextafter32(float32(size), float32(math.Inf(1))))
	}
	return math.Abs(float64(got)-want) / (next - size)
}

var specials = []float64{
	math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1, -1, 0.25, 1e-40, -1e-40, 1e-310,
	math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64, 88.7, 88.8, -103, -104, 709.7, 709.8, -745, -746,
	math.MaxFloat32, -math.MaxFloat32, math.MaxFloat64, -math.MaxFloat64,
}

func TestPointwiseRoutinesMatchTheirTwinsAnywhereInAnArray(t *testing.T) {
	forBoth(t, testPointwise[float32], testPointwise[float64])
}

func testPointwise[T Float](t *testing.T, r *rand.Rand) {
	twins := byName(portableMath[T]())
	for name, fast := range ordered.Entries(byName(*MathOf[T]())) {
		for n := 1; n < 80; n++ {
			a, b, c, got := guarded[T](r, n), guarded[T](r, n), guarded[T](r, n), guarded[T](r, n)
			for i, in := range [][]T{a, b, c} {
				in[guard+r.IntN(n)] = T(specials[r.IntN(8)])
				in[guard+r.IntN(n)] = T(i) / 4
			}
			want := slices.Clone(got)
			fast(n, &got[guard], &a[guard], &b[guard], &c[guard], 2)
			twins[name](n, &want[guard], &a[guard], &b[guard], &c[guard], 2)
			for i := range got {
				require.LessOrEqual(t, ulps(got[i], float64(want[i])), 2.0, "%s(%v, %v, %v) = %v", name, a[i], b[i], c[i], got[i])
				if alone := T(0); i >= guard && i < guard+n {
					fast(1, &alone, &a[i], &b[i], &c[i], 2)
					require.Zero(t, ulps(alone, float64(got[i])), name)
				}
			}
		}
	}
}

func TestFunctionsAreAccurateOverTheirWholeRange(t *testing.T) {
	forBoth(t, testAccuracy[float32], testAccuracy[float64])
}

func testAccuracy[T Float](t *testing.T, r *rand.Rand) {
	var x []T
	for _, special := range specials {
		x = append(x, T(special))
	}
	for range 20000 {
		x = append(x, T(r.NormFloat64()), T(1+r.NormFloat64()/100), T(60*r.NormFloat64()), T(400*r.NormFloat64()),
			T(math.Float32frombits(r.Uint32())), T(math.Float64frombits(r.Uint64())))
	}
	routines, got := MathOf[T](), make([]T, len(x))
	for name, f := range map[string]struct {
		routine Pointwise[T]
		exact   func(float64) float64
	}{
		"exp": {routines.Exp, Exp}, "log": {routines.Log, Log}, "tanh": {routines.Tanh, math.Tanh},
		"expm1": {routines.Expm1, math.Expm1}, "log1p": {routines.Log1p, math.Log1p}, "erf": {routines.Erf, math.Erf},
		"exp2": {routines.Exp2, math.Exp2},
	} {
		f.routine(len(x), &got[0], &x[0], nil, nil, 0)
		worst, where := 0.0, T(0)
		for i, v := range x {
			if err := ulps(got[i], f.exact(float64(v))); !(err <= worst) {
				worst, where = err, v
			}
		}
		t.Logf("%s: %.2f units in the last place at %v", name, worst, where)
		assert.LessOrEqual(t, worst, 2.0, name)
	}
}

func TestBoxMullerMatchesItsTwin(t *testing.T) {
	r, n := rand.New(rand.NewPCG(1, 2)), 100*NormalBlock
	got := guarded[float32](r, n)
	for i := range n {
		got[guard+i] = r.Float32()
	}
	got[guard], got[guard+1], got[guard+9] = 0, 1-0x1p-24, 1-0x1p-24
	want := slices.Clone(got)
	MathOf[float32]().BoxMuller(n, &got[guard])
	boxMuller(n, &want[guard])
	assert.InDeltaSlice(t, want, got, 1e-6)
}

func TestConvertersRoundAsScalarsDo(t *testing.T) {
	const n = 1 << 14
	r := rand.New(rand.NewPCG(1, 2))
	in := make([]byte, 8*n)
	for i := range in {
		// The chosen bytes make ties, infinities and subnormal numbers common.
		in[i] = []byte{byte(r.Uint32()), byte(r.Uint32()), 0, 0x10, 0x80, 0x7f, 0x7c, 0x38}[r.IntN(8)]
	}
	for _, to := range dtype.Reals() {
		for _, from := range dtype.Reals() {
			convert := ConverterFor(to, from)
			if convert == nil {
				continue
			}
			out := slices.Repeat([]byte{0xaa}, n*to.Size()+guard)
			convert(n, &out[0], &in[0])
			for i := range n {
				want := dtype.Load(from, unsafe.Pointer(&in[i*from.Size()])).As(to)
				require.Zero(t, ulps(dtype.Load(to, unsafe.Pointer(&out[i*to.Size()])).Float(), want.Float()), "%s to %s", from, to)
			}
			assert.Equal(t, slices.Repeat([]byte{0xaa}, guard), out[n*to.Size():])
		}
	}
}
