package dtype

import "gotensor/engine/errs"

// Promote returns the smallest type that holds both a and b. None promotes to the other.
//
// As in PyTorch, it panics if an 8-bit floating type meets any other type, or if Uint16, Uint32 or
// Uint64 meets another that is not floating.
func Promote(a, b DType) DType {
	if a == b || a == None {
		return b
	}
	return promoteUnlike(a, b)
}

func promoteUnlike(a, b DType) DType {
	low, high := a, b
	if x, y := &table[a], &table[b]; x.category > y.category || x.category == y.category && x.size > y.size {
		low, high = b, a
	}
	switch {
	case low == None:
		return high
	case low.IsFloat8() || high.IsFloat8() || (low.isWideUnsigned() || high.isWideUnsigned()) && !high.IsFloat():
		panic(errs.New(errs.Runtime, "%s and %s have no common dtype: convert one of them with to()", a, b))
	case low.IsFloat() && high.IsComplex():
		return Promote(low, high.Real()).Complex()
	case table[low].category != table[high].category || low.Size() != high.Size():
		return high
	case high.IsInteger():
		return Int16
	}
	return Float32
}

func (d DType) isWideUnsigned() bool { return d.IsInteger() && !d.IsSigned() && d.Size() > 1 }

// PromoteWeak combines two tiers of operands, such as tensors and plain numbers:
// the weak tier counts only if it is of a higher category (bool, integer, floating, complex).
func PromoteWeak(strong, weak DType) DType {
	switch {
	case table[weak].category <= table[strong].category:
		return strong
	case !weak.IsComplex() || strong.IsFloat8():
		return Promote(strong, weak)
	case strong.IsFloat():
		return strong.Complex()
	}
	return weak
}

// CanCast reports whether a result of type from may be stored in a tensor of type to,
// which it may unless that lowers its category.
func CanCast(from, to DType) bool { return table[from].category <= table[to].category }
