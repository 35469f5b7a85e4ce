package dtype

// category orders the kinds of number: a higher one can hold a lower one's values.
func (d DType) category() int {
	switch {
	case d == None:
		return 0
	case d == Bool:
		return 1
	case d.IsInteger():
		return 2
	case d.IsFloat():
		return 3
	}
	return 4
}

// Promote returns the smallest type that holds both a and b. None promotes to the other.
func Promote(a, b DType) DType {
	low, high := min(a, b), max(a, b)
	switch {
	case low == Uint8 && high == Int8:
		return Int16
	case low == Float16 && high == BFloat16:
		return Float32
	case low == Float64 && high == Complex64:
		return Complex128
	}
	return high
}

// PromoteWeak combines two tiers of operands, such as tensors and plain numbers:
// the weak tier counts only if it is of a higher category (bool, integer, floating, complex).
func PromoteWeak(strong, weak DType) DType {
	if strong.IsFloat() && weak.IsComplex() {
		return strong.Complex()
	}
	if weak.category() > strong.category() {
		return weak
	}
	return strong
}

// CanCast reports whether a result of type from may be stored in a tensor of type to,
// which it may unless that lowers its category.
func CanCast(from, to DType) bool { return from.category() <= to.category() }
