package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A vector holds complex numbers here, each real part before its imaginary one.

func (p *precision) fourier() {
	for _, radix := range []int{1, 2, 3, 4, 5, 7, 8} {
		if radix > 1 {
			p.pass(radix)
		}
		p.lastPass(radix)
	}
	p.oddButterflies()
	p.weigh()
	p.multiplyComplex()
	p.untangleRows()
	p.untangle()
	if p.size == 8 {
		p.transposePairs()
	}
}

// complexBytes loads a parameter that counts complex numbers, as a number of bytes.
func (p *precision) complexBytes(name string) reg.Register {
	count := p.bytes(name)
	ADDQ(count, count)
	return count
}

func (p *precision) swapParts(x vector) vector {
	return apply(choose(p, VPERMILPS, VPERMILPD), x, choose(p, U8(0b10_11_00_01), U8(0b01_01_01_01)))
}

// broadcastPair fills a vector with one complex number.
func (p *precision) broadcastPair(from Mem) vector {
	v := YMM()
	if p.size == 4 {
		VBROADCASTSD(from, v)
	} else {
		VBROADCASTF128(from, v)
	}
	return v
}

// spreadParts returns a vector with each number's real part twice, and one with its imaginary part.
func (p *precision) spreadParts(x vector) (re, im vector) {
	if p.size == 4 {
		return unaryOf(VMOVSLDUP, x), unaryOf(VMOVSHDUP, x)
	}
	return unaryOf(VMOVDDUP, x), apply(VUNPCKHPD, x, x)
}

// rotated multiplies x by the numbers whose parts are given.
func (p *precision) rotated(x, re, im vector) vector {
	v := p.mul(p.swapParts(x), im)
	choose(p, VFMADDSUB231PS, VFMADDSUB231PD)(re, x, v)
	return v
}

// twiddled multiplies x by one number in memory.
func (p *precision) twiddled(x vector, by Mem) vector {
	return p.rotated(x, unaryOf(p.vbroadcast, by), unaryOf(p.vbroadcast, by.Offset(p.size)))
}

func (p *precision) conjugate(x vector) vector {
	if p.size == 4 {
		return xor(x, double().signBit())
	}
	v := YMM()
	VBLENDPD(U8(0b1010), xor(x, p.signBit()), x, v)
	return v
}

// butterfly emits the transform of the vectors that load gives, and hands each result to emit once all are
// loaded. Signs turns a number with swapped parts into its product with the fourth root of unity.
func (p *precision) butterfly(radix int, signs vector, load func(int) vector, emit func(int, vector)) {
	turned := func(x vector) vector { return xor(p.swapParts(x), signs) }
	two := func(a, b vector) (vector, vector) { return p.add(a, b), p.sub(a, b) }
	four := func(first, step int) (x [4]vector) {
		evenSum, evenGap := two(load(first), load(first+2*step))
		oddSum, oddGap := two(load(first+step), load(first+3*step))
		x[0], x[2] = two(evenSum, oddSum)
		x[1], x[3] = two(evenGap, turned(oddGap))
		return x
	}
	emitPair := func(k, other int, a, b vector) {
		sum, gap := two(a, b)
		emit(k, sum)
		emit(other, gap)
	}
	switch radix {
	case 2:
		emitPair(0, 1, load(0), load(1))
	case 4:
		for k, x := range four(0, 1) {
			emit(k, x)
		}
	case 8:
		even, odd, root := four(0, 2), four(1, 2), p.constant(math.Sqrt(0.5))
		emitPair(0, 4, even[0], odd[0])
		emitPair(1, 5, even[1], p.mul(p.add(turned(odd[1]), odd[1]), root))
		emitPair(2, 6, even[2], turned(odd[2]))
		emitPair(3, 7, even[3], p.mul(p.sub(turned(odd[3]), odd[3]), root))
	default:
		first, sums, gaps := load(0), make([]vector, radix/2), make([]vector, radix/2)
		total := first
		for j := range sums {
			sums[j], gaps[j] = two(load(j+1), load(radix-1-j))
			gaps[j], total = turned(gaps[j]), p.add(total, sums[j])
		}
		emit(0, total)
		for k := 1; k <= radix/2; k++ {
			even, odd := first, vector(nil)
			for j := range sums {
				sin, cos := oddRoot((j+1)*k, radix)
				if even = p.plusProduct(even, sums[j], p.constant(cos)); j == 0 {
					odd = p.mul(gaps[j], p.constant(sin))
				} else {
					odd = p.plusProduct(odd, gaps[j], p.constant(sin))
				}
			}
			emitPair(k, radix-k, even, odd)
		}
	}
}

