package ops

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
)

// reflectorsOf is geqrf in the working precision. It also returns the first rows of R.
func reflectorsOf(s *Scope, a *Tensor, rows int) (packed, tau, r *Tensor) {
	m, n, k := matrixSides(a)
	a = inWorking(s, a)
	packed, tau, r = emptyColumns(s, a, m, n), hostZeros(s, a, a.DType(), batchShape(a, k)), emptyColumns(s, a, rows, n)
	s.Internal().WithValues("qr", 3, func(s *Scope, t []*Tensor) {
		byField(t[0], qrEach[float32], qrEach[float64], qrEach[complex64], qrEach[complex128])(s, t[0], t[1], t[2], t[3])
	}, packed, tau, r, a)
	return packed, tau, r
}

func qrEach[T decompose.Field](s *Scope, packed, tau, r, a *Tensor) {
	reflectors, taus, rs, as := batchOf[T](packed, a), vectorsOf[T](tau), batchOf[T](r, a), batchOf[T](a, a)
	eachMatrix(s, a, 2*taus.cols, func(w *decompose.Worker, i int) {
		if decompose.QR(w, reflectors.At(i), as.At(i), taus.item(i)); rs.First.Rows > 0 {
			decompose.TakeR(rs.At(i), reflectors.At(i))
		}
	})
}

func formQ(s *Scope, q, packed, tau *Tensor) {
	s.Internal().WithValues("form_q", 1, func(s *Scope, t []*Tensor) {
		byField(t[0], formQEach[float32], formQEach[float64], formQEach[complex64], formQEach[complex128])(s, t[0], t[1], t[2])
	}, q, packed, tau)
}

func formQEach[T decompose.Field](s *Scope, q, packed, tau *Tensor) {
	qs, reflectors, taus := batchOf[T](q, q), batchOf[T](packed, q), vectorsOf[T](tau)
	eachMatrix(s, q, 2*taus.cols, func(w *decompose.Worker, i int) { decompose.FormQ(w, qs.At(i), reflectors.At(i), taus.item(i)) })
}

func geqrfImpl(s *Scope, a *Tensor) (packed, tau *Tensor) {
	packed, tau, _ = reflectorsOf(s, a, 0)
	return byColumns(s, packed, a.DType()), s.Cast(tau, a.DType())
}

func orthogonalFactorsImpl(s *Scope, a *Tensor, mode string) (q, r *Tensor) {
	m, _, width := matrixSides(a)
	if mode == "complete" {
		width = m
	}
	packed, tau, r := reflectorsOf(s, a, width)
	r = byColumns(s, r, a.DType())
	if mode == "r" {
		return s.Empty([]int{0}, a.Options()), r
	}
	q = emptyColumns(s, packed, m, width)
	formQ(s, q, packed, tau)
	return byColumns(s, q, a.DType()), r
}

func linalgQrImpl(s *Scope, a *Tensor, mode string) (q, r *Tensor) {
	if requireDecomposable(s, a); mode != "reduced" && mode != "complete" && mode != "r" {
		panic(errs.New(errs.Runtime, `mode must be "reduced", "complete" or "r", got %q`, mode))
	}
	return orthogonalFactorsOp(s, a, mode)
}

func qrImpl(s *Scope, a *Tensor, some bool) (q, r *Tensor) {
	if some {
		return linalgQrImpl(s, a, "reduced")
	}
	return linalgQrImpl(s, a, "complete")
}

func qrGradient(s *Scope, gradQ, gradR, q, r *Tensor, mode string) *Tensor {
	m, n, _ := matrixSides(r)
	switch {
	case mode == "r":
		panic(errs.New(errs.Runtime, `the gradient of qr needs Q, which mode "r" leaves out: use "reduced"`))
	case m > n:
		panic(errs.New(errs.Runtime, `the complete qr of a tall matrix has no gradient: use mode "reduced"`))
	case m < n:
		// The columns beyond the leading square are Q.mH times those of the input.
		beyond, gradBeyond := Narrow(s, r, -1, m, n-m), Narrow(s, gradR, -1, m, n-m)
		gradQ = plus(s, gradQ, Matmul(s, q, Matmul(s, beyond, Adjoint(s, gradBeyond))))
		square := qrGradient(s, gradQ, firstColumns(s, gradR, m), q, firstColumns(s, r, m), mode)
		return Cat(s, []*Tensor{square, Matmul(s, q, gradBeyond)}, -1)
	}
	inner := minus(s, Matmul(s, r, Adjoint(s, gradR)), Matmul(s, Adjoint(s, gradQ), q))
	inner = plus(s, plusAdjoint(s, Tril(s, inner, -1)), diagonalMatrix(s, Real(s, matrixDiagonal(s, inner))))
	return substituteRight(s, Adjoint(s, r), plus(s, gradQ, Matmul(s, q, inner)), false, false)
}

