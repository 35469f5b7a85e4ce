package typeobj

import (
	"gotensor/engine"
	"gotensor/internal/cpy"
)

// FromPointer returns a tensor over memory that a Python object owns, and keeps that object alive. It
// calls owner only once the tensor has been made, so a failure takes nothing over.
func (c *Call) FromPointer(address uintptr, shape []int, options engine.PointerOptions, owner func() *cpy.Object) *engine.Tensor {
	var kept *cpy.Object
	options.OnRelease = func() {
		if kept != nil {
			kept.Drop()
		}
	}
	t := c.Scope.FromPointer(address, shape, options)
	kept = owner().Keep()
	return t
}

var fromCUDAInterface = cpy.Global{Module: "gotensor._interop.cuda_array", Name: "from_cuda_interface"}

// IsCUDAArray reports whether v is another library's array on a GPU.
func (c *Call) IsCUDAArray(v cpy.Value) bool {
	return v.Tag == cpy.Other && c.HasAttr(v.Object, "__cuda_array_interface__")
}

// FromCUDAArray returns a tensor over the memory of what IsCUDAArray has accepted.
func (c *Call) FromCUDAArray(array *cpy.Object) *engine.Tensor {
	return c.Tensor(c.Flatten(c.Invoke(fromCUDAInterface.Get(&c.Call), array)))
}
