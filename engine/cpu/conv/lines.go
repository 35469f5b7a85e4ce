package conv

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// With too few channels to fill a vector, as in a blur or an edge filter, the vectors run along the image's lines.

func goesByLines(v *device.Convolution) bool {
	const fewChannels, fewGroups, shortestLine, mostTaps = 3, 8, 32, 256
	isSignal := v.Image[0]*v.Image[1] == 1
	return v.Pass != device.ToWeight && (!v.ChannelsLast || v.Groups*v.Channels*v.Filters == 1) && volume(v.Stride) == 1 &&
		v.Channels*v.Filters <= fewChannels && (v.Groups < fewGroups || isSignal) && v.Places[2] >= shortestLine &&
		volume(v.Size) > 1 && volume(v.Size) <= mostTaps
}

// lining is the job of an output or an image. An item is a box of a group.
type lining[T simd.Float] struct {
	*problem[T]
	out, in, weight, bias *T
	boxes                 boxes
	layout                layout
	window                []tap
}

func (p *problem[T]) slideByLines(c *device.Context, out, in, weight, bias *T) {
	const positions = 4096
	j := &lining[T]{problem: p, out: out, in: in, weight: weight, bias: bias, boxes: newBoxes(p.batch, p.target, positions)}
	j.layout = p.layoutFor(&j.boxes)
	j.window = p.phases(&j.layout)[0].taps
	pool.For(c, j, j.boxes.count*p.groups, j.boxes.positions()*p.columns*(p.channels*p.taps/2+2))
}

func (j *lining[T]) Run(from, to int) {
	f, taps := newFrame(j.problem, &j.layout, j.channels), memory.NewScratch[simd.Tap[T]](j.channels*j.taps)
	defer memory.Release(f.elements)
	defer memory.Release(taps)
	mix, shift, bounds := simd.TapMixerOf[T](), simd.MathOf[T]().Shift, [2]int{0, len(taps)}
	for item := from; item < to; item++ {
		pool.Heed()
		group, b := item%j.groups, j.boxes.at(item/j.groups)
		f.fill(j.in, &b, group, 0, j.channels)
		for column, area := group*j.columns, b.area(); column < (group+1)*j.columns; column++ {
			j.listTaps(taps, group, column-group*j.columns)
			j.eachRun(&b, &j.layout, [3]int{}, func(offset, number, count int) {
				line := simd.Offset(j.inTarget(j.out, &b, number/area, column), number%area)
				if mix(line, 0, &f.elements[offset], 1, count, 1, &bounds[0], &taps[0], 0); j.bias != nil {
					shift(count, line, line, nil, nil, *simd.Offset(j.bias, column))
				}
			})
		}
	}
}

// listTaps writes the terms of one of a group's columns, whose rows are offsets in a frame.
func (j *lining[T]) listTaps(taps []simd.Tap[T], group, column int) {
	for channel := range j.channels {
		// Going backward, the weight's first dimension runs over the source's channels.
		kernel := (group*j.columns+column)*j.channels + channel
		if j.backward {
			kernel = (group*j.channels+channel)*j.columns + column
		}
		for i, t := range j.window {
			taps[channel*j.taps+i] = simd.Tap[T]{Row: channel*j.layout.plane + t.offset, Weight: *simd.Offset(j.weight, kernel*j.taps+t.number)}
		}
	}
}
