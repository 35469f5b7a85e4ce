package random

import (
	"encoding/binary"
	"slices"

	"gotensor/engine/errs"
)

// savedStream is the layout of the bytes of torch.get_rng_state().
type savedStream struct {
	Seed uint64
	// Left is one more than the words that remain.
	Left, Seeded int32
	Next         uint64
	State        [stateWords]uint64
	_            float64
	SpareNormal  float64
	_            float64
	HasSpare     int32
	// The rest is padding and a spare float32 deviate, which no draw uses.
	_ [12]byte
}

// savedPhilox is the layout of the bytes of torch.cuda.get_rng_state().
type savedPhilox struct{ Seed, Offset uint64 }

// State returns the CPU's state, in PyTorch's format.
func (g *Generator) State() []byte {
	s := g.Lock()
	defer g.Unlock()
	saved := savedStream{Seed: g.seed, Left: int32(s.remaining + 1), Seeded: 1, Next: uint64(s.next)}
	for i, word := range s.state {
		saved.State[i] = uint64(word)
	}
	if s.hasSpare {
		saved.SpareNormal, saved.HasSpare = s.spareNormal, 1
	}
	return encode(&saved)
}

// SetState restores what State or PyTorch returned. It panics on other bytes, and changes nothing.
func (g *Generator) SetState(state []byte) {
	var saved savedStream
	decode(&saved, state, "CPU")
	if saved.Seeded == 0 || saved.Left < 1 || saved.Left > stateWords || saved.Next > uint64(stateWords+1-saved.Left) {
		panic(errs.New(errs.Runtime, "these bytes are not a CPU generator's state: its position is not valid"))
	}
	// Of the first word only the top bit counts. Zeros renew to zeros, on which a rejection loop never ends.
	if uint32(saved.State[0])>>31 == 0 && !slices.ContainsFunc(saved.State[1:], func(word uint64) bool { return uint32(word) != 0 }) {
		panic(errs.New(errs.Runtime, "these bytes are not a CPU generator's state: its words are all zero"))
	}
	s := g.Lock()
	defer g.Unlock()
	g.seed = saved.Seed
	s.next, s.remaining = int(saved.Next), int(saved.Left-1)
	s.spareNormal, s.hasSpare = saved.SpareNormal, saved.HasSpare != 0
	for i, word := range saved.State {
		s.state[i] = uint32(word)
	}
}

// PhiloxState returns a GPU's state, in PyTorch's format.
func (g *Generator) PhiloxState() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	return encode(&savedPhilox{g.seed, g.offset})
}

// SetPhiloxState restores what PhiloxState or PyTorch returned. It panics on a wrong length.
func (g *Generator) SetPhiloxState(state []byte) {
	var saved savedPhilox
	decode(&saved, state, "CUDA")
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.offset = saved.Seed, saved.Offset
}

func encode(saved any) []byte {
	state, err := binary.Append(nil, binary.LittleEndian, saved)
	if err != nil {
		panic(errs.New(errs.Internal, "can't encode a generator's state: %v", err))
	}
	return state
}

func decode(saved any, state []byte, kind string) {
	if used, err := binary.Decode(state, binary.LittleEndian, saved); err != nil || used != len(state) {
		panic(errs.New(errs.Runtime, "a %s generator's state has %d bytes, got %d", kind, binary.Size(saved), len(state)))
	}
}
