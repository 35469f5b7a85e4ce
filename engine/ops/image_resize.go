package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// resizing is the change of one dimension's size. Each new element is a weighted sum of a few old
// ones, its taps. Their positions and weights are worked out on the host, or by a [device.Resampler].
type resizing struct {
	from, to int
	// scale is the distance between new elements, in old ones.
	scale float64
	mode  string
	// filterWidth is the mode's, from filterWidths.
	filterWidth        int
	aligned, antialias bool
	// single rounds positions to float32, which decides the pixel that a tie picks.
	single bool
	// last means that the results have their channels last.
	last bool
}

// filterWidths holds how many taps each mode has when it enlarges.
var filterWidths = map[string]int{"nearest": 1, "nearest-exact": 1, "linear": 2, "cubic": 4, "lanczos": 6}

func (r *resizing) round(x float64) float64 {
	if r.single {
		return float64(float32(x))
	}
	return x
}

// stretch is how much wider the filter is made, so that it covers the old elements when shrinking.
func (r *resizing) stretch() float64 {
	if r.antialias {
		return max(r.scale, 1)
	}
	return 1
}

func (r *resizing) changesNothing() bool { return r.from == r.to && r.scale == 1 }

func (r *resizing) width() int {
	if r.antialias {
		return int(min(math.Ceil(float64(r.filterWidth)*r.stretch())+1, float64(r.from)))
	}
	return r.filterWidth
}

func (r *resizing) filter(x float64) float64 {
	x, a := math.Abs(x), -0.75
	if r.antialias {
		a = -0.5
	}
	switch {
	case 2*x >= float64(r.filterWidth):
		return 0
	case r.mode == "linear" || x == 0:
		return 1 - x
	case r.mode == "lanczos":
		return 3 * math.Sin(math.Pi*x) * math.Sin(math.Pi*x/3) / (math.Pi * math.Pi * x * x)
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	}
	return a * (((x-5)*x+8)*x - 4)
}

// taps calls set with each tap of new element i. There may be fewer than the width.
func (r *resizing) taps(i int, set func(tap, position int, weight float64)) {
	corner, centre := r.round(r.scale*float64(i)), r.round(r.scale*(float64(i)+0.5))
	switch {
	case r.antialias:
		reach, total := r.round(float64(r.filterWidth)/2*r.stretch()), 0.0
		first, end := max(int(centre-reach+0.5), 0), min(int(centre+reach+0.5), r.from)
		weight := func(at int) float64 {
			pool.Heed()
			return r.filter((float64(at) - centre + 0.5) / r.stretch())
		}
		for at := first; at < end; at++ {
			total += weight(at)
		}
		for tap := 0; tap < min(r.width(), end-first) && total != 0; tap++ {
			set(tap, first+tap, weight(first+tap)/total)
		}
	default:
		source := r.round(r.scale*(float64(i)+0.5) - 0.5)
		if r.aligned {
			source = corner
		} else if r.mode == "linear" {
			source = max(source, 0)
		}
		first := int(math.Floor(source)) + 1 - r.width()/2
		for tap := range r.width() {
			set(tap, first+tap, r.filter(float64(first+tap)-source))
		}
	}
}

// nearest returns the position of each new element's only tap, on the host.
func (r *resizing) nearest(s *Scope) *Tensor {
	places, shift := s.Empty([]int{r.to}, engine.Options{DType: dtype.Int64, Device: engine.CPU()}), 0.0
	if r.mode == "nearest-exact" {
		shift = 0.5
	}
	at := elementsOf[int](places)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		for i := from; i < to; i++ {
			at[i] = min(max(int(r.round(r.scale*(float64(i)+shift))), 0), r.from-1)
		}
	}), r.to, 2*pool.ScalarCost)
	return places
}

// noTap is the position in a table's spare slots. A weight of 0 would not do, since it makes NaN of an infinity.
const noTap = -1

// tables returns the positions and the weights of the taps, as (width, to), on the host.
func (r *resizing) tables(s *Scope) (places, weights *Tensor) {
	shape := []int{r.width(), r.to}
	places = s.Empty(shape, engine.Options{DType: dtype.Int64, Device: engine.CPU()})
	weights = s.Empty(shape, engine.Options{DType: dtype.Float64, Device: engine.CPU()})
	at, by := elementsOf[int64](places), device.Slice[float64](weights.Internal().Address(), places.Numel())
	const tapCost = 8 * pool.ScalarCost
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		for tap := range r.width() {
			for slot := tap*r.to + from; slot < tap*r.to+to; slot++ {
				at[slot], by[slot] = noTap, 0
			}
		}
		for i := from; i < to; i++ {
			owner := i
			r.taps(i, func(tap, position int, weight float64) {
				// Taps beyond an edge read the same element, and the first takes their weights.
				if place := int64(min(max(position, 0), r.from-1)); place != at[owner] {
					owner = tap*r.to + i
					at[owner] = place
				}
				by[owner] += weight
			})
		}
	}), r.to, r.width()*tapCost)
	return places, weights
}

