package cpu

import (
	"sync"
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// fused is a chain as a program that runs once for each tile: the loads, the steps, the stores.
// Nothing changes it once it is planned.
type fused struct {
	// tiles has the outputs, and then the inputs, each at address 0.
	tiles           *tiling
	inputs, outputs int
	count, tileCost int
	lengthy         bool

	// An operand whose tiles are arrays needs no load or store.
	loads, stores []exchange
	steps         []step
	bufferBytes   int
	// constants keeps alive the memory that places refer to.
	constants [][]byte
}

// place is where a tile's worth of elements lie, as an array: at an offset from one of the bases.
type place struct {
	base   int
	offset uintptr
	dtype  dtype.DType
}

// The bases. Each operand has one, which moves from tile to tile.
const (
	zeroBase = iota
	bufferBase
	operandBase
)

// exchange moves a tile between an operand and a place.
type exchange struct {
	operand int
	place   place
}

// step runs a loop, or without one converts its only input.
type step struct {
	loop loop
	// block has the parameters and the numbers.
	block block
	in    []place
	out   place
}

func (f *fused) Run(c *device.Context, addresses []uintptr) {
	if f.lengthy {
		pool.Watched(c, chainJob{f, addresses}, f.count, f.tileCost)
		return
	}
	pool.For(c, chainJob{f, addresses}, f.count, f.tileCost)
}

// chainJob is one run of a chain. An item is a tile.
type chainJob struct {
	*fused
	addresses []uintptr
}

func (j chainJob) Run(from, to int) {
	w := workspaces.Get().(*workspace)
	w.prepare(j.fused)
	for tile := from; tile < to; tile++ {
		e := j.locate(tile, w)
		for i, load := range j.loads {
			// A broadcast input shows the same tile again and again, which its buffer then still holds.
			in := w.grid(j.fused, load.operand)
			if wanted := (piece{in.addr, e}); tile == from || w.held[i] != wanted {
				w.held[i] = wanted
				move(w.packed(load.place, e.width), in, e)
			}
		}
		for i := range j.steps {
			w.run(&j.steps[i], e.area())
		}
		for _, store := range j.stores {
			move(w.grid(j.fused, store.operand), w.packed(store.place, e.width), e)
		}
	}
	workspaces.Put(w)
}

// locate moves the operands' bases to a tile, and returns its size.
func (j chainJob) locate(tile int, w *workspace) extent {
	bases := w.bases[operandBase:]
	copy(bases, j.addresses[j.inputs:])
	copy(bases[j.outputs:], j.addresses[:j.inputs])
	if tile == 0 {
		return j.tiles.tile
	}
	e := j.tiles.locate(tile, w.offsets[:])
	for i := range j.addresses {
		bases[i] += w.offsets[i].addr
	}
	return e
}

// workspace is what a thread changes while it runs a chain.
type workspace struct {
	bases   [operandBase + 2*device.MaxChainOperands]uintptr
	offsets [2 * device.MaxChainOperands]grid
	// held tells what each load last read.
	held    []piece
	buffers []byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) prepare(f *fused) {
	if len(w.buffers) < f.bufferBytes {
		w.buffers, w.bases[bufferBase] = alignedBytes(f.bufferBytes)
	}
	if len(w.held) < len(f.loads) {
		w.held = make([]piece, len(f.loads))
	}
}

// alignedBytes returns memory that the collector frees, and its address.
func alignedBytes(n int) ([]byte, uintptr) {
	bytes := make([]byte, n+memory.Alignment)
	bytes = bytes[-uintptr(unsafe.Pointer(&bytes[0]))%memory.Alignment:][:n]
	return bytes, uintptr(unsafe.Pointer(&bytes[0]))
}

func (w *workspace) address(p place) uintptr { return w.bases[p.base] + p.offset }

func (w *workspace) packed(p place, width int) grid { return packed(w.address(p), p.dtype, width) }

func (w *workspace) grid(f *fused, operand int) grid {
	g := f.tiles.origins[operand]
	g.addr = w.bases[operandBase+operand]
	return g
}

func (w *workspace) run(s *step, n int) {
	if s.loop == nil {
		move(w.packed(s.out, n), w.packed(s.in[0], n), extent{n, 1})
		return
	}
	b := s.block
	b.n, b.out = n, device.Pointer(w.address(s.out))
	for i, in := range s.in {
		b.in[i] = device.Pointer(w.address(in))
	}
	s.loop(b)
}
