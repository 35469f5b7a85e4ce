package bind

import (
	"runtime"

	"gotensor/engine"
	"gotensor/engine/cpu"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(settingEntries) }

// settingEntries read and change the defaults, the grad mode and the number of threads.
var settingEntries = []entry{
	{
		forms: function, signature: "get_default_dtype() -> DType",
		doc: "The floating type that factories make, and that integers promote to.",
		run: func(c *call) { c.returnDType(c.scope.FloatDType()) },
	},
	{
		forms: function, signature: "set_default_dtype(Object d) -> None",
		doc: "Sets the floating type that factories make, and that integers promote to.",
		run: func(c *call) { c.SetDefaultDType(c.args[0]) },
	},
	{
		forms: function, signature: "get_default_tensor_type() -> Any",
		doc: "The legacy type that Tensor(...) makes.",
		run: func(c *call) { c.Return(typeobj.DefaultType()) },
	},
	{
		forms: function, signature: "_set_default_tensor_type(Object t) -> None",
		doc: "Makes a legacy type the default.",
		run: func(c *call) { c.SetDefaultType(c.args[0]) },
	},
	{
		forms: function, signature: "get_default_device() -> Device",
		doc: "Where this thread's factories put their results.",
		run: func(c *call) { c.Return(c.DeviceObject(c.scope.Resolve(c.scope.DefaultDevice))) },
	},
	{
		forms: function, signature: "set_default_device(Device? device) -> None",
		doc: "Sets where this thread's factories put their results. None leaves it to the default tensor type.",
		run: func(c *call) { c.SetDefaultDevice(c.device(0)) },
	},
	{
		forms: function, signature: "_thread_default_device() -> Device?",
		doc: "What set_default_device last set in this thread.",
		run: func(c *call) {
			if d := c.DefaultDevice(); d.Given() {
				c.Return(c.DeviceObject(d))
			}
		},
	},
	{
		forms: function, signature: "_device(Device type, int? index=None) -> Device",
		doc: "The one object for a device.",
		run: namedDevice,
	},
	{
		forms: function, signature: "is_grad_enabled() -> bool",
		doc: "Whether this thread records gradients.",
		run: func(c *call) { c.returnBool(!c.Thread().NoGrad) },
	},
	{
		forms: function, signature: "_swap_grad_enabled(bool mode) -> bool",
		doc: "Sets whether this thread records gradients, and returns what it did before.",
		run: func(c *call) {
			c.returnBool(!c.Thread().NoGrad)
			c.Thread().NoGrad = !c.bool(0)
		},
	},
	{
		forms: function, signature: "is_inference_mode_enabled() -> bool",
		doc: "Whether this thread is in inference mode.",
		run: func(c *call) { c.returnBool(c.Thread().Inference) },
	},
	{
		forms: function, signature: "_swap_inference_mode(bool mode) -> bool",
		doc: "Sets whether this thread is in inference mode, and returns what it was before.",
		run: func(c *call) {
			c.returnBool(c.Thread().Inference)
			c.Thread().Inference = c.bool(0)
		},
	},
	{
		forms: function, signature: "_swap_whole_nodes(bool? mode) -> bool",
		doc: "Sets, unless given None, whether this thread's layers end in the node that PyTorch's do. It returns the setting before.",
		run: func(c *call) {
			if c.returnBool(c.Thread().WholeNodes); c.given(0) {
				c.Thread().WholeNodes = c.bool(0)
			}
		},
	},
	{
		forms: function, signature: "_swap_counts_flops(bool? mode) -> bool",
		doc: "Sets, unless given None, whether this thread counts its products' operations. It returns the setting before.",
		run: func(c *call) {
			if c.returnBool(c.Thread().CountsFlops); c.given(0) {
				c.Thread().CountsFlops = c.bool(0)
			}
		},
	},
	{
		forms: function, signature: "_counted_flops() -> Object",
		doc: "This thread's running count for each kind of product.",
		run: func(c *call) { c.Return(c.IntTuple(nil, c.Thread().Flops[:])) },
	},
	{
		forms: function, signature: "_set_repeatable(bool mode) -> None",
		doc: "Sets whether a GPU's indexed writes have a fixed order.",
		run: func(c *call) { engine.InternalRepeatable.Store(c.bool(0)) },
	},
	{
		forms: function, signature: "get_num_threads() -> int",
		doc: "How many threads the CPU's kernels use.",
		run: func(c *call) { c.returnInt(cpu.Threads()) },
	},
	{
		forms: function, signature: "set_num_threads(int num) -> None",
		doc: "Sets how many threads the CPU's kernels use.",
		run: func(c *call) { cpu.SetThreads(c.int(0)) },
	},
	{
		forms: function, signature: "_build_info() -> Any",
		doc: "The version of Go that built the extension, and the processor's extensions that it uses.",
		run: func(c *call) { c.Return(c.Tuple(nil, c.Str(runtime.Version()), c.Str(simd.Features()))) },
	},
	{
		forms: function, signature: "_is_first_interpreter() -> bool",
		doc: "Whether the running interpreter is the one that loaded the extension.",
		run: func(c *call) { c.returnBool(cpy.Interpreter() == firstInterpreter) },
	},
	{
		forms: function, signature: "_host_bytes_in_use() -> int",
		doc: "The bytes that live CPU tensors take.",
		run: func(c *call) { c.returnInt(typeobj.HostBytesInUse()) },
	},
}

func namedDevice(c *call) {
	d := c.device(0)
	if c.given(1) {
		if d.Index >= 0 {
			panic(errs.New(errs.Runtime, "device %s already has an index", d))
		}
		d = device.Indexed(d.Kind, c.int(1))
	}
	c.Return(c.DeviceObject(d))
}
