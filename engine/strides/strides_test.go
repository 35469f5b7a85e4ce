package strides

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func drawGeometry(t *rapid.T) (shape, steps []int) {
	shape = rapid.SliceOfN(rapid.IntRange(1, 3), 0, 4).Draw(t, "shape")
	if rapid.Bool().Draw(t, "dense") {
		return shape, InOrder(shape, rapid.Permutation([]int{0, 1, 2, 3}[:len(shape)]).Draw(t, "order"))
	}
	return shape, rapid.SliceOfN(rapid.IntRange(0, 9), len(shape), len(shape)).Draw(t, "strides")
}

// offsets lists where each element lies, in row-major order.
func offsets(shape, steps []int) []int {
	if len(shape) == 0 {
		return []int{0}
	}
	var all []int
	for i := range shape[0] {
		for _, inner := range offsets(shape[1:], steps[1:]) {
			all = append(all, i*steps[0]+inner)
		}
	}
	return all
}

func TestThePredicatesAgreeWithTheListedOffsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape, steps := drawGeometry(t)
		listed, packed := offsets(shape, steps), offsets([]int{Count(shape)}, []int{1})
		distinct := slices.Compact(slices.Sorted(slices.Values(listed)))
		require.Equal(t, slices.Equal(listed, packed), IsContiguous(shape, steps))
		require.Equal(t, slices.Equal(distinct, packed), IsDense(shape, steps))
		require.Equal(t, slices.Max(listed)+1, CheckedExtent(shape, steps))
		shared := len(distinct) < len(listed)
		require.True(t, !shared || MayOverlap(shape, steps))
		require.True(t, shared || !Repeats(shape, steps))
	})
}

func TestAViewIsFoundWheneverThereIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape, steps := drawGeometry(t)
		target := rapid.Permutation(append(slices.Clone(shape), 1)).Draw(t, "target")
		if len(target) > 1 && rapid.Bool().Draw(t, "merge") {
			target = append([]int{target[0] * target[1]}, target[2:]...)
		}
		listed, only := offsets(shape, steps), Contiguous(target)
		for dim, neighbour := range only {
			only[dim] = listed[neighbour%len(listed)]
		}
		viewed, found := View(shape, steps, target)
		require.Equal(t, slices.Equal(listed, offsets(target, only)), found)
		if found {
			require.Equal(t, listed, offsets(target, viewed))
		}
	})
}

func TestALoopVisitsEachElementOfEveryOperandOnce(t *testing.T) {
	var loop Loop
	rapid.Check(t, func(t *rapid.T) {
		shape, steps := drawGeometry(t)
		want := offsets(shape, steps)
		for _, plan := range []func([]int, ...[]int){loop.Plan, loop.PlanRowMajor} {
			plan(shape, steps, Contiguous(shape))
			got, at := slices.Repeat([]int{-1}, len(want)), make([]int, 2)
			for position := range Count(loop.Sizes) {
				loop.Offsets(position, at)
				got[at[1]] = at[0]
			}
			require.Equal(t, want, got)
		}
	})
}

func TestALoopOverADenseOperandHasOneLevel(t *testing.T) {
	var loop Loop
	loop.Plan([]int{2, 3, 4}, []int{1, 8, 2})
	assert.Equal(t, []int{24}, loop.Sizes)
}

func TestTheFirstOperandThatIsNotBroadcastDecidesTheOrder(t *testing.T) {
	assert.Equal(t, []int{0, 1}, Order([]int{2, 3}, []int{3, 1}, []int{1, 2}))
	assert.Equal(t, []int{1, 0}, Order([]int{2, 3}, []int{0, 1}, []int{1, 2}))
}

func TestShapesBroadcastFromTheRight(t *testing.T) {
	assert.Equal(t, []int{2, 0, 3}, Broadcast([]int{0, 1}, []int{2, 1, 3}))
	assert.Equal(t, []int{0, 1, 0}, Expand([]int{4, 1}, []int{1, 1}, []int{2, 4, 3}))
	assert.Equal(t, []int{2, 3}, Infer([]int{2, -1}, 6))
}

func TestABadShapeIsRefusedWithItsCause(t *testing.T) {
	for message, misuse := range map[string]func(){
		"dimension -3 is out of range: expected -2 to 1":                    func() { Dim(-3, 2) },
		"shapes [2, 3] and [2] don't broadcast: they differ in dimension 1": func() { Broadcast([]int{2, 3}, []int{2}) },
		"shape [-1, -1] has more than one -1":                               func() { Infer([]int{-1, -1}, 4) },
		"shape [3, -1] doesn't fit a tensor of 4 elements":                  func() { Infer([]int{3, -1}, 4) },
		"shape [-2] has the negative size -2":                               func() { Validate([]int{-2}) },
		"shape [4294967296, 4294967296] has too many elements to address":   func() { Validate([]int{1 << 32, 1 << 32}) },
		"a tensor has at most 64 dimensions, got 65":                        func() { Validate(make([]int, 65)) },
		"strides can't be negative, got [-1]":                               func() { CheckedExtent([]int{2}, []int{-1}) },
	} {
		assert.PanicsWithError(t, message, misuse)
	}
}
