package bind

import (
	"slices"
	"strings"

	"gotensor/engine/errs"
	"gotensor/engine/strides"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(attributeEntries) }

// attributeEntries describe a tensor.
var attributeEntries = []entry{
	{
		forms: property, signature: "shape(Tensor self) -> Size",
		doc: "The size of each dimension.",
		run: returnShape,
	},
	{
		forms: method, signature: "size(Tensor self, int dim) -> int",
		doc: "The size of one dimension.",
		run: func(c *call) { c.returnInt(c.along(c.tensor(0).Shape())) },
	},
	{
		forms: method, signature: "size(Tensor self, int? dim=None) -> Size",
		doc: "The size of each dimension.",
		run: returnShape,
	},
	{
		forms: method, signature: "stride(Tensor self, int dim) -> int",
		doc: "The step, in elements, along one dimension.",
		run: func(c *call) { c.returnInt(c.along(c.tensor(0).Strides())) },
	},
	{
		forms: method, signature: "stride(Tensor self, int? dim=None) -> int[]",
		doc: "The step, in elements, along each dimension.",
		run: func(c *call) { c.Return(c.IntTuple(nil, c.tensor(0).Strides())) },
	},
	{
		forms: method, signature: "storage_offset(Tensor self) -> int",
		doc: "The position of the first element in the storage.",
		run: func(c *call) { c.returnInt(c.tensor(0).Offset() + c.scope.Internal().UnseenOffset(c.tensor(0))) },
	},
	{
		forms: property, signature: "ndim(Tensor self) -> int",
		doc: "The number of dimensions.",
		run: func(c *call) { c.returnInt(c.tensor(0).Rank()) },
	},
	{
		forms: method, signature: "dim(Tensor self) -> int",
		aliases: "ndimension",
		doc:     "The number of dimensions.",
		run:     func(c *call) { c.returnInt(c.tensor(0).Rank()) },
	},
	{
		forms: function | method, signature: "numel(Tensor self) -> int",
		doc: "The number of elements.",
		run: func(c *call) { c.returnInt(c.tensor(0).Numel()) },
	},
	{
		forms: method, signature: "nelement(Tensor self) -> int",
		doc: "The number of elements.",
		run: func(c *call) { c.returnInt(c.tensor(0).Numel()) },
	},
	{
		forms: method, signature: "element_size(Tensor self) -> int",
		doc: "The bytes that one element takes.",
		run: func(c *call) { c.returnInt(c.tensor(0).DType().Size()) },
	},
	{
		forms: method, signature: "data_ptr(Tensor self) -> int",
		doc: "The address of the first element, or 0 if there is none.",
		run: dataPointer,
	},
	{
		forms: property, signature: "name(Tensor self) -> str?",
		doc: "What errors and graphs call the tensor, or None.",
		run: func(c *call) {
			if name := c.tensor(0).Name(); name != "" {
				c.returnStr(name)
			}
		},
		set: setName,
	},
	{
		forms: method, signature: "debug_string(Tensor self, int limit=1000) -> str",
		doc: "One line with the name, the dtype, the shape, the device and at most limit elements.",
		run: func(c *call) { c.returnStr(c.scope.DebugString(c.tensor(0), c.int(1))) },
	},
	{
		forms: property, signature: "dtype(Tensor self) -> DType",
		doc: "The type of the elements.",
		run: func(c *call) { c.returnDType(c.tensor(0).DType()) },
	},
	{
		forms: property, signature: "layout(Tensor self) -> Layout",
		doc: "How the elements are stored.",
		run: func(c *call) { c.Return(typeobj.LayoutObject(c.tensor(0).Layout())) },
	},
	{
		forms: property, signature: "device(Tensor self) -> Device",
		doc: "Where the elements live.",
		run: func(c *call) { c.Return(c.DeviceObject(c.tensor(0).Device())) },
	},
	{
		forms: function | method, signature: "get_device(Tensor self) -> int",
		doc: "The index of the tensor's GPU, or -1 on the CPU.",
		run: func(c *call) { c.returnInt(int(c.tensor(0).Device().Index)) },
	},
	{
		forms: property, signature: "is_cpu(Tensor self) -> bool",
		doc: "Whether the tensor is on the CPU.",
		run: func(c *call) { c.returnBool(c.tensor(0).Device().IsCPU()) },
	},
	{
		forms: property, signature: "is_cuda(Tensor self) -> bool",
		doc: "Whether the tensor is on an NVIDIA GPU.",
		run: func(c *call) { c.returnBool(c.tensor(0).Device().IsCUDA()) },
	},
	{
		forms: property, signature: "is_meta(Tensor self) -> bool",
		doc: "Whether the tensor is on the meta device, and so has no data.",
		run: func(c *call) { c.returnBool(c.tensor(0).Device().IsMeta()) },
	},
	{
		forms: property, signature: "is_quantized(Tensor self) -> bool",
		aliases: "is_mkldnn is_nested is_mps is_xpu is_xla is_ipu is_mtia is_vulkan volatile",
		doc:     "Whether the tensor is of that kind, which none here is.",
		run:     func(c *call) { c.returnBool(false) },
	},
	{
		forms: function | method, signature: "is_complex(Tensor self) -> bool",
		doc: "Whether the dtype is a complex one.",
		run: func(c *call) { c.returnBool(c.tensor(0).DType().IsComplex()) },
	},
	{
		forms: function | method, signature: "is_conj(Tensor self) -> bool",
		doc: "Whether the elements are the conjugates of those in memory.",
		run: func(c *call) { c.returnBool(c.tensor(0).IsConj()) },
	},
	{
		forms: function | method, signature: "is_neg(Tensor self) -> bool",
		doc: "Whether the elements are the negatives of those in memory.",
		run: func(c *call) { c.returnBool(c.tensor(0).IsNeg()) },
	},
	{
		forms: function | method, signature: "is_inference(Tensor self) -> bool",
		doc: "Whether the tensor's memory was made in inference mode.",
		run: func(c *call) { c.returnBool(c.tensor(0).IsInference()) },
	},
	{
		forms: function | method, signature: "is_floating_point(Tensor self) -> bool",
		doc: "Whether the dtype is a floating-point one.",
		run: func(c *call) { c.returnBool(c.tensor(0).DType().IsFloat()) },
	},
	{
		forms: function | method, signature: "is_signed(Tensor self) -> bool",
		doc: "Whether the dtype holds negative numbers.",
		run: func(c *call) { c.returnBool(c.tensor(0).DType().IsSigned()) },
	},
	{
		forms: method, signature: "is_contiguous(Tensor self, *, MemoryFormat? memory_format=None) -> bool",
		doc: "Whether the elements lie without gaps in row-major order, or in the given format's.",
		run: func(c *call) { c.returnBool(!c.tensor(0).IsSparse() && c.tensor(0).HasFormat(c.memoryFormat(1))) },
	},
	{
		forms: method, signature: "is_pinned(Tensor self) -> bool",
		doc: "Whether the memory is page-locked.",
		run: func(c *call) { c.returnBool(c.tensor(0).Internal().IsPinned()) },
	},
	{
		forms: function | method, signature: "is_same_size(Tensor self, Tensor other) -> bool",
		doc: "Whether the shapes are equal.",
		run: func(c *call) { c.returnBool(slices.Equal(c.tensor(0).Shape(), c.tensor(1).Shape())) },
	},
	{
		forms: method, signature: "is_set_to(Tensor self, Tensor tensor) -> bool",
		doc: "Whether both are the very same view of one storage.",
		run: isSetTo,
	},
}

