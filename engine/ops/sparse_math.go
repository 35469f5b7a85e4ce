package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// storeSparse puts the result of an operator on sparse tensors where it belongs.
func (to destination) storeSparse(s *Scope, result *Tensor) *Tensor {
	switch {
	case to.tensor == nil:
		return result
	case to.isOut:
		panic(errs.New(errs.NotImplemented, "out= is not supported with sparse tensors"))
	case to.tensor.IsSparse():
		requireCastable(result.DType(), to.tensor)
		s.Internal().AssignSparse(to.tensor, s.Cast(result, to.tensor.DType()))
	default:
		assign(s, to.tensor, s.Dense(result))
	}
	return to.tensor
}

// storeValues is storeSparse for an operator that, in place, overwrites the values where they lie.
func (to destination) storeValues(s *Scope, result *Tensor) *Tensor {
	if to.tensor == nil || to.isOut || !to.tensor.IsSparse() || result.DType() != to.tensor.DType() {
		return to.storeSparse(s, result)
	}
	s.Internal().AssignValues(to.tensor, result)
	return to.tensor
}

// mapValues applies a function that keeps zero at zero. Unless it is linear, repeats are added up first.
func mapValues(s *Scope, t *Tensor, linear bool, f func(values *Tensor) *Tensor) *Tensor {
	model := t
	if !linear {
		t = coalesced(s, t)
	}
	e := entriesOf(s, t)
	e.Values = f(e.Values)
	return inLayoutOf(s, model, assemble(s, e, t.Shape()))
}

func requireSameShape(a, b *Tensor) {
	if requireSameDevice(a, b); !slices.Equal(a.Shape(), b.Shape()) {
		panic(errs.New(errs.Runtime, "sparse tensors don't broadcast: got shapes %s and %s", shapeOf(a), shapeOf(b)))
	}
}

func addSparse(s *Scope, to destination, self, other *Tensor, alpha dtype.Scalar) *Tensor {
	if isCompressed(self) && !other.IsSparse() && other.Rank() > 0 && to.tensor == nil {
		return Add(s, s.Dense(self), other, alpha)
	}
	if !other.IsSparse() {
		panic(errs.New(errs.Runtime, "a dense operand can't be added to a sparse one: put the dense one first"))
	}
	requireSameShape(self, other)
	d := resultType(s, self, other)
	if other = s.Cast(other, d); alpha.Complex() != 1 {
		other = linearly(s, "MulBackward0", other, func(t *Tensor) *Tensor {
			return mapValues(s, t, true, func(values *Tensor) *Tensor { return Add(s, s.Zeros(nil, values.Options()), values, alpha) })
		}, s.Number(alpha), timesConjugate)
	}
	if self.IsSparse() {
		self = s.Cast(self, d)
		sum := s.Internal().PassGradient("AddBackward0", s.Internal().AddSparse(self, other), self, other)
		if to.tensor != nil {
			// A running total would otherwise grow with each term.
			sum = coalesced(s, sum)
		}
		return to.storeSparse(s, inLayoutOf(s, self, sum))
	}
	if to.tensor == self && self.DType() == d && sparseRank(other) > 0 && !s.Tracks(other) {
		e := entriesOf(s, other)
		return IndexPutInPlace(s, self, Unbind(s, e.Indices, 0), e.Values, true)
	}
	return to.storeSparse(s, plus(s, self, s.Dense(other)))
}

func subSparse(s *Scope, to destination, self, other *Tensor, alpha dtype.Scalar) *Tensor {
	return addSparse(s, to, self, Neg(s, other), alpha)
}

func mulSparse(s *Scope, to destination, self, other *Tensor) *Tensor {
	if !self.IsSparse() {
		self, other = other, self
	}
	if other.Rank() == 0 && !other.IsSparse() {
		product := linearly(s, "MulBackward0", self, func(t *Tensor) *Tensor {
			return mapValues(s, t, true, func(values *Tensor) *Tensor { return Mul(s, values, other) })
		}, other, timesConjugate)
		if isCompressed(self) {
			return to.storeValues(s, product)
		}
		return to.storeSparse(s, product)
	}
	if other.IsSparse() {
		return to.storeSparse(s, bilinearly(s, "MulBackward0", self, other, multiplyEntries,
			func(s *Scope, grad, other *Tensor, _ bool) *Tensor { return timesConjugate(s, grad, other) }))
	}
	return to.storeSparse(s, linearly(s, "MulBackward0", self, func(t *Tensor) *Tensor { return multiplyEntries(s, t, other) }, other, timesConjugate))
}

