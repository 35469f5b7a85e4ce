package detect

import "gotensor/engine/device"

// Averaging is a Pooling whose bins are weighted averages of pixels.
type Averaging[T Float] struct {
	Pooling[T]
	// Whole averages whole pixels. Otherwise a bin is interpolated at Samples points along each axis.
	Whole   bool
	Samples int
	// Aligned puts a pixel's centre at half-integer coordinates.
	Aligned bool
	// Sensitive gives each bin its own channels of the images: position-sensitive pooling.
	Sensitive bool
}

// locate fills in the bins of a region.
func (a *Averaging[T]) locate(rows, columns *axis[T], region int) {
	if a.Whole {
		// As in torchvision, no bin reaches the last row or column.
		left, top, right, bottom := a.rounded(region)
		rows.cover(top, bottom-top, a.Pooled.Height, rows.size-1)
		columns.cover(left, right-left, a.Pooled.Width, columns.size-1)
		return
	}
	stretch := func(from, to T) (start, length T) {
		from, to = product(from, a.Scale), product(to, a.Scale)
		if a.Aligned {
			return from - 0.5, (to - 0.5) - (from - 0.5)
		}
		return from, max(to-from, 1)
	}
	corners := &a.Regions[region]
	top, height := stretch(corners[2], corners[4])
	left, width := stretch(corners[1], corners[3])
	rows.sample(top, height, a.Pooled.Height, a.Samples)
	columns.sample(left, width, a.Pooled.Width, a.Samples)
}

// strided is the same element of consecutive channels: the first one's data, and the step to the next's.
type strided[T Float] struct {
	data []T
	step int
}

// binWork relates a bin to its pixels, in so many channels.
type binWork[T Float] func(bins, planes strided[T], channels int, rows, columns []tap[T], count T)

// eachBin returns a function that does work on each bin of a range of a region's channels.
func (a *Averaging[T]) eachBin(work binWork[T]) func(region, from, to int) {
	rows, columns := axis[T]{size: a.Images.Height, stride: a.Images.Width}, axis[T]{size: a.Images.Width, stride: 1}
	planeSize, binCount := a.Images.Height*a.Images.Width, a.Pooled.Height*a.Pooled.Width
	channelStep, binStep := planeSize, 0
	if a.Sensitive {
		channelStep, binStep = binCount*planeSize, planeSize
	}
	return func(region, from, to int) {
		planes := a.Images.Data[a.imageOf(region)*a.Images.Channels*planeSize+from*channelStep:]
		bins, b := a.Pooled.Data[(region*a.Pooled.Channels+from)*binCount:], 0
		a.locate(&rows, &columns, region)
		for _, row := range rows.bins {
			for _, column := range columns.bins {
				count := row.count * column.count
				if !a.Sensitive { // As in torchvision, a bin without samples is 0 here, and otherwise 0/0.
					count = max(count, 1)
				}
				work(strided[T]{bins[b:], binCount}, strided[T]{planes[b*binStep:], channelStep}, to-from, rows.tapsOf(row), columns.tapsOf(column), count)
				b++
			}
		}
	}
}

// Average fills Pooled.
func (a *Averaging[T]) Average(c *device.Context) {
	a.eachPart(c, func() func(region, from, to int) { return a.eachBin(averageBin[T]) })
}

// Spread is the transpose of Average: it adds Pooled to Images.
func (a *Averaging[T]) Spread(c *device.Context) {
	a.eachPartInOrder(c, func() func(region, from, to int) { return a.eachBin(spreadBin[T]) })
}

// four returns the data of four channels with one length, so that a single bounds check serves them all.
func (s strided[T]) four(first int) (a, b, c, d []T) {
	d = s.data[(first+3)*s.step:]
	return s.data[first*s.step:][:len(d)], s.data[(first+1)*s.step:][:len(d)], s.data[(first+2)*s.step:][:len(d)], d
}

func averageBin[T Float](bins, planes strided[T], channels int, rows, columns []tap[T], count T) {
	channel := 0
	for ; channel+4 <= channels; channel += 4 {
		a, b, c, d := planes.four(channel)
		var sumA, sumB, sumC, sumD T
		for _, row := range rows {
			for _, column := range columns {
				at, weight := row.offset+column.offset, row.weight*column.weight
				sumD += weight * d[at]
				sumC += weight * c[at]
				sumB += weight * b[at]
				sumA += weight * a[at]
			}
		}
		out := bins.data[channel*bins.step:]
		out[0], out[bins.step], out[2*bins.step], out[3*bins.step] = sumA/count, sumB/count, sumC/count, sumD/count
	}
	for ; channel < channels; channel++ {
		plane, sum := planes.data[channel*planes.step:], T(0)
		for _, row := range rows {
			for _, column := range columns {
				sum += row.weight * column.weight * plane[row.offset+column.offset]
			}
		}
		bins.data[channel*bins.step] = sum / count
	}
}

func spreadBin[T Float](bins, planes strided[T], channels int, rows, columns []tap[T], count T) {
	channel := 0
	for ; channel+4 <= channels; channel += 4 {
		a, b, c, d := planes.four(channel)
		in := bins.data[channel*bins.step:]
		shareA, shareB, shareC, shareD := in[0]/count, in[bins.step]/count, in[2*bins.step]/count, in[3*bins.step]/count
		for _, row := range rows {
			for _, column := range columns {
				at, weight := row.offset+column.offset, row.weight*column.weight
				d[at] += weight * shareD
				c[at] += weight * shareC
				b[at] += weight * shareB
				a[at] += weight * shareA
			}
		}
	}
	for ; channel < channels; channel++ {
		plane, share := planes.data[channel*planes.step:], bins.data[channel*bins.step]/count
		for _, row := range rows {
			for _, column := range columns {
				plane[row.offset+column.offset] += row.weight * column.weight * share
			}
		}
	}
}
