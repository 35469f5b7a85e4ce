package cuda

import (
	"slices"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// A nest is one kernel, in which each block of threads takes a span of rows through all the stages. The
// private buffers lie in shared memory.

const (
	// usualSpan and greatestSpan count the elements that a span has in its largest stage.
	usualSpan, greatestSpan = 8 * blockThreads, 64 * blockThreads
	// mostSharedBytes leaves a reduction its own share of the 48 KiB that a kernel can declare.
	mostSharedBytes = 40 << 10
)

// nested is a nest with all of its kernel's parameters but the addresses and the numbers.
type nested struct {
	b                 *Backend
	kernel            driver.Kernel
	rows, rowsPerSpan int
	sharedBytes       int
	stages            []nestedStage
}

type nestedStage struct {
	*device.Stage
	// loop covers a chain's elements, or a reduction's rows.
	loop  strides.Loop
	width int
	teams teams
	// places has the word that stands for each private operand.
	places      []int
	numberTypes []dtype.DType
}

// Nests takes chains, and the reductions that Reduce would do over adjacent elements with one team for each
// row, or that fold everything.
func (b *Backend) Nests(n *device.Nest) bool { return planNest(n) != nil }

// planNest returns nil for a nest that doesn't suit one kernel.
func planNest(n *device.Nest) *nested {
	f := &nested{rows: strides.Count(n.Rows)}
	widest, totalSpan := 1, 0
	for i := range n.Stages {
		s := nestedStage{Stage: &n.Stages[i], width: strides.Count(n.Stages[i].Shape[len(n.Rows):])}
		for _, o := range s.Operands {
			if needsWide(device.Operand{Shape: s.Shape, Strides: o.Strides}) {
				return nil
			}
		}
		if s.Kind != device.ChainStage && !s.planFold(n.Rows) {
			return nil
		}
		if s.Kind == device.TotalFold {
			if s.teams.chunk%s.width != 0 || totalSpan != 0 && totalSpan != s.teams.chunk/s.width {
				return nil
			}
			totalSpan = s.teams.chunk / s.width
		}
		f.stages, widest = append(f.stages, s), max(widest, s.width)
	}
	pitches, rowBytes := n.Pitches(), 0
	for _, pitch := range pitches {
		rowBytes += pitch
	}
	if f.rowsPerSpan = totalSpan; totalSpan == 0 {
		f.rowsPerSpan = max(1, min(f.rows, usualSpan/widest, mostSharedBytes/2/max(rowBytes, 1)))
	}
	f.place(n, pitches)
	if f.rowsPerSpan*widest > greatestSpan || f.sharedBytes > mostSharedBytes || f.countWords() > parameterWords {
		return nil
	}
	return f
}

// planFold finds the teams that Reduce would use, and reports whether the stage can use the same.
func (s *nestedStage) planFold(rows []int) bool {
	if s.Kind == device.ProductStage {
		return false
	}
	in, out := s.Operands[0].Strides, s.Operands[1].Strides
	if s.Kind == device.TotalFold {
		s.teams = planTeams(line(1, 1), strides.Count(s.Shape), 1)
		return strides.IsContiguous(s.Shape, in) && slices.Max(out) == 0
	}
	s.teams = planTeams(line(strides.Count(rows), 1), s.width, 1)
	last := len(rows)
	return len(s.Shape) == last+1 && in[last] == 1 && out[last] == 0 && !slices.Contains(in, 0) && s.teams.parts() == 1
}

// place lays the private buffers out in shared memory, and plans each stage's loop.
func (f *nested) place(n *device.Nest, pitches []int) {
	starts := make([]int, len(pitches))
	for i, pitch := range pitches {
		starts[i], f.sharedBytes = f.sharedBytes, f.sharedBytes+roundUp(pitch*f.rowsPerSpan, dtype.Int64.Size())
	}
	for i := range f.stages {
		s := &f.stages[i]
		var steps [][]int
		s.places = make([]int, len(s.Operands))
		for k, o := range s.Operands {
			if steps = append(steps, n.PackedStrides(o, pitches)); o.Private != device.NotPrivate {
				s.places[k] = pitches[o.Private]/o.DType.Size()<<32 | (starts[o.Private]+o.Offset)/o.DType.Size()
			}
		}
		if s.Kind == device.ChainStage {
			s.loop.PlanRowMajor(s.Shape, steps...)
		} else {
			s.loop.PlanRowMajor(n.Rows, steps...)
		}
	}
}

func (f *nested) countWords() int {
	const nestWords, foldWords = 2, 9
	words := nestWords
	for _, s := range f.stages {
		// The two others are the width and the layout's rank.
		words += len(s.Operands) + 2 + len(s.loop.Sizes)*(2+len(s.Operands))
		if s.Kind == device.ChainStage {
			words += len(s.Chain.Numbers()) + 1
		} else {
			words += foldWords
		}
	}
	return words
}

// Nest compiles a nest into one kernel, or finds the kernel of a nest like it.
func (b *Backend) Nest(c *device.Context, n *device.Nest) device.Fused {
	f := planNest(n)
	f.b, f.kernel = b, b.modules.get(c, f.variant(), b.loadModule)["nest"]
	return f
}

func (f *nested) Run(c *device.Context, addresses []uintptr, numbers []dtype.Scalar) {
	type unfinished struct {
		stage         *nestedStage
		out, partials uintptr
	}
	var totals []unfinished
	l := f.b.begin(c, f.kernel).ints(f.rows, f.rowsPerSpan)
	for i := range f.stages {
		s := &f.stages[i]
		for k, o := range s.Operands {
			if o.Private == device.NotPrivate {
				l.addresses(addresses[k])
			} else {
				l.ints(s.places[k])
			}
		}
		switch {
		case s.Kind == device.ChainStage:
			l.scalars(numbers, s.numberTypes).addresses(f.b.faults.addr)
		case s.teams.parts() > 1:
			partials := f.b.Allocate(c, s.teams.parts()*s.Operands[1].DType.Compute().Size())
			defer f.b.Free(partials)
			totals = append(totals, unfinished{s, addresses[1], partials.Addr})
			l.addresses(partials.Addr).teams(s.teams)
		default:
			l.addresses(0).teams(s.teams)
		}
		l.ints(s.width).innerLayout(&s.loop, len(s.loop.Sizes))
		addresses, numbers = addresses[len(s.Operands):], numbers[len(s.numberTypes):]
	}
	l.run(strides.CeilDiv(f.rows, f.rowsPerSpan) * blockThreads)
	for _, t := range totals {
		s, rows := t.stage, new(strides.Loop)
		rows.Plan(nil, nil, nil)
		v := reduceFamily.variant(int(s.Fold), false, s.Operands[1].DType, s.Operands[0].DType)
		f.b.foldRows(c, v, "reduce_partials", t.out, t.partials, rows, line(s.teams.parts(), 1))
	}
}
