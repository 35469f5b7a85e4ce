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

// productShape checks two matrices, or two batches if rank is 3, and returns their product's shape.
func productShape(a, b *Tensor, rank int) []int {
	requireFactors(a, b, rank)
	return withSize(a.Shape(), rank-1, b.Size(-1))
}

func requireFactors(a, b *Tensor, rank int) {
	requireRank("the first factor", a, rank)
	requireRank("the second factor", b, rank)
	if a.Size(-1) != b.Size(-2) || rank == 3 && a.Size(0) != b.Size(0) {
		panic(errs.New(errs.Runtime, "shapes %s and %s can't be multiplied", shapeOf(a), shapeOf(b)))
	}
	if requireAlike(a, b); a.DType() == dtype.Bool {
		panic(errs.New(errs.NotImplemented, "bool matrices can't be multiplied"))
	}
}

// asBatches shows a launch's matrices as batches of one.
func asBatches(l *graph.Launch) {
	for i, room := 0, l.Room(6*len(l.Operands)); i < len(l.Operands); i, room = i+1, room[6:] {
		if o := &l.Operands[i]; len(o.Shape) == 2 {
			room[0], room[1], room[2], room[3], room[4], room[5] = 1, o.Shape[0], o.Shape[1], 0, o.Strides[0], o.Strides[1]
			o.Shape, o.Strides = room[:3:3], room[3:6:6]
		}
	}
}

func launchProduct(l *graph.Launch, accumulate bool) {
	asBatches(l)
	l.Backend.MatMul(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], accumulate)
}

// multiplyInto stores a @ b in out, or adds it, unseen by autograd.
func multiplyInto(s *Scope, out, a, b *Tensor, accumulate bool) *Tensor {
	if out.Numel() > 0 && a.Numel() > 0 {
		if accumulate {
			s.Internal().Launch("matmul", 1, func(l *graph.Launch) { launchProduct(l, true) }, operandOf(out), operandOf(a), operandOf(b))
		} else {
			s.Internal().LaunchProduct(func(l *graph.Launch) { launchProduct(l, false) }, operandOf(out), operandOf(a), operandOf(b))
		}
	} else if !accumulate {
		s.Internal().Fill(out, dtype.Int(0))
	}
	return out
}

// multiplyOnto stores addend + a @ b in out with one kernel, if the back end has one that fits.
func multiplyOnto(s *Scope, out, addend, a, b *Tensor) bool {
	target := operandOf(out)
	if _, able := target.Storage.Backend.(device.ProductAdder); !able || out.Numel() == 0 || a.Numel() == 0 {
		return false
	}
	if d := out.DType(); d.IsComplex() || d == dtype.Uint64 {
		return false
	}
	steps := strides.Expand(addend.Shape(), addend.Strides(), out.Shape())
	if steps[len(steps)-1] != 1 && out.Size(-1) > 1 {
		return false
	}
	s.Internal().LaunchProduct(func(l *graph.Launch) {
		asBatches(l)
		l.Backend.(device.ProductAdder).MatMulAdd(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], l.Operands[3])
	}, target, operandOf(a), operandOf(b), operandOf(addend).As(target.Shape, steps))
	return true
}

func multiply(s *Scope, a, b *Tensor, rank int) *Tensor {
	requireFactors(a, b, rank)
	result := s.Empty(withSize(a.Shape(), rank-1, b.Size(-1)), a.Options())
	s.Internal().CountProduct(batchedIf(rank, engine.InternalMm, engine.InternalBmm), result.Numel(), a.Size(-1))
	if a.Size(-1) == 1 && a.DType().IsComplex() && isPlainOnCPU(a, b) {
		return mulTo(s, outOf(result), a, b)
	}
	return multiplyInto(s, result, a, b, false)
}

func batchedIf(rank int, single, batched engine.InternalProduct) engine.InternalProduct {
	if rank == 3 {
		return batched
	}
	return single
}

