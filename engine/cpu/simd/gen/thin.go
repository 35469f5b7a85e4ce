package main

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// thinWidth is how many columns, or vectors of a row, a thin product's tile has.
const thinWidth = 4

// factor describes the elements of a thin product's second factor, and the type that they are summed in.
type factor struct {
	name, sum      string
	size, sumSize  int
	rows           int
	load           func(Mem) vector
	broadcast, add instruction
	addNeighbours  func(b, a, sums Op)
	addProduct     func(a, b, total vector)
}

func floatingFactor(name string, p *precision, size int, load func(Mem) vector) factor {
	return factor{name, fmt.Sprint("float", 8*p.size), size, p.size, 3, load, p.vbroadcast, p.vadd, choose(p, VHADDPS, VHADDPD),
		func(a, b, total vector) { p.vfmadd231(a, b, total) }}
}

func thinProducts() {
	plain := func(from Mem) vector { return value(from) }
	// The product needs a register of its own, so a tile has fewer rows.
	whole := func(name string, size, sumSize int, load func(Mem) vector, broadcast, add, multiply instruction, addNeighbours func(b, a, sums Op)) factor {
		return factor{name, fmt.Sprint("int", 8*sumSize), size, sumSize, 2, load, broadcast, add, addNeighbours,
			func(a, b, total vector) { add(apply(multiply, a, b), total, total) }}
	}
	// One shuffle moves eight halves to the tops of their lanes, and leaves the multipliers' ports free.
	toTops := GLOBL("halvesToTops", RODATA|NOPTR)
	for lane := range 8 {
		DATA(4*lane, U32(0x01008080+lane*0x02020000))
	}
	for _, f := range []factor{
		floatingFactor("Float32", single(), 4, plain),
		floatingFactor("Float64", double(), 8, plain),
		floatingFactor("Float16", single(), 2, func(from Mem) vector { return unaryOf(VCVTPH2PS, from) }),
		floatingFactor("BFloat16", single(), 2, func(from Mem) vector {
			if target.bytes() > vectorBytes {
				return bfloat16Storage().load(from)
			}
			v := YMM()
			VBROADCASTI128(from, v)
			return apply(VPSHUFB, v, toTops)
		}),
		whole("Int32", 4, 4, plain, VPBROADCASTD, VPADDD, VPMULLD, VPHADDD),
		whole("Int16", 2, 2, plain, VPBROADCASTW, VPADDW, VPMULLW, VPHADDW),
		whole("Int8", 1, 2, func(from Mem) vector { return unaryOf(VPMOVSXBW, from) }, VPBROADCASTW, VPADDW, VPMULLW, VPHADDW),
	} {
		f.dots()
		f.mixes()
	}
}

func (f factor) isFloating() bool { return strings.HasPrefix(f.sum, "float") }

func (f factor) lanes() int { return vectorBytes / f.sumSize }

func (f factor) sumBytes(name string) reg.Register {
	count := integer(name)
	SHLQ(U8(bits.TrailingZeros(uint(f.sumSize))), count)
	return count
}

// eachGroup emits a loop that takes groups of most to least rows of a, until fewer are left. A row of a tile's totals
// is thinWidth of AVX2's vectors.
func eachGroup(left, a, aStep reg.Register, most, least int, tile func(totals [][]vector)) {
	for rows := most; rows >= least; rows-- {
		top, fewer := newLabel("group"), newLabel("fewer")
		Label(top)
		CMPQ(left, U8(rows))
		JL(LabelRef(fewer))
		totals := make([][]vector, rows)
		for r := range totals {
			for range thinWidth * vectorBytes / target.bytes() {
				totals[r] = append(totals[r], zero())
			}
		}
		tile(totals)
		for range rows {
			ADDQ(aStep, a)
		}
		SUBQ(U8(rows), left)
		JMP(LabelRef(top))
		Label(fewer)
	}
}

// multiply adds the product of each of a's vectors with each of b's to its total. It holds the fewer in registers.
func (f factor) multiply(totals [][]vector, a, b func(int) vector) {
	load := func(count int, each func(int) vector) (held []vector) {
		for i := range count {
			held = append(held, each(i))
		}
		return held
	}
	if columns := len(totals[0]); columns < len(totals) {
		held := load(columns, b)
		for r, row := range totals {
			x := a(r)
			for column, total := range row {
				f.addProduct(x, held[column], total)
			}
		}
		return
	}
	held := load(len(totals), a)
	for column := range totals[0] {
		x := b(column)
		for r, row := range totals {
			f.addProduct(held[r], x, row[column])
		}
	}
}

// stepped returns the address that lies 0, 1 or 2 steps after base.
func stepped(base, step reg.Register, steps int) Mem {
	if steps == 0 {
		return Mem{Base: base}
	}
	return Mem{Base: base, Index: step, Scale: uint8(steps)}
}

