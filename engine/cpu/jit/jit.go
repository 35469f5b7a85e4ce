// Package jit turns a formula over float32 vectors into an AVX2 loop at run time. The values between its
// operations then stay in registers, where separate loops would store and load each of them.
//
// It is not a promised package.
package jit

import (
	"math"
	"slices"

	"gotensor/engine/dtype"
)

// Lanes is the number of elements in a vector. A loop's width must be a multiple of it.
const Lanes = 8

// MaxOperands is the most arrays and row numbers in one function, since each takes a register.
const MaxOperands = len(operandRegisters)

// Value is a vector that a function has computed. A bool is a mask of all ones or all zeros, and a half is
// the float32 that equals it.
type Value int

// Function is a loop's body in the making. The zero Function is ready.
type Function struct {
	body     []operation
	operands int
	literals []uint32
}

// operation computes the value whose number is its place in the body.
type operation struct {
	kind      operationKind
	opcode    Opcode
	in        []Value
	immediate byte
	// index numbers an operand, a number or a literal.
	index int
	dtype dtype.DType
}

type operationKind uint8

const (
	// The first three are the same for all elements of a row.
	literal operationKind = iota
	number
	rowNumber
	load
	store
	instruction
)

func (f *Function) add(o operation) Value {
	f.body = append(f.body, o)
	return Value(len(f.body) - 1)
}

func (f *Function) addOperand(o operation) Value {
	o.index, f.operands = f.operands, f.operands+1
	return f.add(o)
}

// Holds reports whether a function can load and store a dtype.
func Holds(d dtype.DType) bool {
	return d == dtype.Float32 || d == dtype.BFloat16 || d == dtype.Float16 || d == dtype.Bool
}

// Load reads the next operand, whose rows are arrays.
func (f *Function) Load(d dtype.DType) Value {
	v := f.addOperand(operation{kind: load, dtype: d})
	switch d {
	case dtype.Bool:
		return f.Apply(greaterIntegers, v, f.Bits(0))
	case dtype.BFloat16:
		return f.shift(shiftLeft, v, 16)
	default:
		return v
	}
}

// RowNumber reads the next operand, which has one float32 for each row.
func (f *Function) RowNumber() Value { return f.addOperand(operation{kind: rowNumber}) }

// Store writes the next operand, whose rows are arrays. The value must be one of the dtype's.
func (f *Function) Store(d dtype.DType, v Value) {
	switch d {
	case dtype.Bool:
		v = f.shift(shiftRight, v, 31)
	case dtype.BFloat16:
		v = f.shift(shiftRight, v, 16)
	default:
	}
	f.addOperand(operation{kind: store, dtype: d, in: []Value{v}})
}

// Number returns one of the numbers that come with a run.
func (f *Function) Number(index int) Value { return f.add(operation{kind: number, index: index}) }

// Constant returns a number that is part of the code.
func (f *Function) Constant(value float32) Value { return f.Bits(math.Float32bits(value)) }

// Bits is Constant for a pattern of bits.
func (f *Function) Bits(bits uint32) Value {
	if known := slices.IndexFunc(f.body, func(o operation) bool { return o.kind == literal && f.literals[o.index] == bits }); known >= 0 {
		return Value(known)
	}
	f.literals = append(f.literals, bits)
	return f.add(operation{kind: literal, index: len(f.literals) - 1})
}

// Apply runs an instruction, on inputs in the order of Intel's manual.
func (f *Function) Apply(opcode Opcode, in ...Value) Value {
	return f.add(operation{kind: instruction, opcode: opcode, in: in})
}

func (f *Function) applyWith(opcode Opcode, immediate byte, in ...Value) Value {
	return f.add(operation{kind: instruction, opcode: opcode, immediate: immediate, in: in})
}

func (f *Function) shift(opcode Opcode, v Value, bits byte) Value {
	return f.applyWith(opcode, bits, v)
}

// Predicate is a comparison. Only NotEqual and Unordered hold for NaN.
type Predicate byte

// The predicates, as VCMPPS numbers them.
const (
	Equal        Predicate = 0x00
	Unordered    Predicate = 0x03
	NotEqual     Predicate = 0x04
	Less         Predicate = 0x11
	LessEqual    Predicate = 0x12
	GreaterEqual Predicate = 0x1d
	Greater      Predicate = 0x1e
)

// Compare returns a mask.
func (f *Function) Compare(a Value, p Predicate, b Value) Value {
	return f.applyWith(compare, byte(p), a, b)
}

// Where takes yes where a mask is set, and no elsewhere.
func (f *Function) Where(mask, yes, no Value) Value { return f.Apply(blend, no, yes, mask) }

// Convert returns a value of one dtype as the nearest one of another.
func (f *Function) Convert(v Value, from, to dtype.DType) Value {
	switch {
	case from == to:
		return v
	case from == dtype.Bool:
		return f.Apply(And, v, f.Constant(1))
	case to == dtype.Bool:
		return f.Compare(v, NotEqual, f.Bits(0))
	case to == dtype.Float16:
		return f.Apply(fromHalves, f.Apply(toHalves, v))
	case to == dtype.BFloat16:
		// Adding just under half a unit, and the last bit that is kept, rounds ties to even.
		odd := f.Apply(And, f.shift(shiftRight, v, 16), f.Bits(1))
		rounded := f.Apply(And, f.Apply(addIntegers, f.Apply(addIntegers, v, f.Bits(0x7fff)), odd), f.Bits(0xffff0000))
		return f.Where(f.Compare(v, Unordered, v), f.Bits(0x7fc00000), rounded)
	}
	return v
}

// Frame is what a routine runs on. A run overwrites Height.
type Frame struct {
	Width, Height int
	Numbers       *float32
	Operands      [MaxOperands]Operand
}

// Operand is the address of an operand's first row, and the distance to the next.
type Operand struct{ Addr, RowBytes uintptr }

// Routine is the address of a function's loop.
type Routine uintptr

// Fits reports whether the registers suffice for the function.
func (f *Function) Fits() bool {
	code, _ := f.assemble()
	return code != nil
}

// Compile returns the routine of a function that fits, or 0 if none can be had.
func (f *Function) Compile() Routine { return install(f.assemble()) }
