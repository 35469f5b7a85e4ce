package bind

import (
	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(conversionEntries) }

// conversionEntries take a tensor to another dtype or device, or to Python's numbers.
var conversionEntries = []entry{
	{
		forms: method, signature: "to(Tensor self, Device? device=None, DType? dtype=None, " +
			"bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Self on a device, in a dtype. It is self itself if nothing changes, unless copy is set.",
		run: func(c *call) { c.convert(c.dtype(2), c.device(1), 3) },
	},
	{
		forms: method, signature: "to(Tensor self, DType dtype, bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Self in a dtype.",
		run: func(c *call) { c.convert(c.dtype(1), engine.Device{}, 2) },
	},
	{
		forms: method, signature: "to(Tensor self, Tensor tensor, bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Self in that tensor's dtype, on its device.",
		run: func(c *call) { c.convert(c.tensor(1).DType(), c.tensor(1).Device(), 2) },
	},
	{
		forms: method, signature: "type(Tensor self, Object dtype=None, bool non_blocking=False, *, MemoryFormat? memory_format=None) -> Any",
		doc: "The name of self's legacy type; or, given such a type, its name or a dtype, self converted to that.",
		run: legacyType,
	},
	{
		forms: method, signature: "type_as(Tensor self, Tensor other) -> Tensor",
		doc: "Self in other's dtype, on its device.",
		run: func(c *call) {
			c.returnConverted(engine.Conversion{DType: c.tensor(1).DType(), Device: c.tensor(1).Device()})
		},
	},
	{
		forms: method, signature: "cpu(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Self on the CPU.",
		run: func(c *call) { c.returnConverted(engine.Conversion{Device: engine.CPU(), Format: c.memoryFormat(1)}) },
	},
	{
		forms: method, signature: "cuda(Tensor self, Device? device=None, bool non_blocking=False, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Self on a GPU, by default the current one.",
		run: toGPU,
	},
	{
		forms: method, signature: "pin_memory(Tensor self) -> Tensor",
		doc: "Self in page-locked memory, which a GPU can copy from asynchronously.",
		run: pin,
	},
	{forms: method, signature: "bool(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as bool.", run: castTo(dtype.Bool)},
	{forms: method, signature: "byte(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as uint8.", run: castTo(dtype.Uint8)},
	{forms: method, signature: "char(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as int8.", run: castTo(dtype.Int8)},
	{forms: method, signature: "short(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as int16.", run: castTo(dtype.Int16)},
	{forms: method, signature: "int(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as int32.", run: castTo(dtype.Int32)},
	{forms: method, signature: "long(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as int64.", run: castTo(dtype.Int64)},
	{forms: method, signature: "half(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as float16.", run: castTo(dtype.Float16)},
	{forms: method, signature: "bfloat16(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as bfloat16.", run: castTo(dtype.BFloat16)},
	{forms: method, signature: "float(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as float32.", run: castTo(dtype.Float32)},
	{forms: method, signature: "double(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as float64.", run: castTo(dtype.Float64)},
	{forms: method, signature: "chalf(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as complex32.", run: castTo(dtype.Complex32)},
	{forms: method, signature: "cfloat(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as complex64.", run: castTo(dtype.Complex64)},
	{forms: method, signature: "cdouble(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", doc: "Self as complex128.", run: castTo(dtype.Complex128)},
	{
		forms: method, signature: "copy_(Tensor self, Operand other, bool non_blocking=False) -> Tensor",
		doc: "Overwrites self with other, which may have any dtype and device, and is broadcast.",
		run: func(c *call) {
			c.profiled("copy_", func() { c.scope.CopyFrom(c.tensor(0), c.tensor(1), c.bool(2)) })
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "item(Tensor self) -> Scalar",
		doc: "The one element, as a Python number.",
		run: func(c *call) { c.profiled("item", func() { c.returnScalar(c.scope.Item(c.tensor(0))) }) },
	},
	{
		forms: method, signature: "tolist(Tensor self) -> Any",
		doc: "The elements as nested lists of Python numbers.",
		run: toList,
	},
	{
		forms: function, signature: "result_type(Operand tensor, Operand other) -> DType",
		doc: "The dtype that arithmetic on two tensors or numbers gives.",
		run: func(c *call) { c.returnDType(ops.ResultType(c.scope, c.tensor(0), c.tensor(1))) },
	},
	{
		forms: function, signature: "promote_types(DType type1, DType type2) -> DType",
		doc: "The smallest dtype that holds both.",
		run: func(c *call) { c.returnDType(dtype.Promote(c.dtype(0), c.dtype(1))) },
	},
	{
		forms: function, signature: "can_cast(DType from, DType to) -> bool",
		doc: "Whether a result of one dtype may be stored in a tensor of another.",
		run: func(c *call) { c.returnBool(dtype.CanCast(c.dtype(0), c.dtype(1))) },
	},
}

func (c *call) returnConverted(to engine.Conversion) {
	t := c.tensor(0)
	if to.Format != engine.PreserveFormat && !t.IsSparse() {
		// PyTorch asks here which format the strides suggest, and not whether there are gaps.
		same := to.DType.Or(t.DType()) == t.DType() && c.scope.Resolve(to.Device.Or(t.Device())) == t.Device()
		if to.Copy = to.Copy || !same || to.Format != t.Internal().SuggestedFormat(); !to.Copy {
			to.Format = engine.PreserveFormat
		}
	}
	c.profiled("to", func() { c.returnTensor(c.scope.Convert(t, to)) })
}

// convert finishes to(), whose non_blocking, copy and memory_format start at parameter i.
func (c *call) convert(d dtype.DType, on engine.Device, i int) {
	c.returnConverted(engine.Conversion{DType: d, Device: on, Async: c.bool(i), Copy: c.bool(i + 1), Format: c.memoryFormat(i + 2)})
}

func castTo(d dtype.DType) func(*call) {
	return func(c *call) { c.returnConverted(engine.Conversion{DType: d, Format: c.memoryFormat(1)}) }
}

func legacyType(c *call) {
	if !c.given(1) {
		c.returnStr(typeobj.TypeName(c.tensor(0)))
		return
	}
	to := c.ConversionTo(c.args[1], c.tensor(0))
	to.Async, to.Format = c.bool(2), c.memoryFormat(3)
	c.returnConverted(to)
}

func toGPU(c *call) {
	on := c.device(1).Or(engine.Device{Kind: device.KindCUDA, Index: -1})
	if !on.IsCUDA() {
		panic(errs.New(errs.Runtime, "expected a CUDA device, got %s", on))
	}
	c.returnConverted(engine.Conversion{Device: on, Async: c.bool(2), Format: c.memoryFormat(3)})
}

func pin(c *call) {
	c.returnConverted(engine.Conversion{Pinned: !c.tensor(0).Internal().IsPinned()})
}

func toList(c *call) {
	t := c.tensor(0)
	if engine.Require(t); t.Internal().MayBeWrapper() {
		t = c.scope.Detach(t)
		t.Internal().RequirePlain()
	}
	d, tag := dtype.Int64, cpy.Int
	switch {
	case t.DType().IsComplex():
		d, tag = dtype.Complex128, cpy.Complex
	case t.DType().IsFloat():
		d, tag = dtype.Float64, cpy.Float
	case t.DType() == dtype.Uint64:
		d, tag = dtype.Uint64, cpy.HugeInt
	case t.DType() == dtype.Bool:
		d, tag = dtype.Bool, cpy.Bool
	}
	const numberBytes, listBytes = 40, 64
	count := 1
	for _, size := range t.Shape() {
		memory.Require(count, listBytes)
		count *= size
	}
	memory.Require(count, numberBytes)
	// Making the lists can run finalizers, so they are made from a copy that nothing else can change.
	host := c.scope.Empty(t.Shape(), engine.Options{DType: d, Device: engine.CPU()})
	c.scope.Internal().Copy(host, t, false)
	c.Return(c.NestedList(device.Pointer(host.Internal().Address()), tag, t.Shape()))
}
