package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// pairedProducts emits simd.Paired, which needs AVX-512's subset BF16.
func pairedProducts() {
	p := single()
	p.vfmadd231 = addPairProducts
	p.function("pairedStrip", stripSignature)
	inSet(avx512{}, func() { p.stripBody(p.vfmadd231) })
	p.function("pairedGathered", gatheredSignature)
	inSet(avx512{}, func() { p.gathered(panelBytes, false) })
	p.function("pairedPanels", panelsSignature)
	p.gatheredPanels()
	floatingFactor("Paired", p, 4, func(from Mem) vector { return value(from) }).dots()

	begin("pairedRows", "func(n int, out *float32, even, odd *uint16)")
	Pragma("noescape")
	inSet(avx512{}, func() {
		out, even, odd := integer("out"), integer("even"), integer("odd")
		singleSweep(p.bytes("n"), 1).each(func(c cursor) {
			widen := func(row reg.Register) vector {
				v, from := ZMM(), Mem{Base: row}
				if c.mask == nil {
					VPMOVZXWD(from, v)
				} else {
					VPMOVZXWD_Z(from, maskBits(c.mask), v)
				}
				ADDQ(U8(target.bytes()/2), row)
				return v
			}
			c.store(out, or(widen(even), apply(VPSLLD, widen(odd), U8(16))))
		})
		finish()
	})
}

// addPairProducts takes two vectors of bfloat16 pairs, and the totals to which it adds their products.
func addPairProducts(operands ...Op) {
	Instruction(&ir.Instruction{Opcode: "VDPBF16PS", Operands: operands, Inputs: operands, Outputs: operands[2:]})
}

// encodePairProducts rewrites that instruction as bytes in the finished file, since Go's assembler lacks it.
// Its encoding is EVEX.F3.0F38.W0 52 /r.
func encodePairProducts() error {
	path := flag.Lookup("out").Value.String()
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	pattern := regexp.MustCompile(`VDPBF16PS +([YZ])(\d+), [YZ](\d+), [YZ](\d+)`)
	return os.WriteFile(path, pattern.ReplaceAllFunc(text, func(line []byte) []byte {
		fields := pattern.FindSubmatch(line)
		number := func(i int) int {
			n, _ := strconv.Atoi(string(fields[i]))
			return n
		}
		rm, vvvv, r, length := number(2), number(3), number(4), map[string]int{"Y": 1, "Z": 2}[string(fields[1])]
		// The prefix holds the registers' upper bits, inverted.
		first := ^r>>3&1<<7 | ^rm>>3&3<<5 | ^r>>4&1<<4 | 0b0010
		second, third := ^vvvv&15<<3|0b110, length<<5|^vvvv>>4&1<<3
		return fmt.Appendf(nil, "LONG $0x%02x%02x%02x62; WORD $0x%02x52 // %s", third, second, first, 0xc0|r&7<<3|rm&7, line)
	}), 0o600)
}
