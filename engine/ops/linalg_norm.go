package ops

import (
	"math"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// normInput converts t to the dtype asked for, which may only be wider.
func normInput(s *Scope, t *Tensor, asked dtype.DType) *Tensor {
	requireInexact(t.DType())
	d := asked.Or(t.DType())
	if d.IsComplex() != t.DType().IsComplex() || dtype.Promote(t.DType(), d) != d {
		panic(errs.New(errs.Runtime, "dtype must be of the input's kind and at least as wide as %s, got %s", t.DType(), d))
	}
	return s.Cast(t, d)
}

func linalgVectorNormImpl(s *Scope, t *Tensor, order float64, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	t = normInput(s, t, asked)
	if (order < 0 || math.IsInf(order, 1)) && reducedCount(t.Shape(), dims) == 0 {
		panic(errs.New(errs.Runtime, "a norm of order %v needs elements, got shape %s", order, shapeOf(t)))
	}
	return Norm(s, t, &order, dims, keepdim, dtype.None)
}

// overMatrices applies a norm of the last two dimensions to two others.
func overMatrices(s *Scope, t *Tensor, dims []int, keepdim bool, asked dtype.DType, norm func(*Tensor) *Tensor) *Tensor {
	if requireMatrixRank("the input", t); dims == nil {
		dims = []int{-2, -1}
	}
	if len(dims) != 2 || strides.Dim(dims[0], t.Rank()) == strides.Dim(dims[1], t.Rank()) {
		panic(errs.New(errs.Runtime, "dim must name two different dimensions, got %s", strides.Format(dims)))
	}
	norms := norm(Movedim(s, normInput(s, t, asked), dims, []int{-2, -1}))
	if keepdim {
		return Reshape(s, norms, keptShape(t.Shape(), dims))
	}
	return norms
}

func linalgMatrixNormImpl(s *Scope, t *Tensor, order float64, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	return overMatrices(s, t, dims, keepdim, asked, func(matrices *Tensor) *Tensor {
		var sizes *Tensor
		switch math.Abs(order) {
		case 1:
			sizes = Norm(s, matrices, new(1.0), []int{-2}, false, dtype.None)
		case 2:
			sizes = LinalgSvdvals(s, matrices, "")
		case math.Inf(1):
			sizes = Norm(s, matrices, new(1.0), []int{-1}, false, dtype.None)
		default:
			panic(errs.New(errs.Runtime, `a matrix norm's order must be ±1, ±2, ±inf, "fro" or "nuc", got %v`, order))
		}
		switch {
		case order < 0:
			return Amin(s, sizes, []int{-1}, false)
		case sizes.Size(-1) == 0:
			return SumDim(s, sizes, []int{-1}, false, dtype.None)
		}
		return Amax(s, sizes, []int{-1}, false)
	})
}

func linalgMatrixNormNamedImpl(s *Scope, t *Tensor, order string, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	return overMatrices(s, t, dims, keepdim, asked, func(matrices *Tensor) *Tensor {
		switch order {
		case "fro":
			return Norm(s, matrices, nil, []int{-2, -1}, false, dtype.None)
		case "nuc":
			return SumDim(s, LinalgSvdvals(s, matrices, ""), []int{-1}, false, dtype.None)
		}
		panic(errs.New(errs.Runtime, `a matrix norm's order must be a number, "fro" or "nuc", got %q`, order))
	})
}

// normedRank returns the number of dimensions that a norm with an order is taken over.
func normedRank(t *Tensor, dims []int) int {
	count := len(dims)
	if dims == nil {
		count = t.Rank()
	}
	if count != 1 && count != 2 {
		panic(errs.New(errs.Runtime, "the norm must be over 1 or 2 dimensions, got %d: name them with dim", count))
	}
	return count
}

func linalgNormImpl(s *Scope, t *Tensor, order *float64, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	switch {
	case order == nil && dims == nil:
		order = new(2.0)
	case order == nil:
		normedRank(t, dims)
		order = new(2.0)
	case normedRank(t, dims) == 2:
		return linalgMatrixNormImpl(s, t, *order, dims, keepdim, asked)
	}
	return linalgVectorNormImpl(s, t, *order, dims, keepdim, asked)
}

func linalgNormNamedImpl(s *Scope, t *Tensor, order string, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	normedRank(t, dims)
	return linalgMatrixNormNamedImpl(s, t, order, dims, keepdim, asked)
}

func linalgCondImpl(s *Scope, a *Tensor, order *float64) *Tensor {
	if order != nil && math.Abs(*order) != 2 {
		return conditionBy(s, a, func(t *Tensor) *Tensor { return linalgMatrixNormImpl(s, t, *order, nil, false, dtype.None) })
	}
	values := LinalgSvdvals(s, a, "")
	if values.Size(-1) == 0 {
		return s.Zeros(batchShape(a), values.Options())
	}
	largest, least := Select(s, values, -1, 0), Select(s, values, -1, -1)
	if order != nil && *order < 0 {
		return Div(s, least, largest)
	}
	return Div(s, largest, least)
}

func linalgCondNamedImpl(s *Scope, a *Tensor, order string) *Tensor {
	if order == "nuc" {
		requireSquareShape(a)
		values := LinalgSvdvals(s, a, "")
		return Mul(s, SumDim(s, values, []int{-1}, false, dtype.None), SumDim(s, Reciprocal(s, values), []int{-1}, false, dtype.None))
	}
	return conditionBy(s, a, func(t *Tensor) *Tensor { return linalgMatrixNormNamedImpl(s, t, order, nil, false, dtype.None) })
}

// conditionBy gives infinity for a singular matrix.
func conditionBy(s *Scope, a *Tensor, norm func(*Tensor) *Tensor) *Tensor {
	inverse, info := LinalgInvEx(s, a, false)
	if a.Size(-1) == 0 {
		return s.Cast(zerosLike(s, info), a.DType().Real())
	}
	return Where(s, Gt(s, info, number(s, 0)), number(s, math.Inf(1)), Mul(s, norm(a), norm(inverse)))
}
