package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

var (
	gridModes    = []string{"bilinear", "nearest", "bicubic"}
	gridPaddings = []string{"zeros", "border", "reflection"}
)

// gridAxis is one spatial dimension of an image that is sampled.
type gridAxis struct {
	size    int
	padding string
	aligned bool
}

// gridTap is a pixel that each point reads, by its position along an axis or in the whole plane.
type gridTap struct{ position, inside, weight *Tensor }

// pixels converts coordinates from -1 to 1 into pixels.
func (a gridAxis) pixels(s *Scope, x *Tensor) *Tensor {
	x = plus(s, x, number(s, 1))
	if a.aligned {
		return Mul(s, x, number(s, float64(a.size-1)/2))
	}
	return minus(s, Mul(s, x, number(s, float64(a.size)/2)), number(s, 0.5))
}

// confine brings positions into the image, unless it is padded with zeros.
func (a gridAxis) confine(s *Scope, x *Tensor) *Tensor {
	if a.padding == "zeros" {
		return x
	}
	x = Where(s, Isnan(s, x), number(s, 0), x)
	low, span := -0.5, a.size
	if a.aligned {
		low, span = 0, a.size-1
	}
	if a.padding == "reflection" && span > 0 {
		phase := Remainder(s, minus(s, x, number(s, low)), number(s, 2*span))
		x = plus(s, Where(s, Lt(s, phase, number(s, span)), phase, minus(s, number(s, 2*span), phase)), number(s, low))
	}
	return Hardtanh(s, x, dtype.Int(0), dtype.Int(a.size-1))
}

func (a gridAxis) tap(s *Scope, at, weight *Tensor) gridTap {
	inside := LogicalAnd(s, Ge(s, at, number(s, 0)), Lt(s, at, number(s, a.size)))
	return gridTap{s.Cast(Where(s, inside, at, number(s, 0)), dtype.Int64), inside, weight}
}

func (a gridAxis) taps(s *Scope, coordinates *Tensor, mode string) []gridTap {
	x := a.pixels(s, coordinates)
	if mode != "bicubic" {
		x = a.confine(s, x)
	}
	if mode == "nearest" {
		// The weight is 1, with a gradient of 0.
		nearest := Round(s, x)
		return []gridTap{a.tap(s, s.Detach(nearest), Fill(s, nearest, number(s, 1)))}
	}
	below := Floor(s, s.Detach(x))
	t := minus(s, x, below)
	u := oneMinus(s, t)
	if mode == "bilinear" {
		return []gridTap{a.tap(s, below, u), a.tap(s, plus(s, below, number(s, 1)), t)}
	}
	// Keys' cubic filter with a = -0.75, at the distances 1 + t, t, u and 1 + u.
	far := func(t, u *Tensor) *Tensor { return Mul(s, Mul(s, t, number(s, -0.75)), Square(s, u)) }
	near := func(t *Tensor) *Tensor {
		return oneMinus(s, Mul(s, Square(s, t), Add(s, number(s, 2.25), t, dtype.Float(-1.25))))
	}
	var taps []gridTap
	for i, weight := range []*Tensor{far(t, u), near(t), near(u), far(u, t)} {
		taps = append(taps, a.tap(s, a.confine(s, plus(s, below, number(s, i-1))), weight))
	}
	return taps
}