// quickestTables is tables, but may round the weights to float32 if the positions are.
func (r *resizing) quickestTables(s *Scope) (places, weights *Tensor) {
	switch {
	case r.mode != "linear" || r.antialias:
		return r.tables(s)
	case r.single:
		return linearTables[float32](s, r)
	}
	return linearTables[float64](s, r)
}

// linearTables is tables without a call for each tap. For a long signal, they cost more than the sums do.
func linearTables[T float32 | float64](s *Scope, r *resizing) (places, weights *Tensor) {
	places = s.Empty([]int{2, r.to}, engine.Options{DType: dtype.Int64, Device: engine.CPU()})
	weights = s.Empty(places.Shape(), engine.Options{DType: dtype.Of[T](), Device: engine.CPU()})
	at, by, shift := elementsOf[int](places), elementsOf[T](weights), 0.5
	if r.aligned {
		shift = 0
	}
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		lefts, rights, nears, fars := at[from:to], at[r.to:][from:to], by[from:to], by[r.to:][from:to]
		centre, last := float64(from)+shift, r.from-1
		for i := range lefts {
			source := T(r.scale*centre - shift)
			if centre++; source < 0 {
				source = 0
			}
			first := int(source)
			next, fraction := first+1, source-T(first)
			if first >= last {
				first, next, fraction = last, noTap, 0
			}
			lefts[i], rights[i], nears[i], fars[i] = first, next, 1-fraction, fraction
		}
	}), r.to, 4*pool.ScalarCost)
	return places, weights
}

// takeTaps replaces a dimension of x with the two of a matrix of positions along it.
func takeTaps(s *Scope, x *Tensor, dim int, places *Tensor) *Tensor {
	return Unflatten(s, IndexSelect(s, x, dim, Flatten(s, places, 0, -1)), dim, places.Shape())
}

func (r *resizing) apply(s *Scope, x *Tensor, dim int) *Tensor {
	if r.filterWidth == 1 {
		return IndexSelect(s, x, dim, moveTo(s, r.nearest(s), x.Device()))
	}
	places, weights := r.quickestTables(s)
	places = moveTo(s, places, x.Device())
	d, bits := x.DType(), 0
	if d == dtype.Uint8 {
		d = dtype.Int32
		weights, bits = fixedPoint(s, weights)
	}
	weights = s.Convert(weights, engine.Conversion{DType: d, Device: x.Device()})
	if mixesTaps(x, r.width()) {
		if d != x.DType() {
			return mixBytes(s, x, dim, places, weights, bits)
		}
		return mixTapsOp(s, x, dim, places, weights, r.from, false, r.last)
	}
	weights = trailedBy(s, weights, x.Rank()-1-dim)
	isTap := trailedBy(s, Ne(s, places, number(s, noTap)), x.Rank()-1-dim)
	return combineTaps(s, x, dim, ClampMin(s, places, number(s, 0)), func(taps *Tensor) *Tensor {
		sums := SumDim(s, Mul(s, Where(s, isTap, taps, number(s, 0)), weights), []int{dim}, false, d)
		if d == x.DType() {
			return sums
		}
		sums = BitwiseRightShift(s, plus(s, sums, number(s, 1<<(bits-1))), number(s, bits))
		return s.Cast(Clamp(s, sums, number(s, 0), number(s, math.MaxUint8)), dtype.Uint8)
	})
}

// fixedPoint returns weights that truncate to 16 bits, and how many of those follow the point.
// Bytes are resized with them as image libraries do it, rounding after each dimension.
func fixedPoint(s *Scope, weights *Tensor) (_ *Tensor, bits int) {
	greatest, bits := slices.Max(elementsOf[float64](weights)), 1
	for bits < 22 && math.Round(math.Ldexp(greatest, bits+1)) < 1<<15 {
		bits++
	}
	return Add(s, Mul(s, weights, number(s, 1<<bits)), Sign(s, weights), dtype.Float(0.5)), bits
}

