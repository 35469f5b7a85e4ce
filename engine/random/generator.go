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
}

// New returns a seeded generator.
func New(seed uint64) *Generator { return &Generator{seed: seed} }

// Reserve returns the Philox key and counter offset for a GPU kernel, and moves the offset on.
func (g *Generator) Reserve(draws uint64) (seed, offset uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.offset += draws
	return g.seed, g.offset - draws
}
