package cuda

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/strides"
)

var joinFamily = family{[]string{"layout", "join"}, []string{"join"}, oneType}

var _ device.Joiner = (*Backend)(nil)

const (
	// These match kernels/join.cu.
	joinPiece, joinAxes, joinPartWords = 4 * blockThreads, 4, 5 + 4*4
	// A launch has room for few parts or for many, since long parameters slow it.
	fewJoined, mostJoined = 4, parameterWords / joinPartWords
	// mostJoinedBytes is the size from which a part's own copy, with wider loads, is worth its launch.
	mostJoinedBytes = 1 << 20
)

// Join copies parts side by side along a dimension of out.
func (b *Backend) Join(c *device.Context, out device.Operand, parts []device.Operand, dim int) {
	type copying struct {
		to, from uintptr
		loop     strides.Loop
	}
	var small []copying
	for _, part := range parts {
		count := strides.Count(part.Shape)
		if count == 0 {
			continue
		}
		out.Shape = part.Shape
		each := copying{to: out.Addr, from: part.Addr}
		if each.loop.Plan(part.Shape, out.Strides, part.Strides); len(each.loop.Sizes) <= joinAxes &&
			count*out.DType.Size() <= mostJoinedBytes && !needsWide(out, part) {
			small = append(small, each)
		} else {
			b.copyElements(c, out, part)
		}
		out.Addr += uintptr(part.Shape[dim] * out.Strides[dim] * out.DType.Size())
	}
	for some := range slices.Chunk(small, mostJoined) {
		room, pieces := fewJoined, 0
		if len(some) > room {
			room = mostJoined
		}
		l := b.prepare(c, joinFamily.variant(room, false, bitPatterns[out.DType.Size()]), "join")
		for i := range some {
			count := strides.Count(some[i].loop.Sizes)
			pieces += strides.CeilDiv(count, joinPiece)
			l.ints(pieces, count).addresses(some[i].to, some[i].from).innerLayout(&some[i].loop, joinAxes)
		}
		l.ints(make([]int, (room-len(some))*joinPartWords)...).runBlocks(pieces)
	}
}
