package main

import (
	"cmp"
	"math"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// source loads as many elements of some size as a vector has totals.
type source struct {
	name string
	size int
	load func(Mem) vector
}

// folding keeps totals of some size.
type folding struct {
	name string
	size int
	into func(x, total vector)
	// neutral is nil for an extreme, which may take an element twice.
	neutral func() Op
	// chains is how many totals a row has, if not four. widens means that there are loops in AVX-512.
	chains int
	widens bool
	// tidy, if set, is applied to the results.
	tidy func(vector) vector
}

func loadedBy(op instruction) func(Mem) vector { return func(m Mem) vector { return unaryOf(op, m) } }

func zeroOperand() Op { return single().pattern(0) }

func inPlace(op instruction) func(x, total vector) {
	return func(x, total vector) { op(x, total, total) }
}

// then returns a source of a function of s's elements.
func (s source) then(name string, f func(vector) vector) source {
	return source{s.name + name, s.size, func(m Mem) vector { return f(s.load(m)) }}
}

func leaves() {
	floatLeaves()
	integerLeaves()
	scaleWidened()
	scanner("runningSingleSums", VADDSD)
	scanner("runningSingleProducts", VMULSD)
}

func floatLeaves() {
	brain := func(m Mem) vector { return apply(VPSLLD, unaryOf(VPMOVZXWD, m), U8(16)) }
	halves := []source{{"Half", 2, loadedBy(VCVTPH2PS)}, {"Brain", 2, brain}}
	singles := append([]source{{"Single", 4, loadedBy(VMOVUPS)}}, halves...)
	doubles := []source{{"Double", 8, loadedBy(VMOVUPS)}, {"Widened", 4, loadedBy(VCVTPS2PD)}}
	for i, p := range []*precision{single(), double()} {
		sum := folding{name: "sum", size: p.size, into: inPlace(p.vadd), neutral: zeroOperand, widens: true}
		for _, s := range [][]source{singles, doubles}[i] {
			sum.leaf(s)
			sum.leaf(s.then("Numbers", func(x vector) vector { return and(x, p.compare(x, equal, x)) }))
			sum.leaf(s.then("Squares", func(x vector) vector { return p.mul(x, x) }))
			if s.name != "Widened" {
				extremes(s, p.extremeFolding("min", p.vmin), p.extremeFolding("max", p.vmax))
				p.mixPicked(s)
			}
		}
	}
	for _, s := range doubles {
		one := func() Op { return double().constant(1) }
		folding{name: "product", size: 8, into: inPlace(VMULPD), neutral: one, chains: 8, widens: true}.leaf(s)
	}
}

func (p *precision) extremeFolding(name string, op instruction) folding {
	return folding{
		name: name, size: p.size,
		into: func(x, total vector) {
			// The instruction keeps a NaN in the total, and a set mask is itself a NaN.
			op(total, x, total)
			VORPS(p.compare(x, unordered, x), total, total)
		},
		tidy: func(x vector) vector { return where(p.compare(x, unordered, x), p.constant(math.NaN()), x) },
	}
}

func integerLeaves() {
	p, whole := single(), loadedBy(VMOVUPS)
	sum := folding{name: "sum", size: 4, into: inPlace(VPADDD), neutral: zeroOperand}
	sum.leaf(source{"Bool", 1, func(m Mem) vector { return apply(VPMINUD, unaryOf(VPMOVZXBD, m), p.pattern(1)) }})
	sum.leaf(source{"Uint8", 1, loadedBy(VPMOVZXBD)})
	sum.leaf(source{"Int8", 1, loadedBy(VPMOVSXBD)})
	sum.leaf(source{"Int16", 2, loadedBy(VPMOVSXWD)})
	sum.size, sum.into = 8, inPlace(VPADDQ)
	sum.leaf(source{"Int32", 4, loadedBy(VPMOVSXDQ)})
	sum.leaf(source{"Int64", 8, whole})

	for _, t := range []struct {
		source
		greater, lesser func(x, total vector)
	}{
		{source{"Uint8", 1, whole}, inPlace(VPMAXUB), inPlace(VPMINUB)},
		{source{"Int8", 1, whole}, inPlace(VPMAXSB), inPlace(VPMINSB)},
		{source{"Int16", 2, whole}, inPlace(VPMAXSW), inPlace(VPMINSW)},
		{source{"Int32", 4, whole}, inPlace(VPMAXSD), inPlace(VPMINSD)},
		{source{"Int64", 8, whole}, greaterInteger, lesserInteger},
	} {
		extremes(t.source, folding{name: "min", size: t.size, into: t.lesser}, folding{name: "max", size: t.size, into: t.greater})
	}
}

// extremes emits the leaves for the least and the greatest, and the Find of a simd.Bounds.
func extremes(s source, both ...folding) {
	for _, f := range both {
		f.leaf(s)
	}
	begin("bound"+s.name, "func(out, in uintptr, n int)")
	in, lanes, totals := integer("in"), vectorBytes/both[0].size, [2][]vector{}
	for i := range totals {
		for range 4 {
			totals[i] = append(totals[i], s.load(Mem{Base: in}))
		}
	}
	strips(integer("n"), lanes, nil, []int{4, 1}, func(column reg.Register, vectors int) {
		for k := range vectors {
			at := Mem{Base: in, Index: column, Scale: uint8(s.size), Disp: k * lanes * s.size}
			if k%2 == 0 {
				PREFETCHT0(at.Offset(1024))
			}
			x := s.load(at)
			for i, f := range both {
				f.into(x, totals[i][k])
			}
		}
	})
	out := integer("out")
	for i, f := range both {
		f.storeTotal(totals[i], Mem{Base: out, Disp: i * f.size})
	}
	finish()
}

func scaleWidened() {
	begin("scaleWidenedOf", "func(n int, out, in *float32, factor float64)")
	Pragma("noescape")
	out, in, factor := integer("out"), integer("in"), unaryOf(VBROADCASTSD, addressOf(Param("factor")))
	scaled := func(x Op) reg.Register {
		narrow := XMM()
		VCVTPD2PSY(apply(VMULPD, unaryOf(VCVTPS2PD, x), factor), narrow)
		return narrow
	}
	singleSweep(single().bytes("n"), 2).each(func(c cursor) {
		if c.mask == nil {
			PREFETCHT0(c.at(out).Offset(1024))
			VMOVUPS(scaled(c.at(in)), c.at(out))
			VMOVUPS(scaled(c.at(in).Offset(vectorBytes/2)), c.at(out).Offset(vectorBytes/2))
			return
		}
		x, result := c.load(in), YMM()
		VMOVUPS(scaled(x.AsX()), result.AsX())
		VINSERTF128(U8(1), scaled(upperHalf(x).AsX()), result, result)
		c.store(out, result)
	})
	finish()
}

// leaf emits the Fold of a simd.Leaf.
func (f folding) leaf(s source) {
	begin(f.name+s.name+"Leaf", "func(out, in uintptr, rowBytes, width, height int, down bool)")
	out, in, rowBytes, width, height := integer("out"), integer("in"), integer("rowBytes"), integer("width"), integer("height")
	down, columns := Load(Param("down"), GP8()), newLabel("columns")
	TESTB(down, down)
	JNZ(LabelRef(columns))
	if f.widens {
		// A shorter row doesn't repay the pairing of its totals.
		const leastSteps = 4
		short := newLabel("short")
		CMPQ(width, U32(leastSteps*f.unroll()*vectorBytes/f.size))
		JL(LabelRef(short))
		ifAVX512(func() {
			inSet(avx2{}, func() { f.eachRow(s, out, in, rowBytes, width, height, true) })
			finish()
		})
		Label(short)
	}
	f.eachRow(s, out, in, rowBytes, width, height, false)
	finish()
	Label(columns)
	var wide []int
	if f.widens {
		wide = []int{4}
	}
	strips(width, vectorBytes/f.size, wide, []int{4, 1}, func(column reg.Register, vectors int) {
		row, totals := GP64(), make([]vector, vectors)
		LEAQ(Mem{Base: in, Index: column, Scale: uint8(s.size)}, row)
		part := func(i int) vector { return s.load(Mem{Base: row, Disp: i * target.bytes() / f.size * s.size}) }
		for i := range totals {
			if f.neutral == nil {
				totals[i] = part(i)
			} else {
				totals[i] = value(f.neutral())
			}
		}
		repeat(clone(height), 1, func() {
			for i, total := range totals {
				f.into(part(i), total)
			}
			ADDQ(rowBytes, row)
		})
		for i, total := range totals {
			VMOVUPS(f.tidied(total), Mem{Base: out, Index: column, Scale: uint8(f.size), Disp: i * target.bytes()})
		}
	})
	finish()
}

func (f folding) unroll() int { return cmp.Or(f.chains, 4) }

func (f folding) tidied(x vector) vector {
	if f.tidy == nil {
		return x
	}
	return f.tidy(x)
}

// strips emits a walk over at least a vector's columns, in strips of some vectors: first those of AVX-512, if any are
// given, and then AVX2's, which have so many lanes. The last strip, of one vector, may overlap the one before it.
func strips(width reg.Register, lanes int, wide, narrow []int, body func(column reg.Register, vectors int)) {
	column, last, done := GP64(), GP64(), newLabel("stripped")
	walk := func(sizes []int) {
		for _, vectors := range sizes {
			top, next, columns := newLabel("strip"), newLabel("narrower"), vectors*lanes*target.bytes()/vectorBytes
			LEAQ(Mem{Base: width, Disp: -columns}, last)
			Label(top)
			CMPQ(column, width)
			JGE(LabelRef(done))
			if CMPQ(column, last); vectors == 1 {
				CMOVQGT(last, column)
			} else {
				JG(LabelRef(next))
			}
			body(column, vectors)
			ADDQ(U32(columns), column)
			JMP(LabelRef(top))
			if vectors > 1 {
				Label(next)
			}
		}
	}
	if XORQ(column, column); wide != nil {
		ifAVX512(func() { walk(wide) })
	}
	walk(narrow)
	Label(done)
}

// eachRow starts with a row's last vector, less what that shares with the whole vectors before it.
// If wide is set, its unrolled loop is in AVX-512.
func (f folding) eachRow(s source, out, in, rowBytes, width, height reg.Register, wide bool) {
	const line, ahead = 64, 1024
	lanes, unroll := vectorBytes/f.size, f.unroll()
	var shared vector
	if f.neutral != nil {
		missing := GP64()
		IMUL3Q(I32(-f.size), width, missing)
		shared = tailMask(missing)
	}
	last, step := GP64(), lanes*s.size
	LEAQ(Mem{Base: width, Disp: -lanes}, last)
	SHLQ(U8(bits.TrailingZeros(uint(s.size))), last)
	repeat(height, 1, func() {
		end, next := GP64(), clone(in)
		LEAQ(Mem{Base: in, Index: last, Scale: 1}, end)
		totals := []vector{s.load(Mem{Base: end})}
		start := Op(totals[0])
		if f.neutral != nil {
			totals[0], start = where(shared, f.neutral(), totals[0]), f.neutral()
		}
		for len(totals) < unroll {
			totals = append(totals, value(start))
		}
		for _, vectors := range []int{unroll, 1} {
			top, done, limit := newLabel("fold"), newLabel("folded"), GP64()
			LEAQ(Mem{Base: end, Disp: -(vectors - 1) * step}, limit)
			CMPQ(next, limit)
			JCC(LabelRef(done))
			loop := func(totals []vector) {
				Label(top)
				for i, total := range totals {
					offset := i * vectors * step / len(totals)
					if vectors > 1 && offset%line == 0 {
						PREFETCHT0(Mem{Base: next, Disp: ahead + offset})
					}
					f.into(s.load(Mem{Base: next, Disp: offset}), total)
				}
				ADDQ(U32(vectors*step), next)
				CMPQ(next, limit)
				JCS(LabelRef(top))
			}
			if wide && vectors > 1 {
				inSet(avx512{}, func() { inPairs(totals, loop) })
			} else {
				loop(totals[unroll-vectors:])
			}
			Label(done)
		}
		f.storeTotal(totals, Mem{Base: out})
		ADDQ(U8(f.size), out)
		ADDQ(rowBytes, in)
	})
}

// storeTotal folds all elements of some vectors, pairwise.
func (f folding) storeTotal(totals []vector, to Mem) {
	for len(totals) > 1 {
		f.into(totals[1], totals[0])
		totals = append(totals[2:], totals[0])
	}
	total := totals[0]
	f.into(upperHalf(total), total)
	for bytes := vectorBytes / 4; bytes >= f.size; bytes /= 2 {
		shifted := YMM()
		VPSRLDQ(U8(bytes), total, shifted)
		f.into(shifted, total)
	}
	switch x := f.tidied(total).AsX(); f.size {
	case 1:
		VPEXTRB(U8(0), x, to)
	case 2:
		VPEXTRW(U8(0), x, to)
	case 4:
		VMOVSS(x, to)
	default:
		VMOVSD(x, to)
	}
}

// mixPicked emits a simd.PickedMixer.
func (p *precision) mixPicked(s source) {
	begin("mixPicked"+s.name, "func(out, rows, weights uintptr, width, count int)")
	out, rows, weights, width, count := integer("out"), integer("rows"), integer("weights"), integer("width"), integer("count")
	lanes := vectorBytes / p.size
	strips(width, lanes, []int{8, 4}, []int{8, 4, 1}, func(column reg.Register, vectors int) {
		i, totals, top := GP64(), make([]vector, vectors), newLabel("pick")
		for k := range totals {
			totals[k] = zero()
		}
		XORQ(i, i)
		Label(top)
		row, weight := GP64(), unaryOf(p.vbroadcast, Mem{Base: weights, Index: i, Scale: uint8(p.size)})
		MOVQ(Mem{Base: rows, Index: i, Scale: 8}, row)
		for k, total := range totals {
			p.vfmadd231(s.load(Mem{Base: row, Index: column, Scale: uint8(s.size), Disp: k * target.bytes() / p.size * s.size}), weight, total)
		}
		INCQ(i)
		CMPQ(i, count)
		JL(LabelRef(top))
		for k, total := range totals {
			VMOVUPS(total, Mem{Base: out, Index: column, Scale: uint8(p.size), Disp: k * target.bytes()})
		}
	})
	finish()
}
