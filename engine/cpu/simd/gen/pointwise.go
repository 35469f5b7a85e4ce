package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// number loads a parameter into every element.
func (p *precision) number(name string) vector {
	parameter, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return unaryOf(p.vbroadcast, parameter.Addr)
}

// elementwise emits the loop that sets out from the first few of a, b and c, so many vectors at a time.
func (p *precision) elementwise(inputs, unroll int, formula func(x []vector) vector) {
	out := integer("out")
	var bases []reg.Register
	for _, input := range []string{"a", "b", "c"}[:inputs] {
		bases = append(bases, integer(input))
	}
	if target.bytes() > vectorBytes {
		unroll = []int{1: 2, 2: 3, 3: 6, 4: 4}[unroll] // More registers hide more latency, which the shortest formulas lack.
	}
	singleSweep(p.bytes("n"), unroll).steps(func(step []cursor) {
		interleave(len(step), func(i int) {
			var x []vector
			for _, base := range bases {
				x = append(x, step[i].load(base))
			}
			if step[i].mask == nil && len(step) == unroll && i*target.bytes()%64 == 0 {
				target.willStore(step[i].at(out))
			}
			step[i].store(out, formula(x))
		})
	})
	finish()
}

// pointwise emits a simd.Pointwise.
func (p *precision) pointwise(name string, inputs, unroll int, formula func(x []vector, s vector) vector) {
	p.function(name, "func(n int, out, a, b, c *T, s T)")
	inEachSet(func() {
		s := p.number("s")
		p.elementwise(inputs, unroll, func(x []vector) vector { return formula(x, s) })
	})
}

func (p *precision) unary(name string, unroll int, formula func(vector) vector) {
	p.pointwise(name, 1, unroll, func(x []vector, _ vector) vector { return formula(x[0]) })
}

func (p *precision) binary(name string, unroll int, formula func(a, b vector) vector) {
	p.pointwise(name, 2, unroll, func(x []vector, _ vector) vector { return formula(x[0], x[1]) })
}

// parametric emits a simd.Parametric.
func (p *precision) parametric(name string, unroll int, formula func(a vector, s, t, u Op) vector) {
	p.function(name, "func(n int, out, a *T, s, t, u T)")
	inEachSet(func() {
		s, t, u := setAside(p.number("s")), setAside(p.number("t")), setAside(p.number("u"))
		p.elementwise(1, unroll, func(x []vector) vector { return formula(x[0], s, t, u) })
	})
}

// setAside moves a vector to the stack in AVX2, which is short of registers.
func setAside(v vector) Op {
	if target.bytes() > vectorBytes {
		return v
	}
	slot := AllocLocal(vectorBytes)
	VMOVUPS(v, slot)
	return slot
}

// maximum and minimum give NaN if either is NaN, and b if the two are equal.
func (p *precision) maximum(a vector, b Op) vector {
	return where(p.compare(a, unordered, a), a, apply(p.vmax, a, b))
}
func (p *precision) minimum(a vector, b Op) vector {
	return where(p.compare(a, unordered, a), a, apply(p.vmin, a, b))
}

// lerp measures from the nearer end.
func (p *precision) lerp(start, end, weight vector) vector {
	near := p.compare(p.abs(weight), less, p.constant(0.5))
	share := where(near, weight, p.sub(weight, p.constant(1)))
	return p.plusProduct(where(near, start, end), share, p.sub(end, start))
}

func (p *precision) arithmetic() {
	p.pointwise("add", 2, 4, func(x []vector, s vector) vector { return p.plusProduct(x[0], s, x[1]) })
	p.pointwise("mul", 2, 4, func(x []vector, _ vector) vector { return p.mul(x[0], x[1]) })
	p.pointwise("div", 2, 1, func(x []vector, _ vector) vector { return p.div(x[0], x[1]) })
	p.pointwise("shift", 1, 4, func(x []vector, s vector) vector { return p.add(x[0], s) })
	p.pointwise("scale", 1, 4, func(x []vector, s vector) vector { return p.mul(x[0], s) })
	p.pointwise("addCMul", 3, 1, func(x []vector, s vector) vector {
		return p.plusProduct(x[0], p.mul(s, x[1]), x[2])
	})
	p.pointwise("addCDiv", 3, 1, func(x []vector, s vector) vector {
		return p.add(x[0], p.div(p.mul(s, x[1]), x[2]))
	})
	p.pointwise("lerp", 3, 1, func(x []vector, _ vector) vector { return p.lerp(x[0], x[1], x[2]) })
	p.pointwise("relu", 1, 4, func(x []vector, _ vector) vector { return apply(p.vmax, zero(), x[0]) })
	p.pointwise("gate", 2, 4, func(x []vector, s vector) vector {
		return andNot(p.compare(x[1], lessEqual, s), x[0])
	})
	p.unary("sqrt", 1, func(x vector) vector { return unaryOf(p.vsqrt, x) })
	p.unary("rsqrt", 1, func(x vector) vector { return p.div(p.one(), unaryOf(p.vsqrt, x)) })
	p.unary("cube", 4, func(x vector) vector { return p.mul(p.mul(x, x), x) })
	p.unary("inverseSquare", 4, func(x vector) vector {
		// The quotient's residual makes up for its rounding, unless the square is not finite.
		r := p.div(p.one(), x)
		lost := p.mul(p.minusProduct(p.constant(1), r, x), p.mul(r, p.add(r, r)))
		return p.plusProduct(and(lost, p.compare(p.abs(lost), less, p.constant(math.Inf(1)))), r, r)
	})
	p.pairs()
	p.pointwise("divBy", 1, 1, func(x []vector, s vector) vector { return p.div(x[0], s) })
	p.pointwise("divInto", 1, 1, func(x []vector, s vector) vector { return p.div(s, x[0]) })
	p.parametric("addProduct", 4, func(a vector, s, t, _ Op) vector { return p.plusProduct(a, value(s), t) })
	p.parametric("affine", 4, func(a vector, s, t, _ Op) vector { return p.plusProduct(t, a, s) })
	p.binary("squaredGap", 2, func(a, b vector) vector {
		gap := p.sub(a, b)
		return p.mul(gap, gap)
	})
}

// selections emits the routines that need no rounding.
func (p *precision) selections() {
	p.unary("neg", 4, func(x vector) vector { return xor(x, p.signBit()) })
	p.unary("abs", 4, p.abs)
	p.unary("sign", 2, func(x vector) vector {
		return and(or(and(x, p.signBit()), p.constant(1)), p.compare(p.abs(x), greater, zero()))
	})
	for mode, name := range []string{toNearestEven: "round", downward: "floor", upward: "ceil", towardZero: "trunc"} {
		p.unary(name, 2, func(x vector) vector { return p.round(x, uint8(mode)) })
	}
	p.binary("maximum", 2, func(a, b vector) vector { return p.maximum(a, b) })
	p.binary("minimum", 2, func(a, b vector) vector { return p.minimum(a, b) })
	p.parametric("clamp", 2, func(a vector, low, high, _ Op) vector { return p.minimum(p.maximum(a, low), high) })
	p.pointwise("choose", 3, 2, func(x []vector, _ vector) vector { return where(p.compare(x[0], notEqual, zero()), x[1], x[2]) })
}
