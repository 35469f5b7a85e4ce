package device

// Resampler is a back end that changes the size of images in one pass. Each new element comes from some old ones, its taps.
//
// The operands are (batch, channels, d, h, w), with any strides. Values have one floating dtype of at least 16 bits.
// Indices are Int64 offsets in a row-major plane of the old size.
type Resampler interface {
	// Resample sets out to in at the new size. If transposed is set, it applies the transpose, and so out has the old size.
	Resample(c *Context, out, in Operand, r *Resampling, transposed bool)
	// GreatestTaps finds the first greatest tap, or the last NaN, by the rule Windows or AdaptiveWindows.
	GreatestTaps(c *Context, values, indices, in Operand, r *Resampling)
	// Unpool sets each element of out to the sum of the values whose index names it. Only the values that have it as a tap
	// are looked at. The rule is Windows or AdaptiveWindows.
	Unpool(c *Context, out, values, indices Operand, r *Resampling)
}

// TapRule says which taps a new element has.
type TapRule uint8

// The rules. Windows are averaged, a filter has weights, and padding copies one tap.
const (
	Windows TapRule = iota
	AdaptiveWindows
	Filtered
	Reflected
	Replicated
	Wrapped
)

// Filter is the function that weighs a tap by its distance.
type Filter uint8

// The filters. Nearest goes by an element's corner, and NearestExact by its centre.
const (
	Nearest Filter = iota
	NearestExact
	Linear
	Cubic
	Lanczos
)

// Resampling describes a change of size along the last one to three dimensions.
type Resampling struct {
	Rule TapRule
	Axes []ResampledAxis
	// For Windows: a mean counts the padding if CountsPadding is set. A Divisor other than 0 replaces the count.
	CountsPadding bool
	Divisor       int
	// For Filtered: Aligned lines up the centres of the first elements, and Antialias widens the filter
	// when shrinking. Single rounds positions to float32.
	Filter                     Filter
	Aligned, Antialias, Single bool
}

// ResampledAxis is the change of one dimension.
type ResampledAxis struct {
	From, To int
	// Width is the most taps that a new element has. A window has so many, padding included.
	Width int
	// Stride is the distance between Windows, and Before is the padding at the start, for them and for the rules that pad.
	Stride, Before int
	// Scale is the distance between Filtered elements, in old ones. An axis that keeps its size, with a
	// Scale and a Width of 1, is copied whatever the filter.
	Scale float64
}
