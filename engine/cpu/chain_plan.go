package cpu

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Fuse(_ *device.Context, chain *device.Chain) device.Fused {
	t := new(tiling)
	for _, operand := range slices.Concat(chain.Out, chain.In) {
		t.add(0, operand.DType, operand.Strides)
	}
	t.planAnyOrder(chain.Shape)
	p := planner{fused: &fused{tiles: t, inputs: len(chain.In), outputs: len(chain.Out), count: t.count()}}

	var values []*array
	for i, in := range chain.In {
		values = append(values, p.input(p.outputs+i, in.DType))
	}
	for i := range chain.Links {
		values = append(values, p.link(&chain.Links[i], values))
	}
	var results []*array
	for _, out := range chain.Out {
		results = append(results, values[out.Value])
	}
	p.assignPlaces(results)
	return p.fused
}

// planner turns a chain's links into operations on arrays, and then finds each array a place.
type planner struct {
	*fused
	operations []operation
	// lastInputRead is the last operation that reads an input's own memory.
	lastInputRead int
}

// array is a tile's worth of one value, in one dtype.
type array struct {
	place
	// scattered marks an input whose tiles are not arrays, and which must be loaded to be read.
	scattered bool
	// temporary marks an array in a buffer that is free once operation lastRead has run.
	temporary bool
	lastRead  int
	// forms holds the value in the other dtypes that it has been converted to.
	forms map[dtype.DType]*array
}

// operation is a step whose places are still to be chosen.
type operation struct {
	loop  loop
	block block
	in    []*array
	out   *array
}

func (p *planner) input(operand int, d dtype.DType) *array {
	return &array{place: place{base: operandBase + operand, dtype: d}, scattered: !p.tiles.hasArrays(operand)}
}

// link adds the operations that a Map would run, and returns their result.
func (p *planner) link(l *device.Link, values []*array) *array {
	if l.Kernel == device.KernelCopy {
		if in := l.In[0]; in.Constant.Given() {
			return p.convert(p.constant(in.Constant, l.Result), l.Result)
		}
		in := values[l.In[0].Value]
		if in.scattered {
			in = p.as(in, l.Result)
		}
		return p.convert(in, l.Result)
	}
	var constants inputSet
	for i, in := range l.In {
		if in.Constant.Given() {
			constants |= 1 << i
		}
	}
	p.lengthy = p.lengthy || loops[l.Kernel].lengthy
	r := routineFor(l.Kernel, l.Common, constants)
	o := operation{loop: r.loop, block: block{params: slices.Clone(l.Params)}}
	for i, in := range l.In {
		switch {
		case !in.Constant.Given():
			o.in = append(o.in, p.as(p.as(values[in.Value], l.Common), r.compute))
		case r.takesNumbers:
			o.in, o.block.numbers[i] = append(o.in, new(array)), in.Constant.Float()
		default:
			o.in = append(o.in, p.constant(in.Constant, r.compute))
		}
	}
	result := p.add(o, r.result, r.cost)
	if r.result != dtype.Bool {
		result = p.as(result, l.Common)
	}
	return p.as(result, l.Result)
}

// add appends an operation, and returns its result.
func (p *planner) add(o operation, d dtype.DType, cost int) *array {
	index := len(p.operations)
	for _, in := range o.in {
		if in.lastRead = index; in.base >= operandBase {
			p.lastInputRead = index
		}
	}
	o.out = &array{place: place{base: bufferBase, dtype: d}, temporary: true, lastRead: index}
	p.operations = append(p.operations, o)
	p.charge(cost)
	return o.out
}

func (p *planner) charge(cost int) { p.tileCost += cost * p.tiles.tile.area() }

func (p *planner) convert(a *array, d dtype.DType) *array {
	return p.add(operation{in: []*array{a}}, d, moveCost(d, a.dtype))
}

// as returns a value as an array of d that a loop can read.
func (p *planner) as(a *array, d dtype.DType) *array {
	if a.dtype == d && !a.scattered {
		return a
	}
	if a.forms == nil {
		a.forms = map[dtype.DType]*array{}
	}
	switch {
	case a.forms[d] != nil:
	case a.scattered:
		a.forms[d] = &array{place: p.newBuffer(d)}
		p.loads = append(p.loads, exchange{a.base - operandBase, a.forms[d].place})
		p.charge(moveCost(d, a.dtype))
	default:
		a.forms[d] = p.convert(a, d)
	}
	return a.forms[d]
}

func (p *planner) constant(value dtype.Scalar, d dtype.DType) *array {
	n := p.tiles.tile.area()
	bytes, addr := alignedBytes(n * d.Size())
	p.constants = append(p.constants, bytes)
	spread(value, d, addr, n)
	return &array{place: place{zeroBase, addr, d}}
}

func (p *planner) newBuffer(d dtype.DType) place {
	const line = 64
	buffer := place{bufferBase, uintptr(p.bufferBytes), d}
	p.bufferBytes += strides.CeilDiv(p.tiles.tile.area()*d.Size(), line) * line
	return buffer
}

// assignPlaces turns the operations into steps. It reuses the buffer that was freed last, which
// is the likeliest to be in the cache.
func (p *planner) assignPlaces(results []*array) {
	// An output may be an input's memory, so a step writes to it only if no later one reads those.
	for _, o := range p.operations[p.lastInputRead:] {
		if output := slices.Index(results, o.out); output >= 0 && p.tiles.hasArrays(output) {
			o.out.base, o.out.temporary = operandBase+output, false
		}
	}
	for _, result := range results {
		result.lastRead = len(p.operations)
	}
	free := map[int][]uintptr{}
	release := func(a *array, index int) {
		if a.temporary && a.lastRead == index {
			a.temporary, free[a.dtype.Size()] = false, append(free[a.dtype.Size()], a.offset)
		}
	}
	for index, o := range p.operations {
		s := step{loop: o.loop, block: o.block}
		for _, in := range o.in {
			s.in = append(s.in, in.place)
			release(in, index)
		}
		size := o.out.dtype.Size()
		switch last := len(free[size]) - 1; {
		case !o.out.temporary:
		case last >= 0:
			o.out.offset, free[size] = free[size][last], free[size][:last]
		default:
			o.out.place = p.newBuffer(o.out.dtype)
		}
		release(o.out, index)
		s.out = o.out.place
		p.steps = append(p.steps, s)
	}
	for output, result := range results {
		if result.base != operandBase+output {
			p.stores = append(p.stores, exchange{output, result.place})
			p.charge(1)
		}
	}
}
