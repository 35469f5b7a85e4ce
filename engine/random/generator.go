// Package random holds the state of the random number generators.
//
// It is not a promised package: use engine.Generator.
package random

import "sync"

// Generator is a seeded stream of random bits: MT19937 for the CPU, or the key and the counter
// of Philox for a GPU. It is safe for concurrent use.
type Generator struct {
	mu     sync.Mutex
	seed   uint64
	offset uint64
	stream Stream
}

// New returns a seeded generator.
func New(seed uint64) *Generator {
	g := new(Generator)
	g.Seed(seed)
	return g
}

// Seed starts the generator afresh. The CPU's stream depends on the low 32 bits only.
func (g *Generator) Seed(seed uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.offset = seed, 0
	g.stream.seed(uint32(seed))
}

// InitialSeed returns the seed that the generator last started from.
func (g *Generator) InitialSeed() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seed
}

// Reserve returns the Philox key and counter offset for a GPU kernel, and moves the offset on.
func (g *Generator) Reserve(draws uint64) (seed, offset uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.offset += draws
	return g.seed, g.offset - draws
}

// Lock returns the CPU's stream, for the caller alone until Unlock.
func (g *Generator) Lock() *Stream {
	g.mu.Lock()
	return &g.stream
}

// Unlock gives back the stream.
func (g *Generator) Unlock() { g.mu.Unlock() }

// Clone returns a generator that draws what g is about to.
func (g *Generator) Clone() *Generator {
	g.mu.Lock()
	defer g.mu.Unlock()
	return &Generator{seed: g.seed, offset: g.offset, stream: g.stream}
}
