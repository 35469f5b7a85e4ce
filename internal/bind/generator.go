package bind

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/typeobj"
)

func init() { register(generatorEntries) }

// generatorEntries serve the Generator class, whose methods are Python's. A seed travels as a signed int.
var generatorEntries = []entry{
	{
		forms: function, signature: "_generator_new(Object cls, Device device, int seed) -> Any",
		doc: "A new generator.",
		run: func(c *call) {
			on := c.scope.Resolve(c.device(1))
			engine.Backend(on)
			c.Return(c.GeneratorObject(c.object(0), engine.NewGenerator(on, uint64(c.int(2)))))
		},
	},
	{
		forms: function, signature: "_generator_default(Device device) -> Generator",
		doc: "A device's default generator.",
		run: func(c *call) {
			c.Return(c.GeneratorObject(typeobj.GeneratorClass, c.scope.DefaultGenerator(c.device(0))))
		},
	},
	{
		forms: function, signature: "_generator_device(Generator generator) -> Device",
		doc: "The device that it draws for.",
		run: func(c *call) { c.Return(c.DeviceObject(c.generator(0).Device())) },
	},
	{
		forms: function, signature: "_generator_seed(Generator generator, int seed) -> None",
		doc: "Restarts its stream.",
		run: func(c *call) { c.generator(0).Seed(uint64(c.int(1))) },
	},
	{
		forms: function, signature: "_generator_initial_seed(Generator generator) -> int",
		doc: "The seed that it started from.",
		run: func(c *call) { c.returnInt(int(c.generator(0).InitialSeed())) },
	},
	{
		forms: function, signature: "_generator_state(Generator generator) -> Tensor",
		doc: "Its position, as bytes.",
		run: func(c *call) { c.returnTensor(engine.FromSlice(c.scope, c.generator(0).State())) },
	},
	{
		forms: function, signature: "_generator_set_state(Generator generator, Tensor state) -> None",
		doc: "Returns it to a position.",
		run: setGeneratorState,
	},
	{
		forms: function, signature: "_use_thread_generator(Generator? generator) -> None",
		doc: "Makes a CPU generator the calling thread's default, until None is given.",
		run: useThreadGenerator,
	},
	{
		forms: function, signature: "_manual_seed(int seed) -> None",
		doc: "Seeds every default generator, or only the calling thread's if that has its own.",
		run: func(c *call) { c.scope.ManualSeed(uint64(c.int(0))) },
	},
	{
		forms: function, signature: "_seed_gpus(int seed) -> None",
		doc: "Seeds the default generator of every GPU, without opening any.",
		run: func(c *call) { c.scope.SeedGPUs(uint64(c.int(0))) },
	},
}

func setGeneratorState(c *call) {
	state := c.tensor(1)
	if state.DType() != dtype.Uint8 || !state.Device().IsCPU() {
		panic(errs.New(errs.Type, "a generator's state must be a torch.ByteTensor, got a %s", typeobj.TypeName(state)))
	}
	c.generator(0).SetState(engine.ToSlice[uint8](c.scope, state))
}

func useThreadGenerator(c *call) {
	if g := c.generator(0); g != nil && !g.Device().IsCPU() {
		panic(errs.New(errs.Value, "expected a CPU generator, got one for %s", g.Device()))
	}
	thread := c.Thread()
	if thread.Generator != nil {
		thread.Generator.Drop()
	}
	if thread.Generator = nil; c.given(0) {
		thread.Generator = c.object(0).Keep()
	}
}
