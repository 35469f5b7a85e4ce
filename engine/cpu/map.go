package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Map(c *device.Context, m *device.Map) {
	if m.Kernel == device.KernelCopy {
		copyMap(c, m)
		return
	}
	if m.Common == dtype.Float32 && m.Dense > 0 && m.Dense <= fewElements && mapUsual(m) || mapBinary(c, m) {
		return
	}
	var constants inputSet
	for i := range m.In {
		if m.In[i].Constant.Given() {
			constants |= 1 << i
		}
	}
	p := launch{m, routineFor(m.Kernel, m.Common, constants)}
	if loops[m.Kernel].lengthy && max(m.Dense, strides.Count(m.Out.Shape)) > fewLengthy {
		p.runWatched(c)
		return
	}
	if p.isDirect() {
		if m.Dense <= fewElements && (constants == 0 || p.takesNumbers) {
			p.runWhole()
			return
		}
		pool.For(c, directMap{p}, m.Dense, p.cost)
		return
	}
	t := tileMap(m)
	defer t.release()
	if rows, ok := (tiledMap{p, t}).byRows(); ok {
		pool.For(c, rows, t.count(), t.tile.area()*p.cost)
		return
	}
	p.widenInRegisters()
	pool.For(c, tiledMap{p, t}, t.count(), t.tile.area()*(p.cost+1))
}

// widenInRegisters takes a loop that reads its first input and writes its result in a half type, if the launch has one.
// That is how a normalisation applies float32 statistics.
func (p *launch) widenInRegisters() {
	d := p.Out.DType
	if p.Kernel != device.KernelCentreAndScale || p.Common != dtype.Float32 || p.takesNumbers || p.In[0].DType != d ||
		d != dtype.Float16 && d != dtype.BFloat16 {
		return
	}
	rescale := simd.ColumnStepsFor[float32](d).Rescale
	p.result, p.widensFirst, p.loop = d, true, func(b block) {
		x, centre := (*byte)(b.in[0]), (*float32)(b.in[1])
		rescale(b.n, (*byte)(b.out), x, x, centre, (*float32)(b.in[2]), (*float32)(b.in[3]), centre)
	}
}

// mapUsual is a short way through Map for a few dense float32 elements. It reports whether it could take m.
func mapUsual(m *device.Map) bool {
	var b block
	var constants inputSet
	for i := range m.In {
		switch in := &m.In[i]; {
		case in.Constant.Given():
			b.numbers[i], constants = in.Constant.Float(), constants|1<<i
		case in.DType == dtype.Float32:
			b.in[i] = device.Pointer(in.Addr)
		default:
			return false
		}
	}
	if int(constants) >= len(usualRoutines[0]) || loops[m.Kernel].lengthy {
		return false
	}
	r := &usualRoutines[m.Kernel][constants]
	if r.loop == nil || r.result != m.Out.DType || constants != 0 && !r.takesNumbers {
		return false
	}
	b.n, b.out, b.params = m.Dense, device.Pointer(m.Out.Addr), m.Params
	r.loop(b)
	return true
}

// fewLengthy is how many elements of a lengthy kernel end soon enough, whatever they are.
const fewLengthy = 128

func (p launch) runWatched(c *device.Context) {
	t := tileMap(p.Map)
	defer t.release()
	pool.Watched(c, tiledMap{p, t}, t.count(), t.tile.area()*p.cost)
}

// adjacent holds the strides of a vector without gaps.
var adjacent = []int{1}

func tileMap(m *device.Map) *tiling {
	t := newTiling()
	shape, steps := m.Out.Shape, m.Out.Strides
	if m.Dense > 0 {
		t.shape = append(t.shape[:0], m.Dense)
		shape, steps = t.shape, adjacent
	}
	t.add(m.Out.Addr, m.Out.DType, steps)
	for i := range m.In {
		switch in := &m.In[i]; {
		case in.Constant.Given():
			t.add(0, dtype.None, broadcast[:])
		case m.Dense > 0:
			t.add(in.Addr, in.DType, adjacent)
		default:
			t.add(in.Addr, in.DType, in.Strides)
		}
	}
	t.planAnyOrder(shape)
	return t
}

// launch is a Map with its routine.
type launch struct {
	*device.Map
	routine
}

// newBlock returns a block with the parameters, and the constants if the loop takes them as numbers.
func (p *launch) newBlock() block {
	b := block{params: p.Params}
	for i := 0; p.takesNumbers && i < len(p.In); i++ {
		b.numbers[i] = p.In[i].Constant.Float()
	}
	return b
}

// isDirect reports whether the loop can run on the operands' own memory.
func (p *launch) isDirect() bool {
	if p.Dense == 0 || p.Out.DType != p.result || p.Common != p.compute {
		return false
	}
	for i := range p.In {
		if in := &p.In[i]; in.DType != p.compute && !in.Constant.Given() {
			return false
		}
	}
	return true
}