func interpolateImpl(s *Scope, self *Tensor, size []int, scales []float64, mode string, aligned, antialias bool) *Tensor {
	n, d := len(size), self.DType()
	switch {
	case filterWidths[mode] == 0:
		panic(errs.New(errs.NotImplemented, "there is no mode %q", mode))
	case n == 0 || self.Rank() != n+2 || slices.Min(size) <= 0 || slices.Contains(self.Shape()[1:], 0):
		panic(errs.New(errs.Runtime, "can't resize a batch of shape %s to %s", shapeOf(self), strides.Format(size)))
	case len(scales) != 0 && (len(scales) != n || !(slices.Min(scales) > 1.0/maxWindow)):
		panic(errs.New(errs.Runtime, "expected %d positive scales, got %v", n, scales))
	case d != dtype.Uint8:
		requireFloat(d)
	}
	strides.Validate(slices.Concat(self.Shape()[:2], size))
	if extents := self.Shape()[2:]; hasResampler(self) && resamples(self, filterTaps(d, extents, size, scales, mode, aligned, antialias)) {
		return filterImagesOp(s, self, extents, size, scales, mode, aligned, antialias, false, suggestsChannelsLast(self))
	}
	// Bytes have no gradient to lay out, and the CPU's kernel for weighted taps takes either layout.
	if filterWidths[mode] > 1 && (d == dtype.Uint8 || !antialias && mixesTaps(self, 1) && !slices.Equal(size, self.Shape()[2:])) {
		return packedImage(s, resized(s, self, size, scales, mode, aligned, antialias), suggestsChannelsLast(self))
	}
	// Where most of each row is dropped, it doesn't pay to copy the rows first.
	const fewPlanes = 4
	picksFew := self.IsContiguous() && 2*size[n-1] <= self.Size(-1) && self.Size(0)*self.Size(1) >= fewPlanes
	if filterWidths[mode] == 1 && (suggestsChannelsLast(self) || picksFew) {
		return nearestPixels(s, self, size, scales, mode)
	}
	return inImageLayout(s, self, suggestsChannelsLast(self), func(image *Tensor) *Tensor {
		return resized(s, image, size, scales, mode, aligned, antialias)
	})
}

// nearestPixels picks pixels along all dimensions at once.
func nearestPixels(s *Scope, self *Tensor, size []int, scales []float64, mode string) *Tensor {
	picked := number(s, 0)
	for i := range size {
		r := newResizing(self, i, size, scales, mode, false, false)
		picked = plus(s, Mul(s, picked, number(s, r.from)), View(s, r.nearest(s), lineShape(len(size), i, -1)))
	}
	if picked = moveTo(s, picked, self.Device()); !suggestsChannelsLast(self) {
		return packedImage(s, takeTaps(s, Flatten(s, self, 2, -1), 2, picked), false)
	}
	return onPixels(s, self, func(pixels *Tensor) *Tensor { return takeTaps(s, Flatten(s, pixels, 1, -2), 1, picked) })
}

// newResizing describes spatial dimension i.
func newResizing(self *Tensor, i int, size []int, scales []float64, mode string, aligned, antialias bool) resizing {
	r := resizingOf(self.DType(), self.Size(2+i), i, size, scales, mode, aligned, antialias)
	r.last = suggestsChannelsLast(self)
	return r
}

func resizingOf(d dtype.DType, from, i int, size []int, scales []float64, mode string, aligned, antialias bool) resizing {
	nearest := filterWidths[mode] == 1
	r := resizing{from: from, to: size[i], mode: mode, filterWidth: filterWidths[mode], aligned: aligned, antialias: antialias && !nearest}
	r.single = nearest || d.Compute() == dtype.Float32
	switch {
	case aligned && !nearest && r.to == 1:
		r.scale = 0
	case aligned && !nearest:
		r.scale = float64(r.from-1) / float64(r.to-1)
	case len(scales) > 0 && !r.ignoresScale(size, d):
		r.scale = 1 / scales[i]
	default:
		r.scale = float64(r.from) / float64(r.to)
	}
	r.scale = r.round(r.scale)
	return r
}

func resized(s *Scope, self *Tensor, size []int, scales []float64, mode string, aligned, antialias bool) *Tensor {
	x, d, nearest := self, self.DType(), filterWidths[mode] == 1
	if !nearest && d.IsFloat() {
		x = s.Cast(self, d.Compute())
	}
	// The last dimension is the slowest to resize, so that is done while the image is small. Bytes are rounded
	// after each dimension, and so keep their order.
	order := upTo(len(size))
	if size[0] >= self.Size(2) || !nearest && !d.IsFloat() {
		slices.Reverse(order)
	}
	for _, i := range order {
		if r := newResizing(self, i, size, scales, mode, aligned, antialias); !r.changesNothing() {
			x = r.apply(s, x, 2+i)
		}
	}
	if x == self {
		return packedCopy(s, self)
	}
	return s.Cast(x, d)
}

// ignoresScale reports whether PyTorch goes by the ratio of the sizes, although a scale was given.
func (r *resizing) ignoresScale(size []int, d dtype.DType) bool {
	if r.mode == "nearest" {
		const smallImage = 128
		return len(size) == 2 && size[0]+size[1] <= smallImage && (r.to == r.from || r.to == 2*r.from)
	}
	return r.to == r.from && (r.mode == "linear" || r.antialias || d == dtype.Uint8 && r.mode == "cubic")
}
