package cpu

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// routine is the best loop for a launch. It reads arrays of compute, and writes one of result.
type routine struct {
	loop            loop
	compute, result dtype.DType
	// takesNumbers means that the inputs that were named as numbers come in block.numbers.
	takesNumbers bool
	// widensFirst means that the loop reads its first input as an array of result.
	widensFirst bool
	cost        int
}

// inputSet has a bit for each input.
type inputSet uint8

// numbered names a kernel, and those of its inputs that have one value for all elements.
type numbered struct {
	kernel  device.Kernel
	numbers inputSet
}

// fastLoops holds what a kernel has beyond its loopSet.
var fastLoops [len(loops)]struct {
	// vectors is indexed by the type of the elements that a loop reads.
	vectors [dtype.Float64 + 1]vectorLoop
	logic   loop
	// withNumbers is indexed by an inputSet, and then as vectors is.
	withNumbers *[1 << device.MaxInputs][dtype.Float64 + 1]loop
}

func addNumberLoop(key numbered, d dtype.DType, l loop) {
	fast := &fastLoops[key.kernel]
	if fast.withNumbers == nil {
		fast.withNumbers = new([1 << device.MaxInputs][dtype.Float64 + 1]loop)
	}
	fast.withNumbers[key.numbers][d] = l
}

func init() {
	for i := range simd.Formulas {
		f := &simd.Formulas[i]
		if f.DType.IsComplex() {
			complexFormulas[complexKey{f.Kernel, f.DType}] = vectorLoop{complexFormulaLoop(f), f.Cost}
		} else if l := formulaLoop(f, loops[f.Kernel].forCommon(f.DType)); f.Numbers != 0 {
			addNumberLoop(numbered{f.Kernel, inputSet(f.Numbers)}, f.DType, l)
		} else {
			fastLoops[f.Kernel].vectors[f.DType] = vectorLoop{l, f.Cost}
		}
	}
	for kernel, v := range vectorLoops[float32]() {
		fastLoops[kernel].vectors[dtype.Float32] = v
	}
	for kernel, v := range vectorLoops[float64]() {
		fastLoops[kernel].vectors[dtype.Float64] = vectorLoop{v.loop, 2 * v.cost}
	}
	for kernel, logic := range logicLoops() {
		fastLoops[kernel].logic = logic
	}
	for key, withNumbers := range numberLoops[float32]() {
		addNumberLoop(key, dtype.Float32, withNumbers)
	}
	for key, withNumbers := range numberLoops[float64]() {
		addNumberLoop(key, dtype.Float64, withNumbers)
	}
	for kernel := range device.Kernel(len(loops)) {
		for numbers := range inputSet(len(usualRoutines[kernel])) {
			if loops[kernel].float32 != nil {
				usualRoutines[kernel][numbers] = chooseRoutine(kernel, dtype.Float32, numbers)
			}
		}
	}
}

// usualRoutines holds the float32 routines with at most one of the first two inputs as a number, to spare
// small calls the choosing.
var usualRoutines [len(loops)][3]routine

func routineFor(kernel device.Kernel, common dtype.DType, numbers inputSet) routine {
	if common == dtype.Float32 && int(numbers) < len(usualRoutines[0]) && usualRoutines[kernel][numbers].loop != nil {
		return usualRoutines[kernel][numbers]
	}
	return chooseRoutine(kernel, common, numbers)
}

// signless lists the kernels that give the same bits for uint64 elements as for int64 ones.
var signless = []device.Kernel{
	device.KernelAdd, device.KernelSub, device.KernelMul, device.KernelAddcmul, device.KernelNeg, device.KernelEq, device.KernelNe,
	device.KernelBitwiseNot, device.KernelBitwiseAnd, device.KernelBitwiseOr, device.KernelBitwiseXor, device.KernelChoose,
	device.KernelLogicalNot, device.KernelLogicalAnd, device.KernelLogicalOr, device.KernelLogicalXor,
}

func chooseRoutine(kernel device.Kernel, common dtype.DType, numbers inputSet) routine {
	set, fast := &loops[kernel], &fastLoops[kernel]
	// A constant is converted to the compute type, which need not leave it 0 or 1.
	if common == dtype.Bool && fast.logic != nil && numbers == 0 {
		return routine{loop: fast.logic, compute: dtype.Bool, result: dtype.Bool, cost: 1}
	}
	// Many of the generated loops call a function for each element.
	r := routine{loop: set.forCommon(common), compute: common.Compute(), cost: 2 * pool.ScalarCost}
	takesNumbers := func(d dtype.DType) bool { return fast.withNumbers != nil && fast.withNumbers[numbers][d] != nil }
	// A number is not rounded to a half type.
	if int(common) < len(fast.vectors) && fast.vectors[common].loop != nil && (numbers == 0 || !common.IsFloat() || takesNumbers(common)) {
		r.compute = common
	}
	if r.result = r.compute; set.predicate {
		r.result = dtype.Bool
	}
	if common == dtype.Uint64 && slices.Contains(signless, kernel) {
		signed := chooseRoutine(kernel, dtype.Int64, 0)
		if r.loop, r.cost, r.compute = signed.loop, signed.cost, common; !set.predicate {
			r.result = common
		}
	}
	if common == dtype.Uint64 || common == dtype.Bool && set.bool != nil {
		return r
	}
	if v := fast.vectors[r.compute]; v.loop != nil {
		r.loop, r.cost = v.loop, v.cost
	}
	if takesNumbers(r.compute) {
		r.loop, r.takesNumbers = fast.withNumbers[numbers][r.compute], true
		r.cost = min(r.cost, pool.ScalarCost)
	}
	return r
}

func (s *loopSet) forCommon(common dtype.DType) loop {
	chosen := s.int64
	switch {
	case common == dtype.Float64:
		chosen = s.float64
	case common.IsFloat():
		chosen = s.float32
	case common == dtype.Uint64:
		chosen = s.uint64
	case common == dtype.Bool && s.bool != nil:
		chosen = s.bool
	}
	if chosen == nil {
		panic(errs.New(errs.NotImplemented, "the CPU has no kernel for %s elements", common))
	}
	return chosen
}
