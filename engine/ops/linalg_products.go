package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func linalgVecdotImpl(s *Scope, x, y *Tensor, dim int) *Tensor {
	requireInexact(x.DType())
	requireAlike(x, y)
	wide := x.DType().Compute()
	products := Mul(s, Conj(s, s.Cast(x, wide)), s.Cast(y, wide))
	return s.Cast(SumDim(s, products, []int{dim}, false, dtype.None), x.DType())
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
	if x.DType().IsInteger() {
		x = s.Cast(x, dtype.Int64)
	}
	return Pow(s, Unsqueeze(s, s.Contiguous(x), -1), positions(s, *columns, x))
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

// linalgMatrixExpImpl halves each matrix until its norm is at most 1, sums the series, and squares it back.
func linalgMatrixExpImpl(s *Scope, a *Tensor) *Tensor {
	requireSquareShape(a)
	if requireInexact(a.DType()); a.Numel() == 0 || a.Size(-1) == 1 {
		return Exp(s, a)
	}
	x := inDouble(s, a)
	norms := linalgMatrixNormImpl(s, s.Detach(x), 1, nil, true, dtype.None)
	halvings := Where(s, Isfinite(s, norms), Ceil(s, Log2(s, ClampMin(s, norms, number(s, 1)))), number(s, 0))
	x = exponentialSeries(s, Mul(s, x, Pow(s, number(s, 0.5), halvings)))
	squarings := 0
	if !onMeta(a) {
		squarings = int(s.Item(Max(s, s.Internal().Innermost(halvings))).Float())
	}
	for done := range squarings {
		// The finished matrices are kept out of the product, where they could overflow and spoil the gradient.
		pending := Gt(s, halvings, number(s, done))
		factor := Where(s, pending, x, number(s, 0))
		x = Where(s, pending, Matmul(s, factor, factor), x)
	}
	return s.Cast(Where(s, Isfinite(s, norms), x, number(s, math.NaN())), a.DType())
}

// exponentialSeries sums 20 terms, enough in double precision for a norm of 1, in Paterson and Stockmeyer's way.
func exponentialSeries(s *Scope, x *Tensor) (sum *Tensor) {
	const terms, run = 20, 4
	powers := []*Tensor{identities(s, x, x.Size(-1), x.Size(-1)), x}
	for len(powers) <= run {
		powers = append(powers, Matmul(s, powers[len(powers)-1], x))
	}
	for first := terms - run; first >= 0; first -= run {
		if sum == nil {
			sum = zerosLike(s, x)
		} else {
			sum = Matmul(s, sum, powers[run])
		}
		for i := run - 1; i >= 0; i-- {
			sum = Add(s, sum, powers[i], dtype.Float(1/math.Gamma(float64(first+i+1))))
		}
	}
	return sum
}
