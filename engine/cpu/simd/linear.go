package simd

import "unsafe"

// Rows is a routine over height rows of width adjacent elements. The rows of out and in start
// outStep and inStep elements apart. No count is 0, and out and in don't overlap.
type Rows[T Number] func(out *T, outStep int, in *T, inStep, width, height int)

// Linear holds the routines that move, add up and multiply out elements. No count is 0.
type Linear[T Number] struct {
	// Sum adds up n elements, in a few running totals.
	Sum func(n int, x *T) T
	// Max and Min return the extreme of n elements, or NaN if there is one.
	Max, Min func(n int, x *T) T
	// Dot adds up n products.
	Dot func(n int, x, y *T) T
	// SumRows sets the one row of out to the sum of in's rows.
	SumRows func(out, in *T, inStep, width, height int)
	// MixRows adds in's rows, each times its weight, to the one row of out.
	MixRows func(out, in *T, inStep, width, height int, weights *T, weightStep int)

	// CopyRows copies in to out, and AddRows adds it.
	CopyRows, AddRows Rows[T]
	// MaxRows and MinRows keep the extreme of out's element and in's, or NaN if there is one.
	MaxRows, MinRows Rows[T]
	// FillRows sets all of each row of out to the first element of in's row.
	FillRows Rows[T]
	// Transpose sets row i of out to column i of in, which has width rows of height elements.
	Transpose Rows[T]

	// Sums adds up each of some rows of n elements, which start step apart.
	Sums func(n int, rows *T, step int) [Streams]T
	// Dots is Sums with each row first multiplied by x.
	Dots func(n int, rows *T, step int, x *T) [Streams]T
	// FindAbove, FindBelow and FindEqual return the index of the first such element, or n.
	// NaN counts as both above and below.
	FindAbove, FindBelow, FindEqual func(n int, x *T, bound T) int

	// NegatedStrip is Strip with the product's sign turned.
	Strip, NegatedStrip Strip[T]
	// Gathered multiplies all of a row of b by one element of a. GatheredLanes multiplies
	// it by as many adjacent ones.
	Gathered, GatheredLanes Gathered[T]
	// GatheredPanels is nil unless the registers hold the tiles of several panels.
	GatheredPanels GatheredPanels[T]
	Depthwise      Depthwise[T]
}

func portableLinear[T Number]() Linear[T] {
	return Linear[T]{
		Sum: sum[T], Max: greatest[T], Min: least[T], Dot: dot[T], SumRows: sumRows[T], MixRows: mixRows[T],
		CopyRows: copyRows[T], AddRows: addRows[T], FillRows: fillRows[T], Transpose: transpose[T],
		MaxRows: maxRows[T], MinRows: minRows[T], Strip: strip[T](1), NegatedStrip: strip[T](-1),
		Sums: sums[T], Dots: dots[T], Gathered: gathered[T](0), GatheredLanes: gathered[T](1), Depthwise: depthwise[T],
		FindAbove: findAbove[T], FindBelow: findBelow[T], FindEqual: findEqual[T],
	}
}

// Offset returns the address of the element that lies the given number of elements after p.
func Offset[T any](p *T, elements int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), elements*int(unsafe.Sizeof(*p))))
}

func row[T any](p *T, start, width int) []T { return unsafe.Slice(Offset(p, start), width) }

func sum[T Number](n int, x *T) T {
	if n > 32 {
		return sum(n/2, x) + sum(n-n/2, Offset(x, n/2))
	}
	var total T
	for _, v := range unsafe.Slice(x, n) {
		total += v
	}
	return total
}

func greatest[T Number](n int, x *T) T {
	best, rest := *x, unsafe.Slice(x, n)
	for ; len(rest) >= 4; rest = rest[4:] {
		best = max(best, max(max(rest[0], rest[1]), max(rest[2], rest[3])))
	}
	for _, v := range rest {
		best = max(best, v)
	}
	return best
}

func least[T Number](n int, x *T) T {
	best, rest := *x, unsafe.Slice(x, n)
	for ; len(rest) >= 4; rest = rest[4:] {
		best = min(best, min(min(rest[0], rest[1]), min(rest[2], rest[3])))
	}
	for _, v := range rest {
		best = min(best, v)
	}
	return best
}

func dot[T Number](n int, x, y *T) T {
	var total T
	for i, v := range unsafe.Slice(x, n) {
		total += v * *Offset(y, i)
	}
	return total
}

func sumRows[T Number](out, in *T, inStep, width, height int) {
	clear(unsafe.Slice(out, width))
	addRows(out, 0, in, inStep, width, height)
}

func mixRows[T Number](out, in *T, inStep, width, height int, weights *T, weightStep int) {
	totals := unsafe.Slice(out, width)
	for r := range height {
		weight := *Offset(weights, r*weightStep)
		for i, v := range row(in, r*inStep, width) {
			totals[i] += weight * v
		}
	}
}

func copyRows[T Number](out *T, outStep int, in *T, inStep, width, height int) {
	for r := range height {
		copy(row(out, r*outStep, width), row(in, r*inStep, width))
	}
}

func addRows[T Number](out *T, outStep int, in *T, inStep, width, height int) {
	for r := range height {
		totals := row(out, r*outStep, width)
		for i, v := range row(in, r*inStep, width) {
			totals[i] += v
		}
	}
}

func maxRows[T Number](out *T, outStep int, in *T, inStep, width, height int) {
	for r := range height {
		best := row(out, r*outStep, width)
		for i, v := range row(in, r*inStep, width) {
			best[i] = max(best[i], v)
		}
	}
}

func minRows[T Number](out *T, outStep int, in *T, inStep, width, height int) {
	for r := range height {
		best := row(out, r*outStep, width)
		for i, v := range row(in, r*inStep, width) {
			best[i] = min(best[i], v)
		}
	}
}

func fillRows[T Number](out *T, outStep int, in *T, inStep, width, height int) {
	for r := range height {
		filled, v := row(out, r*outStep, width), *Offset(in, r*inStep)
		for i := range filled {
			filled[i] = v
		}
	}
}

func transpose[T Number](out *T, outStep int, in *T, inStep, width, height int) {
	for r := range height {
		to := row(out, r*outStep, width)
		for i := range to {
			to[i] = *Offset(in, i*inStep+r)
		}
	}
}
