package conv

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

const (
	// cachedDepth is how many rows of a panel, of 64 bytes each, stay in the first-level cache
	// beside the lines of a frame.
	cachedDepth = 256
	// cachedRows is how many rows of results stay in the second-level cache.
	cachedRows = 2048
	// A box has enough positions in each phase to repay fetching the weights.
	leastPositions, mostPositions = 16 * simd.TileRows, 512
)

// sliding is the job of an output or an image. An item is a box of a block of a group's panels.
// The micro-kernel's rows are positions, and its depth runs over channels and taps.
type sliding[T simd.Float] struct {
	*problem[T]
	out, in, bias *T
	// weights has, for each group and panel, a row of lanes for each phase, channel and tap.
	weights []T
	boxes   boxes
	layout  layout
	phases  []phase
	// A frame holds chunk channels, and a block has so many panels.
	chunk, block int
}

func (p *problem[T]) slide(c *device.Context, out, in, weight, bias *T) {
	periods := p.axes[0].period * p.axes[1].period * p.axes[2].period
	j := &sliding[T]{problem: p, out: out, in: in, bias: bias}
	j.block = evenly(p.panels(), cachedRows/(leastPositions*periods))
	positions := max(min(cachedRows/j.block, mostPositions), leastPositions*periods)
	j.boxes = newBoxes(p.batch, p.target, positions)
	j.chunk = p.chunkUpTo(cachedDepth*periods/p.taps, p.layoutFor(&j.boxes))
	// Neither boxes nor blocks change a result, so they may follow the number of threads.
	for threads := pool.Threads(); j.items()%threads != 0 && j.items() < 4*threads; {
		if j.boxes.positions() >= 2*leastPositions {
			j.boxes = newBoxes(p.batch, p.target, j.boxes.positions()/2)
		} else if j.block > 1 {
			j.block = strides.CeilDiv(j.block, 2)
		} else {
			break
		}
	}
	j.layout = p.layoutFor(&j.boxes)
	j.phases = p.phases(&j.layout)
	j.weights = memory.NewScratch[T](p.groups * p.panels() * p.channels * p.taps * p.lanes)
	defer memory.Release(j.weights)
	pool.For(c, packing[T]{j, weight}, p.groups*p.panels(), 2*p.channels*p.taps*p.lanes)
	pool.For(c, j, j.items(), p.cost(j.boxes.positions()*j.block, p.channels*p.taps/periods))
}

func (j *sliding[T]) items() int {
	return j.groups * j.boxes.count * strides.CeilDiv(j.panels(), j.block)
}

func (j *sliding[T]) Run(from, to int) {
	// Each panel's results have a spare row, for the repeats that fill up a phase's last tile.
	panelStep := (j.boxes.positions() + 1) * j.lanes
	f, results := newFrame(j.problem, &j.layout, j.chunk), memory.NewScratch[T](j.block*panelStep+j.together*j.lanes)
	defer memory.Release(f.elements)
	defer memory.Release(results)
	offsets, places := memory.NewScratch[int](j.chunk*j.taps+1), memory.NewScratch[[2]int](j.boxes.positions()+len(j.phases)*simd.TileRows)
	defer memory.Release(offsets)
	defer memory.Release(places)
	j.listOffsets(offsets)
	start, starts, blocks := results[j.block*panelStep:], make([]int, len(j.phases)+1), strides.CeilDiv(j.panels(), j.block)
	clear(start)
	var listed box
	for item := from; item < to; item++ {
		group, index := item/blocks/j.boxes.count, item/blocks%j.boxes.count
		if j.channelsLast && j.cell > 1 { // The groups share each pixel's memory.
			group, index = item/blocks%j.groups, item/blocks/j.groups
		}
		b := j.boxes.at(index)
		firstPanel := item % blocks * j.block
		panels := min(j.block, j.panels()-firstPanel)
		if b.size != listed.size || len(j.phases) > 1 && [3]int(b.start[1:]) != [3]int(listed.start[1:]) {
			listed = b
			j.listPlaces(places, starts, &b)
		}
		for channel := 0; channel < j.channels; channel += j.chunk {
			pool.Heed()
			count := min(j.chunk, j.channels-channel)
			f.fill(j.in, &b, group, channel, count)
			for panel, most := 0, evenly(panels, j.together); panel < panels; panel += most {
				var addend *T
				together := min(most, panels-panel)
				if channel == 0 {
					addend = j.startRow(start, group, firstPanel+panel, together)
				}
				weights := j.panelOfWeights(group*j.panels() + firstPanel + panel)
				for i, ph := range j.phases {
					if rows := places[starts[i]:starts[i+1]]; len(rows) > 0 {
						j.multiplyPanels(together, &results[panel*panelStep], panelStep, rows, &f.elements[0], count*len(ph.taps),
							&offsets[ph.before*j.chunk], simd.Offset(weights, j.rowOfWeights(&ph, channel)), j.channels*j.taps*j.lanes, addend)
					}
				}
				for i := panel; i < panel+together && channel+count == j.channels; i++ {
					j.store(&results[i*panelStep], &b, group, firstPanel+i)
				}
			}
		}
	}
}

