package ops

import "gotensor/engine/dtype"

// The gradients of prod and cumprod. A factor can be divided out of a product, unless a zero or the dtype's range
// has lost the others.

// allNormal returns, as a tensor, whether no element is zero, subnormal or not finite.
func allNormal(s *Scope, t *Tensor) *Tensor {
	sizes := Abs(s, s.Detach(t))
	return All(s, LogicalAnd(s, Isfinite(s, sizes), Ge(s, sizes, number(s, smallestNormal(sizes.DType())))), nil, false)
}

// unlessLost returns quick, with what it has that is not finite replaced from careful.
func unlessLost(s *Scope, quick *Tensor, careful func() *Tensor) *Tensor {
	finite := Isfinite(s, quick)
	if !s.IsTracing() && presumed(s, finite) {
		return quick
	}
	return Where(s, finite, quick, careful())
}

func prodGradient(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	if self.Rank() == 0 {
		return grad
	}
	grad, result = unreduce(s, grad, self.Shape(), []int{dim}), unreduce(s, result, self.Shape(), []int{dim})
	switch intact := allNormal(s, result); {
	case s.IsTracing():
		// Both ways run, and the quotients are of ones where they aren't used.
		quotients := Div(s, widened(s, Where(s, intact, result, number(s, 1))), Where(s, intact, self, number(s, 1)))
		return Mul(s, Where(s, intact, quotients, productsOfOthers(s, self, dim)), grad)
	case presumed(s, intact):
		return Mul(s, Div(s, widened(s, result), self), grad)
	}
	return Mul(s, productsOfOthers(s, self, dim), grad)
}

// productsOfOthers multiplies the elements before each one by those after it. It never divides, so that
// zeros are right in every order.
func productsOfOthers(s *Scope, self *Tensor, dim int) *Tensor {
	if self.Size(dim) <= 1 {
		return Ones(s, self.Shape(), self.Options())
	}
	dims := []int{dim}
	before := func(t *Tensor) *Tensor {
		earlier, _ := neighbours(s, t, dim)
		return afterOnes(s, Cumprod(s, earlier, dim, dtype.None), dim)
	}
	others := func(t *Tensor) *Tensor { return Mul(s, before(t), Flip(s, before(Flip(s, t, dims)), dims)) }
	products := others(inDouble(s, self))
	if self.DType() != dtype.Float64 {
		return s.Cast(products, self.DType())
	}
	return unlessLost(s, products, func() *Tensor {
		exponents := balancingExponents(s, self, dim)
		scaled := others(Ldexp(s, self, Neg(s, exponents)))
		return Ldexp(s, scaled, minus(s, SumDim(s, exponents, dims, true, dtype.None), exponents))
	})
}

// balancingExponents returns the powers of 2 to take out of the elements so that all running products are near 1.
func balancingExponents(s *Scope, t *Tensor, dim int) *Tensor {
	logs := Log2(s, Abs(s, s.Detach(t)))
	totals := Floor(s, Cumsum(s, Where(s, Isfinite(s, logs), logs, number(s, 0)), dim, dtype.None))
	earlier, later := neighbours(s, totals, dim)
	return Cat(s, []*Tensor{Narrow(s, totals, dim, 0, 1), minus(s, later, earlier)}, dim)
}

func cumprodGradient(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	if self.Size(dim) < 2 {
		return grad
	}
	// The products of runs of factors can overflow where those from the start don't. Double precision
	// holds those of narrower numbers, and its own are divided out wherever they can be.
	if self.DType() != doubleOf(self.DType()) {
		return cumprodGradientByRuns(s, grad, self, result, dim)
	}
	intact := allNormal(s, result)
	if !s.IsTracing() && presumed(s, intact) {
		return Div(s, sumsToEnd(s, Mul(s, grad, result), dim), self)
	}
	divided := func() *Tensor { return cumprodGradientByDivision(s, grad, self, result, dim) }
	mended := unlessLost(s, cumprodGradientByRuns(s, grad, self, result, dim), divided)
	if s.IsTracing() {
		return Where(s, intact, divided(), mended)
	}
	return mended
}

// cumprodGradientByRuns never divides, so that zeros are right in every order.
func cumprodGradientByRuns(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	grad = inDouble(s, grad)
	_, factors := neighbours(s, s.Cast(self, grad.DType()), dim)
	before, _ := neighbours(s, result, dim)
	return Mul(s, afterOnes(s, before, dim), discountedSums(s, grad, factors, dim))
}

// cumprodGradientByDivision can't divide the first zero out, so for that it multiplies again with a 1 in its place.
func cumprodGradientByDivision(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	zeros, unit := Eq(s, self, number(s, 0)), number(s, 1)
	passed := Cumsum(s, zeros, dim, dtype.None)
	first := LogicalAnd(s, zeros, Eq(s, passed, unit))
	atFirst := sumsToEnd(s, Mul(s, grad, Cumprod(s, Where(s, first, unit, self), dim, dtype.None)), dim)
	terms := Where(s, Eq(s, passed, number(s, 0)), Mul(s, grad, result), number(s, 0))
	return Where(s, first, atFirst, Div(s, sumsToEnd(s, terms, dim), Where(s, zeros, unit, self)))
}

// sumsToEnd returns the sum of each element and those after it along dim.
func sumsToEnd(s *Scope, t *Tensor, dim int) *Tensor {
	return Flip(s, Cumsum(s, Flip(s, t, []int{dim}), dim, dtype.None), []int{dim})
}