func (f factor) dots() {
	begin("thinDots"+f.name, fmt.Sprintf("func(rows, depth int, totals, a *%s, aStep int, b *byte, bStep, ahead, pace int)", f.sum))
	Pragma("noescape")
	// A window onto zeros and then ones keeps the last lanes of a vector.
	lastLanes := GLOBL("lastLanes"+f.name, RODATA|NOPTR)
	for offset := 0; offset < 2*vectorBytes; offset += 8 {
		DATA(offset, U64(uint64(offset/vectorBytes)*math.MaxUint64))
	}
	out, a, aStep, bStep, ahead, pace := integer("totals"), integer("a"), f.sumBytes("aStep"), integer("bStep"), integer("ahead"), integer("pace")
	ADDQ(integer("b"), ahead)
	threeSteps := GP64()
	LEAQ(Mem{Base: bStep, Index: bStep, Scale: 2}, threeSteps)
	column := func(base reg.Register, i int) Mem {
		if i == 3 {
			return stepped(base, threeSteps, 1)
		}
		return stepped(base, bStep, i)
	}
	// In AVX-512 a vector holds two columns, so that each is still summed in the same lanes.
	tile := func(totals [][]vector) {
		x, y, left := newSpaced(clone(a), len(totals), func() reg.Register { return aStep }), integer("b"), integer("depth")
		step := func(slot int, masked func(vector) vector) {
			f.multiply(totals, func(r int) vector { return masked(repeated(x.at(r).Offset(slot * vectorBytes))) }, func(i int) vector {
				return masked(joined(func(part int) vector {
					return f.load(column(y, i*thinWidth/len(totals[0])+part).Offset(slot * f.lanes() * f.size))
				}))
			})
		}
		for _, unroll := range []int{2, 1} {
			top, done := newLabel("dots"), newLabel("dotted")
			CMPQ(left, U8(unroll*f.lanes()))
			JL(LabelRef(done))
			alignLoop()
			Label(top)
			for slot := range unroll {
				step(slot, func(v vector) vector { return v })
			}
			for i := range thinWidth {
				PREFETCHT0(column(ahead, i))
			}
			ADDQ(pace, ahead)
			x.advance(U8(unroll * vectorBytes))
			ADDQ(U8(unroll*f.lanes()*f.size), y)
			SUBQ(U8(unroll*f.lanes()), left)
			CMPQ(left, U8(unroll*f.lanes()))
			JGE(LabelRef(top))
			Label(done)
		}
		// The last vector overlaps the one before it. Both sides are masked, since zero times infinity is NaN.
		whole, mask := newLabel("whole"), GP64()
		TESTQ(left, left)
		JZ(LabelRef(whole))
		for _, base := range x.bases {
			LEAQ(Mem{Base: base, Index: left, Scale: uint8(f.sumSize)}, base)
		}
		LEAQ(Mem{Base: y, Index: left, Scale: uint8(f.size)}, y)
		LEAQ(lastLanes, mask)
		step(-1, func(v vector) vector {
			window := Mem{Base: mask, Index: left, Scale: uint8(f.sumSize)}
			if target.bytes() == vectorBytes {
				return and(v, window) // No register is free.
			}
			return and(v, repeated(window))
		})
		Label(whole)
		for _, row := range totals {
			columns := parts(row...)
			inSet(avx2{}, func() { f.addAcross(columns, Mem{Base: out}) })
			ADDQ(U8(thinWidth*f.sumSize), out)
		}
	}
	left := integer("rows")
	// Joining columns pays only for more rows than AVX2 takes at once.
	if f.isFloating() {
		ifAVX512(func() { eachGroup(left, a, aStep, 2*f.rows, f.rows+1, tile) })
	}
	eachGroup(left, a, aStep, f.rows, 1, tile)
	finish()
}

// addAcross adds the sum of each vector's lanes to an element in memory.
func (f factor) addAcross(v []vector, to Mem) {
	neighbours := func(ops ...Op) { f.addNeighbours(ops[0], ops[1], ops[2]) }
	first, second := apply(neighbours, v[0], v[1]), apply(neighbours, v[2], v[3])
	if f.sumSize == 8 {
		lower, upper := YMM(), YMM()
		VPERM2F128(U8(0x20), second, first, lower)
		VPERM2F128(U8(0x31), second, first, upper)
		VMOVUPS(apply(f.add, apply(f.add, lower, upper), to), to)
		return
	}
	sums, before := apply(neighbours, first, second), XMM()
	upper := YMM()
	VPERM2F128(U8(1), sums, sums, upper)
	sums = apply(f.add, sums, upper)
	move := func(from, to Op) { VMOVUPS(from, to) }
	if f.sumSize == 2 {
		sums, move = apply(neighbours, sums, sums), VMOVQ
	}
	move(to, before)
	f.add(before, sums.AsX(), before)
	move(before, to)
}

func (f factor) mixes() {
	begin("thinMixes"+f.name, fmt.Sprintf("func(rows, depth, tiles int, totals, a *%s, aStep int, b *byte, bStep int)", f.sum))
	Pragma("noescape")
	const line, tilesAhead = 64, 2
	out, aStep, b, bStep, tileBytes := integer("totals"), f.sumBytes("aStep"), integer("b"), integer("bStep"), thinWidth*f.lanes()*f.size
	repeat(integer("tiles"), 1, func() {
		a, left := integer("a"), integer("rows")
		tile := func(totals [][]vector) {
			x, y, depth := newSpaced(clone(a), len(totals), func() reg.Register { return aStep }), clone(b), integer("depth")
			alignLoop()
			repeat(depth, 1, func() {
				f.multiply(totals, func(r int) vector { return unaryOf(f.broadcast, x.at(r)) },
					func(i int) vector { return f.load(Mem{Base: y, Disp: i * tileBytes / len(totals[0])}) })
				for offset := 0; offset < tileBytes; offset += line {
					PREFETCHT0(Mem{Base: y, Disp: tilesAhead*tileBytes + offset})
				}
				x.advance(U8(f.sumSize))
				ADDQ(bStep, y)
			})
			for _, row := range totals {
				for i, total := range row {
					to := Mem{Base: out, Disp: i * target.bytes()}
					VMOVUPS(apply(f.add, total, to), to)
				}
				ADDQ(U32(thinWidth*vectorBytes), out)
			}
		}
		if f.isFloating() {
			ifAVX512(func() { eachGroup(left, a, aStep, 2*f.rows, 1, tile) })
		}
		eachGroup(left, a, aStep, f.rows, 1, tile)
		ADDQ(U32(tileBytes), b)
	})
	finish()
}