// listOffsets writes, for each phase, where each tap of each channel of a frame looks.
func (j *sliding[T]) listOffsets(offsets []int) {
	offsets = offsets[:0]
	for _, ph := range j.phases {
		for channel := range j.chunk {
			for _, t := range ph.taps {
				offsets = append(offsets, channel*j.layout.plane+t.offset)
			}
		}
	}
}

// listPlaces writes the micro-kernel's rows for each phase of a box, and where each phase starts.
func (j *sliding[T]) listPlaces(places [][2]int, starts []int, b *box) {
	places = places[:0]
	step, period := j.axes[2].step*j.cell, j.axes[2].period
	for i, ph := range j.phases {
		j.eachRun(b, &j.layout, ph.along, func(offset, number, count int) {
			for x := range count {
				places = append(places, [2]int{offset + x*step, (number + x*period) * j.lanes})
			}
		})
		for len(places)%simd.TileRows != 0 {
			places = append(places, [2]int{0, j.boxes.positions() * j.lanes})
		}
		starts[i+1] = len(places)
	}
}

// startRow returns what some panels' sums start from, in room that begins as zeros.
func (j *sliding[T]) startRow(room []T, group, panel, panels int) *T {
	for i := 0; i < panels && j.bias != nil; i++ {
		first, count := j.panel(group, panel+i)
		copy(room[i*j.lanes:], unsafe.Slice(simd.Offset(j.bias, first), count))
	}
	return &room[0]
}

func (j *sliding[T]) store(results *T, b *box, group, panel int) {
	first, count := j.panel(group, panel)
	plane, area := volume(j.target), b.area()
	for sample := range b.size[0] {
		to := j.inTarget(j.out, b, sample, first)
		if j.channelsLast {
			j.CopyRows(to, j.allColumns, simd.Offset(results, sample*area*j.lanes), j.lanes, count, area)
			continue
		}
		// Planes may lie a whole page apart, and the first-level cache holds only eight such lines.
		for lane, half := 0, j.lanes/2; lane < count; lane += half {
			lane = max(min(lane, count-half), 0)
			j.Transpose(simd.Offset(to, lane*plane), plane, simd.Offset(results, sample*area*j.lanes+lane), j.lanes, area, min(half, count))
		}
	}
}

func (j *sliding[T]) panelOfWeights(index int) *T { return &j.weights[index*j.channels*j.taps*j.lanes] }

// rowOfWeights returns where a channel's taps in a phase start, within a panel.
func (j *sliding[T]) rowOfWeights(ph *phase, channel int) int {
	return (ph.before*j.channels + channel*len(ph.taps)) * j.lanes
}

// packing is the job of laying out the weights. An item is a panel of a group.
type packing[T simd.Float] struct {
	*sliding[T]
	weight *T
}

func (j packing[T]) Run(from, to int) {
	depth, window := j.channels*j.taps, memory.NewScratch[T](j.taps*j.lanes)
	defer memory.Release(window)
	clear(window)
	for item := from; item < to; item++ {
		group, panel, packed := item/j.panels(), item%j.panels(), j.panelOfWeights(item)
		first, count := j.panel(group, panel)
		if count < j.lanes {
			clear(unsafe.Slice(packed, depth*j.lanes))
		}
		if !j.backward {
			j.Transpose(packed, j.lanes, simd.Offset(j.weight, first*depth), depth, count, depth)
			continue
		}
		// Going backward, the weight's first dimension runs over the source's channels.
		weight, step := simd.Offset(j.weight, (group*j.channels*j.columns+panel*j.lanes)*j.taps), j.columns*j.taps
		if j.taps == 1 {
			j.CopyRows(packed, j.lanes, weight, step, count, j.channels)
			continue
		}
		for channel := range j.channels {
			if len(j.phases) == 1 {
				j.Transpose(simd.Offset(packed, channel*j.taps*j.lanes), j.lanes, simd.Offset(weight, channel*step), j.taps, count, j.taps)
				continue
			}
			j.Transpose(&window[0], j.lanes, simd.Offset(weight, channel*step), j.taps, count, j.taps)
			j.sortByPhase(packed, window, channel)
		}
	}
}

func (j packing[T]) sortByPhase(packed *T, window []T, channel int) {
	for _, ph := range j.phases {
		rows := unsafe.Slice(simd.Offset(packed, j.rowOfWeights(&ph, channel)), len(ph.taps)*j.lanes)
		for i, t := range ph.taps {
			copy(rows[i*j.lanes:], window[t.number*j.lanes:][:j.lanes])
		}
	}
}
