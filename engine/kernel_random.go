package engine

import (
	"math/rand/v2"
	"sync"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/random"
)

// A Generator is a seeded stream of random numbers for one kind of device.
// On the CPU it draws what PyTorch draws from the same seed. It is safe for concurrent use.
type Generator struct {
	device Device
	bits   *random.Generator
}

// NewGenerator returns a seeded generator for a device.
func NewGenerator(on Device, seed uint64) *Generator { return &Generator{on, random.New(seed)} }

// Device returns the device that g draws for.
func (g *Generator) Device() Device { return g.device }

// Seed restarts the stream.
func (g *Generator) Seed(seed uint64) { g.bits.Seed(seed) }

// InitialSeed returns the seed that the stream started from.
func (g *Generator) InitialSeed() uint64 { return g.bits.InitialSeed() }

// State returns the position in the stream, in PyTorch's format.
func (g *Generator) State() []byte {
	if !g.device.OnHost() {
		return g.bits.PhiloxState()
	}
	return g.bits.State()
}

// SetState returns to a position that State gave.
func (g *Generator) SetState(state []byte) {
	switch {
	case !g.device.OnHost():
		g.bits.SetPhiloxState(state)
	case g.device.IsCUDA() && len(state) == len(g.bits.PhiloxState()):
		// Under --cuda-on-cpu, the state may be a real GPU's, whose stream the CPU can't continue. So
		// derive a seed from the state.
		g.bits.SetPhiloxState(state)
		seed, offset := g.bits.Reserve(0)
		g.Seed(seed + offset)
	default:
		g.bits.SetState(state)
	}
}

var defaults struct {
	sync.Mutex
	generators map[Device]*Generator
	// gpuSeed is the seed for the GPUs whose generators don't exist yet.
	gpuSeed *uint64
}

// DefaultGenerator returns the generator that draws on a device when none is given.
// Until it is seeded, it starts from a random seed.
func (s *Scope) DefaultGenerator(on Device) *Generator {
	if on = s.Resolve(on); on.IsCPU() && s.CPUGenerator != nil {
		return s.CPUGenerator
	}
	defaults.Lock()
	defer defaults.Unlock()
	if defaults.generators == nil {
		defaults.generators = map[Device]*Generator{}
	}
	if defaults.generators[on] == nil {
		seed := rand.Uint64()
		if on.IsCUDA() && defaults.gpuSeed != nil {
			seed = *defaults.gpuSeed
		}
		defaults.generators[on] = NewGenerator(on, seed)
	}
	return defaults.generators[on]
}

// ManualSeed seeds the default generator of every device, or only the scope's CPUGenerator if it has one.
func (s *Scope) ManualSeed(seed uint64) {
	s.DefaultGenerator(CPU()).Seed(seed)
	if s.CPUGenerator == nil {
		s.SeedGPUs(seed)
	}
}

// SeedGPUs seeds the default generator of every GPU, without opening any.
func (s *Scope) SeedGPUs(seed uint64) {
	defaults.Lock()
	defer defaults.Unlock()
	defaults.gpuSeed = &seed
	for on, g := range defaults.generators {
		if on.IsCUDA() {
			g.Seed(seed)
		}
	}
}

// RandomBits returns the source of random bits for a device: g's, or if g is nil the default
// generator's.
func (s InternalScope) RandomBits(g *Generator, on Device) *random.Generator {
	if g == nil {
		g = s.DefaultGenerator(on)
	}
	g.Internal().RequireFor(on)
	if s.RefuseTracing("draw these random numbers"); s.draws != nil {
		return s.draws.pass(g.bits)
	}
	return g.bits
}

// RequireFor panics unless g, which may be nil for the default, can draw on a device.
func (g InternalGenerator) RequireFor(on Device) {
	if g.Generator != nil && g.device.Kind != on.Kind && !on.IsMeta() {
		panic(errs.New(errs.Runtime, "a generator for %s can't draw on %s", g.device.Kind, on))
	}
}

// Random fills a dense tensor with random numbers, in the order of its memory.
func (s InternalScope) Random(t *Tensor, what device.Draw, g *Generator) {
	s.prepareOverwrite(t)
	s.WithValues("random", 1, func(s *Scope, tensors []*Tensor) {
		t := tensors[0]
		out := device.Operand{Addr: t.Internal().Address(), Shape: []int{t.Numel()}, Strides: []int{1}, DType: t.dtype}
		new(t.Internal().Operand()).backend().Random(&s.context, out, what, s.Internal().RandomBits(g, t.Device()))
	}, t)
}
