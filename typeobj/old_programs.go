package typeobj

import (
	"gotensor/engine"
	"gotensor/internal/cpy"
)

// volatileClass is nil until gotensor.legacy is enabled. That package holds the rules for old
// programs, except for the two here, which a wrapper in Python can't apply.
var volatileClass *cpy.Object

// EnableOldRules turns on two rules. A call records no gradients if an argument is an instance of the
// class given as volatile, and constructors read a 0-dim integer tensor as a size.
func EnableOldRules(volatile *cpy.Object) {
	requireSubclass(volatile, TensorClass, "Tensor")
	volatileClass = volatile.Keep()
}

func isOldSize(t *engine.Tensor) bool {
	return volatileClass != nil && t.Rank() == 0 && t.DType().IsInteger()
}
