package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/detect"
	"gotensor/engine/strides"
)

// rowsOf returns the rows of a contiguous CPU matrix, each as an array.
func rowsOf[Row any](t *Tensor) []Row { return device.Slice[Row](t.Internal().Address(), t.Size(0)) }

func imagesOf[T detect.Float](t *Tensor) detect.Images[T] {
	return detect.Images[T]{Data: elementsOf[T](t), Count: t.Size(0), Channels: t.Size(1), Height: t.Size(2), Width: t.Size(3)}
}

// byPrecision picks the version of a kernel that calculates for a floating dtype.
func byPrecision[Kernel any](d dtype.DType, single, double Kernel) Kernel {
	if requireFloat(d); d == dtype.Float64 {
		return double
	}
	return single
}

// widenedOnHost returns t contiguous on the host, in the precision to calculate in.
func widenedOnHost(s *Scope, t *Tensor) *Tensor { return s.Internal().OnHost(t, t.DType().Compute()) }

func requireColumns(name string, t *Tensor, columns int) {
	if t.Rank() != 2 || t.Size(1) != columns {
		panic(errs.New(errs.Runtime, "%s must be a matrix with %d columns, got shape %s", name, columns, shapeOf(t)))
	}
}

func requireExactShape(name string, t *Tensor, shape ...int) {
	if !slices.Equal(t.Shape(), shape) {
		panic(errs.New(errs.Runtime, "%s must have shape %s, got %s", name, strides.Format(shape), shapeOf(t)))
	}
}

func suppressBoxesImpl(s *Scope, boxes, scores *Tensor, threshold float64) *Tensor {
	requireColumns("boxes", boxes, 4)
	requireExactShape("scores", scores, boxes.Size(0))
	requireSameDevice(boxes, scores)
	suppress := byPrecision(boxes.DType(), suppressSorted[float32], suppressSorted[float64])
	_, order := sortImpl(s, scores, 0, true, true)
	isKept := hostZeros(s, order, dtype.Bool, order.Shape())
	s.Internal().WithValues("nms", 2, func(s *Scope, t []*Tensor) { suppress(s, t[0], t[1], threshold) },
		isKept, widenedOnHost(s, IndexSelect(s, boxes, 0, order)))
	return MaskedSelect(s, order, isKept)
}

func suppressSorted[T detect.Float](s *Scope, isKept, boxes *Tensor, threshold float64) {
	detect.Suppress(s.Internal().Context(), elementsOf[bool](isKept), rowsOf[detect.Box[T]](boxes), threshold)
}

func rotatedOverlapsImpl(s *Scope, rows, columns *Tensor) *Tensor {
	requireColumns("rotated boxes", rows, 5)
	requireColumns("rotated boxes", columns, 5)
	requireAlike(rows, columns)
	requireFloat(rows.DType())
	overlaps := hostZeros(s, rows, dtype.Float32, []int{rows.Size(0), columns.Size(0)})
	s.Internal().WithValues("box_iou_rotated", 1, func(s *Scope, t []*Tensor) {
		detect.RotatedOverlaps(s.Internal().Context(), elementsOf[float32](t[0]), rowsOf[detect.RotatedBox](t[1]), rowsOf[detect.RotatedBox](t[2]))
	}, overlaps, s.Internal().OnHost(rows, dtype.Float64), s.Internal().OnHost(columns, dtype.Float64))
	return overlaps
}

// pooledShape checks the arguments of a pooling of regions, and returns its result's shape.
func pooledShape(images []int, regions *Tensor, bins []int, sensitive bool) []int {
	requireColumns("regions", regions, 5)
	if len(images) != 4 || len(bins) != 2 || slices.Min(bins) < 0 {
		panic(errs.New(errs.Runtime, "can't pool images of shape %s into %s bins", strides.Format(images), strides.Format(bins)))
	}
	channels := images[1]
	if sensitive {
		if slices.Min(bins) == 0 || channels%bins[0] != 0 || channels/bins[0]%bins[1] != 0 {
			panic(errs.New(errs.Runtime, "the channels must be a multiple of the bins, got %d and %d x %d", channels, bins[0], bins[1]))
		}
		channels = channels / bins[0] / bins[1]
	}
	return []int{regions.Size(0), channels, bins[0], bins[1]}
}

func poolingOf[T detect.Float](pooled, images, regions *Tensor, scale float64) *detect.Pooling[T] {
	return &detect.Pooling[T]{Images: imagesOf[T](images), Regions: rowsOf[detect.Region[T]](regions), Pooled: imagesOf[T](pooled), Scale: T(scale)}
}

// averaging is the settings of a [detect.Averaging], and the direction to run it in.
type averaging struct {
	scale                              float64
	samples                            int
	whole, aligned, sensitive, spreads bool
}

