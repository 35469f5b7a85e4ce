package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
	"gotensor/engine/cpu"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
)

// newScope returns a scope that must have given back all of its memory when the test ends.
func newScope(t *testing.T) *engine.Scope {
	s, before := new(engine.Scope), cpu.BytesInUse()
	t.Cleanup(func() {
		s.Close()
		assert.Equal(t, before, cpu.BytesInUse(), "memory outlived its scope")
	})
	return s
}

func vector(s *engine.Scope, elements ...float64) *engine.Tensor {
	return engine.FromSlice(s, elements)
}

func leaf(s *engine.Scope, elements ...float64) *engine.Tensor {
	t := vector(s, elements...)
	t.SetRequiresGrad(true)
	return t
}

var values = engine.ToSlice[float64]

func TestTryReleasesWhatItsWorkMadeEvenIfThatFails(t *testing.T) {
	s := newScope(t)
	w := leaf(s, 1, 2)
	before := cpu.BytesInUse()
	err := s.Try(func() {
		ops.Exp(s, ops.Mul(s, w, w))
		assert.Greater(t, cpu.BytesInUse(), before)
		s.SetGradEnabled(false)
		panic(assert.AnError)
	})
	assert.Same(t, assert.AnError, err)
	assert.Equal(t, before, cpu.BytesInUse())
	assert.False(t, s.NoGrad)
}

func TestOnlyARetainedTensorOutlivesItsScope(t *testing.T) {
	s := newScope(t)
	var kept, lost *engine.Tensor
	require.NoError(t, engine.Run(func(s *engine.Scope) {
		kept, lost = ops.Select(s, vector(s, 1, 2), 0, 1).Retain(), vector(s, 3)
	}))
	defer kept.Release()
	assert.Equal(t, []float64{2}, values(s, kept))
	assert.ErrorContains(t, s.Try(func() { ops.Neg(s, lost) }), "released with its scope")
}

func TestMisuseComesBackAsAnErrorThatNamesTheOperator(t *testing.T) {
	s := newScope(t)
	x := leaf(s, 1, 2)
	for _, c := range []struct {
		op     string
		kind   errs.Kind
		misuse func()
	}{
		{"neg", errs.Type, func() { ops.Neg(s, nil) }},
		{"mul", errs.Runtime, func() { ops.Mul(s, x, vector(s, 1, 2, 3)) }},
		{"select", errs.Index, func() { ops.Select(s, x, 0, 2) }},
		{"matmul", errs.Runtime, func() { ops.Matmul(s, x, vector(s, 1)) }},
		{"backward", errs.Runtime, func() { s.Backward([]*engine.Tensor{x}, engine.BackwardOptions{}) }},
		{"", errs.Runtime, func() { engine.FromSlice(s, []int64{1, 2, 3}, 2, 2) }},
		{"", errs.Runtime, func() { s.Item(x) }},
		{"", errs.Runtime, func() { s.Empty([]int{1 << 55}, engine.Options{}) }},
	} {
		var problem *engine.Error
		require.ErrorAs(t, s.Try(c.misuse), &problem)
		assert.Equal(t, c.op, problem.Op, problem)
		assert.Equal(t, c.kind, problem.Kind, problem)
	}
}

func TestAPanicThatIsNoErrorPassesThroughAndLeaksNothing(t *testing.T) {
	before := cpu.BytesInUse()
	assert.PanicsWithValue(t, "bug", func() {
		_ = engine.Run(func(s *engine.Scope) {
			vector(s, 1)
			panic("bug")
		})
	})
	assert.Equal(t, before, cpu.BytesInUse())
}

func TestTheSettingsChooseTheFloatingType(t *testing.T) {
	s := newScope(t)
	assert.Equal(t, dtype.Float32, s.Empty(nil, engine.Options{}).DType())
	s.DefaultDType = dtype.Float64
	assert.Equal(t, dtype.Float64, ops.Exp(s, engine.FromSlice(s, []int8{1})).DType())
}

func TestAViewSharesMemoryAndVersionWithItsBase(t *testing.T) {
	s := newScope(t)
	base := engine.FromSlice(s, []float64{1, 2, 3, 4}, 2, 2)
	column := ops.Select(s, ops.T(s, base), 0, 1)
	ops.MulInPlace(s, column, s.Number(dtype.Int(10)))
	assert.Equal(t, []float64{1, 20, 3, 40}, values(s, base))
	assert.Equal(t, engine.Geometry{Shape: []int{2}, Strides: []int{2}, Offset: 1}, column.Geometry())
	assert.Same(t, base, column.Base())
	assert.Equal(t, 1, base.Version())
	assert.ErrorContains(t, s.Try(func() {
		s.AsStrided(base, engine.Geometry{Shape: []int{3}, Strides: []int{2}})
	}), "reaches past")
}
