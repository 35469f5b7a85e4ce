package detect

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
)

// Sampling interpolates images bilinearly at points, and multiplies each sample by a factor. The
// channels fall into equal groups, each with its own points. Outside an image, pixels are 0.
type Sampling[T Float] struct {
	// Images have a border of one pixel of zeros, which coordinates don't count.
	Images Images[T]
	// Points is (images, Groups, Rows, 2, Columns): the y coordinates of a row of points, then the x.
	// Factors is (images, Groups, Rows, Columns), and Samples (images, channels, Rows, Columns).
	Points, Factors, Samples []T
	Groups, Rows, Columns    int
}

// cell is where a point lies: the offset of the pixel above and left of it, or -1 if it is outside the
// image, and the distances from that pixel.
type cell[T Float] struct {
	corner       int
	down, across T
}

// tileSize is the number of a row's points that are located at once.
const tileSize = 256

// tile is a stretch of a row of points.
type tile[T Float] struct {
	image, group, row, start int
	cells                    []cell[T]
}

func (s *Sampling[T]) tilesPerRow() int { return (s.Columns + tileSize - 1) / tileSize }

func (s *Sampling[T]) tilesPerGroup() int { return s.Rows * s.tilesPerRow() }

func (s *Sampling[T]) groupSize() int { return s.Images.Channels / s.Groups }

// rowOf numbers a tile's row among those of all images and groups.
func (s *Sampling[T]) rowOf(t *tile[T]) int { return (t.image*s.Groups+t.group)*s.Rows + t.row }

// coordinates returns a tile's part of an array that is shaped as Points.
func (s *Sampling[T]) coordinates(points []T, t *tile[T]) (ys, xs []T) {
	points = points[2*s.rowOf(t)*s.Columns+t.start:]
	return points[:len(t.cells)], points[s.Columns:][:len(t.cells)]
}

// factors returns a tile's part of an array that is shaped as Factors.
func (s *Sampling[T]) factors(factors []T, t *tile[T]) []T {
	return factors[s.rowOf(t)*s.Columns+t.start:][:len(t.cells)]
}

// channel returns the plane and a tile's samples for a channel, counted within the tile's group.
func (s *Sampling[T]) channel(t *tile[T], channel int) (plane, samples []T) {
	channel += t.group * s.groupSize()
	row := (t.image*s.Images.Channels+channel)*s.Rows + t.row
	return s.Images.plane(t.image, channel), s.Samples[row*s.Columns+t.start:][:len(t.cells)]
}

// locate returns the tile with the given number, whose cells are kept in space.
func (s *Sampling[T]) locate(number int, space *[tileSize]cell[T]) tile[T] {
	row, start := number/s.tilesPerRow(), number%s.tilesPerRow()*tileSize
	t := tile[T]{row / s.Rows / s.Groups, row / s.Rows % s.Groups, row % s.Rows, start, space[:min(tileSize, s.Columns-start)]}
	ys, xs := s.coordinates(s.Points, &t)
	height, width := T(s.Images.Height-2), T(s.Images.Width-2)
	for i, y := range ys {
		t.cells[i].corner = -1
		if x := xs[i]; y >= -1 && y < height && x >= -1 && x < width {
			top, left := T(math.Floor(float64(y))), T(math.Floor(float64(x)))
			t.cells[i] = cell[T]{(int(top)+1)*s.Images.Width + int(left) + 1, y - top, x - left}
		}
	}
	return t
}

const stepsPerSample = 8

func (s *Sampling[T]) eachTile(c *device.Context, work func(t *tile[T])) {
	steps := min(tileSize, s.Columns) * s.groupSize() * stepsPerSample
	inParallel(c, s.Images.Count*s.Groups*s.tilesPerGroup(), steps, func(from, to int) {
		var space [tileSize]cell[T]
		for number := from; number < to; number++ {
			t := s.locate(number, &space)
			work(&t)
		}
	})
}

// Sample fills Samples.
func (s *Sampling[T]) Sample(c *device.Context) {
	s.eachTile(c, func(t *tile[T]) {
		for channel := range s.groupSize() {
			plane, samples := s.channel(t, channel)
			sampleCells(samples, plane, s.factors(s.Factors, t), t.cells, s.Images.Width)
		}
	})
}

func sampleCells[T Float](samples, plane, factors []T, cells []cell[T], width int) {
	samples, factors = samples[:len(cells)], factors[:len(cells)]
	for i, c := range cells {
		var value T
		if at := c.corner; at >= 0 {
			upper := (1-c.across)*plane[at] + c.across*plane[at+1]
			lower := (1-c.across)*plane[at+width] + c.across*plane[at+width+1]
			value = (1-c.down)*upper + c.down*lower
		}
		samples[i] = value * factors[i]
	}
}

// Spread is the transpose of Sample: it adds Samples to Images.
func (s *Sampling[T]) Spread(c *device.Context) {
	jobs, tiles := jobsFor(s.groupSize()), s.tilesPerGroup()
	steps := s.Rows * s.Columns * min(channelsPerJob, s.groupSize()) * stepsPerSample
	inParallel(c, s.Images.Count*s.Groups*jobs, steps, func(first, last int) {
		var space [tileSize]cell[T]
		for job := first; job < last; job++ {
			from, to := channelsOf(job%jobs, s.groupSize())
			for number := range tiles {
				pool.Heed()
				t := s.locate(job/jobs*tiles+number, &space)
				for channel := from; channel < to; channel++ {
					plane, samples := s.channel(&t, channel)
					spreadCells(samples, plane, s.factors(s.Factors, &t), t.cells, s.Images.Width)
				}
			}
		}
	})
}

func spreadCells[T Float](samples, plane, factors []T, cells []cell[T], width int) {
	samples, factors = samples[:len(cells)], factors[:len(cells)]
	for i, c := range cells {
		if at := c.corner; at >= 0 {
			value := samples[i] * factors[i]
			upper, lower := (1-c.down)*value, c.down*value
			plane[at] += (1 - c.across) * upper
			plane[at+1] += c.across * upper
			plane[at+width] += (1 - c.across) * lower
			plane[at+width+1] += c.across * lower
		}
	}
}

// Differentiate takes Samples as the samples' gradient, and puts those of Points and Factors into
// arrays of zeros.
func (s *Sampling[T]) Differentiate(c *device.Context, ofPoints, ofFactors []T) {
	s.eachTile(c, func(t *tile[T]) {
		ofYs, ofXs := s.coordinates(ofPoints, t)
		for channel := range s.groupSize() {
			plane, gradients := s.channel(t, channel)
			addSlopes(ofYs, ofXs, s.factors(ofFactors, t), gradients, plane, t.cells, s.Images.Width)
		}
		for i, factor := range s.factors(s.Factors, t) {
			ofYs[i] *= factor
			ofXs[i] *= factor
		}
	})
}

func addSlopes[T Float](ofYs, ofXs, ofFactors, gradients, plane []T, cells []cell[T], width int) {
	for i, c := range cells {
		if at := c.corner; at >= 0 {
			upperSlope, lowerSlope := plane[at+1]-plane[at], plane[at+width+1]-plane[at+width]
			upper, lower := plane[at]+c.across*upperSlope, plane[at+width]+c.across*lowerSlope
			ofYs[i] += gradients[i] * (lower - upper)
			ofXs[i] += gradients[i] * (upperSlope + c.down*(lowerSlope-upperSlope))
			ofFactors[i] += gradients[i] * (upper + c.down*(lower-upper))
		}
	}
}
