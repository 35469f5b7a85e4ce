package detect

import (
	"math"

	"gotensor/engine/device"
)

// RotatedBox is the centre's x and y, the width, the height, and an angle in degrees, which turns
// the box anticlockwise in an image whose y points down.
type RotatedBox [5]float64

// polygon is a convex one's corners in order, as x and y.
type polygon [][2]float64

// clipped appends to out the part of p in which sign times a coordinate is at most the limit.
func (p polygon) clipped(out polygon, axis int, sign, limit float64) polygon {
	for i, from := range p {
		to := p[(i+1)%len(p)]
		excessFrom, excessTo := sign*from[axis]-limit, sign*to[axis]-limit
		if excessFrom <= 0 {
			out = append(out, from)
		}
		if (excessFrom <= 0) != (excessTo <= 0) {
			share := excessFrom / (excessFrom - excessTo)
			out = append(out, [2]float64{from[0] + share*(to[0]-from[0]), from[1] + share*(to[1]-from[1])})
		}
	}
	return out
}

func (p polygon) area() float64 {
	twice := 0.0
	for i, from := range p {
		to := p[(i+1)%len(p)]
		twice += from[0]*to[1] - from[1]*to[0]
	}
	return math.Abs(twice) / 2
}

// turned returns a vector turned by the angle with the given sine and cosine.
func turned(x, y, sin, cos float64) (turnedX, turnedY float64) { return x*cos + y*sin, y*cos - x*sin }

// intersection cuts other by b's sides, in coordinates in which b is upright and centred.
func (b *RotatedBox) intersection(other *RotatedBox) float64 {
	const radiansPerDegree = math.Pi / 180
	dx, dy := other[0]-b[0], other[1]-b[1]
	// Two boxes can meet only if the circles around them do.
	if 2*(dx*dx+dy*dy) > b[2]*b[2]+b[3]*b[3]+other[2]*other[2]+other[3]*other[3] {
		return 0
	}
	sin, cos := math.Sincos(-b[4] * radiansPerDegree)
	centreX, centreY := turned(dx, dy, sin, cos)
	sin, cos = math.Sincos((other[4] - b[4]) * radiansPerDegree)
	var buffers [2][8][2]float64
	shape, spare := polygon(buffers[0][:0]), polygon(buffers[1][:0])
	for _, corner := range [4][2]float64{{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}} {
		x, y := turned(corner[0]*other[2], corner[1]*other[3], sin, cos)
		shape = append(shape, [2]float64{centreX + x, centreY + y})
	}
	for axis := range 2 {
		limit := math.Abs(b[2+axis]) / 2
		spare = shape.clipped(spare[:0], axis, 1, limit)
		shape = spare.clipped(shape[:0], axis, -1, limit)
	}
	return shape.area()
}

func (b *RotatedBox) overlap(other *RotatedBox) float64 {
	const leastArea = 1e-14
	area, otherArea := b[2]*b[3], other[2]*other[3]
	if area < leastArea || otherArea < leastArea {
		return 0
	}
	common := b.intersection(other)
	return common / (area + otherArea - common)
}

// RotatedOverlaps fills a matrix with the intersection over union of each row's box and each column's.
func RotatedOverlaps(c *device.Context, out []float32, rows, columns []RotatedBox) {
	const stepsPerPair = 100
	inParallel(c, len(out), stepsPerPair, func(from, to int) {
		for i := from; i < to; i++ {
			out[i] = float32(rows[i/len(columns)].overlap(&columns[i%len(columns)]))
		}
	})
}
