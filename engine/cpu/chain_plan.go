package cpu

import (
	"slices"

	"gotensor/engine/cpu/jit"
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
	f := &fused{tiles: t, inputs: len(chain.In), outputs: len(chain.Out), count: t.count()}
	if jit.IsAvailable() && t.tile.width%jit.Lanes == 0 {
		f.inlined = f.plan(chain, true)
	}
	if f.inlined == nil || t.Sizes[0]%jit.Lanes != 0 {
		f.looped = f.plan(chain, false)
	} else if f.bufferBytes == 0 && len(f.inlined.steps) == 1 && f.inlined.steps[0].routine != 0 {
		// One generated loop needs no buffer, so larger tiles save locating them.
		before := t.tile.area()
		t.enlarge()
		f.count, f.tileCost = t.count(), f.tileCost/before*t.tile.area()
	}
	return f
}

// plan returns nil if it is to inline, and can't.
func (f *fused) plan(chain *device.Chain, inlines bool) *program {
	p := planner{fused: f, program: new(program), inlines: inlines}
	f.tileCost = 0
	var values, results []*array
	for i, in := range chain.In {
		operand := f.outputs + i
		values = append(values, &array{place: place{base: operandBase + operand, dtype: in.DType}, scattered: !f.tiles.hasArrays(operand)})
	}
	for i := range chain.Links {
		values = append(values, p.link(&chain.Links[i], values))
	}
	for _, out := range chain.Out {
		results = append(results, values[out.Value])
	}
	p.writeDirectly(results)
	if inlines && !p.inline(results) {
		return nil
	}
	p.assignPlaces(results)
	return p.program
}

// planner turns a chain's links into operations on arrays, and then finds each array a place.
type planner struct {
	*fused
	*program
	inlines    bool
	operations []operation
	// lastInputRead is the last operation that may read an input's own memory.
	lastInputRead int
	// numbers counts those of the links so far.
	numbers int
}

// array is a tile's worth of one value, in one dtype.
type array struct {
	place
	// scattered marks an input whose tiles are not arrays, and which a loop can read only once it is loaded.
	scattered bool
	// A buffer that is loaded from an input, or filled with a number, gets its place when a step needs one.
	// original is that input, if a generated loop can read it where it lies.
	loadedFrom, original *array
	isConstant, isNumber bool
	number               int
	// temporary marks an array in a buffer that is free once operation lastRead has run.
	temporary, isInlined bool
	lastRead             int
	// forms holds the value in the other dtypes that it has been converted to.
	forms map[dtype.DType]*array
}

// operation is a step whose places are still to be chosen. Only a routine has several results.
type operation struct {
	loop    loop
	formula formula
	routine jit.Routine
	numbering
	in, out []*array
}

