package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// squaredSize returns the squares of the absolute values, as real numbers.
func squaredSize(s *Scope, t *Tensor) *Tensor {
	if t.DType().IsComplex() {
		return plus(s, squaredSize(s, Real(s, t)), squaredSize(s, Imag(s, t)))
	}
	return Mul(s, t, t)
}

func sumOfSquares(s *Scope, self *Tensor, dims []int, keepdim bool) *Tensor {
	if sumsTerms(self) {
		return sumTerms(s, self, device.Squares, dims, keepdim, self.DType())
	}
	return SumDim(s, squaredSize(s, self), dims, keepdim, dtype.None)
}

func normImpl(s *Scope, self *Tensor, order *float64, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	p, d := valueOr(order, 2), asked.Or(self.DType())
	if !self.DType().IsInexact() || !d.IsInexact() || self.DType().IsComplex() != d.IsComplex() {
		panic(errs.New(errs.Runtime, "expected a tensor and a dtype both floating-point or both complex, got %s and %s", self.DType(), d))
	}
	x := s.Cast(self, d.Compute())
	sum := func(t *Tensor) *Tensor { return SumDim(s, t, dims, keepdim, dtype.None) }
	if p != 0 && !math.IsNaN(p) && reducedCount(x.Shape(), dims) == 1 {
		p = 1 // All orders agree on one element, and this one takes no power that could overflow.
	}
	switch p {
	case 0:
		x = sum(Where(s, Isnan(s, x), number(s, 1), Sign(s, Abs(s, x))))
	case 1:
		x = sum(Abs(s, x))
	case 2:
		x = euclideanNormOp(s, x, dims, keepdim)
	case math.Inf(1):
		x = Amax(s, Abs(s, x), dims, keepdim)
	case math.Inf(-1):
		x = Amin(s, Abs(s, x), dims, keepdim)
	default:
		x = rootOp(s, sum(rootOp(s, Abs(s, x), 1/p)), p)
	}
	return s.Cast(x, d.Real())
}

func euclideanNormGradient(s *Scope, grad, self, norms *Tensor, dims []int) *Tensor {
	norms = unreduce(s, norms, self.Shape(), dims)
	directions := Div(s, self, Where(s, Eq(s, norms, number(s, 0)), number(s, math.Inf(1)), norms))
	return Mul(s, directions, unreduce(s, grad, self.Shape(), dims))
}

func normNamedImpl(s *Scope, self *Tensor, p string, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	switch p {
	case "fro":
		return Norm(s, self, nil, dims, keepdim, asked)
	case "nuc":
		return LinalgNormNamed(s, self, p, dims, keepdim, asked)
	}
	panic(errs.New(errs.Runtime, `p must be a number, "fro" or "nuc", got %q`, p))
}

func renormImpl(s *Scope, self *Tensor, p float64, dim int, limit float64) *Tensor {
	requireInexact(self.DType())
	if !(p > 0 && limit >= 0) {
		panic(errs.New(errs.Runtime, "p must be positive and maxnorm not negative, got %g and %g", p, limit))
	}
	requireRankOfAtLeast(self, 2)
	others := without(upTo(self.Rank()), strides.Dim(dim, self.Rank()))
	// Without a gradient, the kernels can widen the elements as they read them.
	wide, isNarrow, direct := s.Contiguous(self), self.DType() != doubleOf(self.DType()), !mayRecord(s, self)
	var norms *Tensor
	if direct && isNarrow && p == 2 && sumsTerms(wide) {
		wide = widened(s, wide)
		norms = Sqrt(s, sumTerms(s, wide, device.Squares, others, true, dtype.Float64))
	} else {
		wide = inDouble(s, wide)
		norms = Norm(s, wide, &p, others, true, dtype.None)
	}
	// The margin, which is PyTorch's, keeps a rounded result within the limit.
	beyond := Gt(s, norms, number(s, limit))
	if isNarrow { // The factors of a narrower type stay within double precision's range.
		factors := Div(s, number(s, limit), Where(s, beyond, plus(s, norms, number(s, 1e-7)), number(s, 1)))
		if factors = Where(s, beyond, factors, number(s, 1)); direct {
			return scaleSlices(s, wide, factors, strides.Dim(dim, self.Rank()), self.DType())
		}
		return s.Cast(Mul(s, wide, factors), self.DType())
	}
	shrunk := Div(s, wide, Where(s, beyond, plus(s, norms, number(s, 1e-7)), number(s, 1)))
	limits := Where(s, beyond, Full(s, nil, dtype.Float(limit), norms.Options()), number(s, 1))
	if direct {
		return MulInPlace(s, shrunk, limits)
	}
	return Mul(s, shrunk, limits)
}

