package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

var (
	gridModes    = []string{"bilinear", "nearest", "bicubic"}
	gridPaddings = []string{"zeros", "border", "reflection"}
	gridFilters  = map[string]device.Filter{"bilinear": device.Linear, "nearest": device.Nearest, "bicubic": device.Cubic}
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
	if x = Mul(s, plus(s, x, number(s, 1)), number(s, a.scale())); a.aligned {
		return x
	}
	return minus(s, x, number(s, 0.5))
}

// scale returns the pixels in one unit of a coordinate.
func (a gridAxis) scale() float64 {
	if a.aligned {
		return float64(a.size-1) / 2
	}
	return float64(a.size) / 2
}

// confine brings positions into the image, unless it is padded with zeros.
func (a gridAxis) confine(s *Scope, x *Tensor) *Tensor {
	if a.padding == "zeros" {
		return x
	}
	x, _ = a.reflect(s, Where(s, Isnan(s, x), number(s, 0), x))
	return Hardtanh(s, x, dtype.Int(0), dtype.Int(a.size-1))
}

// reflect mirrors positions at the image's edges, if the padding asks for that. It then also returns
// where their direction stays the same.
func (a gridAxis) reflect(s *Scope, x *Tensor) (reflected, forwards *Tensor) {
	low, span := -0.5, a.size
	if a.aligned {
		low, span = 0, a.size-1
	}
	if a.padding != "reflection" || span == 0 {
		return x, nil
	}
	phase := Remainder(s, minus(s, x, number(s, low)), number(s, 2*span))
	forwards = Lt(s, phase, number(s, span))
	return plus(s, Where(s, forwards, phase, minus(s, number(s, 2*span), phase)), number(s, low)), forwards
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
	if g := warpGeometry(s, self, grid, nil, mode, padding, aligned); g != nil && !samplesByRows(self, grid, mode) {
		return s.Cast(warpValues.run(s, g, slices.Concat(self.Shape()[:2], grid.Shape()[1:n+1]), self, grid), self.DType())
	}
	if offers[device.GridSampler](self) && grid.Numel() > 0 {
		return sampleByKernel(s, self, grid, device.GridSampling{
			Filter: gridFilters[mode], Clamps: padding != "zeros", Reflects: padding == "reflection", Aligned: aligned,
		})
	}
	g := newGridSampling(s, self, grid, mode, padding, aligned)
	if samplesByRows(self, grid, mode) {
		return g.sampleRows(s, self, grid)
	}
	planes := g.planes(s, self)
	result := joined(s, g.pieces, 2, func(points *Tensor) *Tensor {
		sums := s.Zeros(withSize(planes.Shape(), 2, points.Size(2)), planes.Options())
		for _, tap := range g.cross(s, g.taps(s, points)) {
			call := s.Enter("")
			AddcmulInPlace(s, sums, Gather(s, planes, 2, g.index(s, tap), false), tap.weight, one)
			call.Leave()
		}
		return sums
	})
	return s.Cast(Unflatten(s, result, 2, grid.Shape()[1:n+1]), self.DType())
}

func sampleByKernel(s *Scope, self, grid *Tensor, how device.GridSampling) *Tensor {
	n := self.Rank() - 2
	result := s.Empty(slices.Concat(self.Shape()[:2], grid.Shape()[1:n+1]), self.Options())
	s.Internal().Launch("grid_sample", 1, func(l *graph.Launch) {
		l.Backend.(device.GridSampler).SampleGrid(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], how)
	}, operandOf(Flatten(s, result, 2, -1)), operandOf(self), operandOf(Flatten(s, grid, 1, n)))
	return result
}

// gridSampling is one call's points, and how they read images of a shape.
type gridSampling struct {
	shape []int
	mode  string
	axes  []gridAxis
	// pieces holds the points, as (batch, 1, point, coordinate).
	pieces []*Tensor
}

func newGridSampling(s *Scope, self, grid *Tensor, mode, padding string, aligned bool) gridSampling {
	g := gridSampling{shape: self.Shape(), mode: mode}
	for _, size := range self.Shape()[2:] {
		g.axes = append(g.axes, gridAxis{size, padding, aligned})
	}
	points := Unsqueeze(s, Flatten(s, s.Cast(grid, grid.DType().Compute()), 1, len(g.axes)), 1)
	temporariesPerCoordinate := 8 + self.Size(1)/2
	if mode == "bicubic" {
		temporariesPerCoordinate += 24
	}
	count := piecesFor(points, float64(temporariesPerCoordinate))
	if s.Tracks(self, grid) {
		count = 1 // The temporaries are kept anyway, and each piece would make a gradient of all the planes.
	}
	g.pieces = cut(s, points, 2, count)
	return g
}

// planes flattens each channel. A tap outside the image reads a zero after its last pixel.
func (gridSampling) planes(s *Scope, self *Tensor) *Tensor {
	return ConstantPadNd(s, Flatten(s, s.Cast(self, self.DType().Compute()), 2, -1), []int{0, 1}, dtype.Int(0))
}

// coordinate returns the points' places along an axis. They list the last axis first.
func (g gridSampling) coordinate(s *Scope, points *Tensor, axis int) *Tensor {
	return Select(s, points, 3, len(g.axes)-1-axis)
}

// taps returns those along each axis.
func (g gridSampling) taps(s *Scope, points *Tensor) (along [][]gridTap) {
	for i, axis := range g.axes {
		along = append(along, axis.taps(s, g.coordinate(s, points, i), g.mode))
	}
	return along
}

// cross returns the taps in the whole plane.
func (g gridSampling) cross(s *Scope, along [][]gridTap) (taps []gridTap) {
	for i, next := range along {
		taps = crossTaps(s, taps, next, g.axes[i].size)
	}
	return taps
}

// index returns where a tap reads each of the planes.
func (g gridSampling) index(s *Scope, tap gridTap) *Tensor {
	places := Where(s, tap.inside, tap.position, number(s, strides.Count(g.shape[2:])))
	return s.Expand(places, withSize(places.Shape(), 1, g.shape[1]))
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
