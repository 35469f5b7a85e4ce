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
			if on.IsMeta() {
				panic(errs.New(errs.Runtime, "the meta device draws no numbers, so it has no generator"))
			}
			c.scope.Internal().Backend(on)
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
		run: func(c *call) {
			g, seed := c.generator(0), uint64(c.int(1))
			c.scope.Defer("seed", func(*engine.Scope) { g.Seed(seed) }, nil)
		},
	},
	{
		forms: function, signature: "_generator_initial_seed(Generator generator) -> int",
		doc: "The seed that it started from.",
		run: func(c *call) { c.returnInt(int(c.generator(0).InitialSeed())) },
	},
	{
		forms: function, signature: "_generator_state(Generator generator) -> Tensor",
		doc: "Its position, as bytes.",
		run: generatorState,
	},
	{
		forms: function, signature: "_generator_set_state(Generator generator, Tensor state) -> None",
		doc: "Returns it to a position.",
		run: setGeneratorState,
	},
	{
		forms: function, signature: "_manual_seed(int seed) -> None",
		doc: "Seeds every default generator.",
		run: func(c *call) {
			seed := uint64(c.int(0))
			c.scope.Defer("seed", func(s *engine.Scope) { s.ManualSeed(seed) }, nil)
		},
	},
	{
		forms: function, signature: "_seed_gpus(int seed) -> None",
		doc: "Seeds the default generator of every GPU, without opening any.",
		run: func(c *call) {
			seed := uint64(c.int(0))
			c.scope.Defer("seed", func(s *engine.Scope) { s.SeedGPUs(seed) }, nil)
		},
	},
}

func generatorState(c *call) {
	g := c.generator(0)
	state := engine.FromSlice(c.scope, g.State())
	if c.scope.IsTracing() {
		c.scope.Internal().WithValues("get_rng_state", 1, func(s *engine.Scope, t []*engine.Tensor) {
			s.Internal().Copy(t[0], engine.FromSlice(s, g.State()), false)
		}, state)
	}
	c.returnTensor(state)
}

func setGeneratorState(c *call) {
	state := c.tensor(1)
	if state.DType() != dtype.Uint8 || !state.Device().IsCPU() {
		panic(errs.New(errs.Type, "a generator's state must be a torch.ByteTensor, got a %s", typeobj.TypeName(state)))
	}
	g := c.generator(0)
	c.scope.Internal().WithValues("set_rng_state", 0, func(s *engine.Scope, t []*engine.Tensor) { g.SetState(engine.ToSlice[uint8](s, t[0])) }, state)
}
