//go:build !noasm

package simd

import "gotensor/engine/device"

func installIntegers() {
	CountLess = countLessOf
	wrappings = map[device.Kernel][4]Wrapping{
		device.KernelAdd:        {wrapAdd8, wrapAdd16, wrapAdd32, wrapAdd64},
		device.KernelSub:        {wrapSub8, wrapSub16, wrapSub32, wrapSub64},
		device.KernelMul:        {nil, wrapMul16, wrapMul32, nil},
		device.KernelBitwiseAnd: {wrapAnd8, wrapAnd8, wrapAnd8, wrapAnd8},
		device.KernelBitwiseOr:  {wrapOr8, wrapOr8, wrapOr8, wrapOr8},
		device.KernelBitwiseXor: {wrapXor8, wrapXor8, wrapXor8, wrapXor8},
	}
}
