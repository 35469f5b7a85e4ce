package ops

import (
	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// The CPU's kernels for windows of uneven sizes, which read the image where it is.

func averageWindowsImpl(s *Scope, self *Tensor, dim, extent, count int, transposed bool) *Tensor {
	if widest := min(extent/max(count, 1)+2, extent); count > 0 && mixesTaps(self, widest) {
		return averageByTaps(s, self, dim, extent, count, transposed)
	}
	size := count
	if transposed {
		size = extent
	}
	result := s.Zeros(withSize(self.Shape(), dim, size), self.Options())
	if result.Numel() == 0 || self.Numel() == 0 {
		return result
	}
	w := unevenWindows{extent, count, strides.Count(self.Shape()[dim+1:]), transposed}
	s.Internal().WithValues("average_windows", 1, func(s *Scope, t []*Tensor) {
		if t[0].DType() == dtype.Float32 {
			runAverages[float32](s, w, t[0], t[1])
		} else {
			runAverages[float64](s, w, t[0], t[1])
		}
	}, result, s.Contiguous(self))
	return result
}

// averageByTaps is the way for narrow windows. It adds with weights of 1, so that equal values keep their mean.
func averageByTaps(s *Scope, self *Tensor, dim, extent, count int, transposed bool) *Tensor {
	onHost := engine.Options{DType: dtype.Int64, Device: engine.CPU()}
	places, widths := s.Empty([]int{min(extent/count+2, extent), count}, onHost), s.Empty([]int{count}, onHost)
	at := elementsOf[int](places)
	for i := range count {
		first, end := i*extent/count, strides.CeilDiv((i+1)*extent, count)
		for slot, place := i, first; slot < len(at); slot, place = slot+count, place+1 {
			if at[slot] = place; place >= end {
				at[slot] = -1
			}
		}
		elementsOf[int](widths)[i] = end - first
	}
	places, widths = moveTo(s, places, self.Device()), moveTo(s, widths, self.Device())
	ones, widths := Ones(s, places.Shape(), self.Options()), trailedBy(s, s.Cast(widths, self.DType()), self.Rank()-1-dim)
	if transposed {
		return mixTapsImpl(s, Div(s, self, widths), dim, places, ones, extent, true, false)
	}
	return DivInPlace(s, mixTapsImpl(s, self, dim, places, ones, extent, false, false), widths)
}

// unevenWindows covers extent rows, of a width, with count windows.
type unevenWindows struct {
	extent, count, width int
	transposed           bool
}

func runAverages[T float32 | float64](s *Scope, w unevenWindows, result, source *Tensor) {
	images, means := hostBatch[T]{elementsOf[T](source), w.extent, w.width}, hostBatch[T]{elementsOf[T](result), w.count, w.width}
	visit := averageRows[T]
	if w.transposed {
		images.data, means.data, visit = means.data, images.data, spreadRow[T]
	}
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		for item := from; item < to; item++ {
			image, rows := images.item(item), means.item(item)
			for i := range w.count {
				pool.Heed()
				first, end := i*w.extent/w.count, strides.CeilDiv((i+1)*w.extent, w.count)
				visit(rows[i*w.width:][:w.width], image[first*w.width:end*w.width])
			}
		}
	}), len(images.data)/(w.extent*w.width), (w.extent+w.count)*w.width*pool.ScalarCost)
}

// averageRows sets mean to that of the rows of its length. It adds in float64, and pairwise if they are many.
func averageRows[T float32 | float64](mean, rows []T) {
	const columnsAtOnce = 4
	width, count := len(mean), float64(len(rows)/len(mean))
	for left := 0; left < width; left += columnsAtOnce {
		columns := min(columnsAtOnce, width-left)
		for k, sum := range sumColumns(rows[left:], width, columns) {
			if k < columns {
				mean[left+k] = T(sum / count)
			}
		}
	}
}

// sumColumns adds up at most four adjacent columns, which start the rows.
func sumColumns[T float32 | float64](rows []T, width, columns int) (sums [4]float64) {
	const mostInTurn = 32
	switch {
	case len(rows) > mostInTurn*width:
		half := len(rows) / width / 2 * width
		upper, lower := sumColumns(rows[:half], width, columns), sumColumns(rows[half:], width, columns)
		for k := range sums {
			sums[k] = upper[k] + lower[k]
		}
	case columns == len(sums):
		var a, b, c, d float64
		for at := 0; at < len(rows); at += width {
			row := rows[at : at+4]
			a, b, c, d = a+float64(row[0]), b+float64(row[1]), c+float64(row[2]), d+float64(row[3])
		}
		return [4]float64{a, b, c, d}
	default:
		for k := range columns {
			for at := k; at < len(rows); at += width {
				sums[k] += float64(rows[at])
			}
		}
	}
	return sums
}

// spreadRow is the transpose of averageRows, and adds to the rows.
func spreadRow[T float32 | float64](mean, rows []T) {
	count := T(len(rows) / len(mean))
	for k, value := range mean {
		for at, share := k, value/count; at < len(rows); at += len(mean) {
			rows[at] += share
		}
	}
}

// greatestUnevenly is adaptive max pooling, to sizes that needn't divide the image's.
func greatestUnevenly(s *Scope, self *Tensor, sizes []int) (values, indices *Tensor) {
	n, ones := len(sizes), [3]int{1, 1, 1}
	lead, w := self.Rank()-n, &device.Window{Size: ones, Dilation: ones, Places: ones, Adaptive: true}
	for i, count := range sizes {
		w.Size[3-n+i], w.Places[3-n+i] = self.Size(lead+i)/count+2, count
	}
	if values, indices = maxPoolBy(s, n, s.Detach(self), w); !mayRecord(s, self) {
		return values, indices
	}
	pick := func(image, places *Tensor, first int) *Tensor {
		flat := func(t *Tensor) *Tensor { return Flatten(s, t, first, first+n-1) }
		return Unflatten(s, Gather(s, flat(image), first, flat(places), false), first, sizes)
	}
	last := channelsLast(self, n)
	if last && lead == 2 {
		return onPixels(s, self, func(pixels *Tensor) *Tensor { return pick(pixels, channelsToBack(s, indices), 1) }), indices
	}
	return inImageLayout(s, self, last, func(image *Tensor) *Tensor { return pick(image, indices, lead) }), indices
}
