package cpu

import (
	"sync"
	"unsafe"

	"gotensor/engine/cpu/jit"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// fused is a chain that is ready to run, tile by tile. Nothing changes it once it is planned.
type fused struct {
	// tiles has the outputs, and then the inputs, each at address 0.
	tiles           *tiling
	inputs, outputs int
	count, tileCost int
	lengthy         bool
	// inlined, if not nil, has generated loops, and takes the tiles whose rows are whole vectors.
	inlined, looped *program
	bufferBytes     int
}

// program is what runs once for each tile: the loads, the steps, the stores.
type program struct {
	// An operand that the steps use where it lies needs no load or store.
	loads, stores []exchange
	steps         []step
	constants     []constantArray
}

// constantArray is a buffer that is filled with one of a run's numbers.
type constantArray struct {
	number int
	place  place
}

// place is where a tile's worth of elements lie, as an array: at an offset from one of the bases.
type place struct {
	base   int
	offset uintptr
	dtype  dtype.DType
}

// The bases. Each operand has one, which moves from tile to tile.
const (
	bufferBase = iota
	operandBase
)

// exchange moves a tile between an operand and a place.
type exchange struct {
	operand int
	place   place
}

// step runs a loop or a routine, or without either converts its only input. For a routine, in has all the
// operands.
type step struct {
	loop    loop
	routine jit.Routine
	numbering
	in  []place
	out place
}

// numbering says which of a run's numbers a loop takes. They begin at first, with one for each of the
// inputs in asNumbers. The parameters lie between paramsFrom and paramsTo.
type numbering struct {
	asNumbers                   inputSet
	first, paramsFrom, paramsTo int
}

func (f *fused) Run(c *device.Context, addresses []uintptr, numbers []dtype.Scalar) {
	if f.lengthy {
		pool.Watched(c, chainJob{f, addresses, numbers}, f.count, f.tileCost)
		return
	}
	pool.For(c, chainJob{f, addresses, numbers}, f.count, f.tileCost)
}

// chainJob is one run of a chain. An item is a tile.
type chainJob struct {
	*fused
	addresses []uintptr
	numbers   []dtype.Scalar
}

func (j chainJob) Run(from, to int) {
	w := workspaces.Get().(*workspace)
	w.prepare(j.fused, j.numbers)
	for tile := from; tile < to; tile++ {
		e := j.locate(tile, w)
		p, held := j.looped, w.held[0]
		if j.inlined != nil && e.width%jit.Lanes == 0 {
			p, held = j.inlined, w.held[1]
		}
		for i, load := range p.loads {
			// A broadcast input shows the same tile again and again, which its buffer then still holds.
			in := w.grid(j.fused, load.operand)
			if wanted := (piece{in.addr, e}); held[i] != wanted {
				held[i] = wanted
				move(w.packed(load.place, e.width), in, e)
			}
		}
		for i := range p.steps {
			if s := &p.steps[i]; s.routine != 0 {
				w.runRoutine(j.fused, s, e)
			} else {
				w.run(s, j.numbers, e.area())
			}
		}
		for _, store := range p.stores {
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
	// held tells what each load of the two programs last read.
	held    [2][]piece
	buffers []byte
	// floats has the run's numbers, for routines.
	floats []float32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) prepare(f *fused, numbers []dtype.Scalar) {
	if len(w.buffers) < f.bufferBytes {
		w.buffers, w.bases[bufferBase] = alignedBytes(f.bufferBytes)
	}
	for i, p := range [...]*program{f.looped, f.inlined} {
		if p == nil {
			continue
		}
		w.held[i] = append(w.held[i][:0], make([]piece, len(p.loads))...)
		for _, k := range p.constants {
			spread(numbers[k.number], k.place.dtype, w.address(k.place), f.tiles.tile.area())
		}
	}
	w.floats = w.floats[:0]
	for _, number := range numbers {
		w.floats = append(w.floats, param[float32](number))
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

func (w *workspace) run(s *step, numbers []dtype.Scalar, n int) {
	if s.loop == nil {
		move(w.packed(s.out, n), w.packed(s.in[0], n), extent{n, 1})
		return
	}
	b, next := block{n: n, out: device.Pointer(w.address(s.out)), params: numbers[s.paramsFrom:s.paramsTo]}, s.first
	for i, in := range s.in {
		if s.asNumbers&(1<<i) != 0 {
			b.numbers[i] = numbers[next].Float()
			next++
		} else {
			b.in[i] = device.Pointer(w.address(in))
		}
	}
	s.loop(b)
}

func (w *workspace) runRoutine(f *fused, s *step, e extent) {
	frame := jit.Frame{Width: e.width, Height: e.height, Numbers: unsafe.SliceData(w.floats)}
	for i, at := range s.in {
		rowStep := e.width
		if at.base >= operandBase {
			rowStep = f.tiles.origins[at.base-operandBase].rowStep
		}
		frame.Operands[i] = jit.Operand{Addr: w.address(at), RowBytes: advance(0, at.dtype, rowStep)}
	}
	s.routine.Run(&frame)
}
