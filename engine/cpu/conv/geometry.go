package conv

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// axis relates the target's positions along one dimension to the source's.
//
// Going backward over a stride, a position is reached by only some of the taps. Those with the
// same taps form a phase. Going forward there is one phase.
type axis struct {
	size, padding int
	// A phase has every period-th position of the target, and these are step apart in the source.
	period, step int
	// phases lists the taps of each.
	phases [][]tap
	// reach is how many elements of the source lie from the first that a place may see to the last.
	reach    int
	backward bool
}

// tap has a number along its axis, and an offset from the first element that a place may see.
type tap struct{ number, offset int }

func newAxis(w *device.Window, dim int, backward bool) axis {
	size, stride, dilation := w.Size[dim], w.Stride[dim], w.Dilation[dim]
	a := axis{size: size, padding: w.Padding[dim], period: 1, step: stride, backward: backward}
	if backward {
		a.period, a.step = stride, 1
	}
	a.phases, a.reach = make([][]tap, a.period), (size-1)*dilation/a.period+1
	for number := range size {
		phase, offset := number*dilation%a.period, number*dilation/a.period
		if backward {
			offset = a.reach - 1 - offset
		}
		a.phases[phase] = append(a.phases[phase], tap{number, offset})
	}
	return a
}

// locate returns a position's phase, and the first element of the source that it may see.
func (a *axis) locate(position int) (phase, first int) {
	if a.backward {
		position += a.padding
		return position % a.period, position/a.period - a.reach + 1
	}
	return 0, position*a.step - a.padding
}

// span returns the most elements of the source that so many adjacent positions see.
func (a *axis) span(count int) int { return strides.CeilDiv(count-1, a.period)*a.step + a.reach }

// box is a part of the target, over the batch and the spatial dimensions. What it has of a plane
// is contiguous.
type box struct{ start, size [4]int }

// area returns the positions in one sample of the box.
func (b *box) area() int { return volume([3]int(b.size[1:])) }

// offset returns where the box starts in a plane of the given size.
func (b *box) offset(plane [3]int) int { return (b.start[1]*plane[1]+b.start[2])*plane[2] + b.start[3] }

// boxes cuts a target into boxes of one size, except at the edges.
type boxes struct {
	whole, size [4]int
	count       int
}

func newBoxes(batch int, target [3]int, positions int) boxes {
	b := boxes{whole: [4]int{batch, target[0], target[1], target[2]}, count: 1}
	for dim := 3; dim >= 0; dim-- {
		b.size[dim] = evenly(b.whole[dim], positions)
		b.count *= strides.CeilDiv(b.whole[dim], b.size[dim])
		positions /= b.whole[dim]
	}
	return b
}

// positions returns the most positions in a box.
func (b *boxes) positions() int { return b.size[0] * volume([3]int(b.size[1:])) }

func (b *boxes) at(index int) (found box) {
	for dim := 3; dim >= 0; dim-- {
		pieces := strides.CeilDiv(b.whole[dim], b.size[dim])
		found.start[dim] = index % pieces * b.size[dim]
		found.size[dim] = min(b.size[dim], b.whole[dim]-found.start[dim])
		index /= pieces
	}
	return found
}

// phase is a phase along each axis.
type phase struct {
	along [3]int
	// taps has each tap's number in the window, and its offset in a frame.
	taps []tap
	// before counts the taps of the earlier phases.
	before int
}

func (p *problem[T]) phases(f *layout) (all []phase) {
	taps := make([]tap, 0, p.taps)
	for z, deep := range p.axes[0].phases {
		for y, down := range p.axes[1].phases {
			for x, across := range p.axes[2].phases {
				before := len(taps)
				for _, d := range deep {
					for _, h := range down {
						for _, w := range across {
							number := (d.number*p.axes[1].size+h.number)*p.axes[2].size + w.number
							taps = append(taps, tap{number, d.offset*f.steps[1] + h.offset*f.steps[2] + w.offset*f.steps[3]})
						}
					}
				}
				all = append(all, phase{[3]int{z, y, x}, taps[before:], before})
			}
		}
	}
	return all
}

// eachRun calls visit for each run of a box's positions that are in a phase and in one line.
// It passes the first one's offset in a frame, its number in the box, and the run's length.
func (p *problem[T]) eachRun(b *box, f *layout, phase [3]int, visit func(offset, number, count int)) {
	var skipped, offsets [3]int
	for dim := range p.axes {
		a := &p.axes[dim]
		starting, origin := a.locate(b.start[1+dim])
		skipped[dim] = (phase[dim] - starting + a.period) % a.period
		_, first := a.locate(b.start[1+dim] + skipped[dim])
		offsets[dim] = (first - origin) * f.steps[1+dim]
	}
	deep, down, count := &p.axes[0], &p.axes[1], strides.CeilDiv(b.size[3]-skipped[2], p.axes[2].period)
	for sample := range b.size[0] {
		sheet := sample*f.steps[0] + offsets[0] + offsets[1] + offsets[2]
		for z := skipped[0]; z < b.size[1]; z, sheet = z+deep.period, sheet+deep.step*f.steps[1] {
			for y, line := skipped[1], sheet; y < b.size[2]; y, line = y+down.period, line+down.step*f.steps[2] {
				visit(line, ((sample*b.size[1]+z)*b.size[2]+y)*b.size[3]+skipped[2], count)
			}
		}
	}
}