func multiplyEntries(s *Scope, self, other *Tensor) *Tensor {
	e := entriesOf(s, coalesced(s, self))
	places := e.Indices
	if other.IsSparse() {
		// An entry that only one factor has is no entry of the product.
		requireSameShape(self, other)
		if sparseRank(other) == sparseRank(self) {
			shared := Isin(s, flatPositions(s, places, self.Shape()), flatPositions(s, storedEntries(other).Indices, self.Shape()), false, false)
			kept := WherePositions(s, shared)[0]
			places = IndexSelect(s, places, 1, kept)
			e = sparseEntries{Indices: places, Values: IndexSelect(s, e.Values, 0, kept), Coalesced: true}
		}
	} else {
		// Reading place 0 of a broadcast dimension keeps the gradient to other's own size.
		requireSameShape(self, s.Expand(other, self.Shape()))
		other, places = Reshape(s, other, withLeadingOnes(other.Shape(), self.Rank())), packedCopy(s, places)
		for dim, row := range Unbind(s, places, 0) {
			if other.Size(dim) == 1 {
				s.Internal().Fill(row, dtype.Int(0))
			}
		}
	}
	e.Values = Mul(s, e.Values, valuesAt(s, other, places))
	return inLayoutOf(s, self, assemble(s, e, self.Shape()))
}

func divSparse(s *Scope, to destination, self, other *Tensor) *Tensor {
	if other.IsSparse() || other.Rank() > 0 {
		panic(errs.New(errs.Runtime, "a sparse tensor can be divided only by a number"))
	}
	return to.storeValues(s, linearly(s, "DivBackward0", self, func(t *Tensor) *Tensor {
		return mapValues(s, t, true, func(values *Tensor) *Tensor { return Div(s, values, other) })
	}, other, func(s *Scope, grad, divisor *Tensor) *Tensor { return Div(s, grad, Conj(s, divisor)) }))
}

func timesConjugate(s *Scope, grad, factor *Tensor) *Tensor { return Mul(s, grad, Conj(s, factor)) }

func negSparse(s *Scope, to destination, self *Tensor) *Tensor {
	return to.storeValues(s, linearly(s, "NegBackward0", self, func(t *Tensor) *Tensor {
		return mapValues(s, t, true, func(values *Tensor) *Tensor { return Neg(s, values) })
	}, nil, func(s *Scope, grad, _ *Tensor) *Tensor { return Neg(s, grad) }))
}

func powSparse(s *Scope, to destination, self, exponent *Tensor) *Tensor {
	if !exponent.IsNumber() || !s.Item(exponent).Bool() {
		panic(errs.New(errs.Runtime, "a sparse tensor can be raised only to a number other than 0"))
	}
	return to.storeSparse(s, mapValues(s, self, false, func(values *Tensor) *Tensor { return Pow(s, values, exponent) }))
}

func cloneSparse(s *Scope, self *Tensor, _ engine.MemoryFormat) *Tensor {
	return s.Clone(self, engine.PreserveFormat)
}

func detachSparse(s *Scope, self *Tensor) *Tensor { return s.Internal().Separate(s.Detach(self)) }

// noEntries returns a sparse tensor like self, with its history, that is all zeros.
func noEntries(s *Scope, self *Tensor) *Tensor {
	e := entriesOf(s, self)
	empty := sparseEntries{Indices: Narrow(s, e.Indices, 1, 0, 0), Values: Narrow(s, e.Values, 0, 0, 0), Coalesced: true}
	return inLayoutOf(s, self, s.Clone(assemble(s, empty, self.Shape()), engine.PreserveFormat))
}

func zeroSparse(s *Scope, self *Tensor) *Tensor {
	return inPlace(self).storeSparse(s, noEntries(s, self))
}

func zerosLikeSparse(s *Scope, self *Tensor, options engine.Options, _ engine.MemoryFormat) *Tensor {
	result := s.Convert(noEntries(s, s.Detach(self)), engine.Conversion{DType: options.DType, Device: options.Device})
	finishFactory(result, options)
	return result
}