// scaleSlices multiplies each slice of a contiguous tensor by a float64 factor, and rounds once, to a dtype.
func scaleSlices(s *Scope, t, factors *Tensor, dim int, d dtype.DType) *Tensor {
	const longRow = 32
	length := strides.Count(t.Shape()[dim+1:])
	if !t.Device().OnHost() || t.DType() != dtype.Float32 || length < longRow || t.Numel() == 0 {
		return MulOut(s, s.Empty(t.Shape(), engine.Options{DType: d, Device: t.Device()}), t, factors)
	}
	result := s.Empty(t.Shape(), t.Options())
	s.Internal().WithValues("scale_slices", 1, func(s *Scope, t []*Tensor) {
		out, in, factors := elementsOf[float32](t[0]), elementsOf[float32](t[1]), elementsOf[float64](t[2])
		pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
			for row := from; row < to; row++ {
				simd.ScaleWidened(length, &out[row*length], &in[row*length], factors[row%len(factors)])
			}
		}), len(out)/length, length)
	}, result, t, s.Contiguous(factors))
	return s.Cast(result, d)
}

func covImpl(s *Scope, self *Tensor, correction int, frequencies, importances *Tensor) *Tensor {
	d := inexactType(s, self.DType())
	if importances != nil {
		d = dtype.Promote(d, importances.DType())
	}
	return s.Cast(Squeeze(s, wideCovariances(s, self, d, correction, frequencies, importances)), d)
}

func wideCovariances(s *Scope, self *Tensor, d dtype.DType, correction int, frequencies, importances *Tensor) *Tensor {
	if self.Rank() > 2 || self.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "expected numbers in at most 2 dimensions, got %s of shape %s", self.DType(), shapeOf(self)))
	}
	rows := s.Cast(self, d.Compute())
	if rows.Rank() < 2 {
		rows = Reshape(s, rows, []int{1, rows.Numel()})
	}
	weights := Ones(s, []int{rows.Size(1)}, engine.Options{DType: rows.DType().Real(), Device: rows.Device()})
	if frequencies != nil {
		requireObservationWeights(s, "fweights", frequencies, frequencies.DType().IsInteger(), "integers", rows)
		weights = Mul(s, weights, frequencies)
	}
	if importances != nil {
		requireObservationWeights(s, "aweights", importances, importances.DType().IsFloat(), "floats", rows)
		importances = s.Cast(importances, weights.DType())
		weights = Mul(s, weights, importances)
	}
	total, lost := Sum(s, weights, dtype.None), number(s, correction)
	if (frequencies != nil || importances != nil) && !presumed(s, total) {
		panic(errs.New(errs.Runtime, "the weights add up to zero"))
	}
	if importances != nil {
		lost = Div(s, Mul(s, lost, Dot(s, weights, importances)), total)
	}
	means := func(t *Tensor) *Tensor {
		return Div(s, SumDim(s, Mul(s, t, weights), []int{1}, true, dtype.None), total)
	}
	// A second centring takes out the first mean's rounding error, which matters far from zero.
	centred := minus(s, rows, means(s.Detach(rows)))
	centred = minus(s, centred, means(centred))
	products := Mm(s, centred, Adjoint(s, Mul(s, centred, weights)))
	return Div(s, products, ClampMin(s, minus(s, total, lost), number(s, 0)))
}

func requireObservationWeights(s *Scope, name string, weights *Tensor, rightKind bool, kind string, rows *Tensor) {
	requireSameDevice(rows, weights)
	if !rightKind || weights.Rank() > 1 || weights.Numel() != rows.Size(1) {
		panic(errs.New(errs.Runtime, "%s must be a vector of %d %s, one for each observation, got %s of shape %s",
			name, rows.Size(1), kind, weights.DType(), shapeOf(weights)))
	}
	requireAll(s, Ge(s, weights, number(s, 0)), "%s can't be negative", name)
}

func corrcoefImpl(s *Scope, self *Tensor) *Tensor {
	d := inexactType(s, self.DType())
	covariances := wideCovariances(s, self, d, 1, nil, nil)
	if covariances.Numel() == 1 {
		return s.Cast(Squeeze(s, Div(s, covariances, covariances)), d)
	}
	deviations := Sqrt(s, Diagonal(s, covariances, 0, 0, 1))
	ratios := Div(s, Div(s, covariances, Unsqueeze(s, deviations, 1)), deviations)
	clamped := onParts(s, ratios, func(t *Tensor) *Tensor { return Clamp(s, t, number(s, -1), number(s, 1)) })
	return s.Cast(clamped, d)
}
