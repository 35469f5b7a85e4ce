package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
)

// spreadParam and storeResult avoid the SSE moves of avo's Load and Store, which are slow among AVX instructions.
func (p *precision) spreadParam(name string) vector {
	return unaryOf(p.vbroadcast, addressOf(Param(name)))
}

func (p *precision) storeResult(v vector, to gotypes.Component) {
	choose(p, VMOVSS, VMOVSD)(v.AsX(), addressOf(to))
}

func addressOf(c gotypes.Component) Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// factors emits the simd.Factors routines.
func (p *precision) factors() {
	p.function("rotate", "func(n int, x, y *T, c, s T)")
	x, y, cosine, sine := integer("x"), integer("y"), p.spreadParam("c"), p.spreadParam("s")
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		a, b := c.load(x), c.load(y)
		c.store(x, p.plusProduct(p.mul(a, cosine), b, sine))
		c.store(y, p.minusProduct(p.mul(b, cosine), a, sine))
	})
	finish()

	p.function("reflectThree", "func(n int, x, y, z *T, b, c, tau T)")
	x, y, z := integer("x"), integer("y"), integer("z")
	forY, forZ, tau := p.spreadParam("b"), p.spreadParam("c"), p.spreadParam("tau")
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		first, second, third := c.load(x), c.load(y), c.load(z)
		sum := p.mul(p.plusProduct(p.plusProduct(first, second, forY), third, forZ), tau)
		c.store(z, p.minusProduct(third, sum, forZ))
		c.store(y, p.minusProduct(second, sum, forY))
		c.store(x, p.sub(first, sum))
	})
	finish()

	p.function("gaps", "func(n int, out, x *T, origin, offset, squared T)")
	out, x, origin, offset, squared := integer("out"), integer("x"), p.spreadParam("origin"), p.spreadParam("offset"), p.spreadParam("squared")
	plain := p.sub(p.one(), squared)
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		// The product is rounded, as it is where the offset is 0.
		v := c.load(x)
		c.store(out, p.sub(p.mul(p.sub(v, origin), p.plusProduct(plain, p.add(v, origin), squared)), offset))
	})
	finish()

	p.function("poleSums", "func(n int, weights, poles *T, x T) (sum, slope T)")
	weights, poles, point, one, sum, slope := integer("weights"), integer("poles"), p.spreadParam("x"), p.one(), zero(), zero()
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		reciprocal := p.div(one, p.sub(c.load(poles), point))
		if c.mask != nil {
			reciprocal = and(reciprocal, c.mask)
		}
		term := p.mul(c.load(weights), reciprocal)
		p.vadd(term, sum, sum)
		p.vfmadd231(term, reciprocal, slope)
	})
	p.storeResult(p.across(p.vadd, sum), Return("sum"))
	p.storeResult(p.across(p.vadd, slope), Return("slope"))
	finish()

	if p.size == 8 {
		p.reflectRun()
	}
	p.substitute()
	p.complexFactors()
}

// reflectRun keeps the two rows that the next reflector shares in registers.
func (p *precision) reflectRun() {
	p.function("reflectRun", "func(n int, x *T, step, count int, reflectors *T, apart int)")
	rowStep, apart := p.bytes("step"), p.bytes("apart")
	singleSweep(p.bytes("n"), 4).steps(func(step []cursor) {
		done, ahead, reflector := integer("x"), integer("x"), integer("reflectors")
		var held [2][]vector
		for i := range held {
			for _, c := range step {
				held[i] = append(held[i], c.load(ahead))
			}
			ADDQ(rowStep, ahead)
		}
		repeat(integer("count"), 1, func() {
			part := func(i int) vector { return unaryOf(p.vbroadcast, Mem{Base: reflector, Disp: i * p.size}) }
			tau, forY, forZ := part(0), part(1), part(2)
			fromY, fromZ := p.mul(tau, forY), p.mul(tau, forZ)
			for i, c := range step {
				x, y, z := held[0][i], held[1][i], c.load(ahead)
				sum := p.plusProduct(x, z, forZ)
				p.vfmadd231(y, forY, sum)
				p.vfnmadd231(sum, tau, x)
				p.vfnmadd231(sum, fromY, y)
				p.vfnmadd231(sum, fromZ, z)
				c.store(done, x)
				VMOVUPS(y, x)
				VMOVUPS(z, y)
			}
			ADDQ(rowStep, done)
			ADDQ(rowStep, ahead)
			ADDQ(apart, reflector)
		})
		for _, row := range held {
			for i, c := range step {
				c.store(done, row[i])
			}
			ADDQ(rowStep, done)
		}
	})
	finish()
}

