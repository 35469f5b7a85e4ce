package cpu

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// CannotFail reports whether a pointwise kernel ends soon and without an error, whatever its elements are.
// Of those on floats, it vouches for the ones with a vector loop. Of those on integers, which may divide by
// zero, it vouches only for the plainest.
func CannotFail(kernel device.Kernel, common dtype.DType) bool {
	set := &loops[kernel]
	switch kernel {
	case device.KernelCopy, device.KernelAdd, device.KernelSub, device.KernelMul, device.KernelNeg, device.KernelAbs, device.KernelChoose,
		device.KernelMaximum, device.KernelMinimum, device.KernelClampMin, device.KernelClampMax, device.KernelClampBetween:
		return true
	default:
	}
	if common.IsFloat() {
		return fastLoops[kernel].vectors[common.Compute()].loop != nil && !set.lengthy
	}
	return common != dtype.Uint64 && set.int64 != nil && (set.predicate || fastLoops[kernel].logic != nil)
}
