package jit

import (
	"math/bits"
	"slices"
	"unsafe"

	"gotensor/engine/dtype"
)

// emitter writes one function's code, and gives each value a vector register for as long as it is needed.
type emitter struct {
	assembler
	*Function
	// lastUses holds the last operation that reads each value.
	lastUses []int
	// registers holds each value's, or none. A pinned value keeps its own for a whole row.
	registers []int
	pinned    []bool
	free      uint16
	isCrowded bool
}

const (
	noRegister = -1
	// mostPinned leaves registers enough for a short formula.
	mostPinned = 12
)

// assemble returns the literals and then the code, which begins at entry. It returns nil if the registers
// don't suffice.
func (f *Function) assemble() (code []byte, entry int) {
	if f.operands > MaxOperands {
		return nil, 0
	}
	lastUses := make([]int, len(f.body))
	for i, o := range f.body {
		for _, v := range o.in {
			lastUses[v] = i
		}
	}
	for pins := mostPinned; pins >= 0; pins -= 2 {
		e := emitter{Function: f, lastUses: lastUses, registers: slices.Repeat([]int{noRegister}, len(f.body)), free: 0xffff}
		e.pinned = make([]bool, len(f.body))
		if e.loops(pins); !e.isCrowded {
			return e.code, 4 * len(f.literals)
		}
	}
	return nil, 0
}

// loops emits the loop over the rows, around that over the columns.
func (e *emitter) loops(pins int) {
	var frame Frame
	operand := func(i int) uintptr { return unsafe.Offsetof(frame.Operands) + uintptr(i)*unsafe.Sizeof(Operand{}) }
	for _, bits := range e.literals {
		e.word(int(bits))
	}
	e.general(moveQuad, numbersRegister, inFrame(unsafe.Offsetof(frame.Numbers)))
	for i, r := range operandRegisters[:e.Function.operands] {
		e.general(moveQuad, r, inFrame(operand(i)))
	}
	pins = e.pin(pins, func(kind operationKind) bool { return kind < rowNumber })
	row := len(e.code)
	e.pin(pins, func(kind operationKind) bool { return kind == rowNumber })
	e.general(xorQuad, columnRegister, register(columnRegister))
	column := len(e.code)
	for i, o := range e.body {
		if o.kind >= store {
			e.emit(Value(i))
		}
	}
	e.general(withByte, 0, register(columnRegister))
	e.bytes(Lanes)
	e.general(compareQuad, columnRegister, inFrame(unsafe.Offsetof(frame.Width)))
	e.jump(ifBelow, column)
	for i, r := range operandRegisters[:e.Function.operands] {
		e.general(addQuad, r, inFrame(operand(i)+unsafe.Offsetof(frame.Operands[0].RowBytes)))
	}
	e.general(countQuad, 1, inFrame(unsafe.Offsetof(frame.Height)))
	e.jump(ifNotZero, row)
	e.finish()
}

// pin loads up to most values of the wanted kinds, and returns how many more it could have.
func (e *emitter) pin(most int, wanted func(operationKind) bool) int {
	for i, o := range e.body {
		if most > 0 && wanted(o.kind) {
			e.fetch(Value(i))
			e.pinned[i], most = true, most-1
		}
	}
	return most
}

func (e *emitter) take() byte {
	e.isCrowded = e.isCrowded || e.free == 0
	r := bits.TrailingZeros16(e.free) & 15
	e.free &^= 1 << r
	return byte(r)
}

var loadings = map[dtype.DType]Opcode{dtype.Float32: moveIn, dtype.Float16: fromHalves, dtype.BFloat16: widenWords, dtype.Bool: widenBytes}

// fetch returns a value's register. One that comes from memory is loaded only now.
func (e *emitter) fetch(v Value) byte {
	if e.registers[v] != noRegister {
		return byte(e.registers[v])
	}
	o, r := e.body[v], e.take()
	switch o.kind {
	case literal:
		e.vector(broadcast, false, r, 0, location{mode: inCode, offset: 4 * o.index})
	case number:
		e.vector(broadcast, false, r, 0, location{displaced, numbersRegister, 4 * o.index})
	case rowNumber:
		e.vector(broadcast, false, r, 0, location{displaced, operandRegisters[o.index], 0})
	default:
		e.vector(loadings[o.dtype], false, r, 0, o.elements())
	}
	e.registers[v] = int(r)
	return r
}

func (o operation) elements() location {
	return location{inColumn, operandRegisters[o.index], o.dtype.Size()}
}

// release frees the registers of the values that no later operation reads. A number is cheap to load again.
func (e *emitter) release(at Value, values []Value) {
	for _, v := range values {
		if e.registers[v] != noRegister && !e.pinned[v] && (e.lastUses[v] <= int(at) || e.body[v].kind <= rowNumber) {
			e.free, e.registers[v] = e.free|1<<e.registers[v], noRegister
		}
	}
}

func (e *emitter) emit(v Value) {
	o := e.body[v]
	if o.kind == store {
		e.loadAll(v)
	}
	in := make([]byte, len(o.in))
	for i, input := range o.in {
		in[i] = e.fetch(input)
	}
	switch {
	case o.kind == store:
		e.store(o, in[0])
		e.release(v, o.in)
	case o.opcode.form == accumulating:
		r := e.take()
		e.vector(moveIn, false, r, 0, register(in[0]))
		e.vector(o.opcode, false, r, in[1], register(in[2]))
		e.release(v, o.in)
		e.registers[v] = int(r)
	default:
		e.release(v, o.in)
		r := e.take()
		e.calculate(o, r, in)
		e.registers[v] = int(r)
	}
	e.release(v, []Value{v})
}

// loadAll fetches the arrays that are yet to be read, since a store may overwrite one.
func (e *emitter) loadAll(at Value) {
	for i, o := range e.body[:at] {
		if o.kind == load && e.lastUses[i] >= int(at) {
			e.fetch(Value(i))
		}
	}
}

func (e *emitter) calculate(o operation, r byte, in []byte) {
	const rightward, leftward = 2, 6
	switch op := o.opcode; {
	case op.form == shiftingRight:
		e.vector(op, false, rightward, r, register(in[0]))
	case op.form == shiftingLeft:
		e.vector(op, false, leftward, r, register(in[0]))
	case op.form == narrowing:
		e.vector(op, false, in[0], 0, register(r))
	case len(in) == 1:
		e.vector(op, false, r, 0, register(in[0]))
	default:
		e.vector(op, false, r, in[0], register(in[1]))
	}
	if o.opcode.form == blending {
		e.bytes(in[2] << 4)
	} else if o.opcode.form != ordinary {
		e.bytes(o.immediate)
	}
}

func (e *emitter) store(o operation, from byte) {
	const toNearestEven = 0
	switch o.dtype {
	case dtype.Float32:
		e.vector(moveOut, false, from, 0, o.elements())
	case dtype.Float16:
		e.vector(toHalves, false, from, 0, o.elements())
		e.bytes(toNearestEven)
	default:
		packed, write := e.take(), moveOut
		e.vector(upperHalf, false, from, 0, register(packed))
		e.bytes(1)
		e.vector(packWords, true, packed, from, register(packed))
		if o.dtype == dtype.Bool {
			e.vector(packBytes, true, packed, packed, register(packed))
			write = moveQuadOut
		}
		e.vector(write, true, packed, 0, o.elements())
		e.free |= 1 << packed
	}
}
