package simd

import (
	"unsafe"

	"gotensor/engine/dtype"
)

// TileRows is the most rows in a tile of a matrix product.
const TileRows = 6

// PanelColumns returns the columns in a panel of a matrix product, which fill a cache line.
func PanelColumns[T Number]() int { return 64 / int(unsafe.Sizeof(T(0))) }

var tilePanels = 1

// TilePanels returns how many panels wide Strip's tiles are.
func TilePanels() int { return tilePanels }

// Strip sets c (rows × columns) to a (rows × depth) times b (depth × columns), plus addend unless
// that is nil. There are at most TileRows rows. The addend may be c itself.
//
// The elements in a row of c or the addend are adjacent. Those of b are so within a panel of
// PanelColumns columns. Unless panels is nil, it receives the panels of b's whole tiles, without gaps.
type Strip[T Number] func(rows, columns, depth int, a *T, aRowStep, aColumnStep int,
	b *T, bRowStep, bPanelStep int, panels *T, c *T, cRowStep int, addend *T, addendRowStep int)

// Gathered is a matrix product whose first factor is scattered: its element (i, k) is
// a[places[i][0] + offsets[k]]. The second, b, is a panel without gaps. Row i of the product goes to
// c[places[i][1]], plus the one row of addend, or if that is nil, plus what was there.
// The rows are a multiple of TileRows, and depth may be 0.
type Gathered[T Number] func(c *T, rows int, places *[2]int, a *T, depth int, offsets *int, b *T, addend *T)

// GatheredPanels is Gathered for two to TilePanels panels, which lie some steps apart in c and in b.
// The addend has the columns of them all.
type GatheredPanels[T Number] func(c *T, rows int, places *[2]int, a *T, depth int, offsets *int, b *T, addend *T, panels, cPanelStep, bPanelStep int)

// Depthwise sets some pixels of adjacent channels to the bias, plus the sum of what each tap of a window sees, times its
// weight for that channel. Each of the window's lines has an offset in the input and one in the weights, and is
// some taps wide, which lie inAcross and weightAcross apart. The height may be 0.
type Depthwise[T Number] func(pixels, channels int, out *T, outStep int, in *T, inStep int, weights, bias *T,
	lines *[2]int, height, width, inAcross, weightAcross int)

// HalfDepthwise holds the routines, if any, whose out and in are really of a half type, and which take at least a
// vector of channels. Each gives the bits of float32's between two conversions.
var HalfDepthwise map[dtype.DType]Depthwise[float32]

var gatheredHalves = [...]any{gathered[float32](0), gathered[float64](0)}

// GatheredHalf returns a Linear.Gathered that may leave out the second half of the columns.
func GatheredHalf[T Float]() Gathered[T] {
	if routine, ok := gatheredHalves[0].(Gathered[T]); ok {
		return routine
	}
	routine, _ := gatheredHalves[1].(Gathered[T])
	return routine
}

func strip[T Number](sign T) Strip[T] {
	return func(rows, columns, depth int, a *T, aRowStep, aColumnStep int,
		b *T, bRowStep, bPanelStep int, panels *T, c *T, cRowStep int, addend *T, addendRowStep int) {
		width := PanelColumns[T]()
		for left := 0; left < columns; left += width {
			panel, count := Offset(b, left/width*bPanelStep), min(width, columns-left)
			if panels != nil && left < columns-columns%(tilePanels*width) {
				copyRows(Offset(panels, left*depth), width, panel, bRowStep, width, depth)
			}
			for r := range rows {
				var totals [16]T
				mixRows(&totals[0], panel, bRowStep, count, depth, Offset(a, r*aRowStep), aColumnStep)
				for i := range totals {
					totals[i] *= sign
				}
				if addend != nil {
					addRows(&totals[0], 0, Offset(addend, r*addendRowStep+left), 0, count, 1)
				}
				copy(row(c, r*cRowStep+left, count), totals[:])
			}
		}
	}
}

func gathered[T Number](laneStep int) Gathered[T] {
	width := PanelColumns[T]()
	return func(c *T, rows int, places *[2]int, a *T, depth int, offsets *int, b *T, addend *T) {
		for _, place := range unsafe.Slice(places, rows) {
			var totals [16]T
			for k, offset := range unsafe.Slice(offsets, depth) {
				for i, v := range row(b, k*width, width) {
					totals[i] += v * *Offset(a, place[0]+offset+i*laneStep)
				}
			}
			out := row(c, place[1], width)
			if addend != nil {
				copy(out, unsafe.Slice(addend, width))
			}
			for i := range out {
				out[i] += totals[i]
			}
		}
	}
}

func depthwise[T Number](pixels, channels int, out *T, outStep int, in *T, inStep int, weights, bias *T,
	lines *[2]int, height, width, inAcross, weightAcross int) {
	for pixel := range pixels {
		totals := row(out, pixel*outStep, channels)
		clear(totals)
		for _, line := range unsafe.Slice(lines, height) {
			for tap := range width {
				factors := row(weights, line[1]+tap*weightAcross, channels)
				for i, x := range row(in, pixel*inStep+line[0]+tap*inAcross, channels) {
					totals[i] += x * factors[i]
				}
			}
		}
		addRows(&totals[0], 0, bias, 0, channels, 1)
	}
}
