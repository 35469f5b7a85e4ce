package ops

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// The dtypes that operators calculate in and give.

// ResultType returns the dtype that arithmetic on the operands gives.
func ResultType(s *Scope, operands ...*Tensor) dtype.DType {
	engine.Require(operands...)
	return resultType(s, operands...)
}

// resultType promotes operands in three tiers: tensors with dimensions, 0-dim tensors, numbers.
func resultType(s *Scope, operands ...*Tensor) dtype.DType {
	var tensors, scalars, numbers dtype.DType
	var huge *Tensor
	for _, t := range operands {
		switch d := t.DType(); {
		case t.Rank() > 0:
			tensors = dtype.Promote(tensors, d)
		case !t.IsNumber():
			scalars = dtype.Promote(scalars, d)
		case d.IsFloat():
			numbers = dtype.Promote(numbers, s.FloatDType())
		case d == dtype.Uint64:
			numbers, huge = dtype.Promote(numbers, dtype.Int64), t
		case d.IsComplex():
			numbers = dtype.Promote(numbers, s.FloatDType().Complex())
		default:
			numbers = dtype.Promote(numbers, d)
		}
	}
	d := dtype.PromoteWeak(tensors, dtype.PromoteWeak(scalars, numbers))
	if huge != nil {
		requireUnwrapped(s.Item(huge), d)
	}
	return d
}

// requireUnwrapped refuses a number beyond int64 that would become another one as a d.
func requireUnwrapped(value dtype.Scalar, d dtype.DType) {
	if value.DType() == dtype.Uint64 && d != dtype.Uint64 && !d.IsInexact() {
		panic(errs.New(errs.Overflow, "the integer %s doesn't fit in %s", value, d))
	}
}

// promotedPair returns two operands in their common dtype, on their common device.
func promotedPair(s *Scope, a, b *Tensor) (_, _ *Tensor) {
	to := engine.Conversion{DType: resultType(s, a, b), Device: leaderOf([]*Tensor{a, b}).Device()}
	return s.Convert(a, to), s.Convert(b, to)
}

func castIfGiven(s *Scope, t *Tensor, d dtype.DType) *Tensor { return s.Cast(t, d.Or(t.DType())) }

func asInt64(s *Scope, t *Tensor) *Tensor { return s.Cast(t, dtype.Int64) }

// integersWidened casts bools and integers to Int64, as sums and products do.
func integersWidened(s *Scope, t *Tensor) *Tensor {
	if t.DType().IsInexact() {
		return t
	}
	return s.Cast(t, dtype.Int64)
}

// halfWidened returns single precision for a narrower floating or complex type, and any other type itself.
func halfWidened(d dtype.DType) dtype.DType {
	if d.IsInexact() {
		return d.Compute()
	}
	return d
}

// widened returns a half-precision tensor in float32, and any other as it is.
func widened(s *Scope, t *Tensor) *Tensor {
	return s.Cast(t, halfWidened(t.DType()))
}

// roundedLike rounds a result that was calculated in like's compute type, if like is of a half type.
func roundedLike(s *Scope, result, like *Tensor) *Tensor {
	if d := like.DType(); d.IsInexact() && result.DType() == d.Compute() {
		return s.Cast(result, d)
	}
	return result
}

func doubleOf(d dtype.DType) dtype.DType {
	if d.IsComplex() {
		return dtype.Complex128
	}
	return dtype.Float64
}

func inDouble(s *Scope, t *Tensor) *Tensor { return s.Cast(t, doubleOf(t.DType())) }

func machineEpsilon(d dtype.DType) float64 {
	if d.Real() == dtype.Float64 {
		return 0x1p-52
	}
	return 0x1p-23
}

// smallestNormal returns the least positive number that a floating dtype holds with full precision.
func smallestNormal(d dtype.DType) float64 {
	switch d {
	case dtype.Float16:
		return 0x1p-14
	case dtype.Float64:
		return 0x1p-1022
	default:
		return 0x1p-126
	}
}

// inexactType returns the dtype that a function of real numbers gives for d.
func inexactType(s *Scope, d dtype.DType) dtype.DType {
	if d.IsInexact() {
		return d
	}
	return s.FloatDType()
}
