package ops

import (
	"slices"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/ops/internal/decompose"
	"gotensor/engine/strides"
)

// Products of vectors, which the CPU makes in one pass.

// isPlainOnCPU reports whether host code can work on the tensors where they lie, in their one dtype.
func isPlainOnCPU(tensors ...*Tensor) bool {
	return !wrapped(tensors...) && !slices.ContainsFunc(tensors, func(t *Tensor) bool {
		d := t.DType()
		return !t.Device().IsCPU() || t.Numel() == 0 || !d.IsInexact() || d != d.Compute() || d != tensors[0].DType()
	})
}

// dotsAlong adds up the products of two tensors, which broadcast, along a dimension.
func dotsAlong(s *Scope, x, y *Tensor, dim int) *Tensor {
	const leastLength, leastElements = 16, 1 << 12
	rank := max(x.Rank(), y.Rank())
	fromEnd := strides.Dim(dim, rank) - rank
	suits := func(t *Tensor) bool {
		return t.Rank() >= -fromEnd && t.Size(fromEnd) >= leastLength && t.Strides()[t.Rank()+fromEnd] == 1
	}
	if rank < 2 || max(x.Numel(), y.Numel()) < leastElements || !isPlainOnCPU(x, y) || x.DType().IsComplex() || !suits(x) || !suits(y) {
		return SumDim(s, Mul(s, x, y), []int{dim}, false, dtype.None)
	}
	shape := strides.Broadcast(x.Shape(), y.Shape())
	rows := func(t *Tensor) *Tensor { return Movedim(s, s.Expand(t, shape), []int{fromEnd}, []int{-1}) }
	return rowDotsOp(s, rows(x), rows(y))
}

func rowDotsImpl(s *Scope, x, y *Tensor) *Tensor {
	dots, work := s.Empty(x.Shape()[:x.Rank()-1], x.Options()), rowDotsEach[float64]
	if x.DType() == dtype.Float32 {
		work = rowDotsEach[float32]
	}
	s.Internal().WithValues("row_dots", 1, func(s *Scope, t []*Tensor) { work(s, t[0], t[1], t[2]) }, dots, Unsqueeze(s, x, -2), Unsqueeze(s, y, -2))
	return dots
}

func rowDotsEach[T float32 | float64](s *Scope, dots, x, y *Tensor) {
	out, xs, ys, length := elementsOf[T](dots), batchOf[T](x, x), batchOf[T](y, x), x.Size(-1)
	if xs.First.ColStep != 1 || ys.First.ColStep != 1 {
		// A view whose values the scope had to work out may have come back in another layout.
		xs, ys = batchOf[T](s.Contiguous(x), x), batchOf[T](s.Contiguous(y), x)
	}
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		dot := simd.LinearOf[T]().Dot
		for i := from; i < to; i++ {
			out[i] = pairwiseDot(dot, length, xs.Start(i), ys.Start(i))
		}
	}), len(out), length+32)
}

// pairwiseDot bounds the terms in one running total, and with that the rounding error.
func pairwiseDot[T simd.Float](dot func(n int, x, y *T) T, n int, x, y *T) T {
	const run = 1024
	if n <= run {
		return dot(n, x, y)
	}
	pool.Heed()
	half := n / 64 * 32
	return pairwiseDot(dot, half, x, y) + pairwiseDot(dot, n-half, simd.Offset(x, half), simd.Offset(y, half))
}

// complexDot reads conjugate views where they lie. Its threads add up parts, whose sums are then added pairwise.
func complexDot(s *Scope, a, b *Tensor) *Tensor {
	sums, differ := s.Empty([]int{strides.CeilDiv(a.Numel(), dotPart)}, a.Options()), a.IsConj() != b.IsConj()
	s.Internal().WithValues("dot", 1, func(s *Scope, t []*Tensor) {
		if t[0].DType() == dtype.Complex64 {
			dotParts(s, &simd.Complex32, t[0], t[1], t[2], differ)
		} else {
			dotParts(s, &simd.Complex64, t[0], t[1], t[2], differ)
		}
	}, sums, unconjugated(s, a), unconjugated(s, b))
	if b.IsConj() {
		return ConjPhysical(s, Sum(s, sums, dtype.None))
	}
	return Sum(s, sums, dtype.None)
}

const dotPart = 1024

func unconjugated(s *Scope, t *Tensor) *Tensor {
	if t.IsConj() {
		return Conj(s, t)
	}
	return t
}

