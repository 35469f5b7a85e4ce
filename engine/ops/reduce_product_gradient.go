package ops

import (
	"slices"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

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
	if d := self.DType(); d.IsFloat() && d != dtype.Float64 && self.Device().OnHost() && self.Numel() > 0 && !mayRecord(s, self) && !wrapped(self) {
		products := s.Empty(self.Shape(), computeOptions(self))
		s.Internal().WithValues("prod_backward", 1, func(s *Scope, t []*Tensor) {
			multiplyOthers(s, t[0], t[1], strides.Dim(dim, t[0].Rank()))
		}, products, s.Contiguous(widened(s, self)))
		return s.Cast(products, d)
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

// multiplyOthers is productsOfOthers for contiguous float32s, with the running products in float64.
func multiplyOthers(s *Scope, products, self *Tensor, dim int) {
	const mostLanes = 32
	out, factors := elementsOf[float32](products), elementsOf[float32](self)
	length, inner := self.Size(dim), strides.Count(self.Shape()[dim+1:])
	groups, lanes := strides.CeilDiv(inner, mostLanes), min(inner, mostLanes)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		room := memory.AllocateScratch(8 * length * lanes)
		defer memory.FreeScratch(room, 8*length*lanes)
		for item, held := from, device.Slice[float64](room, length*lanes); item < to; item++ {
			left := item % groups * mostLanes
			if first := item/groups*length*inner + left; inner == 1 {
				othersInLane(out[first:][:length], factors[first:], held)
			} else {
				othersInRows(out[first:], factors[first:], held, length, min(lanes, inner-left), inner)
			}
		}
	}), len(out)/length/inner*groups, length*lanes*2*pool.ScalarCost)
}

// othersInLane works from both ends at once, so that two products are under way. They pass each other in the middle.
func othersInLane(out, factors []float32, held []float64) {
	factors, held = factors[:len(out)], held[:len(out)]
	before, after, i, j := 1.0, 1.0, 0, len(out)-1
	for ; i < j; i, j = i+1, j-1 {
		held[i], held[j] = before, after
		before, after = before*float64(factors[i]), after*float64(factors[j])
	}
	if i == j {
		out[i] = float32(before * after)
		before, after, i, j = before*float64(factors[i]), after*float64(factors[j]), i+1, j-1
	}
	for ; j >= 0; i, j = i+1, j-1 {
		out[i], out[j] = float32(before*held[i]), float32(held[j]*after)
		before, after = before*float64(factors[i]), after*float64(factors[j])
	}
}

func othersInRows(out, factors []float32, held []float64, length, width, step int) {
	running := slices.Repeat([]float64{1}, width)
	for row := range length {
		before := held[row*width:][:len(running)]
		for i, factor := range factors[row*step:][:len(running)] {
			before[i], running[i] = running[i], running[i]*float64(factor)
		}
	}
	running = slices.Repeat([]float64{1}, width)
	for row := length - 1; row >= 0; row-- {
		before, products := held[row*width:][:len(running)], out[row*step:][:len(running)]
		for i, factor := range factors[row*step:][:len(running)] {
			products[i], running[i] = float32(before[i]*running[i]), running[i]*float64(factor)
		}
	}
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
		return Div(s, sumsToEndOp(s, Mul(s, grad, result), dim), self)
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
	if d := self.DType(); d.IsFloat() && self.Device().OnHost() && self.Numel() > 0 && !mayRecord(s, grad, self, result) {
		return cumprodGradientOnHost(s, grad, self, result, strides.Dim(dim, self.Rank()))
	}
	grad = inDouble(s, grad)
	_, factors := neighbours(s, s.Cast(self, grad.DType()), dim)
	before, _ := neighbours(s, result, dim)
	return Mul(s, afterOnes(s, before, dim), discountedSums(s, grad, factors, dim))
}

func cumprodGradientOnHost(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	options := self.Options()
	options.DType = options.DType.Compute()
	packed := func(t *Tensor) *Tensor { return s.Contiguous(s.Cast(t, options.DType)) }
	out := s.Empty(self.Shape(), options)
	s.Internal().WithValues("cumprod_backward", 1, func(s *Scope, t []*Tensor) {
		if t[0].DType() == dtype.Float32 {
			discountBackward[float32](s, t, dim)
		} else {
			discountBackward[float64](s, t, dim)
		}
	}, out, packed(grad), packed(self), packed(result))
	return out
}

// discountBackward goes from the end of each lane, with the gradient of the running product there in float64.
func discountBackward[T float32 | float64](s *Scope, t []*Tensor, dim int) {
	const mostLanes = 256
	out, grad, factors, products := elementsOf[T](t[0]), elementsOf[T](t[1]), elementsOf[T](t[2]), elementsOf[T](t[3])
	length, inner := t[0].Size(dim), strides.Count(t[0].Shape()[dim+1:])
	groups := strides.CeilDiv(inner, mostLanes)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		var room [mostLanes]float64
		for item := from; item < to; item++ {
			left := item % groups * mostLanes
			first := item/groups*length*inner + left
			if inner == 1 {
				discountLane(out[first:first+length], grad[first:], factors[first:], products[first:])
				continue
			}
			carried := room[:min(mostLanes, inner-left)]
			clear(carried)
			for at := first + (length-1)*inner; at > first; at -= inner {
				discountRow(carried, out[at:], grad[at:], factors[at:], products[at-inner:])
			}
			for i, later := range carried {
				out[first+i] = T(later + float64(grad[first+i]))
			}
		}
	}), len(out)/length/inner*groups, length*min(inner, mostLanes)*2*pool.ScalarCost)
}

func discountLane[T float32 | float64](out, grad, factors, products []T) {
	grad, factors, products, later := grad[:len(out)], factors[:len(out)], products[:len(out)], 0.0
	for i := len(out) - 1; i > 0; i-- {
		sum := later + float64(grad[i])
		out[i], later = T(sum*float64(products[i-1])), float64(sum*float64(factors[i]))
	}
	out[0] = T(later + float64(grad[0]))
}

func discountRow[T float32 | float64](carried []float64, out, grad, factors, before []T) {
	out, grad, factors, before = out[:len(carried)], grad[:len(carried)], factors[:len(carried)], before[:len(carried)]
	for i, later := range carried {
		sum := later + float64(grad[i])
		out[i], carried[i] = T(sum*float64(before[i])), sum*float64(factors[i])
	}
}

// cumprodGradientByDivision can't divide the first zero out, so for that it multiplies again with a 1 in its place.
func cumprodGradientByDivision(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	zeros, unit := Eq(s, self, number(s, 0)), number(s, 1)
	passed := Cumsum(s, zeros, dim, dtype.None)
	first := LogicalAnd(s, zeros, Eq(s, passed, unit))
	atFirst := sumsToEndOp(s, Mul(s, grad, Cumprod(s, Where(s, first, unit, self), dim, dtype.None)), dim)
	terms := Where(s, Eq(s, passed, number(s, 0)), Mul(s, grad, result), number(s, 0))
	return Where(s, first, atFirst, Div(s, sumsToEndOp(s, terms, dim), Where(s, zeros, unit, self)))
}
