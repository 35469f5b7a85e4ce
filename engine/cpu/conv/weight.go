package conv

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

const (
	// A piece of the weight has at most so many rows, each a tap of a channel, and so many panels.
	pieceRows, piecePanels = 384, 4
	// enoughItems is how many items the batch is cut for, whatever the number of threads.
	enoughItems = 16
	// leastShareCost keeps a share of the batch worth its partial sums.
	leastShareCost = 1 << 19
	// mostItemCost keeps an item short enough for an interruption to be noticed.
	mostItemCost = 1 << 29
)

// weighing is the job of a weight's gradient. An item is a piece of the weight, summed over a share
// of the boxes. The micro-kernel's rows are channels and taps, and its depth runs over positions.
type weighing[T simd.Float] struct {
	*problem[T]
	weight, image, output *T
	boxes                 boxes
	layout                layout
	window                []tap
	// A piece has chunk channels and block panels of a group.
	chunk, block int
	// partial holds a whole weight for each share after the first.
	shares  int
	partial []T
}

func (p *problem[T]) toWeight(c *device.Context, weight, image, output *T) {
	j := &weighing[T]{problem: p, weight: weight, image: image, output: output}
	j.boxes = newBoxes(p.batch, p.target, cachedDepth)
	j.layout = p.layoutFor(&j.boxes)
	j.window = p.phases(&j.layout)[0].taps
	j.chunk, j.block = p.chunkUpTo(pieceRows/p.taps, j.layout), evenly(p.panels(), piecePanels)
	pieces := p.groups * strides.CeilDiv(p.channels, j.chunk) * strides.CeilDiv(p.panels(), j.block)
	cost := j.boxes.count * p.cost(j.boxes.positions()*j.block, j.chunk*p.taps)
	j.shares = min(max(min(strides.CeilDiv(enoughItems, pieces), cost/leastShareCost), strides.CeilDiv(cost, mostItemCost)), j.boxes.count)
	if j.shares > 1 {
		j.partial = memory.NewScratch[T]((j.shares - 1) * j.weightSize())
		defer memory.Release(j.partial)
	}
	pool.For(c, j, pieces*j.shares, cost/j.shares)
	if j.shares > 1 {
		p.AddRows(weight, 0, &j.partial[0], j.weightSize(), j.weightSize(), j.shares-1)
	}
}

func (j *weighing[T]) weightSize() int { return j.allColumns * j.channels * j.taps }

func (j *weighing[T]) Run(from, to int) {
	f, places := newFrame(j.problem, &j.layout, j.chunk), memory.NewScratch[[2]int](roundUp(j.chunk*j.taps, simd.TileRows))
	defer memory.Release(f.elements)
	defer memory.Release(places)
	panelStep, upstreamStep := len(places)*j.lanes, j.boxes.positions()*j.lanes
	sums, upstream, offsets := memory.NewScratch[T](j.block*panelStep), memory.NewScratch[T](j.together*upstreamStep), memory.NewScratch[int](j.boxes.positions())
	defer memory.Release(sums)
	defer memory.Release(upstream)
	defer memory.Release(offsets)
	clear(upstream)
	for row := range places {
		places[row] = [2]int{min(row/j.taps, j.chunk-1)*j.layout.plane + j.window[row%j.taps].offset, row * j.lanes}
	}
	chunks, blocks := strides.CeilDiv(j.channels, j.chunk), strides.CeilDiv(j.panels(), j.block)
	var listed [4]int
	for item := from; item < to; item++ {
		channel, firstPanel := item%chunks*j.chunk, item/chunks%blocks*j.block
		group, share := item/chunks/blocks%j.groups, item/chunks/blocks/j.groups
		count, panels := min(j.chunk, j.channels-channel), min(j.block, j.panels()-firstPanel)
		clear(sums)
		for index := share * j.boxes.count / j.shares; index < (share+1)*j.boxes.count/j.shares; index++ {
			b := j.boxes.at(index)
			if b.size != listed {
				listed, offsets = b.size, j.listPositions(offsets[:0], &b)
			}
			f.fill(j.image, &b, group, channel, count)
			for panel := 0; panel < panels; panel += j.together {
				together := min(j.together, panels-panel)
				for i := range together {
					j.load(upstream[i*upstreamStep:], &b, group, firstPanel+panel+i)
				}
				j.multiplyPanels(together, &sums[panel*panelStep], panelStep, places[:roundUp(count*j.taps, simd.TileRows)], &f.elements[0],
					len(offsets), &offsets[0], &upstream[0], upstreamStep, nil)
			}
		}
		weight, depth := j.weight, j.channels*j.taps
		if share > 0 {
			weight = &j.partial[(share-1)*j.weightSize()]
		}
		for panel := range panels {
			first, filters := j.panel(group, firstPanel+panel)
			j.Transpose(simd.Offset(weight, first*depth+channel*j.taps), depth, &sums[panel*panelStep], j.lanes, count*j.taps, filters)
		}
	}
}

// listPositions appends the offset in a frame of each of a box's positions.
func (j *weighing[T]) listPositions(offsets []int, b *box) []int {
	j.eachRun(b, &j.layout, [3]int{}, func(offset, _, count int) {
		for x := range count {
			offsets = append(offsets, offset+x*j.axes[2].step*j.cell)
		}
	})
	return offsets
}

// load lays out a box of the output's gradient as a panel, with a row for each position.
func (j *weighing[T]) load(rows []T, b *box, group, panel int) {
	first, count := j.panel(group, panel)
	plane, area := volume(j.target), b.area()
	for sample := range b.size[0] {
		to, from := &rows[sample*area*j.lanes], j.inTarget(j.output, b, sample, first)
		if j.channelsLast {
			j.CopyRows(to, j.lanes, from, j.allColumns, count, area)
		} else {
			j.Transpose(to, j.lanes, from, plane, count, area)
		}
	}
}
