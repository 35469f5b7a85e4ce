package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/strides"
)

// With many channels, the CPU samples a grid as weighted sums of rows, each of which holds a pixel's channels.

// samplesByRows reports whether there are enough channels, taps and points to pay for transposing the images.
func samplesByRows(self, grid *Tensor, mode string) bool {
	const manyChannels, pixelsPerCoordinate = 20, 4
	hasManyTaps := mode == "bicubic" || mode == "bilinear" && self.Rank() == 5
	return hasManyTaps && self.Size(1) >= manyChannels && self.Numel() > 0 &&
		self.Numel()/self.Size(1) <= pixelsPerCoordinate*grid.Numel() && mixesTaps(self, 1)
}

// rowTaps returns the rows that some points read, and their weights, as (taps, points of all images).
// Each image's rows end in one of zeros.
func (g gridSampling) rowTaps(s *Scope, points *Tensor) (places, weights *Tensor) {
	pixels := strides.Count(g.shape[2:])
	firsts := trailedBy(s, Mul(s, positions(s, g.shape[0], points), number(s, pixels+1)), 2)
	var eachPlace, eachWeight []*Tensor
	for _, tap := range g.cross(s, g.taps(s, points)) {
		eachPlace = append(eachPlace, plus(s, Where(s, tap.inside, tap.position, number(s, pixels)), firsts))
		eachWeight = append(eachWeight, tap.weight)
	}
	return Flatten(s, Stack(s, eachPlace, 0), 1, -1), Flatten(s, Stack(s, eachWeight, 0), 1, -1)
}

func (g gridSampling) sampleRows(s *Scope, self, grid *Tensor) *Tensor {
	batch, channels, pixels := g.shape[0], g.shape[1], strides.Count(g.shape[2:])
	rows := s.Empty([]int{batch, pixels + 1, channels}, engine.Options{DType: self.DType().Compute(), Device: self.Device()})
	s.Internal().Copy(Narrow(s, rows, 1, 0, pixels), MT(s, Flatten(s, self, 2, -1)), false)
	zeroed(s, Select(s, rows, 1, pixels))
	result := s.Empty(slices.Concat(g.shape[:2], grid.Shape()[1:grid.Rank()-1]), self.Options())
	start := 0
	for _, points := range g.pieces {
		call := s.Enter("")
		places, weights := g.rowTaps(s, points)
		sums := mixTapsImpl(s, Flatten(s, rows, 0, 1), 0, places, weights, batch*(pixels+1), false, false)
		part := Narrow(s, Flatten(s, result, 2, -1), 2, start, points.Size(2))
		s.Internal().Copy(part, MT(s, Unflatten(s, sums, 0, []int{batch, -1})), false)
		start += points.Size(2)
		call.Leave()
	}
	return result
}
