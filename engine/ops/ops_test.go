package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
	"gotensor/engine/cpu"
	"gotensor/engine/dtype"
	. "gotensor/engine/ops"
)

type floats = []float64

func TestEachFamilyGivesItsValueAndGradientAndLeaksNothing(t *testing.T) {
	s := new(Scope)
	defer s.Close()
	positions, image := engine.FromSlice(s, []int64{1, 1}), []int{1, 1, 2, 2}
	for name, c := range map[string]struct {
		apply           func(x *Tensor) *Tensor
		value, gradient floats
	}{
		"add":    {func(x *Tensor) *Tensor { return Add(s, x, positions, dtype.Int(2)) }, floats{3, 0, 5, 6}, floats{1, 1, 1, 1}},
		"relu":   {func(x *Tensor) *Tensor { return Relu(s, x) }, floats{1, 0, 3, 4}, floats{1, 0, 1, 1}},
		"mean":   {func(x *Tensor) *Tensor { return Mean(s, x, dtype.None) }, floats{1.5}, floats{.25, .25, .25, .25}},
		"cumsum": {func(x *Tensor) *Tensor { return Cumsum(s, x, 1, dtype.None) }, floats{1, -1, 3, 7}, floats{2, 1, 2, 1}},
		"split":  {func(x *Tensor) *Tensor { return Split(s, x, 1, 1)[1] }, floats{-2, 4}, floats{0, 1, 0, 1}},
		"cat":    {func(x *Tensor) *Tensor { return Cat(s, []*Tensor{x, x}, 1) }, floats{1, -2, 1, -2, 3, 4, 3, 4}, floats{2, 2, 2, 2}},
		"index":  {func(x *Tensor) *Tensor { return Index(s, x, []*Tensor{positions}) }, floats{3, 4, 3, 4}, floats{0, 0, 2, 2}},
		"mm":     {func(x *Tensor) *Tensor { return Mm(s, x, T(s, x)) }, floats{5, -5, -5, 25}, floats{8, 4, 8, 4}},
		"einsum": {func(x *Tensor) *Tensor { return Einsum(s, "ii", []*Tensor{x}) }, floats{5}, floats{1, 0, 0, 1}},
		"sparse": {func(x *Tensor) *Tensor { return Mm(s, ToSparse(s, x, nil), T(s, x)) }, floats{5, -5, -5, 25}, floats{8, 4, 8, 4}},
		"complex": {func(x *Tensor) *Tensor {
			return Imag(s, Square(s, ViewAsComplex(s, x)))
		}, floats{-4, 24}, floats{-4, 2, 8, 6}},
		"conv2d": {func(x *Tensor) *Tensor {
			return Conv2d(s, Reshape(s, x, image), Reshape(s, x, image), nil, []int{1}, []int{0}, []int{1}, 1)
		}, floats{30}, floats{2, -4, 6, 8}},
		"max_pool2d": {func(x *Tensor) *Tensor {
			return MaxPool2d(s, Reshape(s, x, image), []int{2}, nil, []int{0}, []int{1}, false)
		}, floats{4}, floats{0, 0, 0, 1}},
		"nll_loss": {func(x *Tensor) *Tensor { return NllLoss(s, x, positions, nil, "mean", -100) }, floats{-1}, floats{0, -.5, 0, -.5}},
	} {
		before := cpu.BytesInUse()
		require.NoError(t, s.Try(func() {
			x := engine.FromSlice(s, floats{1, -2, 3, 4}, 2, 2)
			x.SetRequiresGrad(true)
			y := c.apply(x)
			assert.Equal(t, c.value, engine.ToSlice[float64](s, y), name)
			s.Backward([]*Tensor{Sum(s, y, dtype.None)}, engine.BackwardOptions{})
			assert.Equal(t, c.gradient, engine.ToSlice[float64](s, x.Grad()), name)
		}), name)
		assert.Equal(t, before, cpu.BytesInUse(), name)
	}
}

func TestTheInPlaceAndOutFormsReturnTheirDestination(t *testing.T) {
	require.NoError(t, engine.Run(func(s *Scope) {
		x, out := Arange(s, dtype.Int(1), dtype.Int(4), dtype.Int(1), engine.Options{}), Zeros(s, []int{0}, engine.Options{})
		assert.Same(t, x, MulInPlace(s, x, x))
		assert.Same(t, out, AddOut(s, out, x, s.Number(dtype.Float(0.5)), dtype.Int(1)))
		assert.Equal(t, []float32{1.5, 4.5, 9.5}, engine.ToSlice[float32](s, out))
	}))
}

func TestASortGivesValuesAndTheirPlaces(t *testing.T) {
	require.NoError(t, engine.Run(func(s *Scope) {
		sorted, places := Sort(s, engine.FromSlice(s, []int8{2, 3, 2}), 0, true, true)
		assert.Equal(t, []int8{3, 2, 2}, engine.ToSlice[int8](s, sorted))
		assert.Equal(t, []int64{1, 0, 2}, engine.ToSlice[int64](s, places))
	}))
}

func TestASeedFixesTheDraws(t *testing.T) {
	require.NoError(t, engine.Run(func(s *Scope) {
		draw := func(seed uint64) floats {
			return engine.ToSlice[float64](s, Randn(s, []int{4}, engine.NewGenerator(engine.CPU(), seed), engine.Options{}))
		}
		assert.Equal(t, draw(1), draw(1))
		assert.NotEqual(t, draw(1), draw(2))
	}))
}
