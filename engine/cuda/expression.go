package cuda

// expression is a pointwise kernel's formula in C, for each class of dtype. An empty formula means
// that the class is not supported, except that an empty boolean falls back to integer.
type expression struct {
	name                       string
	inputs, params             int
	predicate                  bool
	floating, integer, boolean string
}
