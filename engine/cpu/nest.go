package cpu

import (
	"slices"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// A nest runs as the usual kernels, on one block of rows at a time. A block is small enough for the
// second-level cache, and each thread has one block's worth of every private buffer.

// These count the elements that a block has in its largest stage.
const usualBlock, greatestBlock = 1 << 15, 1 << 18

// leastBlocks keeps a nest from taking the threads away from kernels that would have shared them.
const leastBlocks = 2

// blocking cuts rows into blocks. A block has one position of each dimension before axis, up to size of
// that one, and all of those after it.
type blocking struct {
	rows       []int
	axis, size int
}

func (b blocking) pieces() int { return strides.CeilDiv(b.rows[b.axis], b.size) }

func (b blocking) count() int { return strides.Count(b.rows[:b.axis]) * b.pieces() }

// rowsPerPosition returns how many rows one position of the axis has.
func (b blocking) rowsPerPosition() int { return strides.Count(b.rows[b.axis+1:]) }

// lastSize returns the size of the last block along the axis.
func (b blocking) lastSize() int { return b.rows[b.axis] - (b.pieces()-1)*b.size }

// shape returns a stage's shape in a block of some size.
func (b blocking) shape(stage *device.Stage, size int) []int {
	return append([]int{size}, stage.Shape[b.axis+1:]...)
}

// blockingOf reports false unless blocks can be found that suit every stage.
func blockingOf(n *device.Nest) (b blocking, ok bool) {
	widest, least, multiple := 1, 1, 1
	for i := range n.Stages {
		stage := &n.Stages[i]
		width := strides.Count(stage.Shape[len(n.Rows):])
		switch stage.Kind {
		case device.ChainStage:
			ok = true
		case device.RowFold:
			ok = foldsRowsAlike(stage)
		case device.TotalFold:
			var total totalFold
			total, ok = totalFoldOf(stage)
			multiple *= leastFactor(multiple*width, total.segmentElements)
		case device.ProductStage:
			ok, width, least = multipliesByRows(n, stage), stage.Shape[len(n.Rows)], productRows
		}
		if widest = max(widest, width); !ok {
			return b, false
		}
	}
	wanted := strides.CeilDiv(max(least, usualBlock/widest), multiple) * multiple
	b = blocking{rows: n.Rows}
	for b.rowsPerPosition() > wanted {
		b.axis++
	}
	unit := leastFactor(b.rowsPerPosition(), multiple)
	b.size = strides.CeilDiv(min(wanted/b.rowsPerPosition(), n.Rows[b.axis]), unit) * unit
	// Pieces of even size leave no sliver at the end.
	b.size = strides.CeilDiv(strides.CeilDiv(n.Rows[b.axis], b.pieces()), unit) * unit
	return b, b.count() >= leastBlocks && b.size*b.rowsPerPosition()*widest <= greatestBlock &&
		(b.axis == 0 || n.Rows[b.axis]%unit == 0) && b.lastSize() >= least/2
}

// leastFactor returns the least that n has to be multiplied by, to be a multiple of unit.
func leastFactor(n, unit int) int { return unit / int(gcd(int64(n), int64(unit))) }

func (backend) Nests(n *device.Nest) bool {
	_, ok := blockingOf(n)
	return ok
}

// nested is a nest that is ready to run.
type nested struct {
	blocking
	stages []nestedStage
	// privateBytes is the size of a block of all the private buffers.
	privateBytes, blockCost int
}

type nestedStage struct {
	*device.Stage
	// operands has the layouts in a block. The address of a private one is its offset in a thread's memory.
	operands []device.Operand
	// The stage's addresses and numbers begin at these places among those of a run.
	firstAddress, firstNumber, numbers int
	// usual runs on a block of the usual size, and last on the last one along the axis.
	usual, last blockKernel
	total       totalFold
}

// blockKernel runs a stage on a block.
type blockKernel func(c *device.Context, addresses []uintptr, numbers []dtype.Scalar)

func (backend) Nest(c *device.Context, n *device.Nest) device.Fused {
	f := new(nested)
	f.blocking, _ = blockingOf(n)
	pitches, starts := n.Pitches(), make([]int, len(n.Private))
	for i := range pitches {
		starts[i] = f.privateBytes
		f.privateBytes += strides.CeilDiv(pitches[i]*f.size*f.rowsPerPosition(), memory.Alignment) * memory.Alignment
	}
	addresses, numbers := 0, 0
	for i := range n.Stages {
		s := nestedStage{Stage: &n.Stages[i], firstAddress: addresses, firstNumber: numbers}
		for _, o := range s.Operands {
			operand := device.Operand{Strides: n.PackedStrides(o, pitches)[f.axis:], DType: o.DType}
			if o.Private != device.NotPrivate {
				operand.Addr = uintptr(starts[o.Private] + o.Offset)
			}
			s.operands = append(s.operands, operand)
		}
		if addresses += len(s.Operands); s.Chain != nil {
			s.numbers = len(s.Chain.Numbers())
			numbers += s.numbers
		} else if s.Kind == device.TotalFold {
			s.total, _ = totalFoldOf(s.Stage)
		}
		s.usual, s.last = s.kernel(c, f.shape(s.Stage, f.size)), s.kernel(c, f.shape(s.Stage, f.lastSize()))
		f.stages, f.blockCost = append(f.stages, s), f.blockCost+s.cost(f.shape(s.Stage, f.size))
	}
	return f
}

func (f *nested) Run(c *device.Context, addresses []uintptr, numbers []dtype.Scalar) {
	job := nestJob{f, addresses, numbers}
	for i := range f.stages {
		if s := &f.stages[i]; s.Kind == device.TotalFold {
			// The blocks write partial results, which are folded in the end.
			partial, memory := newOperand(s.total.partialShape, s.total.compute)
			defer memory.free()
			job.addresses = slices.Clone(job.addresses)
			job.addresses[s.firstAddress+1] = partial.Addr
		}
	}
	pool.For(c, job, f.count(), f.blockCost)
	for i := range f.stages {
		if s := &f.stages[i]; s.Kind == device.TotalFold {
			s.total.finish(c, addresses[s.firstAddress+1], job.addresses[s.firstAddress+1])
		}
	}
}

// nestJob is one run of a nest. An item is a block.
type nestJob struct {
	*nested
	addresses []uintptr
	numbers   []dtype.Scalar
}

func (j nestJob) Run(from, to int) {
	private := newScratch(max(j.privateBytes, 1))
	defer private.free()
	c, position, addresses := new(device.Context), make([]int, j.axis+1), make([]uintptr, 2*device.MaxChainOperands)
	for block := from; block < to; block++ {
		piece := block % j.pieces()
		position[j.axis] = piece * j.size
		for axis, rest := j.axis-1, block/j.pieces(); axis >= 0; axis-- {
			position[axis], rest = rest%j.rows[axis], rest/j.rows[axis]
		}
		for i := range j.stages {
			s := &j.stages[i]
			s.locate(addresses, j.addresses[s.firstAddress:], private.addr, position)
			run := s.usual
			if piece == j.pieces()-1 {
				run = s.last
			}
			run(c, addresses[:len(s.Operands)], j.numbers[s.firstNumber:][:s.numbers])
		}
	}
}

// locate sets the addresses that the stage's operands have in the block that starts at a position.
func (s *nestedStage) locate(addresses, origins []uintptr, private uintptr, position []int) {
	offset := func(o *device.StageOperand) (elements int) {
		for axis, at := range position {
			elements += at * o.Strides[axis]
		}
		return elements
	}
	for i := range s.Operands {
		if o := &s.Operands[i]; o.Private == device.NotPrivate {
			addresses[i] = advance(origins[i], o.DType, offset(o))
		} else {
			addresses[i] = private + s.operands[i].Addr
		}
	}
	if s.Kind == device.TotalFold {
		addresses[1] = advance(origins[1], s.total.compute, offset(&s.Operands[0])/s.total.segmentElements*s.total.width)
	}
}
