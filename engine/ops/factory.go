package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func emptyImpl(s *Scope, size []int, options engine.Options, format engine.MemoryFormat) *Tensor {
	if format <= engine.ContiguousFormat {
		return s.Empty(size, options)
	}
	return s.EmptyStrided(size, format.Strides(size), options)
}

func emptyStridedImpl(s *Scope, size, stride []int, options engine.Options) *Tensor {
	return s.EmptyStrided(size, stride, options)
}

func emptyLikeImpl(s *Scope, self *Tensor, options engine.Options, format engine.MemoryFormat) *Tensor {
	return s.EmptyLike(self, options, format)
}

func newEmptyImpl(s *Scope, self *Tensor, size []int, options engine.Options) *Tensor {
	return s.Empty(size, defaultingTo(self, options))
}

func newEmptyStridedImpl(s *Scope, self *Tensor, size, stride []int, options engine.Options) *Tensor {
	return s.EmptyStrided(size, stride, defaultingTo(self, options))
}

func defaultingTo(t *Tensor, options engine.Options) engine.Options {
	options.DType, options.Device = options.DType.Or(t.DType()), options.Device.Or(t.Device())
	return options
}

func zeroed(s *Scope, t *Tensor) *Tensor { return filled(s, t, dtype.Int(0)) }

func filled(s *Scope, t *Tensor, value dtype.Scalar) *Tensor {
	requireFits(value, t.DType())
	s.Internal().Fill(t, value)
	return t
}

func onesImpl(s *Scope, size []int, options engine.Options) *Tensor {
	return filled(s, s.Empty(size, options), one)
}

func fullImpl(s *Scope, size []int, value dtype.Scalar, options engine.Options) *Tensor {
	if d := value.DType(); d.IsComplex() {
		options.DType = options.DType.Or(s.FloatDType().Complex())
	} else if !d.IsFloat() {
		options.DType = options.DType.Or(d)
	}
	return filled(s, s.Empty(size, options), value)
}

func eyeImpl(s *Scope, rows int, columns *int, options engine.Options) *Tensor {
	if columns == nil {
		columns = &rows
	}
	result := s.Zeros([]int{rows, *columns}, options)
	s.Internal().Fill(mainDiagonalImpl(s, result), one)
	return result
}

func scalarTensorImpl(s *Scope, value dtype.Scalar, options engine.Options) *Tensor {
	return filled(s, s.Empty(nil, options), value)
}

func emptyPermutedImpl(s *Scope, size, layout []int, options engine.Options) *Tensor {
	if !slices.Equal(slices.Sorted(slices.Values(layout)), upTo(len(size))) {
		panic(errs.New(errs.Runtime, "the layout %s doesn't list each dimension of shape %s", strides.Format(layout), strides.Format(size)))
	}
	strides.Validate(size)
	return s.EmptyStrided(size, strides.InOrder(size, layout), options)
}

func vanderImpl(s *Scope, x *Tensor, columns *int, increasing bool) *Tensor {
	if requireRank("x", x, 1); columns == nil {
		columns = new(x.Numel())
	}
	if increasing {
		return risingPowers(s, x, *columns)
	}
	return Flip(s, risingPowers(s, x, *columns), []int{1})
}

// risingPowers returns count powers of each element, from the zeroth on, along a new last dimension.
func risingPowers(s *Scope, x *Tensor, count int) *Tensor {
	column := Unsqueeze(s, s.Contiguous(x), -1)
	if count < 2 || x.DType().IsComplex() && !x.Device().OnHost() { // A GPU has no running product of complex numbers.
		return Pow(s, column, positions(s, count, x))
	}
	return Cumprod(s, afterOnes(s, s.Expand(column, inserted(x.Shape(), x.Rank(), count-1)), -1), -1, dtype.None)
}
