package ops

import (
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/detect"
)

// samplesShape checks the arguments of a sampling, and returns its result's shape.
func samplesShape(images, points, factors *Tensor) []int {
	requireAlike(images, points, factors)
	requireRank("the images", images, 4)
	requireRank("the points", points, 5)
	count, groups, rows, columns := images.Size(0), points.Size(1), points.Size(2), points.Size(4)
	requireExactShape("the points", points, count, groups, rows, 2, columns)
	requireExactShape("the factors", factors, count, groups, rows, columns)
	if groups == 0 || images.Size(1)%groups != 0 {
		panic(errs.New(errs.Runtime, "%d channels don't fall into %d groups of offsets", images.Size(1), groups))
	}
	return []int{count, images.Size(1), rows, columns}
}

// bordered returns images with the border of zeros that a [detect.Sampling] needs.
func bordered(s *Scope, images *Tensor) *Tensor {
	return widenedOnHost(s, ConstantPadNd(s, images, []int{1, 1, 1, 1}, dtype.Int(0)))
}

func samplingOf[T detect.Float](samples, images, points, factors *Tensor) *detect.Sampling[T] {
	return &detect.Sampling[T]{
		Images: imagesOf[T](images), Points: elementsOf[T](points), Factors: elementsOf[T](factors), Samples: elementsOf[T](samples),
		Groups: points.Size(1), Rows: points.Size(2), Columns: points.Size(4),
	}
}

func samplePointsImpl(s *Scope, images, points, factors *Tensor) *Tensor {
	sample := byPrecision(images.DType(), takeSamples[float32], takeSamples[float64])
	samples := hostEmpty(s, images, images.DType().Compute(), samplesShape(images, points, factors))
	s.Internal().WithValues("sample_points", 1, sample, samples, bordered(s, images), widenedOnHost(s, points), widenedOnHost(s, factors))
	return s.Cast(samples, images.DType())
}

func takeSamples[T detect.Float](s *Scope, t []*Tensor) {
	samplingOf[T](t[0], t[1], t[2], t[3]).Sample(s.Internal().Context())
}

func samplePointsBackwardImpl(s *Scope, samples, images, points, factors *Tensor) (ofImages, ofPoints, ofFactors *Tensor) {
	requireAlike(images, samples)
	requireExactShape("the gradient", samples, samplesShape(images, points, factors)...)
	d, padded := images.DType(), bordered(s, images)
	differentiate := byPrecision(d, differentiateSamples[float32], differentiateSamples[float64])
	zerosLike := func(t *Tensor) *Tensor { return hostZeros(s, t, d.Compute(), t.Shape()) }
	ofImages, ofPoints, ofFactors = zerosLike(padded), zerosLike(points), zerosLike(factors)
	s.Internal().WithValues("sample_points_backward", 3, differentiate,
		ofImages, ofPoints, ofFactors, widenedOnHost(s, samples), padded, widenedOnHost(s, points), widenedOnHost(s, factors))
	ofImages = s.Contiguous(Narrow(s, Narrow(s, ofImages, 2, 1, images.Size(2)), 3, 1, images.Size(3)))
	return s.Cast(ofImages, d), s.Cast(ofPoints, d), s.Cast(ofFactors, d)
}

func differentiateSamples[T detect.Float](s *Scope, t []*Tensor) {
	ofImages, ofPoints, ofFactors, samples, images, points, factors := t[0], t[1], t[2], t[3], t[4], t[5], t[6]
	samplingOf[T](samples, ofImages, points, factors).Spread(s.Internal().Context())
	samplingOf[T](samples, images, points, factors).Differentiate(s.Internal().Context(), elementsOf[T](ofPoints), elementsOf[T](ofFactors))
}