func sumSparse(s *Scope, self *Tensor, d dtype.DType) *Tensor {
	shape := self.Shape()
	return linearly(s, "SumBackward0", self, func(t *Tensor) *Tensor { return Sum(s, entriesOf(s, t).Values, d) },
		nil, func(s *Scope, grad, _ *Tensor) *Tensor { return s.Expand(grad, shape) })
}

// sumDimSparse gives a sparse result, unless no sparse dimension is left.
func sumDimSparse(s *Scope, self *Tensor, dims []int, keepdim bool, d dtype.DType) *Tensor {
	e, rank, reduced := entriesOf(s, self), sparseRank(self), reducedDims(dims, self.Rank())
	var rows []*Tensor
	var shape, denseDims []int
	for dim, size := range self.Shape() {
		switch {
		case !reduced.has(dim):
			shape = append(shape, size)
		case keepdim:
			shape = append(shape, 1)
		}
		switch {
		case dim >= rank && reduced.has(dim):
			denseDims = append(denseDims, dim-rank+1)
		case dim < rank && !reduced.has(dim):
			rows = append(rows, Select(s, e.Indices, 0, dim))
		case dim < rank && keepdim:
			rows = append(rows, s.Zeros(e.Indices.Shape()[1:], e.Indices.Options()))
		}
	}
	if rows == nil {
		return Reshape(s, SumDim(s, e.Values, append(denseDims, 0), false, d), shape)
	}
	// The added dimension makes this a sum, with its promotion, even where no dense one is reduced.
	values := SumDim(s, Unsqueeze(s, e.Values, -1), append(denseDims, -1), true, d)
	values = Reshape(s, values, inserted(shape[len(rows):], 0, e.Values.Size(0)))
	sums := coalesced(s, assemble(s, sparseEntries{Indices: Stack(s, rows, 0), Values: values}, shape))
	if keepdim {
		return inLayoutOf(s, self, sums)
	}
	return sums
}

func normSparse(s *Scope, self *Tensor, p *float64, dims []int, keepdim bool, d dtype.DType) *Tensor {
	if len(dims) > 0 || keepdim || p != nil && *p < 0 {
		panic(errs.New(errs.NotImplemented, "a sparse tensor has a norm only as a whole, and of an order that is not negative"))
	}
	values := Reshape(s, entriesOf(s, coalesced(s, self)).Values, []int{-1})
	return Norm(s, Cat(s, []*Tensor{values, s.Zeros([]int{1}, self.Options())}, 0), p, nil, false, d)
}

func sparseSoftmaxImpl(s *Scope, self *Tensor, dim int, log bool) *Tensor {
	requireLayout(self, engine.SparseCOO)
	requireFloat(self.DType())
	dim = existingDim(self, dim)
	e, rank := entriesOf(s, coalesced(s, self)), sparseRank(self)
	if e.Values = s.Cast(e.Values, self.DType().Compute()); dim < rank {
		lanes := packedCopy(s, e.Indices)
		s.Internal().Fill(Select(s, lanes, 0, dim), dtype.Int(0))
		e.Values = logSoftmaxByKey(s, e.Values, flatPositions(s, lanes, self.Shape()))
	} else {
		e.Values = LogSoftmax(s, e.Values, dim-rank+1, dtype.None)
	}
	if !log {
		e.Values = Exp(s, e.Values)
	}
	e.Values = s.Cast(e.Values, self.DType())
	return assemble(s, e, self.Shape())
}

// logSoftmaxByKey normalises each set of rows that share a key.
func logSoftmaxByKey(s *Scope, values, keys *Tensor) *Tensor {
	groups, members := groupPositions(s, keys)
	shape := withSize(values.Shape(), 0, members.Numel())
	spread := s.Expand(Reshape(s, groups, lineShape(len(shape), 0, groups.Numel())), values.Shape())
	peaks := ScatterReduce(s, s.Zeros(shape, values.Options()), 0, spread, s.Detach(values), "amax", false)
	shifted := minus(s, values, IndexSelect(s, peaks, 0, groups))
	totals := addSlicesToZeros(s, Exp(s, shifted), shape, 0, groups)
	return minus(s, shifted, IndexSelect(s, Log(s, totals), 0, groups))
}
