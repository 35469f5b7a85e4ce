package jit

import "encoding/binary"

// Opcode is a vector instruction, by the fields of its VEX encoding.
type Opcode struct {
	// prefix is 1 for 66. table is 1 for 0F, 2 for 0F38 and 3 for 0F3A.
	prefix, table, code byte
	form                form
}

// form says where an instruction has its registers.
type form uint8

const (
	// ordinary has the result in reg, the last input in r/m, and any other in vvvv.
	ordinary form = iota
	// withImmediate is ordinary, with a byte after it.
	withImmediate
	// accumulating overwrites its first input, and has the other two in vvvv and r/m.
	accumulating
	// blending has its third input in the byte after it.
	blending
	// narrowing has the input in reg, the result in r/m, and a byte after it.
	narrowing
	// Shifts have the result in vvvv, the input in r/m, and their direction in reg.
	shiftingRight
	shiftingLeft
)

// The instructions that formulas use. AndNot clears the first input's bits in the second. PlusProduct and
// MinusProduct round once. Max and Min give their second input if either is NaN, or if the two are equal.
var (
	Sqrt         = Opcode{0, 1, 0x51, ordinary}
	And          = Opcode{0, 1, 0x54, ordinary}
	AndNot       = Opcode{0, 1, 0x55, ordinary}
	Or           = Opcode{0, 1, 0x56, ordinary}
	Xor          = Opcode{0, 1, 0x57, ordinary}
	Add          = Opcode{0, 1, 0x58, ordinary}
	Mul          = Opcode{0, 1, 0x59, ordinary}
	Sub          = Opcode{0, 1, 0x5c, ordinary}
	Min          = Opcode{0, 1, 0x5d, ordinary}
	Div          = Opcode{0, 1, 0x5e, ordinary}
	Max          = Opcode{0, 1, 0x5f, ordinary}
	PlusProduct  = Opcode{1, 2, 0xb8, accumulating}
	MinusProduct = Opcode{1, 2, 0xbc, accumulating}
)

var (
	moveIn          = Opcode{0, 1, 0x10, ordinary}      // VMOVUPS
	moveOut         = Opcode{0, 1, 0x11, ordinary}      // VMOVUPS
	moveQuadOut     = Opcode{1, 1, 0xd6, ordinary}      // VMOVQ
	broadcast       = Opcode{1, 2, 0x18, ordinary}      // VBROADCASTSS
	widenBytes      = Opcode{1, 2, 0x31, ordinary}      // VPMOVZXBD
	widenWords      = Opcode{1, 2, 0x33, ordinary}      // VPMOVZXWD
	packWords       = Opcode{1, 2, 0x2b, ordinary}      // VPACKUSDW
	packBytes       = Opcode{1, 1, 0x67, ordinary}      // VPACKUSWB
	upperHalf       = Opcode{1, 3, 0x39, narrowing}     // VEXTRACTI128
	fromHalves      = Opcode{1, 2, 0x13, ordinary}      // VCVTPH2PS
	toHalves        = Opcode{1, 3, 0x1d, narrowing}     // VCVTPS2PH
	compare         = Opcode{0, 1, 0xc2, withImmediate} // VCMPPS
	blend           = Opcode{1, 3, 0x4a, blending}      // VBLENDVPS
	greaterIntegers = Opcode{1, 1, 0x66, ordinary}      // VPCMPGTD
	addIntegers     = Opcode{1, 1, 0xfe, ordinary}      // VPADDD
	shiftRight      = Opcode{1, 1, 0x72, shiftingRight} // VPSRLD
	shiftLeft       = Opcode{1, 1, 0x72, shiftingLeft}  // VPSLLD
)

// The general registers that a routine gives a role. It leaves alone rsp, rbp, and r14, which is Go's g.
const (
	columnRegister  = 1 // rcx
	numbersRegister = 6 // rsi
	frameRegister   = 7 // rdi
)

var operandRegisters = [...]byte{0, 2, 3, 8, 9, 10, 11, 12, 13, 15}

// location is an instruction's r/m operand: a register, or memory.
type location struct {
	mode     addressing
	register byte
	// offset is a displacement, a place in the code, or the size of an element.
	offset int
}

type addressing uint8

const (
	inRegister addressing = iota
	// displaced is register + offset, inColumn register + offset × column, and inCode a literal.
	displaced
	inColumn
	inCode
)

func register(number byte) location { return location{register: number} }

func inFrame(offset uintptr) location { return location{displaced, frameRegister, int(offset)} }

// assembler collects machine code.
type assembler struct{ code []byte }

func (a *assembler) bytes(values ...byte) { a.code = append(a.code, values...) }

func (a *assembler) word(value int) { a.code = binary.LittleEndian.AppendUint32(a.code, uint32(value)) }

// operands emits ModRM, and what follows it. An instruction that reads a literal has no immediate.
func (a *assembler) operands(reg byte, rm location) {
	const hasSIB, relative = 4, 5
	reg, low := reg&7<<3, rm.register&7
	switch rm.mode {
	case inRegister:
		a.bytes(0xc0 | reg | low)
	case displaced:
		a.bytes(0x80|reg|hasSIB, hasSIB<<3|low)
		a.word(rm.offset)
	case inColumn:
		// The scales 1, 2 and 4 are 0, 1 and 2. A displacement of 0 lets r13 be the base.
		a.bytes(0x40|reg|hasSIB, byte(rm.offset/2)<<6|columnRegister<<3|low, 0)
	case inCode:
		a.bytes(reg | relative)
		a.word(rm.offset - len(a.code) - 4)
	}
}

// vector emits an instruction on 256 bits, or on 128 if isHalf is set.
func (a *assembler) vector(op Opcode, isHalf bool, reg, vvvv byte, rm location) {
	length := byte(4)
	if isHalf {
		length = 0
	}
	a.bytes(0xc4, ^(reg>>3<<7|rm.register>>3<<5)&0xe0|op.table, ^vvvv&15<<3|length|op.prefix, op.code)
	a.operands(reg, rm)
}

// The opcodes of instructions on general registers, which have the result in reg.
const (
	addQuad     = 0x03
	compareQuad = 0x3b
	moveQuad    = 0x8b
	xorQuad     = 0x33
	// These two have an operation in place of reg: 0 adds a byte that follows, and 1 decrements.
	withByte  = 0x83
	countQuad = 0xff
)

func (a *assembler) general(code, reg byte, rm location) {
	a.bytes(0x48|reg>>3<<2|rm.register>>3, code)
	a.operands(reg, rm)
}

// The conditions of a jump.
const (
	ifBelow   = 0x82
	ifNotZero = 0x85
)

func (a *assembler) jump(condition byte, target int) {
	a.bytes(0x0f, condition)
	a.word(target - len(a.code) - 4)
}

// finish emits VZEROUPPER, without which later SSE code would be slow, and RET.
func (a *assembler) finish() { a.bytes(0xc5, 0xf8, 0x77, 0xc3) }
