package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// The gradients of grid_sample find the taps again, piece by piece, so the forward pass saves none.

// eachPiece calls visit with each piece of the points, and the same part of the result's gradient.
func (g gridSampling) eachPiece(s *Scope, grad *Tensor, visit func(points, grad *Tensor, start int)) {
	grad, start := Flatten(s, s.Cast(grad, grad.DType().Compute()), 2, -1), 0
	for _, points := range g.pieces {
		call := s.Enter("")
		visit(points, Narrow(s, grad, 2, start, points.Size(2)), start)
		start += points.Size(2)
		call.Leave()
	}
}

func gridImageGradient(s *Scope, grad, self, grid *Tensor, mode, padding string, aligned bool) *Tensor {
	if g := warpGeometry(s, self, grid, grad, mode, padding, aligned); g != nil {
		return warpImageGradient.run(s, g, self.Shape(), grad, grid)
	}
	g, pixels := newGridSampling(s, self, grid, mode, padding, aligned), strides.Count(self.Shape()[2:])
	sums := s.Zeros([]int{self.Size(0), self.Size(1), pixels + 1}, engine.Options{DType: self.DType().Compute(), Device: self.Device()})
	g.eachPiece(s, grad, func(points, grad *Tensor, _ int) {
		for _, tap := range g.cross(s, g.taps(s, points)) {
			call := s.Enter("")
			ScatterAddInPlace(s, sums, 2, g.index(s, tap), Mul(s, grad, tap.weight))
			call.Leave()
		}
	})
	return Unflatten(s, s.Contiguous(Narrow(s, sums, 2, 0, pixels)), 2, self.Shape()[2:])
}

func gridPointGradient(s *Scope, grad, self, grid *Tensor, mode, padding string, aligned bool) *Tensor {
	if mode == "nearest" {
		return zerosLike(s, grid)
	}
	if g := warpGeometry(s, self, grid, grad, mode, padding, aligned); g != nil {
		return warpPointGradient.run(s, g, grid.Shape(), grad, self, grid)
	}
	g := newGridSampling(s, self, grid, mode, padding, aligned)
	planes := g.planes(s, self)
	result := s.Zeros([]int{grid.Size(0), 1, strides.Count(grid.Shape()[1 : grid.Rank()-1]), len(g.axes)}, planes.Options())
	g.eachPiece(s, grad, func(points, grad *Tensor, start int) {
		along := g.taps(s, points)
		var ofWeights []*Tensor
		for _, tap := range g.cross(s, along) {
			call := s.Enter("")
			sum := SumDim(s, Mul(s, grad, Gather(s, planes, 2, g.index(s, tap), false)), []int{1}, true, dtype.None)
			call.Leave(sum)
			ofWeights = append(ofWeights, sum)
		}
		for i, axis := range g.axes {
			call := s.Enter("")
			slope := axis.gradient(s, g.coordinate(s, points, i), g.mode, foldOtherAxes(s, ofWeights, along, i))
			s.CopyFrom(g.coordinate(s, Narrow(s, result, 2, start, points.Size(2)), i), slope, false)
			call.Leave()
		}
	})
	return View(s, result, grid.Shape())
}

// foldOtherAxes turns the gradients of the crossed taps' weights into those of the weights along one axis.
func foldOtherAxes(s *Scope, ofWeights []*Tensor, along [][]gridTap, kept int) []*Tensor {
	sums := make([]*Tensor, len(along[kept]))
	for crossed, term := range ofWeights {
		own := 0
		for axis, taps := range slices.Backward(along) {
			if axis == kept {
				own = crossed % len(taps)
			} else {
				term = Mul(s, term, taps[crossed%len(taps)].weight)
			}
			crossed /= len(taps)
		}
		if sums[own] != nil {
			term = plus(s, sums[own], term)
		}
		sums[own] = term
	}
	return sums
}

// gradient returns that of the coordinates, from those of their taps' weights.
func (a gridAxis) gradient(s *Scope, coordinates *Tensor, mode string, ofWeights []*Tensor) *Tensor {
	x := a.pixels(s, coordinates)
	if mode == "bicubic" {
		return Mul(s, cubicGradient(s, minus(s, x, Floor(s, s.Detach(x))), ofWeights), number(s, a.scale()))
	}
	slope := Mul(s, minus(s, ofWeights[1], ofWeights[0]), number(s, a.scale()))
	if a.padding == "zeros" {
		return slope
	}
	x, forwards := a.reflect(s, s.Detach(x))
	if forwards != nil {
		slope = Where(s, forwards, slope, Neg(s, slope))
	}
	return Where(s, LogicalAnd(s, Gt(s, x, number(s, 0)), Lt(s, x, number(s, a.size-1))), slope, number(s, 0))
}

// cubicGradient differentiates the four weights of [gridAxis.taps] at the fraction t.
func cubicGradient(s *Scope, t *Tensor, ofWeights []*Tensor) *Tensor {
	far := func(t, u *Tensor) *Tensor { return Mul(s, Mul(s, u, number(s, -0.75)), Add(s, u, t, dtype.Int(-2))) }
	near := func(t *Tensor) *Tensor { return Mul(s, t, Add(s, number(s, -4.5), t, dtype.Float(3.75))) }
	u := oneMinus(s, t)
	before := Addcmul(s, Mul(s, ofWeights[0], far(t, u)), ofWeights[1], near(t), one)
	return minus(s, before, Addcmul(s, Mul(s, ofWeights[3], far(u, t)), ofWeights[2], near(u), one))
}
