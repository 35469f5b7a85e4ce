package random

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func words(g *Generator, n int) []uint32 {
	drawn := make([]uint32, n)
	g.Lock().Fill(drawn)
	g.Unlock()
	return drawn
}

func normal(g *Generator) float64 {
	defer g.Unlock()
	return g.Lock().Normal()
}

func TestTheStreamIsMT19937(t *testing.T) {
	// The C++ standard gives this as the 10000th word for the default seed.
	assert.Equal(t, uint32(4123659995), words(New(5489), 10000)[9999])
}

func TestSeedStartsAfresh(t *testing.T) {
	g := New(1)
	normal(g)
	g.Reserve(4)
	g.Seed(1<<40 + 7)
	assert.Equal(t, New(1<<40+7), g)
	assert.Equal(t, uint64(1<<40+7), g.InitialSeed())
	assert.Equal(t, words(New(7), 3), words(g, 3))
}

func TestStateHasPyTorchsBytes(t *testing.T) {
	// These are the digests of torch.get_rng_state() after manual_seed(7), and then after rand(700).
	g := New(7)
	assert.Equal(t, "daf9268b18e87b0267a6ad240c6093eb98fe6f03872986bd31a497ba5ea2371a", fmt.Sprintf("%x", sha256.Sum256(g.State())))
	words(g, 700)
	assert.Equal(t, "2a282347f58425ac15ab04401ae76159f7f862b1711dafa25eeb69ed78a1ee9a", fmt.Sprintf("%x", sha256.Sum256(g.State())))
}

func TestARestoredStateContinuesTheStream(t *testing.T) {
	for _, used := range []int{0, 1, 619, 620, 621, 1300} {
		g, restored := New(7), New(8)
		words(g, used)
		if used > 0 {
			normal(g)
		}
		restored.SetState(g.State())
		assert.Equal(t, uint64(7), restored.InitialSeed())
		assert.Equal(t, normal(g), normal(restored))
		assert.Equal(t, words(g, 700), words(restored, 700))
	}
}

func TestBadStatesAreRefusedAndChangeNothing(t *testing.T) {
	g := New(7)
	words(g, 10)
	good := g.State()
	assert.PanicsWithError(t, "a CPU generator's state has 5056 bytes, got 5055", func() { g.SetState(good[1:]) })
	assert.PanicsWithError(t, "a CUDA generator's state has 16 bytes, got 5056", func() { g.SetPhiloxState(good) })
	for _, edit := range [][2]uint32{{8, 0}, {8, 625}, {12, 0}, {16, 11}, {20, 1}} {
		bad := slices.Clone(good)
		binary.LittleEndian.PutUint32(bad[edit[0]:], edit[1])
		assert.Panics(t, func() { g.SetState(bad) }, edit)
	}
	zeros := slices.Clone(good)
	clear(zeros[24+8:][:8*(stateWords-1)])
	binary.LittleEndian.PutUint32(zeros[24:], 1<<31-1)
	assert.PanicsWithError(t, "these bytes are not a CPU generator's state: its words are all zero", func() { g.SetState(zeros) })
	assert.Equal(t, good, g.State())
}

func TestPhiloxStateIsTheSeedAndTheOffset(t *testing.T) {
	g, restored := New(7), New(8)
	g.Reserve(12)
	assert.Equal(t, []byte{7, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 0, 0, 0, 0, 0}, g.PhiloxState())
	restored.SetPhiloxState(g.PhiloxState())
	seed, offset := restored.Reserve(4)
	assert.Equal(t, [2]uint64{7, 12}, [2]uint64{seed, offset})
}