func requireReflectors(s *Scope, packed, tau *Tensor) {
	requireDecomposable(s, packed)
	_, _, k := matrixSides(packed)
	if tau.Rank() == 0 || tau.Size(-1) > k || !slices.Equal(tau.Shape(), batchShape(packed, tau.Size(-1))) {
		panic(errs.New(errs.Runtime, "tau must hold at most %d scales for each matrix of shape %s, got shape %s",
			k, shapeOf(packed), shapeOf(tau)))
	}
	requireAlike(packed, tau)
}

func reflectedImpl(s *Scope, packed, tau, c *Tensor, adjoint, isIdentity bool) *Tensor {
	working := inWorking(s, packed)
	result, tau := emptyColumns(s, working, c.Size(-2), c.Size(-1)), s.Internal().OnHost(SqueezeDims(s, tau, []int{-1}), working.DType())
	if isIdentity {
		formQ(s, result, working, tau)
	} else {
		s.Internal().WithValues("multiply_q", 1, func(s *Scope, t []*Tensor) {
			byField(t[0], multiplyQEach[float32], multiplyQEach[float64], multiplyQEach[complex64], multiplyQEach[complex128])(s, t[0], t[1], t[2], t[3], adjoint)
		}, result, working, tau, s.Cast(c, working.DType()))
	}
	return byColumns(s, result, c.DType())
}

func multiplyQEach[T decompose.Field](s *Scope, out, packed, tau, c *Tensor, adjoint bool) {
	outs, reflectors, taus, cs := batchOf[T](out, out), batchOf[T](packed, out), vectorsOf[T](tau), batchOf[T](c, out)
	eachMatrix(s, out, 4*taus.cols, func(w *decompose.Worker, i int) {
		decompose.MultiplyQ(w, outs.At(i), reflectors.At(i), taus.item(i), cs.At(i), adjoint)
	})
}

// reflectedGradient returns the gradient of the reflectors' vectors V, or of their scales. The result is c - V @ z,
// where z solves z = tau * (V.mH @ c - overlaps @ z), and overlaps is a strict triangle of V.mH @ V.
func reflectedGradient(s *Scope, grad, packed, tau, c *Tensor, adjoint, ofScales bool) *Tensor {
	m, n, _ := matrixSides(packed)
	k, upper := tau.Size(-2), !adjoint
	if grad, packed, tau, c = inDouble(s, grad), inDouble(s, packed), inDouble(s, tau), inDouble(s, c); adjoint {
		tau = Conj(s, tau)
	}
	v := plus(s, Tril(s, firstColumns(s, packed, k), -1), identities(s, packed, m, k))
	vh := Adjoint(s, v)
	overlaps := Matmul(s, vh, v)
	unscaled := substituteOp(s, Mul(s, overlaps, MT(s, tau)), Matmul(s, vh, c), upper, true)
	back := Neg(s, substituteOp(s, Adjoint(s, Mul(s, tau, overlaps)), Matmul(s, vh, grad), !upper, true))
	if ofScales {
		if adjoint {
			back, unscaled = unscaled, back
		}
		return SumDim(s, Mul(s, back, Conj(s, unscaled)), []int{-1}, true, dtype.None)
	}
	zh, back := Adjoint(s, Mul(s, tau, unscaled)), Mul(s, Conj(s, tau), back)
	within := Matmul(s, v, plusAdjoint(s, usedTriangle(s, Matmul(s, back, zh), upper, true)))
	whole := minus(s, minus(s, Matmul(s, c, Adjoint(s, back)), Matmul(s, grad, zh)), within)
	return ConstantPadNd(s, Tril(s, whole, -1), []int{0, n - k}, dtype.Int(0))
}

func linalgHouseholderProductImpl(s *Scope, packed, tau *Tensor) *Tensor {
	requireReflectors(s, packed, tau)
	m, n, _ := matrixSides(packed)
	if m < n {
		panic(errs.New(errs.Runtime, "the matrices can't have more columns than rows, got shape %s", shapeOf(packed)))
	}
	return reflectedOp(s, packed, Unsqueeze(s, tau, -1), identities(s, packed, m, n), false, true)
}

func ormqrImpl(s *Scope, packed, tau, c *Tensor, left, transpose bool) *Tensor {
	requireReflectors(s, packed, tau)
	requireMatrixRank("input3", c)
	requireAlike(packed, c)
	columns := adjointIf(s, c, !left)
	if !slices.Equal(columns.Shape(), batchShape(packed, packed.Size(-2), columns.Size(-1))) {
		panic(errs.New(errs.Runtime, "reflectors of shape %s don't fit input3, of shape %s", shapeOf(packed), shapeOf(c)))
	}
	return byColumns(s, adjointIf(s, reflectedOp(s, packed, Unsqueeze(s, tau, -1), columns, transpose == left, false), !left), c.DType())
}
