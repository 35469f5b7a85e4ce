package ops

import (
	"math"
	"slices"
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func kronImpl(s *Scope, a, b *Tensor) *Tensor {
	left, right := withLeadingOnes(a.Shape(), b.Rank()), withLeadingOnes(b.Shape(), a.Rank())
	var outer, inner, shape []int
	for dim := range left {
		outer, inner, shape = append(outer, left[dim], 1), append(inner, 1, right[dim]), append(shape, left[dim]*right[dim])
	}
	x, y := View(s, a, outer), View(s, b, inner)
	// Where b's rows don't fill a vector and the copies are small, each factor is first repeated along the result's rows,
	// which the kernel then takes whole.
	const vector, leastRows, leastElements = 8, 4, 1 << 14
	if last := len(left) - 1; last > 0 && right[last] < vector && a.Numel()*b.Numel() >= leastElements && min(a.Numel()/left[last], b.Numel()/right[last]) >= leastRows {
		alongRows := func(t *Tensor) *Tensor {
			return Flatten(s, s.Expand(t, slices.Concat(t.Shape()[:2*last], []int{left[last], right[last]})), -2, -1)
		}
		x, y = alongRows(x), alongRows(y)
	}
	return Reshape(s, Mul(s, x, y), shape)
}

func crossImpl(s *Scope, a, b *Tensor, along *int) *Tensor {
	dim := slices.Index(a.Shape(), 3)
	if along != nil {
		dim = existingDim(a, *along)
	}
	if dim < 0 || a.Rank() != b.Rank() || a.Size(dim) != 3 || b.Size(dim) != 3 {
		panic(errs.New(errs.Runtime, "expected vectors of size 3 in the same dimension, got shapes %s and %s", shapeOf(a), shapeOf(b)))
	}
	requireAlike(a, b)
	return crossAlongOp(s, a, b, dim)
}

func chainMatmulImpl(s *Scope, matrices []*Tensor) *Tensor {
	requireSomeTensors(matrices)
	for _, matrix := range matrices {
		requireRank("each factor", matrix, 2)
	}
	if len(matrices) == 1 {
		return s.Clone(matrices[0], engine.PreserveFormat)
	}
	return cheapestChain(s, matrices)
}

// cheapestChain multiplies matrices in the order that takes the fewest multiplications.
func cheapestChain(s *Scope, matrices []*Tensor) *Tensor {
	type plan struct {
		cost float64
		cut  int
	}
	memory.Require(len(matrices)*len(matrices)/2, int(unsafe.Sizeof(plan{})))
	// best[last][first] is for the product of the matrices from first to last.
	best := make([][]plan, len(matrices))
	for last := range best {
		best[last] = make([]plan, last+1)
		for first := last - 1; first >= 0; first-- {
			s.Internal().Context().Spend((last - first) * 4 * pool.ScalarCost)
			whole, face := plan{cost: math.Inf(1)}, float64(matrices[first].Size(0))*float64(matrices[last].Size(1))
			for at := first; at < last; at++ {
				if total := best[at][first].cost + best[last][at+1].cost + face*float64(matrices[at].Size(1)); total < whole.cost {
					whole = plan{total, at}
				}
			}
			best[last][first] = whole
		}
	}
	var product func(first, last int) *Tensor
	product = func(first, last int) *Tensor {
		if first == last {
			return matrices[first]
		}
		at := best[last][first].cut
		return Mm(s, product(first, at), product(at+1, last))
	}
	return product(0, len(matrices)-1)
}

func requireAddend(addend *Tensor, shape []int) {
	if !strides.ExpandsTo(addend.Shape(), shape) {
		panic(errs.New(errs.Runtime, "shape %s doesn't broadcast to the product's, %s", shapeOf(addend), strides.Format(shape)))
	}
}

func addmvImpl(s *Scope, addend, matrix, vector *Tensor, beta, alpha dtype.Scalar) *Tensor {
	requireRank("the matrix", matrix, 2)
	requireRank("the vector", vector, 1)
	requireAddend(addend, matrix.Shape()[:1])
	return SqueezeDims(s, Addmm(s, Unsqueeze(s, addend, -1), matrix, Unsqueeze(s, vector, 1), beta, alpha), []int{1})
}

func addrImpl(s *Scope, addend, a, b *Tensor, beta, alpha dtype.Scalar) *Tensor {
	d := dtype.Promote(addend.DType(), dtype.Promote(a.DType(), b.DType()))
	for _, factor := range []dtype.Scalar{beta, alpha} {
		if kind := factor.DType(); kind == dtype.Bool && d != dtype.Bool || kind.IsInexact() && !dtype.CanCast(kind, d) {
			panic(errs.New(errs.Runtime, "%s tensors can't be scaled by %s", d, factor))
		}
	}
	term := func(t *Tensor, factor dtype.Scalar) *Tensor { return scaled(s, s.Cast(t, d), factor.As(d)) }
	a, b = term(a, alpha), s.Cast(b, d)
	if beta.Bool() && a.Rank() == 1 && b.Rank() == 1 && d.IsFloat() && isPlainOnCPU(a, b, addend) && addend.Internal().IsRowMajor() {
		requireAddend(addend, []int{a.Size(0), b.Size(0)})
		return addOuterOnHost(s, addend, a, b, beta.Float())
	}
	if beta.Bool() && a.Rank() == 1 && b.Rank() == 1 && d.IsComplex() && addend.Internal().IsRowMajor() {
		requireAddend(addend, []int{a.Size(0), b.Size(0)})
		return Addcmul(s, term(addend, beta), Unsqueeze(s, a, 1), b, one)
	}
	product := Outer(s, a, b)
	if requireAddend(addend, product.Shape()); !beta.Bool() {
		requireSameDevice(product, addend)
		return product
	}
	return plus(s, term(addend, beta), product)
}

func scaledByConjugate(s *Scope, t *Tensor, factor dtype.Scalar) *Tensor {
	return scaled(s, t, conjugatedScalar(factor))
}

// weighColumns is mv for a vector of any dtype.
func weighColumns(s *Scope, matrix, vector *Tensor) *Tensor {
	return Mv(s, matrix, s.Cast(vector, matrix.DType()))
}

func addbmmImpl(s *Scope, addend, a, b *Tensor, beta, alpha dtype.Scalar) *Tensor {
	productShape(a, b, 3)
	return Addmm(s, addend, Flatten(s, Transpose(s, a, 0, 1), 1, 2), Flatten(s, b, 0, 1), beta, alpha)
}

func bilinearForms(s *Scope, weight, left, right *Tensor) *Tensor {
	halfway := Unflatten(s, Matmul(s, left, Flatten(s, Transpose(s, weight, 0, 1), 1, 2)), -1, []int{weight.Size(0), weight.Size(2)})
	return SqueezeDims(s, Matmul(s, halfway, Unsqueeze(s, right, -1)), []int{-1})
}

func bilinearImpl(s *Scope, left, right, weight, bias *Tensor) *Tensor {
	requireAlike(left, right, weight, bias)
	requireRank("weight", weight, 3)
	batch, outputs := left.Shape()[:max(left.Rank()-1, 0)], weight.Size(0)
	if !slices.Equal(left.Shape(), inserted(batch, len(batch), weight.Size(1))) ||
		!slices.Equal(right.Shape(), inserted(batch, len(batch), weight.Size(2))) {
		panic(errs.New(errs.Runtime, "inputs of shapes %s and %s don't fit a weight of shape %s", shapeOf(left), shapeOf(right), shapeOf(weight)))
	}
	if bias != nil && !slices.Equal(bias.Shape(), []int{outputs}) {
		panic(errs.New(errs.Runtime, "expected a bias of shape [%d], got %s", outputs, shapeOf(bias)))
	}
	result := bilinearForms(s, weight, left, right)
	if bias == nil {
		return result
	}
	return plus(s, result, bias)
}
