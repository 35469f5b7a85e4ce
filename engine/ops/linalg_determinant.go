package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/ops/internal/decompose"
)

// determinants returns their values, or if asLogarithm their signs and the logarithms of their sizes.
func determinants(s *Scope, a *Tensor, asLogarithm bool) (value, logarithm *Tensor) {
	d, options := a.DType(), engine.Options{DType: doubleOf(a.DType()), Device: hostFor(a)}
	value, logarithm = Ones(s, batchShape(a), options), hostZeros(s, a, dtype.Float64, batchShape(a))
	s.Internal().WithValues("determinant", 2, func(s *Scope, t []*Tensor) {
		byField(t[2], determinantEach[float32], determinantEach[float64], determinantEach[complex64], determinantEach[complex128])(s, t[0], t[1], t[2], asLogarithm)
	}, value, logarithm, inWorking(s, a))
	return s.Cast(value, d), s.Cast(logarithm, d.Real())
}

// determinantEach gives its results in double precision.
func determinantEach[T decompose.Field](s *Scope, value, logarithm, a *Tensor, asLogarithm bool) {
	as, logarithms := batchOf[T](a, a), elementsOf[float64](logarithm)
	var store func(i int, value complex128, logarithm float64)
	if a.DType().IsComplex() {
		values := elementsOf[complex128](value)
		store = func(i int, value complex128, logarithm float64) { values[i], logarithms[i] = value, logarithm }
	} else {
		values := elementsOf[float64](value)
		store = func(i int, value complex128, logarithm float64) { values[i], logarithms[i] = real(value), logarithm }
	}
	eachRange(s, a, a.Size(-1), func(r decompose.Range) { decompose.EachDeterminant(r, as, asLogarithm, store) })
}

func determinantImpl(s *Scope, a *Tensor) *Tensor { return valuesOf(determinants(s, a, false)) }

func logDeterminantImpl(s *Scope, a *Tensor) (sign, logarithm *Tensor) {
	return determinants(s, a, true)
}

func logdetImpl(s *Scope, a *Tensor) *Tensor {
	sign, logarithm := LinalgSlogdet(s, a)
	if a.DType().IsComplex() {
		return Complex(s, logarithm, Angle(s, sign))
	}
	return Where(s, Lt(s, sign, number(s, 0)), number(s, math.NaN()), logarithm)
}

// asMatrices shows each number as a matrix of one element.
func asMatrices(s *Scope, t *Tensor) *Tensor { return Unsqueeze(s, Unsqueeze(s, t, -1), -1) }

// conjugateCofactors is the determinant's gradient. Singular matrices have one too, but no inverse to get it from.
func conjugateCofactors(s *Scope, a, det *Tensor) *Tensor {
	singular := asMatrices(s, Eq(s, det, number(s, 0)))
	byInverse := func(a, det *Tensor) *Tensor { return Adjoint(s, Mul(s, valuesOf(invertOp(s, a)), asMatrices(s, det))) }
	if !s.IsTracing() && presumed(s, LogicalNot(s, singular)) {
		return byInverse(a, det)
	}
	// Each way gets a harmless matrix in the other's places, so that no NaN reaches a second derivative.
	harmless := Diag(s, Arange(s, one, dtype.Int(a.Size(-1)+1), one, engine.Options{DType: a.DType().Real(), Device: a.Device()}), 0)
	u, values, vh := singularTripleOp(s, Where(s, singular, a, harmless), false)
	others := productsOfOthers(s, values, -1)
	phase := Conj(s, asMatrices(s, Mul(s, determinantOp(s, u), determinantOp(s, vh))))
	bySVD := Mul(s, phase, Matmul(s, Mul(s, u, Unsqueeze(s, others, -2)), vh))
	return Where(s, singular, bySVD, byInverse(Where(s, singular, harmless, a), det))
}

// logarithmGradient joins the gradients of a sign and a real logarithm into that of the complex logarithm.
func logarithmGradient(s *Scope, gradSign, gradLogarithm, sign *Tensor) *Tensor {
	if !sign.DType().IsComplex() {
		return gradLogarithm
	}
	return Complex(s, gradLogarithm, Imag(s, Mul(s, Conj(s, sign), gradSign)))
}
