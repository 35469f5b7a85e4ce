package bind

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/typeobj"
)

func init() { register(creationEntries) }

// creationEntries make tensors from Python's data, from NumPy's, and from other tensors.
var creationEntries = []entry{
	{
		forms: function, signature: "tensor(Object data, *, DType? dtype=None, Device? device=None, bool requires_grad=False, bool pin_memory=False) -> Tensor",
		doc: "A new leaf with a copy of a number, nested sequences, an array or a tensor.",
		run: func(c *call) { c.returnLeaf(0, c.dtype(1), c.device(2), c.bool(3), c.bool(4)) },
	},
	{
		forms: method, signature: "new_tensor(Tensor self, Object data, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor",
		doc: "Like tensor, by default in self's dtype and on its device.",
		run: func(c *call) {
			self := c.tensor(0)
			c.returnLeaf(1, c.dtype(2).Or(self.DType()), c.device(3).Or(self.Device()), c.bool(4), false)
		},
	},
	{
		forms: function, signature: "as_tensor(Object data, DType? dtype=None, Device? device=None) -> Tensor",
		doc: "The data as a tensor, which shares its memory and its history where it can.",
		run: func(c *call) { c.returnTensor(c.FromData(c.args[0], c.dtype(1), c.device(2), false)) },
	},
	{
		forms: function, signature: "from_numpy(Object ndarray) -> Tensor",
		doc: "A tensor that shares a NumPy array's memory.",
		run: fromNumPy,
	},
	{
		forms: function, signature: "empty(int[] size, *, DType? dtype=None, Layout? layout=None, Device? device=None, " +
			"bool requires_grad=False, bool? pin_memory=False, MemoryFormat? memory_format=None, bool lazy) -> Tensor",
		doc: "With lazy, a shape with no memory, until all of it is written.",
		run: emptyOrLazy,
	},
	{
		forms: method, signature: "alias(Tensor self) -> Tensor",
		doc: "A view of all of self, whose shape can change without changing self's.",
		run: func(c *call) { c.returnTensor(ops.Alias(c.scope, c.tensor(0))) },
	},
	{
		forms: method, signature: "_share(Tensor self) -> Tensor",
		doc: "An alias that keeps the memory alive and in place, for another library to use.",
		run: func(c *call) {
			c.tensor(0).Internal().RequireResolved()
			c.scope.Internal().Expose(c.tensor(0).Internal().Storage())
			c.ReturnAs(typeobj.TensorClass, c.scope.Detach(c.tensor(0)))
		},
	},
	{
		forms: method, signature: "_is_writable(Tensor self) -> bool",
		doc: "Whether the memory may be written where it now lies.",
		run: func(c *call) { c.returnBool(!c.tensor(0).Internal().Storage().ReadOnly) },
	},
	{
		forms: function, signature: "_make_subclass(Object cls, Tensor data, bool requires_grad=False) -> Any",
		doc: "A leaf of a subclass of Tensor that shares data's memory.",
		run: func(c *call) {
			leaf := c.scope.Detach(c.tensor(1))
			c.scope.Internal().SetRequiresGrad(leaf, c.bool(2))
			c.ReturnAs(c.object(0), leaf)
		},
	},
	{
		forms: method, signature: "as_subclass(Tensor self, Object cls) -> Any",
		doc: "A view of self, with its history, of a subclass of Tensor.",
		run: func(c *call) { c.ReturnAs(c.object(1), ops.Alias(c.scope, c.tensor(0))) },
	},
}

// returnLeaf returns a copy, with no history, of the data in parameter i.
func (c *call) returnLeaf(i int, d dtype.DType, on engine.Device, requiresGrad, pinned bool) {
	c.scope.SetGradEnabled(false)
	leaf := c.scope.Convert(c.FromData(c.args[i], d, on, true), engine.Conversion{Pinned: pinned})
	if leaf.Internal().Level() != nil {
		leaf = c.scope.Detach(leaf) // A tangent goes on even with gradients off.
	}
	leaf.SetRequiresGrad(requiresGrad)
	c.ForgetVolatile()
	c.returnTensor(leaf)
}

func emptyOrLazy(c *call) {
	shape, options, format := c.ints(0), c.options(1), c.memoryFormat(6)
	if !c.bool(7) {
		c.returnTensor(ops.Empty(c.scope, shape, options, format))
		return
	}
	c.scope.SetGradEnabled(false)
	t := c.scope.Lazy(shape, options)
	c.scope.Internal().SetStorage(t, t.Internal().Storage(), engine.Geometry{Shape: shape, Strides: format.Strides(shape)})
	c.returnTensor(t)
}

func fromNumPy(c *call) {
	if !c.IsArray(c.args[0]) {
		panic(errs.New(errs.Type, "expected a NumPy array, got %s", c.Describe(c.args[0])))
	}
	c.returnTensor(c.FromArray(c.object(0)))
}