func (p *precision) complexFactors() {
	// A product with i*im is one of the swapped parts with (-im, im).
	turner := func() vector {
		v := zero()
		choose(p, VADDSUBPS, VADDSUBPD)(p.spreadParam("im"), v, v)
		return v
	}
	swapped := func(x vector) vector {
		v := YMM()
		choose(p, VPERMILPS, VPERMILPD)(choose(p, U8(0b10110001), U8(0b0101)), x, v)
		return v
	}

	p.function("addComplex", "func(n int, y, x *T, re, im T)")
	y, x, re, im := integer("y"), integer("x"), p.spreadParam("re"), turner()
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		v := c.load(x)
		c.store(y, p.plusProduct(p.plusProduct(c.load(y), v, re), swapped(v), im))
	})
	finish()

	p.function("rotateComplex", "func(n int, x, y *T, c, re, im T)")
	x, y, cosine, re, im := integer("x"), integer("y"), p.spreadParam("c"), p.spreadParam("re"), turner()
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		a, b := c.load(x), c.load(y)
		c.store(x, p.plusProduct(p.plusProduct(p.mul(a, cosine), b, re), swapped(b), im))
		c.store(y, p.plusProduct(p.minusProduct(p.mul(b, cosine), a, re), swapped(a), im))
	})
	finish()

	p.function("dotComplex", "func(n int, x, y *T) (re, im T)")
	x, y, alike, crossed := integer("x"), integer("y"), zeros(), zeros()
	singleSweep(p.bytes("n"), len(alike)).each(func(c cursor) {
		a, b := c.load(x), c.load(y)
		p.vfmadd231(a, b, alike[c.slot])
		p.vfmadd231(a, swapped(b), crossed[c.slot])
	})
	// The swap brings the imaginary parts' products to the even places, which are the ones to be subtracted.
	signed := zero()
	choose(p, VADDSUBPS, VADDSUBPD)(swapped(p.add(p.add(alike[0], alike[1]), p.add(alike[2], alike[3]))), signed, signed)
	p.storeResult(p.across(p.vadd, signed), Return("re"))
	p.storeResult(p.across(p.vadd, crossed...), Return("im"))
	finish()
}

func (p *precision) substitute() {
	p.function("substitute", "func(n, width int, x *T, xStep int, a *T, aRowStep, aColumnStep int, unit bool)")
	xStep, aRowStep, aColumnStep := p.bytes("xStep"), p.bytes("aRowStep"), p.bytes("aColumnStep")
	newSweep(p.bytes("width"), 6).steps(func(step []cursor) {
		row, factors := integer("x"), integer("a")
		repeat(integer("n"), 1, func() {
			totals := make([]vector, len(step))
			for i, c := range step {
				totals[i] = c.load(row)
			}
			solved, factor, top, done, store := integer("x"), clone(factors), newLabel("terms"), newLabel("summed"), newLabel("store")
			CMPQ(solved, row)
			JE(LabelRef(done))
			Label(top)
			weight := unaryOf(p.vbroadcast, Mem{Base: factor})
			for i, c := range step {
				p.vfnmadd231(c.load(solved), weight, totals[i])
			}
			ADDQ(aColumnStep, factor)
			ADDQ(xStep, solved)
			CMPQ(solved, row)
			JNE(LabelRef(top))
			Label(done)
			unit := Load(Param("unit"), GP32())
			TESTL(unit, unit)
			JNZ(LabelRef(store))
			diagonal := unaryOf(p.vbroadcast, Mem{Base: factor})
			for _, total := range totals {
				p.vdiv(diagonal, total, total)
			}
			Label(store)
			for i, c := range step {
				c.store(row, totals[i])
			}
			ADDQ(xStep, row)
			ADDQ(aRowStep, factors)
		})
	})
	finish()
}
