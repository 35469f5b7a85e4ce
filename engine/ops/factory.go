package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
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
	s.Fill(t, value)
	return t
}

func onesImpl(s *Scope, size []int, options engine.Options) *Tensor {
	return filled(s, s.Empty(size, options), one)
}

func fullImpl(s *Scope, size []int, value dtype.Scalar, options engine.Options) *Tensor {
	if !value.DType().IsFloat() {
		options.DType = options.DType.Or(value.DType())
	}
	return filled(s, s.Empty(size, options), value)
}

// sequence returns count numbers from start, a step apart.
func sequence(s *Scope, count int, start, step dtype.Scalar, options engine.Options) *Tensor {
	result := s.Empty([]int{count}, options)
	if count > 0 {
		result.Backend().Iota(s.Context(), result.Operand(), start, step)
	}
	return result
}

// positions returns the indices 0 to count-1, on near's device.
func positions(s *Scope, count int, near *Tensor) *Tensor {
	return sequence(s, count, dtype.Int(0), one, indexOptions(near))
}

func arangeImpl(s *Scope, start, end, step dtype.Scalar, options engine.Options) *Tensor {
	whole := !start.DType().IsFloat() && !end.DType().IsFloat() && !step.DType().IsFloat()
	if whole {
		options.DType = options.DType.Or(dtype.Int64)
	}
	if options.DType == dtype.Bool {
		panic(errs.New(errs.NotImplemented, "a range can't be of bools"))
	}
	count := math.Ceil((end.Float() - start.Float()) / step.Float())
	if !(count >= 0 && count < 0x1p62) || (end.Float()-start.Float())*step.Float() < 0 {
		panic(errs.New(errs.Runtime, "steps of %s don't lead from %s to %s", step, start, end))
	}
	if options.DType.IsInteger() {
		if step.Int() == 0 {
			panic(errs.New(errs.Value, "a step of %s is 0 as %s", step, options.DType))
		}
		start, step = dtype.Int(start.Int()), dtype.Int(step.Int())
	}
	whole = whole || options.DType == dtype.Int64
	if span, by := end.Int()-start.Int(), step.Int(); whole && math.Abs(end.Float()-start.Float()) < 0x1p62 {
		// Large integers are not exact as floats.
		exact := span / by
		if span%by != 0 {
			exact++
		}
		count = float64(max(exact, 0))
	}
	return sequence(s, int(count), start, step, options)
}

func linspaceImpl(s *Scope, start, end dtype.Scalar, steps int, options engine.Options) *Tensor {
	if steps < 0 {
		panic(errs.New(errs.Runtime, "the number of steps can't be negative, got %d", steps))
	}
	options.DType = options.DType.Or(s.FloatDType())
	first, last := start.As(options.DType).Float(), end.As(options.DType).Float()
	step := (last - first) / float64(max(steps-1, 1))
	result := sequence(s, steps, dtype.Float(first), dtype.Float(step), options)
	if steps > 1 {
		s.Fill(selectImpl(s, result, 0, -1), dtype.Float(last))
	}
	return result
}

func eyeImpl(s *Scope, rows int, columns *int, options engine.Options) *Tensor {
	if columns == nil {
		columns = &rows
	}
	result := s.Zeros([]int{rows, *columns}, options)
	s.Fill(mainDiagonalImpl(s, result), one)
	return result
}
