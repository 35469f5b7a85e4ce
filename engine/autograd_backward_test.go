package engine_test

import (
	"runtime/debug"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/ops"
)

func backward(s *engine.Scope, y *engine.Tensor) {
	s.Backward([]*engine.Tensor{ops.Sum(s, y, dtype.None)}, engine.BackwardOptions{})
}

func TestGradientsAddUpOverPathsAndPasses(t *testing.T) {
	s := newScope(t)
	x, factor := leaf(s, 1, 2), leaf(s, 3)
	for range 2 {
		backward(s, ops.Mul(s, ops.Mul(s, x, x), factor))
	}
	assert.Equal(t, []float64{12, 24}, values(s, x.Grad()))
	assert.Equal(t, []float64{10}, values(s, factor.Grad()))
}

func TestARecordedPassCanBeDifferentiated(t *testing.T) {
	s := newScope(t)
	x := leaf(s, 2)
	options := engine.BackwardOptions{Inputs: []*engine.Tensor{x, leaf(s, 0)}, CreateGraph: true, RetainGraph: true}
	first := s.Gradients([]*engine.Tensor{ops.Mul(s, ops.Mul(s, x, x), x)}, options)
	assert.Equal(t, []float64{12}, values(s, s.Gradients(first[:1], options)[0]))
	assert.Nil(t, first[1])
	assert.Nil(t, x.Grad())
}

func TestGradientsFollowAWriteThroughAView(t *testing.T) {
	s := newScope(t)
	x, factor := leaf(s, 1, 2, 3), leaf(s, 5)
	y := s.Clone(x, engine.PreserveFormat)
	ops.MulInPlace(s, ops.Narrow(s, y, 0, 1, 2), factor)
	backward(s, y)
	assert.Equal(t, []float64{1, 5, 5}, values(s, x.Grad()))
	assert.Equal(t, []float64{5}, values(s, factor.Grad()))
}

func TestAGradientThatWouldBeWrongIsAnError(t *testing.T) {
	s := newScope(t)
	x := leaf(s, 1)
	spent, overwritten := ops.Exp(s, x), ops.Exp(s, x)
	backward(s, spent)
	ops.MulInPlace(s, overwritten, vector(s, 2))
	assert.ErrorContains(t, s.Try(func() { backward(s, spent) }), "freed by an earlier one")
	assert.ErrorContains(t, s.Try(func() { backward(s, overwritten) }), "modified in place")
	assert.ErrorContains(t, s.Try(func() { ops.MulInPlace(s, x, x) }), "a leaf that requires grad")
}

func TestHooksRunInOrderUntilTheyAreRemoved(t *testing.T) {
	s := newScope(t)
	x := leaf(s, 1)
	first := x.AddHook(engine.HookFunc(ops.Neg))
	x.AddHook(engine.HookFunc(ops.Relu))
	backward(s, ops.Neg(s, x))
	assert.Equal(t, []float64{1}, values(s, x.Grad()))
	first.Remove()
	x.SetGrad(nil)
	backward(s, ops.Neg(s, x))
	assert.Equal(t, []float64{0}, values(s, x.Grad()))
}

func TestAFailingHookStopsThePassAndLeaksNothing(t *testing.T) {
	s := newScope(t)
	x := leaf(s, 1)
	y := ops.Exp(s, x)
	y.AddHook(engine.HookFunc(func(*engine.Scope, *engine.Tensor) *engine.Tensor { panic(assert.AnError) }))
	assert.ErrorIs(t, s.Try(func() { backward(s, ops.Mul(s, y, x)) }), assert.AnError)
}

func TestACustomNodeGivesAFunctionItsGradient(t *testing.T) {
	s := newScope(t)
	x := leaf(s, 1, 2)
	y, node := vector(s, 0.5, 2), s.NewNode("HalfSquareBackward", x)
	node.Backward = func(s *engine.Scope, b *engine.Backward) { b.Set(0, ops.Mul(s, b.Grad(0), b.Saved(0))) }
	node.Attach(y)
	node.Save(0, x)
	backward(s, ops.Neg(s, y))
	assert.Equal(t, "HalfSquareBackward", y.GradFn().Name())
	assert.Equal(t, []float64{-1, -2}, values(s, x.Grad()))
}

func TestADeepGraphIsWalkedAndFreedWithoutRecursion(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	s := newScope(t)
	x := leaf(s, 1)
	require.NoError(t, s.Try(func() {
		y := x
		for range 200_000 {
			y = ops.Add(s, y, x, dtype.Int(1))
		}
		backward(s, y)
	}))
	assert.Equal(t, []float64{200_001}, values(s, x.Grad()))
}

func TestConcurrentPassesShareLeaves(t *testing.T) {
	w := leaf(newScope(t), 1, 2)
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for range 100 {
				assert.NoError(t, engine.Run(func(s *engine.Scope) { backward(s, ops.Mul(s, w, ops.Select(s, w, 0, 0))) }))
			}
		})
	}
	workers.Wait()
	assert.Equal(t, []float64{3200, 800}, values(newScope(t), w.Grad()))
}
