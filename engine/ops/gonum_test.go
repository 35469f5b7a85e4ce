package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/ops"
)

func TestAMatrixShowsItsTensorUntilTheScopeEnds(t *testing.T) {
	var m mat.Matrix
	require.NoError(t, engine.Run(func(s *engine.Scope) {
		x := engine.FromSlice(s, []int64{1, 2, 3, 4, 5, 6}, 2, 3)
		m = ops.AsMatrix(s, ops.Narrow(s, ops.Transpose(s, x, 0, 1), 0, 1, 2))
		ops.MulInPlace(s, x, s.Number(dtype.Int(10)))
		assert.True(t, mat.Equal(mat.NewDense(2, 2, []float64{20, 50, 30, 60}), m))
		assert.PanicsWithValue(t, mat.ErrRowAccess, func() { m.At(2, 0) })
		assert.PanicsWithValue(t, mat.ErrColAccess, func() { m.At(0, -1) })
	}))
	assert.ErrorContains(t, engine.Run(func(*engine.Scope) { m.At(0, 0) }), "released")
}

func TestMisusedOperatorsAreErrorsFromTheScope(t *testing.T) {
	var s engine.Scope
	defer s.Close()
	x := engine.FromSlice(&s, []float32{1, 2})
	var released *ops.Tensor
	require.NoError(t, s.Try(func() { released = ops.Exp(&s, x) }))
	for cause, misuse := range map[string]func(){
		"got nil":           func() { ops.Cat(&s, []*ops.Tensor{x, nil}, 0) },
		"released":          func() { ops.Mul(&s, x, released) },
		"dimension":         func() { ops.Transpose(&s, x, 0, 5) },
		"a real matrix":     func() { ops.AsMatrix(&s, x) },
		"no memory":         func() { ops.AsMatrix(&s, s.Lazy([]int{2, 2}, engine.Options{})) },
		"expected a matrix": func() { ops.FromMatrix(&s, nil) },
	} {
		assert.ErrorContains(t, s.Try(misuse), cause)
	}
}
