package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The functions here emit an instruction into a new register, with the operands in the order of
// arithmetic. The last operand may be in memory.

type vector = reg.VecVirtual

func value(x Op) vector {
	v := target.register()
	VMOVUPS(x, v)
	return v
}

func zero() vector {
	v := target.register()
	VXORPS(v, v, v)
	return v
}

func unaryOf(op instruction, x Op) vector {
	v := target.register()
	op(x, v)
	return v
}

func apply(op instruction, a vector, b Op) vector {
	v := target.register()
	op(b, a, v)
	pause()
	return v
}

// upperHalf returns a vector whose lower half is x's upper.
func upperHalf(x vector) vector {
	v := YMM()
	VEXTRACTI128(U8(1), x, v.AsX())
	return v
}

func and(a vector, b Op) vector    { return apply(VANDPS, a, b) }
func or(a vector, b Op) vector     { return apply(VORPS, a, b) }
func xor(a vector, b Op) vector    { return apply(VXORPS, a, b) }
func andNot(a vector, b Op) vector { return apply(VANDNPS, a, b) } // b without a's bits

// where takes yes where a comparison's mask is set, and no elsewhere.
func where(mask vector, yes Op, no vector) vector { return target.blend(mask, yes, no) }

// greaterQuads compares int64s.
func greaterQuads(a, b vector) vector { return target.greaterQuads(a, b) }

// whereTop is where for a mask that is only in each element's sign.
func (p *precision) whereTop(mask, yes, no vector) vector {
	return target.blendBySign(p, mask, yes, no)
}

func (p *precision) one() vector { return value(p.constant(1)) }

// The modes of VROUNDPS.
const (
	toNearestEven = iota
	downward
	upward
	towardZero
)

func (p *precision) round(x vector, mode uint8) vector { return target.round(p, x, mode) }

func (p *precision) add(a vector, b Op) vector { return apply(p.vadd, a, b) }
func (p *precision) sub(a vector, b Op) vector { return apply(p.vsub, a, b) }
func (p *precision) mul(a vector, b Op) vector { return apply(p.vmul, a, b) }
func (p *precision) div(a vector, b Op) vector { return apply(p.vdiv, a, b) }

// atMost and atLeast bound x, and keep a NaN: the instructions return their last operand for one.
func (p *precision) atMost(x vector, bound float64) vector {
	return apply(p.vmin, value(p.constant(bound)), x)
}

func (p *precision) atLeast(x vector, bound float64) vector {
	return apply(p.vmax, value(p.constant(bound)), x)
}

func (p *precision) abs(x vector) vector { return and(x, p.pattern(1<<(8*p.size-1)-1)) }

// plusProduct returns sum + a*b, and minusProduct sum - a*b, with one rounding.
func (p *precision) plusProduct(sum Op, a vector, b Op) vector {
	v := value(sum)
	p.vfmadd231(b, a, v)
	pause()
	return v
}

func (p *precision) minusProduct(sum Op, a vector, b Op) vector {
	v := value(sum)
	p.vfnmadd231(b, a, v)
	pause()
	return v
}

// polynomial evaluates coefficients, lowest power first.
func (p *precision) polynomial(x vector, coefficients []float64) vector {
	last := len(coefficients) - 1
	v := value(p.constant(coefficients[last]))
	for i := last - 1; i >= 0; i-- {
		p.vfmadd213(p.constant(coefficients[i]), x, v)
		pause()
	}
	return v
}

// The predicates of VCMPPS.
const (
	equal        = 0x00
	unordered    = 0x03
	notEqual     = 0x04
	less         = 0x11
	lessEqual    = 0x12
	notLess      = 0x15
	greaterEqual = 0x1d
	greater      = 0x1e
)

func (p *precision) compare(a vector, predicate uint8, b Op) vector {
	return target.compare(p, a, predicate, b)
}

var labels int

// begin starts a routine. Its labels are numbered afresh, so that a change to it leaves the others' text alone.
func begin(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	labels = 0
}