// oddRoot returns the sine and cosine of k turns over an odd radix, correctly rounded.
func oddRoot(k, radix int) (sin, cos float64) {
	roots := map[int][][2]float64{
		3: {{0.86602540378443864676, -0.5}},
		5: {{0.95105651629515357212, 0.30901699437494742410}, {0.58778525229247312917, -0.80901699437494742410}},
		7: {
			{0.78183148246802980871, 0.62348980185873353053}, {0.97492791218182360702, -0.22252093395631440429},
			{0.43388373911755812048, -0.90096886790241912624},
		},
	}[radix]
	if k %= radix; k > radix/2 {
		return -roots[radix-k-1][0], roots[radix-k-1][1]
	}
	return roots[k-1][0], roots[k-1][1]
}

// legs addresses a butterfly's vectors, which lie a step apart.
type legs struct{ step, threeSteps reg.Register }

func newLegs(step reg.Register) legs {
	l := legs{step, GP64()}
	LEAQ(Mem{Base: step, Index: step, Scale: 2}, l.threeSteps)
	return l
}

func (l legs) from(base reg.Register, radix int) func(int) Mem {
	bases := []reg.Register{base, GP64()}
	if radix > 4 {
		LEAQ(Mem{Base: base, Index: l.step, Scale: 4}, bases[1])
	}
	return func(j int) Mem {
		if j%4 == 3 {
			return stepped(bases[j/4], l.threeSteps, 1)
		}
		return stepped(bases[j/4], l.step, j%4)
	}
}

func (p *precision) pass(radix int) {
	p.function(fmt.Sprint("pass", radix, "x"), "func(blocks, count, width int, data, twiddles, signs *[2]T)")
	data, width, step, signs := integer("data"), p.complexBytes("width"), integer("count"), p.broadcastPair(Mem{Base: integer("signs")})
	IMULQ(width, step)
	l, rest := newLegs(step), GP64()
	IMUL3Q(U8(radix-1), step, rest)
	repeat(integer("blocks"), 1, func() {
		twiddles := integer("twiddles")
		repeat(integer("count"), 1, func() {
			repeat(clone(width), vectorBytes, func() {
				leg := l.from(data, radix)
				p.butterfly(radix, signs, func(j int) vector { return value(leg(j)) }, func(k int, x vector) {
					if k > 0 {
						x = p.twiddled(x, Mem{Base: twiddles, Disp: 2 * p.size * (k - 1)})
					}
					VMOVUPS(x, leg(k))
				})
				ADDQ(U8(vectorBytes), data)
			})
			ADDQ(U8(2*p.size*(radix-1)), twiddles)
		})
		ADDQ(rest, data)
	})
	finish()
}