func returnShape(c *call) { c.Return(c.SizeObject(c.tensor(0).Shape())) }

// along returns the value for the dimension that the second argument names.
func (c *call) along(values []int) int {
	if len(values) == 0 {
		panic(errs.New(errs.Index, "a 0-dim tensor has no dimension %d", c.int(1)))
	}
	return values[strides.Dim(c.int(1), len(values))]
}

func dataPointer(c *call) {
	switch t := c.tensor(0); {
	case t.Numel() == 0:
		c.returnInt(0)
	case t.Device().IsMeta():
		c.returnInt(t.Offset() * t.DType().Size())
	default:
		c.returnInt(int(c.scope.Internal().Stored(t).Internal().Address()))
		t.Internal().Storage().Seen = true
	}
}

func isSetTo(c *call) {
	a, b := c.tensor(0), c.tensor(1)
	c.returnBool(a.Internal().Storage() == b.Internal().Storage() && a.Offset() == b.Offset() && a.IsConj() == b.IsConj() && a.IsNeg() == b.IsNeg() &&
		slices.Equal(a.Shape(), b.Shape()) && slices.Equal(a.Strides(), b.Strides()))
}

func setName(c *call) {
	if c.given(1) && c.args[1].Tag != cpy.Str {
		panic(errs.New(errs.Type, "expected a str or None, got %s", c.Describe(c.args[1])))
	}
	t := c.tensor(0)
	t.SetName(strings.Clone(c.str(1)))
	c.scope.Internal().Meet(t)
}
