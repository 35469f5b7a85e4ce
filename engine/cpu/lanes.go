package cpu

import "gotensor/engine/device"

// lanes cuts up to three operands into lanes, the vectors along one dimension, and numbers groups
// of lanes that are neighbours in the first operand's memory.
type lanes struct {
	*tiling
	length int
	// along holds each operand's step within a lane.
	along [3]int
	// across is the loop's axis along which a group's lanes lie.
	across int
}

// newLanes takes its shape from the first operand. The others may differ from it in dim.
func newLanes(dim int, operands ...device.Operand) lanes {
	l := lanes{tiling: newTiling(operands...), length: 1}
	l.shape = append(l.shape[:0], operands[0].Shape...)
	if len(l.shape) > 0 {
		l.length, l.shape[dim] = l.shape[dim], 1
		for i, operand := range operands {
			l.along[i] = operand.Strides[dim]
		}
	}
	// A few short lanes are not worth a group, so those that lie further apart make one.
	const fewLanes = 8
	if l.Plan(l.shape, l.strides...); len(l.Sizes) > 1 && l.length < shortLane && l.Sizes[0] < fewLanes && l.Sizes[1] >= shortLane {
		l.across = 1
	}
	return l
}

// neighbours returns the most lanes that could be in one group.
func (l lanes) neighbours() int { return l.Sizes[l.across] }

// interleaved reports whether neighbouring lanes lie closer together than a lane's elements.
func (l lanes) interleaved() bool { return l.neighbours() > 1 && l.Steps(l.across)[0] < l.along[0] }

// shortLane is the length below which a lane fills too few vectors.
const shortLane = 16

// betterSideBySide reports whether a vector should hold an element of several lanes, rather than
// several elements of one.
func (l lanes) betterSideBySide() bool {
	return l.interleaved() || l.length < shortLane && l.neighbours() >= shortLane
}

// groupBy sets the most lanes in a group.
func (l lanes) groupBy(count int) {
	if l.cut(l.across, count); l.across > 0 {
		l.resize(1, count)
	}
}

// groupToFit makes groups of about a tile. Interleaved lanes come by the cache line, at least.
func (l lanes) groupToFit() {
	const lineElements = 16
	least := 1
	if l.interleaved() {
		least = lineElements
	}
	l.groupBy(max(least, tileArea/l.length))
}

// groupSize returns the most lanes in a group.
func (l lanes) groupSize() int { return l.tile.area() }

// segment returns how much of each lane of a group fits a tile.
func (l lanes) segment() int { return min(l.length, tileArea/l.groupSize()) }

// group returns a grid for each operand, with a lane in each row, and the number of lanes.
func (l lanes) group(index int) (grids [3]grid, count int) {
	count = l.locate(index, grids[:]).area()
	for i, step := range l.Steps(l.across) {
		grids[i].step, grids[i].rowStep = l.along[i], step
	}
	return grids, count
}
