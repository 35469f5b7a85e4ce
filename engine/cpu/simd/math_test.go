package simd

import (
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The generator takes AVX-512's registers, without a word, once a routine has used up the sixteen.
// A processor that has them would not notice.
func TestAVX2CodeUsesOnlyItsOwnRegisters(t *testing.T) {
	branch, wide := regexp.MustCompile(`useAVX512.*\s+JEQ +(\w+)`), regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`)
	for _, file := range []string{"zz_routines_amd64.s", "zz_formulas_amd64.s"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for routine := range strings.SplitSeq(string(text), "\nTEXT ·") {
			name, _, _ := strings.Cut(routine, "(")
			for found := branch.FindStringSubmatchIndex(routine); found != nil; found = branch.FindStringSubmatchIndex(routine) {
				_, rest, _ := strings.Cut(routine[found[1]:], "\n"+routine[found[2]:found[3]]+":")
				routine = routine[:found[0]] + rest
			}
			if !strings.HasPrefix(name, "gatheredPanels") && !strings.Contains(strings.ToLower(name), "paired") {
				assert.Empty(t, wide.FindString(routine), name)
			}
		}
	}
}

// samples returns n numbers between guards: small ones, larger ones, and a few of the given.
func samples[T Float](r *rand.Rand, n int, rare []float64) []T {
	all := guarded[T](r, n)
	for i := range n {
		all[guard+i] = T(r.NormFloat64() * []float64{0.01, 1, 4}[r.IntN(3)])
	}
	all[guard+r.IntN(n)] = T(rare[r.IntN(len(rare))])
	return all
}

func TestActivationsMatchTheirTwins(t *testing.T) {
	forBoth(t, testActivations[float32], testActivations[float64])
}

func testActivations[T Float](t *testing.T, r *rand.Rand) {
	// These subtract near-equal terms, so an error is measured against 1 where the result is less.
	cancelling := []string{"Gelu", "GeluTanh", "SiluBackward", "GeluBackward", "GeluTanhBackward"}
	twins := reflect.ValueOf(portableActivations[T]())
	for field, value := range reflect.ValueOf(MathOf[T]().Activations).Fields() {
		worst := 0.0
		for n := 1; n < 100; n++ {
			a, b, c := samples[T](r, n, specials[:10]), samples[T](r, n, specials[:10]), samples[T](r, n, []float64{0, 30, -30})
			run := func(routine any) []T {
				out := slices.Repeat([]T{1e30}, len(a))
				if pointwise, ok := routine.(Pointwise[T]); ok {
					pointwise(n, &out[guard], &a[guard], &b[guard], &c[guard], 0.3)
				} else {
					routine.(Parametric[T])(n, &out[guard], &a[guard], 1.5, 7, 0.5)
				}
				return out
			}
			want := run(twins.FieldByName(field.Name).Interface())
			for i, got := range run(value.Interface()) {
				off := ulps(got, float64(want[i]))
				if size := T(max(1, math.Abs(float64(a[i])))); slices.Contains(cancelling, field.Name) && off > 1 {
					off = min(off, ulps(size+(got-want[i]), float64(size)))
				}
				require.LessOrEqual(t, off, 4.0, "%s(%v, %v) = %v, not %v", field.Name, a[i], b[i], got, want[i])
				worst = max(worst, off)
			}
		}
		t.Logf("%s: %.1f units in the last place", field.Name, worst)
	}
}

func TestExp2IsExactAtIntegersAndNearlyAlwaysCorrectlyRounded(t *testing.T) {
	const count, lowest = 100000, -149
	r, x, got := rand.New(rand.NewPCG(1, 2)), make([]float32, count), make([]float32, count)
	for i := range x {
		if x[i] = float32(lowest + i); x[i] > 127 {
			x[i] = float32(r.NormFloat64() * 4)
		}
	}
	MathOf[float32]().Exp2(count, &got[0], &x[0], nil, nil, 0)
	misrounded := 0
	for i, y := range got {
		if want := math.Exp2(float64(x[i])); y != float32(want) {
			require.Greater(t, lowest+i, 127, "at an integer")
			require.Less(t, ulps(y, want), 0.6)
			misrounded++
		}
	}
	assert.Less(t, misrounded, count/200)
}

func TestSineAndCosineAreAccurateNearTheirZerosAndFarOut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var x []float32
	for i := range 100000 {
		x = append(x, float32(float64(7*i)*math.Pi/2), float32(r.NormFloat64()), float32(r.NormFloat64()*3e5))
	}
	for _, special := range specials {
		x = append(x, float32(special), math.Float32frombits(r.Uint32()))
	}
	sin, cos := slices.Clone(x), slices.Clone(x)
	MathOf[float32]().Sin(len(x), &sin[0], &sin[0], nil, nil, 0)
	MathOf[float32]().Cos(len(x), &cos[0], &cos[0], nil, nil, 0)
	for i, v := range x {
		if max(ulps(sin[i], math.Sin(float64(v))), ulps(cos[i], math.Cos(float64(v)))) > 1.5 {
			t.Fatalf("at %v: %v and %v", v, sin[i], cos[i])
		}
	}
}

func TestComparisonsMatchTheirTwins(t *testing.T) {
	forBoth(t, testComparisons[float32], testComparisons[float64])
}

func testComparisons[T Float](t *testing.T, r *rand.Rand) {
	all := func(m Math[T]) []Comparison[T] { return slices.Concat(m.Compare[:], m.CompareNumber[:]) }
	twins := all(portableMath[T]())
	for i, fast := range all(*MathOf[T]()) {
		for n := 1; n < 80; n++ {
			a, b := guarded[T](r, n), guarded[T](r, n)
			a[guard+r.IntN(n)], b[guard+r.IntN(n)] = T(specials[r.IntN(5)]), T(specials[r.IntN(5)])
			got := slices.Repeat([]bool{n%3 == 0}, len(a))
			want := slices.Clone(got)
			fast(n, &got[guard], &a[guard], &b[guard], b[guard])
			twins[i](n, &want[guard], &a[guard], &b[guard], b[guard])
			require.Equal(t, want, got)
		}
	}
}