func (p *precision) lastPass(radix int) {
	p.function(fmt.Sprint("lastPass", radix, "x"), "func(blocks, width int, out *[2]T, apart int, places *int32, in, signs *[2]T, scale T)")
	in, places, width, apart := integer("in"), integer("places"), p.complexBytes("width"), integer("apart")
	signs, scale := p.broadcastPair(Mem{Base: integer("signs")}), p.spreadParam("scale")
	IMULQ(width, apart)
	inLegs, outLegs := newLegs(width), newLegs(apart)
	repeat(integer("blocks"), 1, func() {
		out := GP64()
		MOVLQSX(Mem{Base: places}, out)
		IMULQ(width, out)
		ADDQ(integer("out"), out)
		repeat(clone(width), vectorBytes, func() {
			from, to := inLegs.from(in, radix), outLegs.from(out, radix)
			p.butterfly(radix, signs, func(j int) vector { return value(from(j)) }, func(k int, x vector) { VMOVUPS(p.mul(x, scale), to(k)) })
			ADDQ(U8(vectorBytes), in)
			ADDQ(U8(vectorBytes), out)
		})
		for range radix - 1 {
			ADDQ(width, in)
		}
		ADDQ(U8(4), places)
	})
	finish()
}

// oddButterflies loops where butterfly unrolls, and keeps the sums and gaps in memory.
func (p *precision) oddButterflies() {
	p.function("oddButterflies", "func(half, width int, data, roots, signs, spare *[2]T)")
	data, step, signs := integer("data"), p.complexBytes("width"), p.broadcastPair(Mem{Base: integer("signs")})
	span := integer("half")
	IMULQ(step, span)
	eachPair := func(body func(low, high Mem)) {
		low, high := GP64(), GP64()
		LEAQ(stepped(data, step, 1), low)
		LEAQ(stepped(data, span, 2), high)
		repeat(integer("half"), 1, func() {
			body(Mem{Base: low}, Mem{Base: high})
			ADDQ(step, low)
			SUBQ(step, high)
		})
	}
	repeat(clone(step), vectorBytes, func() {
		first, total, kept := value(Mem{Base: data}), value(Mem{Base: data}), integer("spare")
		eachPair(func(low, high Mem) {
			x := value(low)
			sum := p.add(x, high)
			VMOVUPS(sum, Mem{Base: kept})
			VMOVUPS(xor(p.swapParts(p.sub(x, high)), signs), Mem{Base: kept, Disp: vectorBytes})
			p.vadd(sum, total, total)
			ADDQ(U8(2*vectorBytes), kept)
		})
		VMOVUPS(total, Mem{Base: data})
		roots := integer("roots")
		eachPair(func(low, high Mem) {
			even, odd, next := value(first), zero(), integer("spare")
			repeat(integer("half"), 1, func() {
				p.vfmadd231(Mem{Base: next}, unaryOf(p.vbroadcast, Mem{Base: roots}), even)
				p.vfmadd231(Mem{Base: next, Disp: vectorBytes}, unaryOf(p.vbroadcast, Mem{Base: roots, Disp: p.size}), odd)
				ADDQ(U8(2*vectorBytes), next)
				ADDQ(U8(2*p.size), roots)
			})
			VMOVUPS(p.add(even, odd), low)
			VMOVUPS(p.sub(even, odd), high)
		})
		ADDQ(U8(vectorBytes), data)
	})
	finish()
}

func (p *precision) weigh() {
	p.function("weigh", "func(rows, width int, out, in, weights *[2]T)")
	out, in, weights, width := integer("out"), integer("in"), integer("weights"), p.complexBytes("width")
	repeat(integer("rows"), 1, func() {
		re, im := unaryOf(p.vbroadcast, Mem{Base: weights}), unaryOf(p.vbroadcast, Mem{Base: weights, Disp: p.size})
		repeat(clone(width), vectorBytes, func() {
			VMOVUPS(p.rotated(value(Mem{Base: in}), re, im), Mem{Base: out})
			ADDQ(U8(vectorBytes), in)
			ADDQ(U8(vectorBytes), out)
		})
		ADDQ(U8(2*p.size), weights)
	})
	finish()
}

func (p *precision) multiplyComplex() {
	p.function("multiplyComplex", "func(n int, out, a, b *[2]T)")
	out, a, b := integer("out"), integer("a"), integer("b")
	singleSweep(p.complexBytes("n"), 2).widened().each(func(c cursor) {
		x := c.load(a)
		re, im := p.spreadParts(c.load(b))
		v := target.subtractAndAdd(p, p.mul(x, re), p.mul(p.swapParts(x), im))
		if c.mask == nil && c.slot == 0 {
			target.willStore(c.at(out))
		}
		c.store(out, v)
	})
	finish()
}