func gridSampleImpl(s *Scope, self, grid *Tensor, mode, padding string, aligned bool) *Tensor {
	requireAlike(self, grid)
	requireFloat(self.DType())
	n := self.Rank() - 2
	switch {
	case !slices.Contains(gridModes, mode) || !slices.Contains(gridPaddings, padding):
		panic(errs.New(errs.Value, "expected a mode in %q and a padding_mode in %q, got %q and %q", gridModes, gridPaddings, mode, padding))
	case n != 2 && n != 3 || grid.Rank() != n+2 || grid.Size(0) != self.Size(0) || grid.Size(-1) != n || slices.Contains(self.Shape()[2:], 0):
		panic(errs.New(errs.Runtime, "can't sample images of shape %s with a grid of shape %s", shapeOf(self), shapeOf(grid)))
	case n == 3 && mode == "bicubic":
		panic(errs.New(errs.Runtime, "bicubic sampling takes two spatial dimensions, got shape %s", shapeOf(self)))
	}
	wide := self.DType().Compute()
	points := Unsqueeze(s, Flatten(s, s.Cast(grid, wide), 1, n), 1)
	// A tap outside the image reads a zero after its last pixel.
	planes := ConstantPadNd(s, Flatten(s, s.Cast(self, wide), 2, -1), []int{0, 1}, dtype.Int(0))
	const temporariesPerCoordinate = 8
	count := piecesFor(points, temporariesPerCoordinate)
	if s.Tracks(self, grid) {
		count = 1 // The temporaries are kept anyway, and each piece would make a gradient of all the planes.
	}
	result := joined(s, cut(s, points, 2, count), 2, func(points *Tensor) *Tensor {
		var taps []gridTap
		for i, size := range self.Shape()[2:] {
			along := gridAxis{size, padding, aligned}.taps(s, Select(s, points, 3, n-1-i), mode)
			taps = crossTaps(s, taps, along, size)
		}
		return sumTaps(s, planes, taps, points.Size(2))
	})
	return s.Cast(Unflatten(s, result, 2, grid.Shape()[1:n+1]), self.DType())
}

func sumTaps(s *Scope, planes *Tensor, taps []gridTap, points int) *Tensor {
	shape, outside := withSize(planes.Shape(), 2, points), number(s, planes.Size(2)-1)
	result := s.Zeros(shape, planes.Options())
	for _, tap := range taps {
		call := s.Enter("")
		values := Gather(s, planes, 2, s.Expand(Where(s, tap.inside, tap.position, outside), shape), false)
		AddcmulInPlace(s, result, values, tap.weight, one)
		call.Leave()
	}
	return result
}

// crossTaps pairs each tap over the earlier axes, if there are any, with each along the next.
func crossTaps(s *Scope, earlier, next []gridTap, size int) (taps []gridTap) {
	if earlier == nil {
		return next
	}
	for _, a := range earlier {
		for _, b := range next {
			taps = append(taps, gridTap{Add(s, b.position, a.position, dtype.Int(size)), LogicalAnd(s, a.inside, b.inside), Mul(s, a.weight, b.weight)})
		}
	}
	return taps
}

// numberedChoice returns the choice that an argument names by its position.
func numberedChoice(name string, code int, choices []string) string {
	if code < 0 || code >= len(choices) {
		panic(errs.New(errs.Runtime, "%s must be a position in %q, got %d", name, choices, code))
	}
	return choices[code]
}

func gridSamplerImpl(s *Scope, self, grid *Tensor, mode, padding int, aligned bool) *Tensor {
	return GridSample(s, self, grid, numberedChoice("interpolation_mode", mode, gridModes), numberedChoice("padding_mode", padding, gridPaddings), aligned)
}

func affineGridGeneratorImpl(s *Scope, theta *Tensor, size []int, aligned bool) *Tensor {
	n := len(size) - 2
	if n != 2 && n != 3 {
		panic(errs.New(errs.NotImplemented, "size must hold 4 or 5 numbers, got %s", strides.Format(size)))
	}
	if !theta.DType().IsFloat() || slices.Min(size) <= 0 || !slices.Equal(theta.Shape(), []int{size[0], n, n + 1}) {
		panic(errs.New(errs.Value, "expected positive sizes and floating-point matrices of shape [%d, %d, %d], got %s and %s %s",
			size[0], n, n+1, strides.Format(size), theta.DType(), shapeOf(theta)))
	}
	options := engine.Options{DType: theta.DType(), Device: theta.Device()}
	points := Ones(s, inserted(size[2:], n, n+1), options)
	for i, count := range size[2:] {
		steps := Linspace(s, dtype.Int(-min(count-1, 1)), one, count, options)
		if !aligned {
			steps = Div(s, Mul(s, steps, number(s, count-1)), number(s, count))
		}
		s.Internal().Copy(Select(s, points, n, n-1-i), trailedBy(s, steps, n-1-i), false)
	}
	moved := Bmm(s, s.Expand(Flatten(s, points, 0, n-1), []int{size[0], strides.Count(size[2:]), n + 1}), MT(s, theta))
	return Unflatten(s, moved, 1, size[2:])
}
