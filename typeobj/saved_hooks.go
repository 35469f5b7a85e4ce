package typeobj

import (
	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

var packSaved = cpy.Global{Module: "gotensor.autograd._saved_hooks", Name: "pack"}

// packSaved gives the thread's pack hook each tensor that the call's nodes have saved.
func (c *Call) packSaved() {
	c.ForgetVolatile()
	c.Scope.NoGrad = true
	c.Scope.Internal().PackSaved(func(t *engine.Tensor) (packed engine.InternalPacked) {
		c.Briefly(func() { packed = unpacker{Hold(c.Callback(packSaved.Get(&c.Call), c.TensorObject(t)))} })
		return packed
	})
}

// unpacker is a Python callable that takes nothing and returns a saved tensor.
type unpacker struct{ HeldObject }

func (u unpacker) Unpack(s *engine.Scope) (t *engine.Tensor) {
	c := CallOf(s)
	defer func(class *cpy.Object) { c.oldClass = class }(c.oldClass)
	c.Briefly(func() {
		result := c.Flatten(c.Callback(c.Borrow(u.Object())))
		if result.Tag != cpy.Tensor {
			panic(errs.New(errs.Type, "an unpack hook must return a tensor, got %s", c.Describe(result)))
		}
		t = s.Own(c.Tensor(result))
	})
	return t
}