// untangled is the step of simd.Fourier.Untangle, given the product with the weights.
func (p *precision) untangled(low, high vector, weighed func(vector) vector) (vector, vector) {
	high = p.conjugate(high)
	even, odd := p.add(low, high), weighed(p.sub(low, high))
	// Adding zero undoes the conjugation of a zero.
	return p.add(even, odd), p.add(p.conjugate(p.sub(even, odd)), zero())
}

func (p *precision) untangleRows() {
	p.function("untangleRows", "func(pairs, width int, low, high, weights *[2]T)")
	low, high, weights, width := integer("low"), integer("high"), integer("weights"), p.complexBytes("width")
	repeat(integer("pairs"), 1, func() {
		repeat(clone(width), vectorBytes, func() {
			x, y := p.untangled(value(Mem{Base: low}), value(Mem{Base: high}), func(v vector) vector { return p.twiddled(v, Mem{Base: weights}) })
			VMOVUPS(x, Mem{Base: low})
			VMOVUPS(y, Mem{Base: high})
			ADDQ(U8(vectorBytes), low)
			ADDQ(U8(vectorBytes), high)
		})
		SUBQ(width, high)
		SUBQ(width, high)
		ADDQ(U8(2*p.size), weights)
	})
	finish()
}

func (p *precision) untangle() {
	p.function("untangle", "func(n int, outLow, outHigh, low, high, weights *[2]T)")
	outLow, outHigh, low, high, weights := integer("outLow"), integer("outHigh"), integer("low"), integer("high"), integer("weights")
	reversed := func(x Op) vector {
		v := YMM()
		VPERMPD(choose(p, U8(0b00_01_10_11), U8(0b01_00_11_10)), x, v)
		return v
	}
	endingAt := func(last reg.Register) Mem { return Mem{Base: last, Disp: 2*p.size - vectorBytes} }
	repeat(p.complexBytes("n"), vectorBytes, func() {
		re, im := p.spreadParts(value(Mem{Base: weights}))
		x, y := p.untangled(value(Mem{Base: low}), reversed(endingAt(high)), func(v vector) vector { return p.rotated(v, re, im) })
		VMOVUPS(x, Mem{Base: outLow})
		VMOVUPS(reversed(y), endingAt(outHigh))
		for _, rising := range []reg.Register{outLow, low, weights} {
			ADDQ(U8(vectorBytes), rising)
		}
		SUBQ(U8(vectorBytes), outHigh)
		SUBQ(U8(vectorBytes), high)
	})
	finish()
}

// transposePairs emits a transpose of elements that are half a vector each, for sides of at least 2.
func (p *precision) transposePairs() {
	p.function("transposePairs", rowsSignature)
	out, outStep, in, inStep := integer("out"), p.bytes("outStep"), integer("in"), p.bytes("inStep")
	// Odd sides end with a square that overlaps the one before it.
	along := func(count reg.Register, first, second, firstStep, secondStep Op, body func()) {
		top, done := newLabel("squares"), newLabel("squared")
		move := func(op func(a, b Op)) {
			op(firstStep, first)
			op(secondStep, second)
		}
		Label(top)
		body()
		move(ADDQ)
		SUBQ(U8(2), count)
		JLE(LabelRef(done))
		CMPQ(count, U8(1))
		JE(LabelRef(top))
		move(ADDQ)
		JMP(LabelRef(top))
		Label(done)
	}
	const element = vectorBytes / 2
	along(integer("width"), out, in, U8(element), inStep, func() {
		to, from := clone(out), clone(in)
		along(integer("height"), to, from, outStep, U8(element), func() {
			VMOVUPS(halves(from, inStep, 0), Mem{Base: to})
			VMOVUPS(halves(from, inStep, element), stepped(to, outStep, 1))
		})
	})
	finish()
}
