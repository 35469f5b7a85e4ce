package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// pointwise emits a simd.Pointwise that applies formula to the first few of a, b and c.
func (p *precision) pointwise(name string, inputs, unroll int, formula func(x []vector, s vector) vector) {
	p.function(name, "func(n int, out, a, b, c *T, s T)")
	out, s := integer("out"), YMM()
	p.vbroadcast(Load(Param("s"), XMM()), s)
	var bases []reg.Register
	for _, input := range []string{"a", "b", "c"}[:inputs] {
		bases = append(bases, integer(input))
	}
	newSweep(p.bytes("n"), unroll).each(func(c cursor) {
		var x []vector
		for _, base := range bases {
			x = append(x, c.load(base))
		}
		c.store(out, formula(x, s))
	})
	finish()
}

func (p *precision) unary(name string, formula func(vector) vector) {
	p.pointwise(name, 1, 1, func(x []vector, _ vector) vector { return formula(x[0]) })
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
	p.pointwise("lerp", 3, 1, func(x []vector, _ vector) vector {
		start, end, weight := x[0], x[1], x[2]
		near := p.compare(p.abs(weight), less, p.constant(0.5))
		share := where(near, weight, p.sub(weight, p.constant(1)))
		return p.plusProduct(where(near, start, end), share, p.sub(end, start))
	})
	p.pointwise("relu", 1, 4, func(x []vector, _ vector) vector { return apply(p.vmax, zero(), x[0]) })
	p.pointwise("gate", 2, 4, func(x []vector, s vector) vector {
		return andNot(p.compare(x[1], lessEqual, s), x[0])
	})
	p.unary("sqrt", func(x vector) vector { return unaryOf(p.vsqrt, x) })
}
