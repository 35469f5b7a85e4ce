package bind

import (
	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

func init() { register(foreignEntries) }

// foreignEntries share memory with other libraries.
var foreignEntries = []entry{
	{
		forms: function, signature: "from_pointer(int address, int[] shape, *, DType dtype, Device? device=\"cpu\", " +
			"int[]? strides=None, Object on_release=None) -> Tensor",
		doc: "A tensor over the memory at an address, with no copy. Strides count elements. " +
			"on_release is called exactly once, after the last view has gone.",
		run: fromPointer,
	},
	{
		forms: function, signature: "_from_owner(int address, int[] shape, DType dtype, Device? device, " +
			"int[]? strides, Object owner, bool read_only) -> Tensor",
		doc: "Like from_pointer, for memory that is valid while an object lives.",
		run: func(c *call) { c.returnForeign(c.bool(6), func() *cpy.Object { return c.object(5) }) },
	},
	{
		forms: function, signature: "_to_capsule(Tensor tensor, bool versioned, bool copied) -> Any",
		doc: "A DLPack capsule that shares a tensor's memory.",
		run: func(c *call) { c.Return(c.ToCapsule(c.tensor(0), c.bool(1), c.bool(2))) },
	},
	{
		forms: function, signature: "_from_capsule(Object capsule) -> Tensor",
		doc: "A tensor that takes over a DLPack capsule's memory.",
		run: func(c *call) { c.returnTensor(c.FromCapsule(c.object(0))) },
	},
}

var (
	isCallable   = cpy.Global{Module: "builtins", Name: "callable"}
	releaseClass = cpy.Global{Module: "gotensor._interop.pointer", Name: "Release"}
)

func fromPointer(c *call) {
	if c.given(5) && c.Invoke(isCallable.Get(&c.Call.Call), c.object(5)) != cpy.Truth(true) {
		panic(errs.New(errs.Type, "on_release must be callable, got %s", c.Describe(c.args[5])))
	}
	c.returnForeign(false, func() *cpy.Object {
		if !c.given(5) {
			return cpy.NoneObject
		}
		return c.Invoke(releaseClass.Get(&c.Call.Call), c.object(5))
	})
}

// returnForeign finishes a call whose first parameters are from_pointer's.
func (c *call) returnForeign(readOnly bool, owner func() *cpy.Object) {
	options := engine.PointerOptions{DType: c.dtype(2), Strides: c.ints(4), ReadOnly: readOnly}
	if c.given(3) {
		options.Device = c.device(3)
	}
	c.returnTensor(c.FromPointer(uintptr(c.int(0)), c.ints(1), options, owner))
}