func multiplyAdd(s *Scope, addend, a, b *Tensor, beta, alpha dtype.Scalar, rank int) *Tensor {
	shape := productShape(a, b, rank)
	requireAlike(a, addend)
	requireAddend(addend, shape)
	d, result := a.DType(), s.Empty(shape, a.Options())
	// A scaled addend would be rounded once before the sum, and again after it.
	if scales := beta.Bool() && beta.Complex() != 1; d.IsFloat8() || scales && d.IsFloat() && d != d.Compute() {
		return s.Cast(multiplyAdd(s, widened(s, addend), widened(s, a), widened(s, b), beta, alpha, rank), d)
	}
	s.Internal().CountProduct(batchedIf(rank, engine.InternalAddmm, engine.InternalBaddbmm), result.Numel(), a.Size(-1))
	beta, alpha = beta.As(d.Compute()), alpha.As(d.Compute())
	if beta.Complex() == 1 && alpha.Complex() == 1 && multiplyOnto(s, result, addend, a, b) {
		return result
	}
	if beta.Bool() {
		s.Internal().Copy(result, scaled(s, addend, beta), false)
	}
	if alpha.Complex() == 1 {
		return multiplyInto(s, result, a, b, beta.Bool())
	}
	if !beta.Bool() {
		zeroed(s, result)
	}
	a, b = s.Cast(a, d.Compute()), s.Cast(b, d.Compute())
	return AddInPlace(s, result, multiplyInto(s, s.Empty(shape, a.Options()), a, b, false), alpha)
}

func mvImpl(s *Scope, matrix, vector *Tensor) *Tensor {
	requireRank("the vector", vector, 1)
	if matrix.IsConj() {
		// The kernel would get a copy of the matrix.
		return ConjPhysical(s, mvImpl(s, Conj(s, matrix), Conj(s, vector)))
	}
	return SqueezeDims(s, Mm(s, matrix, Unsqueeze(s, vector, 1)), []int{1})
}

func dotImpl(s *Scope, a, b *Tensor) *Tensor {
	if a.Rank() != 1 || !slices.Equal(a.Shape(), b.Shape()) {
		panic(errs.New(errs.Runtime, "expected two vectors of one length, got shapes %s and %s", shapeOf(a), shapeOf(b)).
			WithIf(a.Numel() == b.Numel(), errs.ShapesDiffer))
	}
	if a.DType().IsComplex() && isPlainOnCPU(a, b) {
		return complexDot(s, a, b)
	}
	return Squeeze(s, Mm(s, Unsqueeze(s, a, 0), Unsqueeze(s, b, 1)))
}

func outerImpl(s *Scope, a, b *Tensor) *Tensor {
	requireRank("the first vector", a, 1)
	requireRank("the second vector", b, 1)
	return Mul(s, Unsqueeze(s, a, 1), b)
}

// asRows shows all but t's last dimension as one.
func asRows(s *Scope, t *Tensor) *Tensor {
	return Reshape(s, t, []int{strides.Count(t.Shape()[:t.Rank()-1]), t.Size(-1)})
}

// foldsFreely reports whether a batch of matrices is one matrix without a copy.
func foldsFreely(t *Tensor) bool {
	for dim := range t.Rank() - 2 {
		if t.Strides()[dim] != t.Strides()[dim+1]*t.Size(dim+1) {
			return false
		}
	}
	return true
}

