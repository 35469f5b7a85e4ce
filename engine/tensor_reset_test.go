package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
	"gotensor/engine/dtype"
)

func TestSizesMultiplyRangesOfDimensions(t *testing.T) {
	var s engine.Scope
	defer s.Close()
	x := s.Lazy([]int{2, 3, 5, 7}, engine.Options{})
	assert.Equal(t, []int{210, 35, 7, 1}, []int{x.SizeFromDim(0), x.SizeFromDim(2), x.SizeFromDim(-1), x.SizeFromDim(4)})
	assert.Equal(t, []int{1, 6, 30, 210}, []int{x.SizeToDim(0), x.SizeToDim(2), x.SizeToDim(-1), x.SizeToDim(4)})
	assert.Equal(t, []int{15, 15, 1, 1}, []int{x.SizeBetweenDim(0, 3), x.SizeBetweenDim(-1, 0), x.SizeBetweenDim(1, 2), x.SizeBetweenDim(1, 1)})
	for _, misuse := range []func(){func() { x.SizeFromDim(5) }, func() { x.SizeToDim(-5) }, func() { x.SizeBetweenDim(0, 4) }} {
		assert.ErrorContains(t, s.Try(misuse), "dimension")
	}
}

func TestReinitializeKeepsWhatSuits(t *testing.T) {
	require.NoError(t, engine.Run(func(s *engine.Scope) {
		x := engine.FromSlice(s, []float32{1, 2, 3, 4})
		address := x.Internal().Address()
		s.Reinitialize(x, []int{4}, engine.Options{DType: dtype.Float32})
		assert.Equal(t, []float32{1, 2, 3, 4}, engine.ToSlice[float32](s, x))
		assert.Zero(t, x.Version())

		s.Reinitialize(x, []int{1, 2}, engine.Options{})
		assert.Equal(t, address, x.Internal().Address())
		assert.Equal(t, 2, x.Capacity())

		alias := s.Detach(x)
		s.Reinitialize(x, []int{3}, engine.Options{})
		assert.False(t, x.Overlaps(alias))

		s.Reinitialize(x, []int{3}, engine.Options{DType: dtype.Float64, RequiresGrad: true})
		assert.Equal(t, dtype.Float64, x.DType())
		assert.ErrorContains(t, s.Try(func() { s.Reinitialize(x, []int{9}, engine.Options{}) }), "requires grad")
	}))
}

func TestReinitializeAndCopyFromTakesTheShapeAndTheDType(t *testing.T) {
	require.NoError(t, engine.Run(func(s *engine.Scope) {
		x, src := s.Empty([]int{0}, engine.Options{}), engine.FromSlice(s, []int64{1, 2}, 2, 1)
		s.ReinitializeAndCopyFrom(x, src, engine.Options{}, true)
		assert.Equal(t, "int64 tensor of shape [2, 1] on cpu: [1, 2]", s.DebugString(x, 9))
		assert.False(t, x.Overlaps(src))
		s.ReinitializeAndCopyFrom(x, x, engine.Options{DType: dtype.Float64}, false)
		assert.Equal(t, "float64 tensor of shape [2, 1] on cpu: [1, 2]", s.DebugString(x, 9))
	}))
}
