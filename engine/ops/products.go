package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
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
	return Reshape(s, Mul(s, View(s, a, outer), View(s, b, inner)), shape)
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
	turned := func(t *Tensor, shift int) *Tensor { return Roll(s, t, []int{shift}, []int{dim}) }
	return minus(s, Mul(s, turned(a, -1), turned(b, 1)), Mul(s, turned(a, 1), turned(b, -1)))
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
	type span struct{ first, last int }
	cost, cut := map[span]float64{}, map[span]int{}
	for last := range matrices {
		for first := last - 1; first >= 0; first-- {
			whole, face := span{first, last}, float64(matrices[first].Size(0))*float64(matrices[last].Size(1))
			cost[whole] = math.Inf(1)
			for at := first; at < last; at++ {
				if total := cost[span{first, at}] + cost[span{at + 1, last}] + face*float64(matrices[at].Size(1)); total < cost[whole] {
					cost[whole], cut[whole] = total, at
				}
			}
		}
	}
	var product func(first, last int) *Tensor
	product = func(first, last int) *Tensor {
		if first == last {
			return matrices[first]
		}
		at := cut[span{first, last}]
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
	product := Outer(s, term(a, alpha), s.Cast(b, d))
	if requireAddend(addend, product.Shape()); !beta.Bool() {
		// This keeps the addend in the graph without reading its NaNs.
		addend = Fill(s, addend, number(s, 0))
	}
	return plus(s, product, term(addend, beta))
}

func addbmmImpl(s *Scope, addend, a, b *Tensor, beta, alpha dtype.Scalar) *Tensor {
	productShape(a, b, 3)
	return Addmm(s, addend, Flatten(s, Transpose(s, a, 0, 1), 1, 2), Flatten(s, b, 0, 1), beta, alpha)
}

func cdistImpl(s *Scope, a, b *Tensor, p float64, mode string) *Tensor {
	const manyRows = 25
	requireRankOfAtLeast(a, 2)
	requireRankOfAtLeast(b, 2)
	requireAlike(a, b)
	byProduct, known := map[string]bool{
		"use_mm_for_euclid_dist_if_necessary": max(a.Size(-2), b.Size(-2)) > manyRows,
		"use_mm_for_euclid_dist":              true,
		"donot_use_mm_for_euclid_dist":        false,
	}[mode]
	switch {
	case !known:
		panic(errs.New(errs.Value, "there is no compute_mode %q", mode))
	case !a.DType().IsFloat() || a.Size(-1) != b.Size(-1):
		panic(errs.New(errs.Runtime, "expected floating-point rows of one length, got %s %s and %s", a.DType(), shapeOf(a), shapeOf(b)))
	case !(p >= 0):
		panic(errs.New(errs.Runtime, "p can't be negative, got %g", p))
	}
	d, batch := a.DType(), strides.Broadcast(a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	widened := func(t *Tensor) *Tensor {
		return s.Expand(s.Cast(t, d.Compute()), slices.Concat(batch, t.Shape()[t.Rank()-2:]))
	}
	if p == 2 && byProduct {
		return s.Cast(euclideanByProduct(s, widened(a), widened(b)), d)
	}
	return s.Cast(rowDistancesOp(s, widened(a), widened(b), p), d)
}

// euclideanByProduct expands |a - b|² to -2ab + |a|² + |b|², all in one product.
func euclideanByProduct(s *Scope, a, b *Tensor) *Tensor {
	squares := func(t *Tensor) *Tensor { return SumDim(s, Mul(s, t, t), []int{-1}, true, dtype.None) }
	ones := func(t *Tensor) *Tensor { return Ones(s, withSize(t.Shape(), t.Rank()-1, 1), t.Options()) }
	left := Cat(s, []*Tensor{Mul(s, a, number(s, -2)), squares(a), ones(a)}, -1)
	right := Cat(s, []*Tensor{b, ones(b), squares(b)}, -1)
	return rootOp(s, Relu(s, Matmul(s, left, MT(s, right))), 2)
}

// overDifferences calls work with the differences between a run of a's rows and all of b's, and
// joins the results. The runs are short enough that the differences take little memory.
func overDifferences(s *Scope, a, b *Tensor, work func(differences *Tensor, rows func(*Tensor) *Tensor) *Tensor) *Tensor {
	const elements = 1 << 20
	var parts []*Tensor
	for start, run := 0, max(elements/max(b.Numel(), 1), 1); start < max(a.Size(-2), 1); start += run {
		call := s.Enter("")
		rows := func(t *Tensor) *Tensor { return Slice(s, t, -2, start, start+run, 1) }
		part := work(minus(s, Unsqueeze(s, rows(a), -2), Unsqueeze(s, b, -3)), rows)
		call.Leave(part)
		parts = append(parts, part)
	}
	return Cat(s, parts, -2)
}

func rowDistancesImpl(s *Scope, a, b *Tensor, p float64) *Tensor {
	if a.Size(-1) == 0 {
		return s.Zeros(withSize(a.Shape(), a.Rank()-1, b.Size(-2)), a.Options())
	}
	_, able := a.Operand().Storage.Backend.(device.Differencer)
	if d := a.DType(); able && (p == 1 || p == 2) && (d == dtype.Float32 || d == dtype.Float64) && a.Numel() > 0 && b.Numel() > 0 {
		sums := s.Empty(withSize(a.Shape(), a.Rank()-1, b.Size(-2)), a.Options())
		batch := func(t *Tensor) engine.Operand { return Reshape(s, t, []int{-1, t.Size(-2), t.Size(-1)}).Operand() }
		s.Launch("sum_differences", 1, func(l *engine.Launch) {
			l.Backend.(device.Differencer).SumDifferences(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], p == 2)
		}, batch(sums), batch(a), batch(s.Contiguous(MT(s, b))))
		if p == 2 {
			SqrtInPlace(s, sums)
		}
		return sums
	}
	return overDifferences(s, a, b, func(differences *Tensor, _ func(*Tensor) *Tensor) *Tensor {
		return Norm(s, differences, &p, []int{-1}, false, dtype.None)
	})
}

func rowDistancesGradient(s *Scope, grad, a, b, distances *Tensor, p float64) *Tensor {
	if p == 0 {
		return zerosLike(s, a)
	}
	// Where a difference is 0 so is its sign, and the rest of the slope only has to be finite.
	nonZero := func(t *Tensor) *Tensor { return MaskedFill(s, t, LogicalNot(s, t), number(s, 1)) }
	return overDifferences(s, a, b, func(differences *Tensor, rows func(*Tensor) *Tensor) *Tensor {
		var slope *Tensor
		switch lengths := Unsqueeze(s, nonZero(rows(distances)), -1); p {
		case 1:
			slope = Sign(s, differences)
		case 2:
			slope = Div(s, differences, lengths)
		case math.Inf(1):
			slope = Mul(s, Sign(s, differences), Eq(s, Abs(s, differences), lengths))
		default:
			slope = Mul(s, Sign(s, differences), Pow(s, nonZero(Div(s, Abs(s, differences), lengths)), number(s, p-1)))
		}
		return SumDim(s, Mul(s, slope, Unsqueeze(s, rows(grad), -1)), []int{-2}, false, dtype.None)
	})
}