// runWhole runs a direct launch in one call, if its loop takes any constants as numbers.
func (p *launch) runWhole() {
	b := block{n: p.Dense, out: device.Pointer(p.Out.Addr), params: p.Params}
	for i := range p.In {
		if in := &p.In[i]; in.Constant.Given() {
			b.numbers[i] = in.Constant.Float()
		} else {
			b.in[i] = device.Pointer(in.Addr)
		}
	}
	p.loop(b)
}

// spread writes n copies of a constant to a buffer.
func spread(constant dtype.Scalar, d dtype.DType, buffer uintptr, n int) {
	constant.Store(d, device.Pointer(buffer))
	move(packed(buffer, d, n), grid{addr: buffer, dtype: d}, extent{n, 1})
}

// directMap is the job of a launch that needs no conversion. An item is an element.
type directMap struct{ launch }

func (j directMap) Run(from, to int) {
	b := j.newBlock()
	b.n, b.out = to-from, device.Pointer(advance(j.Out.Addr, j.result, from))
	for i := range j.In {
		if !j.In[i].Constant.Given() {
			b.in[i] = device.Pointer(advance(j.In[i].Addr, j.compute, from))
		} else if !j.takesNumbers {
			j.runWithConstants(from, to)
			return
		}
	}
	j.loop(b)
}

func (j *directMap) runWithConstants(from, to int) {
	b := block{n: min(to-from, 2*tileArea/min(j.compute.Size(), 4)), params: j.Params}
	buffers := newScratch(len(j.In) * b.n * j.compute.Size())
	defer buffers.free()
	for i := range j.In {
		if constant := j.In[i].Constant; constant.Given() {
			buffer := advance(buffers.addr, j.compute, i*b.n)
			spread(constant, j.compute, buffer, b.n)
			b.in[i] = device.Pointer(buffer)
		}
	}
	for ; from < to; from += b.n {
		b.n, b.out = min(b.n, to-from), device.Pointer(advance(j.Out.Addr, j.result, from))
		for i := range j.In {
			if !j.In[i].Constant.Given() {
				b.in[i] = device.Pointer(advance(j.In[i].Addr, j.compute, from))
			}
		}
		j.loop(b)
	}
}

// tiledMap is the job of any other launch. An item is a tile.
type tiledMap struct {
	launch
	tiles *tiling
}

func (j tiledMap) Run(from, to int) {
	// Each input has a buffer, then the result has one, and one is spare.
	count := len(j.In) + 2
	buffers := newScratch(count * j.tiles.tile.area() * 8)
	defer buffers.free()
	results, spare := buffers.part(count-2, count), buffers.part(count-1, count)

	b := j.newBlock()
	for i := range j.In {
		if constant := j.In[i].Constant; constant.Given() && !j.takesNumbers {
			spread(constant, j.compute, buffers.part(i, count), j.tiles.tile.area())
			b.in[i] = device.Pointer(buffers.part(i, count))
		}
	}
	// A broadcast input shows the same tile again and again, which its buffer then still holds.
	var held [device.MaxInputs]piece
	var grids [1 + device.MaxInputs]grid
	via := j.resultRounding()
	for tile := from; tile < to; tile++ {
		e := j.tiles.locate(tile, grids[:])
		for i, in := range grids[1 : 1+len(j.In)] {
			switch wanted := (piece{in.addr, e}); {
			case j.In[i].Constant.Given() || held[i] == wanted:
			case i == 0 && j.widensFirst:
				if held[i] = wanted; !in.isArrayOf(in.dtype, e) {
					move(packed(buffers.addr, in.dtype, e.width), in, e)
					in.addr = buffers.addr
				}
				b.in[i] = device.Pointer(in.addr)
			case j.Common == j.compute && in.isArrayOf(j.compute, e):
				held[i], b.in[i] = wanted, device.Pointer(in.addr)
			default:
				buffer := buffers.part(i, count)
				moveThrough(packed(buffer, j.compute, e.width), in, e, j.inputRounding(in.dtype), spare)
				held[i], b.in[i] = wanted, device.Pointer(buffer)
			}
		}
		out := grids[0]
		if b.n = e.area(); via == j.result && out.isArrayOf(j.result, e) {
			b.out = device.Pointer(out.addr)
			j.loop(b)
			continue
		}
		b.out = device.Pointer(results)
		j.loop(b)
		moveThrough(out, packed(results, j.result, e.width), e, via, spare)
	}
}

// inputRounding returns the dtype that an input passes through on its way to the loop. A mask is exact in any.
func (p *launch) inputRounding(d dtype.DType) dtype.DType {
	if d == dtype.Bool {
		return d
	}
	return p.Common
}

// resultRounding returns the dtype that a result passes through on its way to Out.
func (p *launch) resultRounding() dtype.DType {
	if p.result == dtype.Bool || p.widensFirst {
		return p.result
	}
	return p.Common
}
