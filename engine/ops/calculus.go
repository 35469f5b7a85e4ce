package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func diffImpl(s *Scope, self *Tensor, times, dim int, before, after *Tensor) *Tensor {
	if self.Rank() == 0 || times < 0 {
		panic(errs.New(errs.Runtime, "expected at least one dimension and n >= 0, got shape %s and %d", shapeOf(self), times))
	}
	dim = strides.Dim(dim, self.Rank())
	if times == 0 {
		return s.Clone(self, engine.PreserveFormat)
	}
	if before != nil || after != nil {
		self = Cat(s, slices.DeleteFunc([]*Tensor{before, self, after}, func(t *Tensor) bool { return t == nil }), dim)
	}
	if times = min(times, self.Size(dim)+1); self.Numel() == 0 && times > 1 {
		// There is nothing to subtract, so one step will do.
		self, times = Narrow(s, self, dim, 0, self.Size(dim)-(times-1)), 1
	}
	for range times {
		if earlier, later := neighbours(s, self, dim); self.DType() == dtype.Bool {
			self = Ne(s, later, earlier)
		} else {
			self = minus(s, later, earlier)
		}
	}
	return self
}

func gradientImpl(s *Scope, self *Tensor, spacing dtype.Scalar, dims []int, edgeOrder int) []*Tensor {
	if !spacing.Given() {
		spacing = one
	}
	dims = dimsOrAll(dims, self.Rank())
	return slopes(s, self, slices.Repeat([]*Tensor{s.Number(spacing)}, len(dims)), dims, edgeOrder)
}

func gradientSpacingsImpl(s *Scope, self *Tensor, spacings []float64, dims []int, edgeOrder int) []*Tensor {
	numbers := make([]*Tensor, len(spacings))
	for i, spacing := range spacings {
		numbers[i] = number(s, spacing)
	}
	return slopes(s, self, numbers, dimsOrAll(dims, self.Rank()), edgeOrder)
}

func gradientCoordinatesImpl(s *Scope, self *Tensor, coordinates []*Tensor, dims []int, edgeOrder int) []*Tensor {
	engine.Require(coordinates...)
	return slopes(s, self, coordinates, dimsOrAll(dims, self.Rank()), edgeOrder)
}

// slopes differentiates along each dimension, whose spacing is a number or a vector of coordinates.
func slopes(s *Scope, self *Tensor, spacings []*Tensor, dims []int, edgeOrder int) []*Tensor {
	switch {
	case self.DType() == dtype.Uint8 || self.DType() == dtype.Bool:
		panic(errs.New(errs.Runtime, "%s tensors are not supported: convert to a signed dtype first", self.DType()))
	case len(spacings) != len(dims):
		panic(errs.New(errs.Runtime, "expected a spacing for each of %d dimensions, got %d", len(dims), len(spacings)))
	case edgeOrder != 1 && edgeOrder != 2:
		panic(errs.New(errs.Runtime, "edge_order must be 1 or 2, got %d", edgeOrder))
	}
	results := make([]*Tensor, len(dims))
	for i, dim := range dims {
		if self.Size(dim) <= edgeOrder {
			panic(errs.New(errs.Runtime, "dimension %d of shape %s needs more samples than edge_order, %d", dim, shapeOf(self), edgeOrder))
		}
		d := inexactType(s, resultType(s, self, spacings[i]))
		results[i] = s.Cast(parabolaSlopes(s, s.Cast(self, d.Compute()), spacings[i], dim, edgeOrder), d)
	}
	return results
}

// widthsAlong returns the distances between y's samples along dim, in its rank.
func widthsAlong(s *Scope, y, spacing *Tensor, dim int) *Tensor {
	shape := lineShape(y.Rank(), dim, max(y.Size(dim)-1, 0))
	if spacing.Rank() != 1 || spacing.Numel() != y.Size(dim) {
		panic(errs.New(errs.Runtime, "expected a vector of %d coordinates for dimension %d, got shape %s",
			y.Size(dim), dim, shapeOf(spacing)))
	}
	return View(s, Diff(s, widened(s, spacing), 1, 0, nil, nil), shape)
}

