package cuda

import (
	"slices"

	"gotensor/engine/strides"
)

// These are ACROSS and DOWN of kernels/crossed.cu.
const tileWidth, tileHeight = 32, 64

// crossingAxis returns an axis along which an input is adjacent that is not so along the innermost one.
// It returns 0 if there is none, or if tiles of the two would be mostly empty.
func crossingAxis(loop *strides.Loop) int {
	for axis := 1; axis < len(loop.Sizes) && loop.Sizes[0] >= tileWidth/2; axis++ {
		for operand, step := range loop.Steps(axis) {
			if step == 1 && loop.Steps(0)[operand] > 1 && loop.Sizes[axis] >= tileHeight/4 {
				return axis
			}
		}
	}
	return 0
}

// runCrossed ends a launch of map_crossed, whose tiles go down the given axis.
func (l *launch) runCrossed(loop *strides.Loop, down int) {
	sizes, steps := slices.Clone(loop.Sizes), make([][]int, len(loop.Steps(0)))
	sizes[0], sizes[down] = 1, 1
	for operand := range steps {
		for axis := range sizes {
			steps[operand] = append(steps[operand], loop.Steps(axis)[operand])
		}
	}
	planes := new(strides.Loop)
	planes.Plan(sizes, steps...)
	width, height := loop.Sizes[0], loop.Sizes[down]
	tilesAcross, tilesDown := strides.CeilDiv(width, tileWidth), strides.CeilDiv(height, tileHeight)
	tiles := tilesAcross * tilesDown * strides.Count(sizes)
	l.ints(tiles, width, height).divisors(tilesAcross, tilesDown).ints(loop.Steps(0)...).ints(loop.Steps(down)...).
		layout(planes).run(tiles * blockThreads)
}