func runAveraging[T detect.Float](s *Scope, a averaging, pooled, images, regions *Tensor) {
	kernel := detect.Averaging[T]{
		Pooling: *poolingOf[T](pooled, images, regions, a.scale),
		Whole:   a.whole, Samples: a.samples, Aligned: a.aligned, Sensitive: a.sensitive,
	}
	switch {
	case pooled.Numel() == 0:
	case a.spreads:
		kernel.Spread(s.Internal().Context())
	default:
		kernel.Average(s.Internal().Context())
	}
}

func averageRegionsImpl(s *Scope, images, regions *Tensor, scale float64, bins []int, samples *int, aligned, sensitive bool) *Tensor {
	requireAlike(images, regions)
	run := byPrecision(images.DType(), runAveraging[float32], runAveraging[float64])
	a := averaging{scale, valueOr(samples, 0), samples == nil, aligned, sensitive, false}
	pooled := hostEmpty(s, images, images.DType().Compute(), pooledShape(images.Shape(), regions, bins, sensitive))
	s.Internal().WithValues("average_regions", 1, func(s *Scope, t []*Tensor) { run(s, a, t[0], t[1], t[2]) },
		pooled, widenedOnHost(s, images), widenedOnHost(s, regions))
	return s.Cast(pooled, images.DType())
}

func spreadRegionsImpl(s *Scope, pooled, regions *Tensor, shape []int, scale float64, bins []int, samples *int, aligned, sensitive bool) *Tensor {
	requireAlike(pooled, regions)
	requireExactShape("the gradient", pooled, pooledShape(shape, regions, bins, sensitive)...)
	run := byPrecision(pooled.DType(), runAveraging[float32], runAveraging[float64])
	a := averaging{scale, valueOr(samples, 0), samples == nil, aligned, sensitive, true}
	images := hostZeros(s, pooled, pooled.DType().Compute(), shape)
	s.Internal().WithValues("spread_regions", 1, func(s *Scope, t []*Tensor) { run(s, a, t[1], t[0], t[2]) },
		images, widenedOnHost(s, pooled), widenedOnHost(s, regions))
	return s.Cast(images, pooled.DType())
}

func maxRegionsImpl(s *Scope, images, regions *Tensor, scale float64, bins []int) (values, places *Tensor) {
	requireAlike(images, regions)
	run, shape := byPrecision(images.DType(), findMaxima[float32], findMaxima[float64]), pooledShape(images.Shape(), regions, bins, false)
	if images.Size(2)*images.Size(3) > math.MaxInt32 {
		panic(errs.New(errs.Runtime, "images of shape %s have more pixels than an int32 can number", shapeOf(images)))
	}
	values, places = hostEmpty(s, images, images.DType().Compute(), shape), hostEmpty(s, images, dtype.Int32, shape)
	s.Internal().WithValues("max_regions", 2, func(s *Scope, t []*Tensor) { run(s, t[0], t[1], t[2], t[3], scale) },
		values, places, widenedOnHost(s, images), widenedOnHost(s, regions))
	return s.Cast(values, images.DType()), places
}

func findMaxima[T detect.Float](s *Scope, values, places, images, regions *Tensor, scale float64) {
	if values.Numel() > 0 {
		poolingOf[T](values, images, regions, scale).Max(s.Internal().Context(), elementsOf[int32](places))
	}
}

func spreadMaximaImpl(s *Scope, pooled, regions, places *Tensor, shape []int) *Tensor {
	requireAlike(pooled, regions)
	requireRank("the gradient", pooled, 4)
	requireExactShape("the gradient", pooled, pooledShape(shape, regions, pooled.Shape()[2:], false)...)
	requireExactShape("the places of the maxima", places, pooled.Shape()...)
	run := byPrecision(pooled.DType(), addMaxima[float32], addMaxima[float64])
	images := hostZeros(s, pooled, pooled.DType().Compute(), shape)
	s.Internal().WithValues("spread_maxima", 1, func(s *Scope, t []*Tensor) { run(s, t[0], t[1], t[2], t[3]) },
		images, widenedOnHost(s, pooled), s.Internal().OnHost(places, dtype.Int32), widenedOnHost(s, regions))
	return s.Cast(images, pooled.DType())
}

func addMaxima[T detect.Float](s *Scope, images, pooled, places, regions *Tensor) {
	poolingOf[T](pooled, images, regions, 1).SpreadMax(s.Internal().Context(), elementsOf[int32](places))
}

func hostEmpty(s *Scope, t *Tensor, d dtype.DType, shape []int) *Tensor {
	return s.Empty(shape, engine.Options{DType: d, Device: hostFor(t)})
}