// link adds the operations that a Map would run, and returns their result.
func (p *planner) link(l *device.Link, values []*array) *array {
	if l.Kernel == device.KernelCopy {
		if l.In[0].Constant.Given() {
			return p.convert(p.constant(l.Result), l.Result)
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
	// A half type calculates in float32 here, as a generated loop does.
	common := l.Common
	if common.IsFloat() {
		common = common.Compute()
	}
	r := routineFor(l.Kernel, common, constants)
	o := operation{loop: r.loop, numbering: numbering{first: p.numbers}}
	if p.inlines {
		o.formula = formulaFor(l, r.compute)
	}
	for i, in := range l.In {
		switch {
		case !in.Constant.Given():
			o.in = append(o.in, p.as(p.as(values[in.Value], l.Common), r.compute))
		case r.takesNumbers && o.formula == nil:
			o.in, o.asNumbers = append(o.in, new(array)), o.asNumbers|1<<i
			p.numbers++
		default:
			o.in = append(o.in, p.constant(r.compute))
		}
	}
	o.paramsFrom, o.paramsTo = p.numbers, p.numbers+len(l.Params)
	p.numbers = o.paramsTo
	result := p.add(o, r.result, r.cost)
	if r.result != dtype.Bool {
		result = p.as(result, l.Common)
	}
	return p.as(result, l.Result)
}

// add appends an operation, and returns its result.
func (p *planner) add(o operation, d dtype.DType, cost int) *array {
	if slices.ContainsFunc(o.in, func(in *array) bool { return in.base >= operandBase || in.original != nil }) {
		p.lastInputRead = len(p.operations)
	}
	o.out = []*array{{place: place{base: bufferBase, dtype: d}, temporary: true, isInlined: o.formula != nil}}
	p.operations = append(p.operations, o)
	p.charge(cost)
	return o.out[0]
}

func (p *planner) charge(cost int) { p.tileCost += cost * p.tiles.tile.area() }

func (p *planner) convert(a *array, d dtype.DType) *array {
	o := operation{in: []*array{a}}
	if p.inlines {
		o.formula = conversionFormula(a.dtype, d)
	}
	return p.add(o, d, moveCost(d, a.dtype))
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
	case !a.scattered:
		a.forms[d] = p.convert(a, d)
	case p.isReadableInPlace(a) && d != a.dtype:
		a.forms[d] = p.as(p.as(a, a.dtype), d)
	default:
		a.forms[d] = &array{place: place{dtype: d}, loadedFrom: a}
		if p.charge(moveCost(d, a.dtype)); p.isReadableInPlace(a) {
			a.forms[d].original = a
		}
	}
	return a.forms[d]
}

// isReadableInPlace reports whether a generated loop can read a scattered input where it lies.
func (p *planner) isReadableInPlace(a *array) bool {
	operand := a.base - operandBase
	step := p.tiles.origins[operand].step
	return p.inlines && p.suitsRows(operand) && (step == 1 && jit.Holds(a.dtype) || step == 0 && a.dtype == dtype.Float32)
}

// constant returns an array that is filled with the next number.
func (p *planner) constant(d dtype.DType) *array {
	p.numbers++
	return &array{place: place{dtype: d}, isConstant: true, isNumber: d == dtype.Float32, number: p.numbers - 1}
}

// writeDirectly gives loops the outputs' own memory for their results. An output may be an input's memory,
// so a loop writes to it only if no later one reads those.
func (p *planner) writeDirectly(results []*array) {
	for _, o := range p.operations[p.lastInputRead:] {
		if output := slices.Index(results, o.out[0]); output >= 0 && o.formula == nil && p.tiles.hasArrays(output) {
			o.out[0].base, o.out[0].temporary = operandBase+output, false
		}
	}
}

func (p *planner) findLastReads(results []*array) {
	for index, o := range p.operations {
		for _, a := range slices.Concat(o.in, o.out) {
			a.lastRead = index
		}
	}
	for _, result := range results {
		result.lastRead = len(p.operations)
	}
}

func (p *planner) newBuffer(d dtype.DType) place {
	const line = 64
	buffer := place{bufferBase, uintptr(p.bufferBytes), d}
	p.bufferBytes += strides.CeilDiv(p.tiles.tile.area()*d.Size(), line) * line
	return buffer
}

// placeOf returns where a step finds an input.
func (p *planner) placeOf(a *array) place {
	if a.loadedFrom != nil {
		a.place = p.newBuffer(a.dtype)
		p.loads, a.loadedFrom = append(p.loads, exchange{a.loadedFrom.base - operandBase, a.place}), nil
	} else if a.isConstant {
		a.place, a.isConstant = p.newBuffer(a.dtype), false
		p.constants = append(p.constants, constantArray{a.number, a.place})
	}
	return a.place
}

// assignPlaces turns the operations into steps. It reuses the buffer that was freed last, which
// is the likeliest to be in the cache.
func (p *planner) assignPlaces(results []*array) {
	p.findLastReads(results)
	free := map[int][]uintptr{}
	release := func(arrays []*array, index int) {
		for _, a := range arrays {
			if a.temporary && a.lastRead == index {
				a.temporary, free[a.dtype.Size()] = false, append(free[a.dtype.Size()], a.offset)
			}
		}
	}
	for index, o := range p.operations {
		s := step{loop: o.loop, routine: o.routine, numbering: o.numbering}
		for _, in := range o.in {
			s.in = append(s.in, p.placeOf(in))
		}
		release(o.in, index)
		for _, out := range o.out {
			size := out.dtype.Size()
			switch last := len(free[size]) - 1; {
			case !out.temporary:
			case last >= 0:
				out.offset, free[size] = free[size][last], free[size][:last]
			default:
				out.place = p.newBuffer(out.dtype)
			}
			if s.out = out.place; o.routine != 0 {
				s.in = append(s.in, out.place)
			}
		}
		release(o.out, index)
		p.steps = append(p.steps, s)
	}
	for output, result := range results {
		if result.base != operandBase+output {
			p.stores = append(p.stores, exchange{output, result.place})
			p.charge(1)
		}
	}
}
