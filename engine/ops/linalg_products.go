package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func linalgVecdotImpl(s *Scope, x, y *Tensor, dim int) *Tensor {
	requireInexact(x.DType())
	requireAlike(x, y)
	wide := x.DType().Compute()
	return s.Cast(dotsAlong(s, Conj(s, s.Cast(x, wide)), s.Cast(y, wide), dim), x.DType())
}

func linalgMultiDotImpl(s *Scope, tensors []*Tensor) *Tensor {
	if engine.Require(tensors...); len(tensors) < 2 {
		panic(errs.New(errs.Runtime, "expected at least 2 tensors, got %d", len(tensors)))
	}
	last, matrices := len(tensors)-1, make([]*Tensor, len(tensors))
	var added []int
	for i, t := range tensors {
		switch {
		case t.Rank() == 1 && i == 0:
			t, added = Unsqueeze(s, t, 0), append(added, 0)
		case t.Rank() == 1 && i == last:
			t, added = Unsqueeze(s, t, 1), append(added, 1)
		case t.Rank() != 2:
			panic(errs.New(errs.Runtime, "tensor %d must be a matrix, or at either end a vector, got shape %s", i, shapeOf(t)))
		}
		if matrices[i] = t; i > 0 {
			productShape(matrices[i-1], t, 2)
		}
	}
	if added == nil {
		return cheapestChain(s, matrices)
	}
	return SqueezeDims(s, cheapestChain(s, matrices), added)
}

func linalgVanderImpl(s *Scope, x *Tensor, columns *int) *Tensor {
	if x = atLeastVector(s, x); columns == nil {
		columns = new(x.Size(-1))
	}
	if *columns < 2 || x.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "expected numbers and an N of at least 2, got a %s tensor and %d", x.DType(), *columns))
	}
	return risingPowers(s, x, *columns)
}

func linalgMatrixPowerImpl(s *Scope, a *Tensor, n int) *Tensor {
	requireSquareShape(a)
	remaining := uint(n)
	switch {
	case n == 0:
		// Copying keeps the result in the graph, with a gradient of zero.
		result := packedCopy(s, a)
		s.CopyFrom(result, Eye(s, a.Size(-1), nil, a.Options()), false)
		return result
	case n == 1:
		return packedCopy(s, a)
	case n < 0:
		a, remaining = LinalgInv(s, a), -remaining
	}
	var result *Tensor
	for ; ; a = Matmul(s, a, a) {
		if remaining&1 == 1 && result == nil {
			result = a
		} else if remaining&1 == 1 {
			result = Matmul(s, result, a)
		}
		if remaining >>= 1; remaining == 0 {
			return result
		}
	}
}

// linalgMatrixExpImpl halves each matrix until the series converges quickly, sums that, and squares it back.
func linalgMatrixExpImpl(s *Scope, a *Tensor) *Tensor {
	requireSquareShape(a)
	if requireInexact(a.DType()); a.Numel() == 0 || a.Size(-1) == 1 {
		return Exp(s, a)
	}
	x, accuracy := inWorking(s, a), machineEpsilon(a.DType().Compute())/2
	if a.DType() != a.DType().Compute() {
		x = inDouble(s, a)
	}
	norms := linalgMatrixNormImpl(s, s.Detach(x), 1, nil, true, dtype.None)
	finite := Isfinite(s, norms)
	norms = Where(s, finite, norms, number(s, 0))
	reach := seriesReach(seriesDegrees[len(seriesDegrees)-1], accuracy)
	halvings := Ceil(s, Log2(s, ClampMin(s, Div(s, norms, number(s, reach)), number(s, 1))))
	least, most, largest := 0, 0, 0.0
	if !onMeta(a) {
		all := s.Internal().Innermost(halvings)
		least, most = int(s.Item(Min(s, all)).Float()), int(s.Item(Max(s, all)).Float())
		largest = min(s.Item(Max(s, s.Internal().Innermost(norms))).Float(), reach)
	}
	if most > 0 {
		x = Mul(s, x, Pow(s, number(s, 0.5), halvings))
	}
	x = exponentialSeries(s, x, seriesDegrees[slices.IndexFunc(seriesDegrees, func(degree int) bool { return largest <= seriesReach(degree, accuracy) })])
	for done := range most {
		if done < least {
			x = Matmul(s, x, x)
			continue
		}
		// The finished matrices are kept out of the product, where they could overflow and spoil the gradient.
		pending := Gt(s, halvings, number(s, done))
		factor := Where(s, pending, x, number(s, 0))
		x = Where(s, pending, Matmul(s, factor, factor), x)
	}
	if !presumed(s, finite) {
		x = Where(s, finite, x, number(s, math.NaN()))
	}
	return s.Cast(x, a.DType())
}

// seriesDegrees lists the highest degrees that 3, 4, 5 and 6 matrix products reach.
var seriesDegrees = []int{6, 9, 12, 16}

// seriesReach returns the norm up to which the terms after a degree are negligible, in the gradient too.
func seriesReach(degree int, accuracy float64) float64 {
	return math.Pow(accuracy*math.Gamma(float64(degree+1)), 1/float64(degree))
}

// exponentialSeries sums the terms up to a degree in Paterson and Stockmeyer's way: by Horner's rule in a power of x.
func exponentialSeries(s *Scope, x *Tensor, degree int) *Tensor {
	run, powers := int(math.Sqrt(float64(degree))), []*Tensor{identities(s, x, x.Size(-1), x.Size(-1)), x}
	for len(powers) <= run {
		powers = append(powers, Matmul(s, powers[len(powers)-1], x))
	}
	coefficient := func(k int) float64 { return 1 / math.Gamma(float64(k+1)) }
	sum := Mul(s, powers[run], number(s, coefficient(degree)))
	for k := degree - 1; k >= 0; k-- {
		if sum = AddInPlace(s, sum, powers[k%run], dtype.Float(coefficient(k))); k%run == 0 && k > 0 {
			sum = Matmul(s, sum, powers[run])
		}
	}
	return sum
}
