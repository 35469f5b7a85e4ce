package cuda

import (
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestJoinTakesAnyPartsInOrder(t *testing.T) {
	for _, count := range []int{2, mostJoined + fewJoined + 2} {
		arrays, length := []array{{}}, 0
		for i := range count {
			// Some are empty, some have several pieces, and the scrambled ones have too many axes.
			size, layOut := []int{3, 70, 0}[i%3], []func(dtype.DType, values, ...int) array{dense, dense, dense, scrambled}[i%4]
			arrays, length = append(arrays, layOut(dtype.Float16, small, 2, 2, size, 2, 3)), length+size
		}
		arrays[0] = dense(dtype.Float16, small, 2, 2, length, 2, 3)
		agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
			if joiner, able := b.(device.Joiner); able {
				joiner.Join(c, o[0], o[1:], 2)
				return
			}
			for _, part := range o[1:] {
				if o[0].Shape = part.Shape; part.Shape[2] > 0 {
					copyOn(b, c, o[0], part)
				}
				o[0].Addr += uintptr(part.Shape[2] * o[0].Strides[2] * part.DType.Size())
			}
		}, arrays...)
	}
}
