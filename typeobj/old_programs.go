package typeobj

import (
	"gotensor/engine"
	"gotensor/internal/cpy"
)

// volatileClass is nil until gotensor.legacy is enabled. That package holds the rules for old
// programs, except for those here, which a wrapper in Python can't apply. variableClass is nil
// unless the program's release told a Variable from a tensor.
var volatileClass, variableClass *cpy.Object

// EnableOldRules turns on two rules. A call records no gradients if an argument is an instance of the
// class given as volatile, and constructors read a 0-dim integer tensor as a size.
func EnableOldRules(volatile *cpy.Object) {
	requireSubclass(volatile, TensorClass, "Tensor")
	volatileClass = volatile.Keep()
}

// TrackVariables gives a class to all that is computed from an instance of it, from a Parameter, or
// from a tensor that requires grad.
func TrackVariables(class *cpy.Object) {
	requireSubclass(class, TensorClass, "Tensor")
	variableClass = class.Keep()
}

// noteVariable lets an argument decide the class of the call's results.
func (c *Call) noteVariable(class *cpy.Object, t *engine.Tensor) {
	switch {
	case class == volatileClass:
		c.oldClass, c.Scope.NoGrad = volatileClass, true
	case c.oldClass == nil && (class != TensorClass || t.RequiresGrad()):
		c.oldClass = variableClass
	}
}

func isOldSize(t *engine.Tensor) bool {
	return volatileClass != nil && t.Rank() == 0 && t.DType().IsInteger()
}