func newLabel(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// repeat emits a loop that runs body and takes step from count, until count is used up.
func repeat(count reg.Register, step int, body func()) {
	top := newLabel("repeat")
	Label(top)
	body()
	SUBQ(U8(step), count)
	JG(LabelRef(top))
}

// whileLeft emits a loop that runs body and takes step from count, as long as count has that much left.
func whileLeft(count reg.Register, step int, body func()) {
	top, done := newLabel("while"), newLabel("short")
	CMPQ(count, U32(step))
	JL(LabelRef(done))
	Label(top)
	body()
	SUBQ(U32(step), count)
	CMPQ(count, U32(step))
	JGE(LabelRef(top))
	Label(done)
}

// cursor is one vector's place in a sweep over arrays.
type cursor struct {
	offset reg.Register
	// slot counts the vectors of an unrolled step.
	slot int
	// mask is set for the partial vector at the end, whose other elements load as zeros.
	mask vector
}

func (c cursor) at(base reg.Register) Mem {
	return Mem{Base: base, Index: c.offset, Scale: 1, Disp: c.slot * target.bytes()}
}

func (c cursor) load(base reg.Register) vector {
	if c.mask == nil {
		return value(c.at(base))
	}
	return target.loadStart(c.at(base), c.mask)
}

func (c cursor) store(base reg.Register, v vector) {
	if c.mask == nil {
		VMOVUPS(v, c.at(base))
		return
	}
	storeStart(v, c.mask, c.at(base))
}

// storeStart stores the elements under a mask, which covers the start of v.
func storeStart(v, mask vector, to Mem) { target.storeStart(v, mask, to) }

// sweep is a walk over a number of bytes: by unrolled steps, by vectors, and then under a mask.
type sweep struct {
	length reg.Register
	mask   vector
	widths []int
	ends   []reg.Register
	// startsWide means that the walk begins with unrolled steps in AVX-512, where that is in use.
	startsWide bool
	// opening, if set, emits a walk of its own by whole vectors of AVX-512, which comes first.
	opening func(walk func(body func(cursor)))
}

// newSweep returns a sweep that may be walked many times.
func newSweep(length reg.Register, unroll int) sweep {
	s := singleSweep(length, unroll)
	s.mask = tailMask(length)
	return s
}

// singleSweep spends no register on the mask until it is needed.
func singleSweep(length reg.Register, unroll int) sweep {
	s := sweep{length: length, widths: []int{1}}
	if unroll > 1 {
		s.widths = []int{unroll, 1}
	}
	for _, width := range s.widths {
		s.ends = append(s.ends, s.endFor(width))
	}
	return s
}

// endFor returns the offset below which a step of so many vectors fits.
func (s sweep) endFor(width int) reg.Register {
	end := clone(s.length)
	SUBQ(U32(width*target.bytes()-1), end)
	return end
}

// widened is for a body that adds up elements. Given AVX-512's vectors, it must add their parts in AVX2's order.
func (s sweep) widened() sweep {
	s.startsWide = true
	return s
}

// after gives the sweep an opening, for a body whose totals differ between the sets.
func (s sweep) after(opening func(walk func(body func(cursor)))) sweep {
	s.opening = opening
	return s
}

// each emits the walk, with body for each vector.
func (s sweep) each(body func(cursor)) {
	s.steps(func(step []cursor) {
		for _, c := range step {
			body(c)
		}
	})
}

// steps emits the walk, with body for all the vectors of each step.
func (s sweep) steps(body func([]cursor)) {
	offset := GP64()
	XORQ(offset, offset)
	walk := func(width int, end reg.Register, body func([]cursor)) {
		top, done := newLabel("step"), newLabel("stepped")
		CMPQ(offset, end)
		JGE(LabelRef(done))
		Label(top)
		step := make([]cursor, width)
		for slot := range step {
			step[slot] = cursor{offset: offset, slot: slot}
		}
		body(step)
		ADDQ(U32(width*target.bytes()), offset)
		CMPQ(offset, end)
		JL(LabelRef(top))
		Label(done)
	}
	if s.startsWide {
		ifAVX512(func() { walk(s.widths[0], s.endFor(s.widths[0]), body) })
	}
	if s.opening != nil {
		ifAVX512(func() {
			s.opening(func(body func(cursor)) { walk(1, s.endFor(1), func(step []cursor) { body(step[0]) }) })
		})
	}
	for i, width := range s.widths {
		walk(width, s.ends[i], body)
	}
	done := newLabel("swept")
	CMPQ(offset, s.length)
	JGE(LabelRef(done))
	if s.mask == nil {
		s.mask = tailMask(s.length)
	}
	body([]cursor{{offset: offset, mask: s.mask}})
	Label(done)
}