func dotParts[T simd.Float](s *Scope, routines *simd.ComplexFactors[T], sums, a, b *Tensor, conjugatesFirst bool) {
	out, length := device.Slice[[2]T](sums.Internal().Address(), sums.Numel()), a.Numel()
	first := func(t *Tensor) (*T, int) { return (*T)(device.Pointer(t.Internal().Address())), 2 * t.Strides()[0] }
	xs, xStep := first(a)
	ys, yStep := first(b)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		var conjugates []T
		if conjugatesFirst {
			conjugates = make([]T, 2*min(length, dotPart))
		}
		for part := from; part < to; part++ {
			n, x, y := min(dotPart, length-part*dotPart), simd.Offset(xs, part*dotPart*xStep), simd.Offset(ys, part*dotPart*yStep)
			if xStep != 2 || yStep != 2 {
				out[part] = stridedDot(n, x, xStep, y, yStep, conjugatesFirst)
				continue
			}
			if conjugatesFirst {
				simd.MathOf[T]().Conjugate(2*n, &conjugates[0], x, nil, nil, 0)
				x = &conjugates[0]
			}
			out[part][0], out[part][1] = routines.Dot(2*n, x, y)
		}
	}), len(out), 4*min(length, dotPart))
}

// stridedDot keeps its running totals as short as a vector routine's are.
func stridedDot[T simd.Float](n int, x *T, xStep int, y *T, yStep int, conjugatesFirst bool) (sum [2]T) {
	const run = 32
	for i := 0; i < n; {
		var reals, imaginaries, byReal, byImaginary T
		for end := min(i+run, n); i < end; i++ {
			u, v := (*[2]T)(unsafe.Pointer(simd.Offset(x, i*xStep))), (*[2]T)(unsafe.Pointer(simd.Offset(y, i*yStep)))
			reals, imaginaries, byReal, byImaginary = reals+u[0]*v[0], imaginaries+u[1]*v[1], byReal+u[0]*v[1], byImaginary+u[1]*v[0]
		}
		if conjugatesFirst {
			imaginaries, byImaginary = -imaginaries, -byImaginary
		}
		sum[0], sum[1] = sum[0]+(reals-imaginaries), sum[1]+(byReal+byImaginary)
	}
	return sum
}

// addOuterOnHost returns beta * addend + outer(a, b), for real tensors.
func addOuterOnHost(s *Scope, addend, a, b *Tensor, beta float64) *Tensor {
	d, on, work := a.DType(), s.Internal().OnHost, addOuterRows[float64]
	if d == dtype.Float32 {
		work = addOuterRows[float32]
	}
	result := s.Empty([]int{a.Size(0), b.Size(0)}, a.Options())
	if addend.Numel() != b.Numel() || addend.Rank() == 0 || addend.Size(-1) != b.Numel() {
		addend = s.Expand(addend, result.Shape())
	}
	s.Internal().WithValues("addr", 1, func(s *Scope, t []*Tensor) { work(s, t[0], t[1], t[2], t[3], beta) }, result, on(addend, d), on(a, d), on(b, d))
	return result
}

// addOuterRows takes an addend of one row, or of them all.
func addOuterRows[T simd.Float](s *Scope, result, addend, a, b *Tensor, beta float64) {
	out, addends, column, row := elementsOf[T](result), elementsOf[T](addend), elementsOf[T](a), elementsOf[T](b)
	routines, width, step := simd.MathOf[T](), len(row), 0
	if len(addends) == len(out) {
		step = width
	}
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		for i := from; i < to; i++ {
			sums, terms := &out[i*width], &addends[i*step]
			if beta != 1 {
				routines.Scale(width, sums, terms, nil, nil, T(beta))
				terms = sums
			}
			routines.Add(width, sums, terms, &row[0], nil, column[i])
		}
	}), len(column), width+32)
}

func crossByRolls(s *Scope, a, b *Tensor, dim int) *Tensor {
	turned := func(t *Tensor, shift int) *Tensor { return Roll(s, t, []int{shift}, []int{dim}) }
	return minus(s, Mul(s, turned(a, -1), turned(b, 1)), Mul(s, turned(a, 1), turned(b, -1)))
}

func crossAlongImpl(s *Scope, a, b *Tensor, dim int) *Tensor {
	if !isPlainOnCPU(a, b) {
		return crossByRolls(s, a, b, dim)
	}
	shape := strides.Broadcast(a.Shape(), b.Shape())
	result, inner := s.Empty(shape, a.Options()), strides.Count(shape[dim+1:])
	packed := func(t *Tensor) *Tensor { return s.Internal().OnHost(s.Expand(t, shape), t.DType()) }
	s.Internal().WithValues("cross", 1, func(s *Scope, t []*Tensor) {
		byField(t[0], crossEach[float32], crossEach[float64], crossEach[complex64], crossEach[complex128])(s, t[0], t[1], t[2], inner)
	}, result, packed(a), packed(b))
	return result
}

// crossEach takes contiguous tensors in which a vector's elements lie inner apart.
func crossEach[T decompose.Field](s *Scope, result, a, b *Tensor, inner int) {
	out, x, y := elementsOf[T](result), elementsOf[T](a), elementsOf[T](b)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		i, left := from/inner*3*inner+from%inner, inner-from%inner
		for range to - from {
			j, k := i+inner, i+2*inner
			out[i], out[j], out[k] = x[j]*y[k]-x[k]*y[j], x[k]*y[i]-x[i]*y[k], x[i]*y[j]-x[j]*y[i]
			if i, left = i+1, left-1; left == 0 {
				i, left = k+1, inner
			}
		}
	}), len(out)/3, 3*pool.ScalarCost)
}