func matmulImpl(s *Scope, a, b *Tensor) *Tensor {
	switch {
	case a.Rank() == 0 || b.Rank() == 0 || a.Size(-1) != b.Size(max(b.Rank()-2, 0)):
		panic(errs.New(errs.Runtime, "shapes %s and %s can't be multiplied", shapeOf(a), shapeOf(b)))
	case a.Rank() == 1 && b.Rank() == 1:
		return Dot(s, a, b)
	case a.Rank() == 2 && b.Rank() == 1:
		return Mv(s, a, b)
	case a.Rank() == 2 && b.Rank() == 2 && !s.Tracks(a, b) && !engine.InternalWatching():
		return multiply(s, a, b, 2)
	case a.Rank() == 2 && b.Rank() == 2:
		return Mm(s, a, b)
	// Where PyTorch folds a batch into one matrix, it saves the other factor itself. Elsewhere it saves a view.
	case a.Rank() == 1 && b.Rank() > 2 && s.Tracks(a, b) && (a.RequiresGrad() || foldsFreely(MT(s, b))):
		return weighRowsOp(s, a, b)
	case b.Rank() == 1 && (b.RequiresGrad() || foldsFreely(a)):
		return View(s, Mv(s, asRows(s, a), b), a.Shape()[:a.Rank()-1])
	case a.Rank() == 1:
		return SqueezeDims(s, matmulImpl(s, Unsqueeze(s, a, 0), b), []int{-2})
	case b.Rank() == 1:
		return SqueezeDims(s, matmulImpl(s, a, Unsqueeze(s, b, 1)), []int{-1})
	case b.Rank() == 2:
		if !b.RequiresGrad() && s.Tracks(a) && !foldsFreely(a) {
			b = Alias(s, b)
		}
		return View(s, Mm(s, asRows(s, a), b), withSize(a.Shape(), a.Rank()-1, b.Size(1)))
	}
	batch := strides.Broadcast(a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	shape := slices.Concat(batch, []int{a.Size(-2), b.Size(-1)})
	// Repeating a matrix over the batch would make its gradient once for each member.
	switch {
	case strides.Count(batch) < 2:
	case isOneMatrix(b) && s.Tracks(b):
		return View(s, matmulImpl(s, a, onlyMatrix(s, b)), shape)
	case isOneMatrix(a) && b.Size(-1) < a.Size(-2) && (s.Tracks(a) || b.Size(-1) == 1):
		turned := matmulImpl(s, Transpose(s, b, -1, -2), T(s, onlyMatrix(s, a)))
		return View(s, s.Contiguous(Transpose(s, turned, -1, -2)), shape)
	}
	flat := func(t *Tensor) *Tensor {
		matrix := t.Shape()[t.Rank()-2:]
		return Reshape(s, s.Expand(t, slices.Concat(batch, matrix)), inserted(matrix, 0, strides.Count(batch)))
	}
	return View(s, Bmm(s, flat(a), flat(b)), shape)
}

func isOneMatrix(t *Tensor) bool { return strides.Count(t.Shape()[:t.Rank()-2]) == 1 }

func onlyMatrix(s *Scope, t *Tensor) *Tensor { return Reshape(s, t, t.Shape()[t.Rank()-2:]) }

func linearImpl(s *Scope, self, weight, bias *Tensor) *Tensor {
	if weight.Rank() == 2 && self.Rank() > 0 && self.Size(-1) != weight.Size(1) {
		panic(errs.New(errs.Runtime, "an input of shape %s doesn't fit a weight of shape %s, which takes %d features",
			shapeOf(self), shapeOf(weight), weight.Size(1)))
	}
	switch {
	case s.Internal().WholeNodes():
		return linearInSteps(s, self, weight, bias)
	case bias == nil:
		if self.Rank() == 2 && weight.Rank() == 2 {
			call := s.Enter("")
			result := affineOp(s, self, weight, nil)
			call.Internal().NameNode(result, "MmBackward0")
			call.Leave(result)
			return result
		}
		return Matmul(s, self, T(s, weight))
	case self.Rank() == 0 || weight.Rank() != 2 || bias.Rank() > 1:
		return plus(s, Matmul(s, self, T(s, weight)), bias)
	case self.Rank() == 2:
		return affineOp(s, self, weight, bias)
	}
	return View(s, affineOp(s, asRows(s, self), weight, bias), withSize(self.Shape(), self.Rank()-1, weight.Size(0)))
}

func affineImpl(s *Scope, self, weight, bias *Tensor) *Tensor {
	if bias == nil {
		return multiply(s, self, tImpl(s, weight), 2)
	}
	return multiplyAdd(s, bias, self, tImpl(s, weight), one, one, 2)
}
