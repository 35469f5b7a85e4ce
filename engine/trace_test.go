package engine_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/ops"
)

type function = func(s *engine.Scope, arguments []*engine.Tensor) []*engine.Tensor

// randomFunction mixes views, writes in place and products on 4x4 matrices, which is what fusion
// and the reuse of memory have to get right.
func randomFunction(seed uint64) function {
	return func(s *engine.Scope, arguments []*engine.Tensor) []*engine.Tensor {
		choices, values := rand.New(rand.NewPCG(seed, 0)), arguments
		pick := func() *engine.Tensor { return values[max(len(values)-1-choices.IntN(5), 0)] }
		for range 40 {
			a, b := pick(), pick()
			var next *engine.Tensor
			switch choices.IntN(9) {
			case 0:
				next = ops.T(s, a)
			case 1:
				next = ops.Tanh(s, ops.Mm(s, a, b))
			case 2:
				next = ops.SinInPlace(s, a)
			case 3:
				next = ops.MulInPlace(s, a, ops.Cos(s, b))
			case 4:
				ops.NegInPlace(s, ops.Select(s, a, choices.IntN(2), choices.IntN(4)))
				next = a
			case 5:
				next = ops.Add(s, a, ops.Select(s, b, 0, choices.IntN(4)), dtype.Float(0.5))
			case 6:
				next = s.Cast(s.Cast(a, dtype.BFloat16), dtype.Float32)
			default:
				next = ops.Sub(s, a, b, dtype.Int(1))
			}
			values = append(values, next)
		}
		return []*engine.Tensor{values[len(values)-1], values[choices.IntN(len(values))]}
	}
}

func matrices(s *engine.Scope, seed uint64) []*engine.Tensor {
	s.ManualSeed(seed)
	return []*engine.Tensor{ops.Randn(s, []int{4, 4}, nil, engine.Options{}), ops.Randn(s, []int{4, 4}, nil, engine.Options{})}
}

func valuesOf(s *engine.Scope, fn function, seed uint64) (values [][]float32) {
	arguments := matrices(s, seed)
	for _, t := range append(fn(s, arguments), arguments...) {
		values = append(values, engine.ToSlice[float32](s, t))
	}
	return values
}

func TestGraphsEqualTheirFunctions(t *testing.T) {
	for seed := range uint64(300) {
		require.NoError(t, engine.Run(func(s *engine.Scope) {
			fn := randomFunction(seed)
			graph := s.Trace(matrices(s, 0), fn)
			defer graph.Release()
			for data := range uint64(2) {
				require.Equal(t, valuesOf(s, fn, data), valuesOf(s, graph.Run, data), "seed %d:\n%s", seed, graph)
			}
		}))
	}
}

func TestDroppedValuesComeBackOrStay(t *testing.T) {
	dropped := 0
	for seed := range uint64(300) {
		require.NoError(t, engine.Run(func(s *engine.Scope) {
			fn := randomFunction(seed)
			dropping := func(s *engine.Scope, arguments []*engine.Tensor) (results []*engine.Tensor) {
				s.Recompute(func() { results = fn(s, arguments) })
				if s.Try(func() { s.Drop(results[0]) }) == nil {
					dropped++
				}
				return results
			}
			require.Equal(t, valuesOf(s, fn, 0), valuesOf(s, dropping, 0), "seed %d", seed)
		}))
	}
	assert.Positive(t, dropped)
}

func TestAGraphRefusesOtherShapes(t *testing.T) {
	err := engine.Run(func(s *engine.Scope) {
		graph := s.Trace(matrices(s, 0), randomFunction(0))
		defer graph.Release()
		other := []*engine.Tensor{s.Zeros([]int{4}, engine.Options{}), s.Zeros([]int{4}, engine.Options{})}
		assert.False(t, graph.Fits(s, other))
		graph.Run(s, other)
	})
	assert.ErrorContains(t, err, "traced for other shapes")
}
