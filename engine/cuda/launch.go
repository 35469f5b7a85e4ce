package cuda

import (
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// blockThreads is the size of a block, except in attention.
const blockThreads = 256

// These match kernels/prelude.cu and kernels/layout.cu.
const (
	parameterWords = 4096 / 8
	narrowAxes     = 8
	// wideAxes covers every tensor, since each axis of a loop at least doubles its count.
	wideAxes = 59
)

// narrowLimit bounds the counts and offsets of the 32-bit variants. Tests lower it.
var narrowLimit = 1 << 30

// blocksPerMultiprocessor bounds a grid. Kernels loop over whatever lies beyond it.
const blocksPerMultiprocessor = 64

// needsWide reports whether any operand is beyond the 32-bit variants.
func needsWide(operands ...device.Operand) bool {
	for _, o := range operands {
		if len(o.Shape) > narrowAxes || max(strides.Count(o.Shape), strides.Extent(o.Shape, o.Strides)) >= narrowLimit {
			return true
		}
	}
	return false
}

// launch collects a kernel's parameters, in the order of the fields of its struct.
type launch struct {
	b      *Backend
	kernel driver.Kernel
	stream driver.Stream
	wide   bool
	// threads is the size of a block.
	threads int
	words   []int
}

var launches = sync.Pool{New: func() any { return new(launch) }}

// prepare starts a launch on the current stream, compiling the kernel if that is needed.
func (b *Backend) prepare(c *device.Context, v variant, name string) *launch {
	l := b.begin(c, b.modules.get(c, v, b.loadModule)[name])
	l.wide = v.wide
	l.threads, _ = v.block()
	return l
}

// begin starts the launch of a loaded kernel.
func (b *Backend) begin(c *device.Context, kernel driver.Kernel) *launch {
	l := launches.Get().(*launch)
	*l = launch{b: b, kernel: kernel, stream: b.stream(c), threads: blockThreads, words: l.words[:0]}
	return l
}

func (l *launch) ints(values ...int) *launch {
	l.words = append(l.words, values...)
	return l
}

func (l *launch) floats(values ...float64) *launch {
	for _, value := range values {
		l.ints(int(math.Float64bits(value)))
	}
	return l
}

func (l *launch) addresses(addrs ...uintptr) *launch {
	for _, addr := range addrs {
		l.ints(int(addr))
	}
	return l
}

func (l *launch) flag(set bool) *launch {
	if set {
		return l.ints(1)
	}
	return l.ints(0)
}

// scalar adds a Word of type d. A Scalar that is not given counts as 0.
func (l *launch) scalar(s dtype.Scalar, d dtype.DType) *launch {
	l.ints(0)
	s.Store(d, unsafe.Pointer(&l.words[len(l.words)-1]))
	return l
}

// divisors adds a Divisor for each size.
func (l *launch) divisors(sizes ...int) *launch {
	for _, size := range sizes {
		shift, magic := bits.Len(uint(size-1)), 0
		if !l.wide {
			magic = (1<<shift-size)<<32/size + 1
		}
		l.ints(size, shift<<32|magic)
	}
	return l
}

// layout adds a Layout of the loop's operands.
func (l *launch) layout(loop *strides.Loop) *launch {
	if l.wide {
		return l.innerLayout(loop, wideAxes)
	}
	return l.innerLayout(loop, narrowAxes)
}

// innerLayout adds a Layout with room for some axes, and leaves out those beyond them.
func (l *launch) innerLayout(loop *strides.Loop, axes int) *launch {
	sizes := loop.Sizes[:min(axes, len(loop.Sizes))]
	l.ints(len(sizes))
	for axis, size := range sizes {
		l.divisors(size).ints(loop.Steps(axis)...)
	}
	l.words = append(l.words, make([]int, (axes-len(sizes))*(2+len(loop.Steps(0))))...)
	return l
}

// run queues the kernel with enough threads, up to a bound, and ends the launch.
func (l *launch) run(threads int) { l.runBlocks(l.boundedBlocks(threads)) }

func (l *launch) boundedBlocks(threads int) int {
	return min(strides.CeilDiv(threads, blockThreads), blocksPerMultiprocessor*l.b.gpu.Properties.Multiprocessors)
}

// runBlocks is run for a grid of exactly so many blocks.
func (l *launch) runBlocks(blocks int) {
	l.b.batch.flush(l.b)
	l.runAhead(blocks)
}

// runAhead is runBlocks without first launching what waits in a batch.
func (l *launch) runAhead(blocks int) {
	defer launches.Put(l)
	l.b.check(l.b.gpu.Launch(l.kernel, blocks, l.threads, l.stream, l.words))
}

func roundUp(n, unit int) int { return strides.CeilDiv(n, unit) * unit }

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// scratch returns a contiguous operand in new memory, and the block to free. Since reuse follows
// the stream's order, that may happen as soon as the last kernel is queued.
func (b *Backend) scratch(c *device.Context, d dtype.DType, shape ...int) (device.Operand, device.Block) {
	block := b.Allocate(c, strides.Count(shape)*d.Size())
	return contiguous(block.Addr, d, shape...), block
}

func contiguous(addr uintptr, d dtype.DType, shape ...int) device.Operand {
	return device.Operand{Addr: addr, Shape: shape, Strides: strides.Contiguous(shape), DType: d}
}
