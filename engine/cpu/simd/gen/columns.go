package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// storage says how a vector of floats lies in memory.
type storage struct {
	name  string
	size  int
	load  func(in Mem) vector
	store func(out Mem, x vector)
}

func (p *precision) ownStorage() storage {
	return storage{"", p.size, func(in Mem) vector { return value(in) }, func(out Mem, x vector) { VMOVUPS(x, out) }}
}

func float16Storage() storage {
	return storage{
		"Float16", 2, func(in Mem) vector { return unaryOf(VCVTPH2PS, in) },
		func(out Mem, x vector) { VCVTPS2PH(U8(toNearestEven), x, out) },
	}
}

func bfloat16Storage() storage {
	p := single()
	return storage{
		"BFloat16", 2, func(in Mem) vector { return apply(p.vpsll, unaryOf(VPMOVZXWD, in), U8(16)) },
		func(out Mem, x vector) {
			odd := and(apply(p.vpsrl, x, U8(16)), p.pattern(1))
			rounded := apply(p.vpsrl, apply(p.vpadd, apply(p.vpadd, x, p.pattern(0x7fff)), odd), U8(16))
			target.storeLowHalves(where(p.compare(x, unordered, x), p.pattern(0x7fc0), rounded), out)
		},
	}
}

// columnSteps emits the simd.ColumnSteps of each dtype that p calculates for. They take whole vectors.
func (p *precision) columnSteps() {
	storages := []storage{p.ownStorage()}
	if p.size == 4 {
		storages = append(storages, float16Storage(), bfloat16Storage())
	}
	for _, s := range storages {
		var out, x, grad, a, b, c, d Mem
		step := func(name string, body func()) {
			p.function(name+s.name+"ColumnsIn", "func(n int, out, x, grad *byte, a, b, c, d *T)")
			var i reg.Register = GP64()
			at := func(name string, size int) Mem { return Mem{Base: integer(name), Index: i, Scale: uint8(size)} }
			out, x, grad = at("out", s.size), at("x", s.size), at("grad", s.size)
			a, b, c, d = at("a", p.size), at("b", p.size), at("c", p.size), at("d", p.size)
			XORQ(i, i)
			n := integer("n")
			widestFirst(func() {
				whileLeft(n, target.bytes()/p.size, func() {
					body()
					ADDQ(U8(target.bytes()/p.size), i)
				})
			})
			finish()
		}
		gap := func() vector { return p.sub(s.load(x), a) }
		step("sum", func() { VMOVUPS(p.add(s.load(x), b), b) })
		step("spread", func() {
			g := gap()
			VMOVUPS(p.plusProduct(b, g, g), b)
		})
		step("moments", func() {
			g, moment := s.load(grad), gap()
			VMOVUPS(p.add(g, b), b)
			VMOVUPS(p.plusProduct(c, g, moment), c)
		})
		step("rescale", func() { s.store(out, p.plusProduct(c, gap(), b)) })
		step("recentre", func() { s.store(out, p.plusProduct(p.plusProduct(c, gap(), b), s.load(grad), d)) })
	}
}