// parabolaSlopes returns the slope at each sample of the parabola through it and its two neighbours.
func parabolaSlopes(s *Scope, y, spacing *Tensor, dim, edgeOrder int) *Tensor {
	end := func(t *Tensor, at int) *Tensor { return Narrow(s, t, dim, at, 1) }
	var first, inner, last *Tensor
	if size := y.Size(dim); spacing.Rank() == 0 {
		rises := minus(s, Narrow(s, y, dim, 2, size-2), Narrow(s, y, dim, 0, size-2))
		if spacing.IsNumber() && !spacing.DType().IsComplex() && math.Abs(s.Item(spacing).Float()) < math.MaxFloat32/2 {
			inner = Div(s, rises, number(s, 2*s.Item(spacing).Float()))
		} else {
			inner = Div(s, Div(s, rises, spacing), number(s, 2))
		}
		first, last = Div(s, minus(s, end(y, 1), end(y, 0)), spacing), Div(s, minus(s, end(y, -1), end(y, -2)), spacing)
	} else {
		widths := widthsAlong(s, y, spacing, dim)
		chords := Div(s, Diff(s, y, 1, dim, nil, nil), widths)
		left, right := neighbours(s, chords, dim)
		leftWidths, rightWidths := neighbours(s, widths, dim)
		inner = Div(s, Addcmul(s, Mul(s, left, rightWidths), right, leftWidths, one), plus(s, leftWidths, rightWidths))
		first, last = end(chords, 0), end(chords, -1)
	}
	if edgeOrder == 2 {
		// A parabola's chord has the mean of the slopes at its ends.
		first = Sub(s, Mul(s, first, number(s, 2)), end(inner, 0), one)
		last = Sub(s, Mul(s, last, number(s, 2)), end(inner, -1), one)
	}
	return Cat(s, []*Tensor{first, inner, last}, dim)
}

func integrateEvenly(s *Scope, y *Tensor, dx dtype.Scalar, dim int, running bool) *Tensor {
	d := integralType(s, y, s.Number(dx))
	if !running && y.DType().IsInexact() && y.Size(dim) > 0 {
		return s.Cast(Mul(s, unitTrapezoidsOp(s, y, dim), s.Number(dx)), d)
	}
	return s.Cast(sumTrapezoids(s, widened(s, y), s.Number(dx), dim, running), d)
}

// unitTrapezoidsImpl takes half of each end back out of the sum, as PyTorch does. So an infinite end gives NaN.
func unitTrapezoidsImpl(s *Scope, y *Tensor, dim int) *Tensor {
	d := y.DType().Compute()
	half := func(at int) *Tensor { return Mul(s, s.Cast(Select(s, y, dim, at), d), number(s, 0.5)) }
	return minus(s, foldAs(s, y, device.Sum, []int{dim}, false, d), plus(s, half(0), half(-1)))
}

func unitTrapezoidsGradient(s *Scope, grad *Tensor, shape []int, dim int) *Tensor {
	dim = strides.Dim(dim, len(shape))
	halves := Full(s, []int{shape[dim] - 1}, dtype.Float(0.5), engine.Options{DType: grad.DType().Real(), Device: grad.Device()})
	weights := plus(s, ConstantPadNd(s, halves, []int{1, 0}, dtype.Int(0)), ConstantPadNd(s, halves, []int{0, 1}, dtype.Int(0)))
	return Mul(s, Unsqueeze(s, grad, dim), View(s, weights, lineShape(len(shape), dim, -1)))
}

func integrateAt(s *Scope, y, x *Tensor, dim int, running bool) *Tensor {
	d := integralType(s, y, x)
	// Counted from the end, the dimension stays the same when x has more of them.
	dim = strides.Dim(dim, y.Rank()) - y.Rank()
	y, x = widened(s, y), widened(s, x)
	var widths *Tensor
	if x.Rank() == 1 {
		widths = widthsAlong(s, y, x, dim+y.Rank())
	} else {
		for x.Rank() < y.Rank() {
			x = Unsqueeze(s, x, 0)
		}
		widths = Diff(s, x, 1, dim, nil, nil)
	}
	return s.Cast(sumTrapezoids(s, y, widths, dim, running), d)
}

func integralType(s *Scope, y, x *Tensor) dtype.DType {
	if y.DType() == dtype.Bool || x.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "bools can't be integrated: convert them to numbers first"))
	}
	if y.Rank() == 0 {
		panic(errs.New(errs.Index, "a 0-dim tensor has no dimension to integrate along"))
	}
	return inexactType(s, resultType(s, y, x))
}

func sumTrapezoids(s *Scope, y, widths *Tensor, dim int, running bool) *Tensor {
	left, right := neighbours(s, y, dim)
	doubled := Mul(s, plus(s, left, right), widths)
	if running {
		return Div(s, Cumsum(s, doubled, dim, dtype.None), number(s, 2))
	}
	return Div(s, SumDim(s, doubled, []int{dim}, false, dtype.None), number(s, 2))
}
