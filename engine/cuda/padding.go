package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// pieceBytes is the most that a thread moves with one instruction. For the half types, cuBLAS's quick
// kernels need rows of whole, aligned pieces: without them a product is up to seven times slower.
const pieceBytes = 16

// mostPaddedBytes bounds the copy of one operand.
const mostPaddedBytes = 1 << 30

// leastPaddedSide is the size from which a product gains more by padding than the copies cost. Tests lower it.
var leastPaddedSide = 512

// inPieces rounds a side of a matrix up to whole pieces, if its dtype needs that.
func inPieces(side int, d dtype.DType) int {
	if d.Size() != 2 {
		return side
	}
	return roundUp(side, pieceBytes/d.Size())
}

// corner returns the first rows and columns of a batch of matrices.
func corner(o device.Operand, rows, columns int) device.Operand {
	o.Shape = []int{o.Shape[0], rows, columns}
	return o
}

// clearMargins sets a batch of matrices to 0 beyond a corner.
func (b *Backend) clearMargins(c *device.Context, o device.Operand, rows, columns int) {
	below, beside := corner(o, o.Shape[1]-rows, o.Shape[2]), corner(o, rows, o.Shape[2]-columns)
	below.Addr += uintptr(rows * o.Strides[1] * o.DType.Size())
	beside.Addr += uintptr(columns * o.Strides[2] * o.DType.Size())
	for _, margin := range [...]device.Operand{below, beside} {
		if strides.Count(margin.Shape) > 0 {
			b.fill(c, margin, 0)
		}
	}
}

// padded returns a batch of matrices in new memory, grown to a size with zeros. They lie by columns if o's do.
func (b *Backend) padded(c *device.Context, o device.Operand, rows, columns int) (device.Operand, device.Block) {
	if m, ok := asMatrices(o); ok && m.Transposed {
		grown, block := b.padded(c, transposed(o), columns, rows)
		return transposed(grown), block
	}
	batch := o.Shape[0]
	if o.Strides[0] == 0 {
		o.Shape = []int{1, o.Shape[1], o.Shape[2]}
	}
	grown, block := b.scratch(c, o.DType, o.Shape[0], rows, columns)
	failed := true
	defer func() {
		if failed {
			b.Free(block)
		}
	}()
	b.clearMargins(c, grown, o.Shape[1], o.Shape[2])
	b.copyElements(c, corner(grown, o.Shape[1], o.Shape[2]), o)
	failed = false
	if o.Shape[0] < batch {
		grown.Shape[0], grown.Strides[0] = batch, 0
	}
	return grown, block
}

func hasWholePieces(o device.Operand) bool {
	m, ok := asMatrices(o)
	run := o.Shape[2]
	if m.Transposed {
		run = o.Shape[1]
	}
	return ok && (int(m.Addr)|(m.Leading|m.Stride|run)*o.DType.Size())%pieceBytes == 0
}

// paysToPad is true of a large product with an odd side, such as a vocabulary.
func paysToPad(out, left, right device.Operand) bool {
	return left.DType.Size() == 2 && min(out.Shape[1], out.Shape[2], left.Shape[2]) >= leastPaddedSide &&
		(!hasWholePieces(out) || !hasWholePieces(left) || !hasWholePieces(right)) &&
		max(strides.Count(out.Shape), strides.Count(left.Shape), strides.Count(right.Shape))*out.DType.Size() <= mostPaddedBytes
}

// multiplyPadded is multiply on copies whose sides are whole pieces.
func (b *Backend) multiplyPadded(c *device.Context, out, left, right, addend device.Operand, accumulate bool) {
	d, operands := left.DType, [...]device.Operand{out, left, right}
	if addend.DType != dtype.None {
		b.copyElements(c, out, addend)
	}
	for i, o := range operands {
		rows, columns := inPieces(o.Shape[1], d), inPieces(o.Shape[2], d)
		if hasWholePieces(o) && rows == o.Shape[1] && columns == o.Shape[2] {
			continue
		}
		var block device.Block
		if i == 0 && !accumulate {
			operands[i], block = b.scratch(c, o.DType, o.Shape[0], rows, columns)
		} else {
			operands[i], block = b.padded(c, o, rows, columns)
		}
		defer b.Free(block)
	}
	b.MatMul(c, operands[0], operands[1], operands[2], accumulate)
	if operands[0].Addr != out.Addr {
		b.copyElements(c, out, corner(operands[0], out.Shape[1], out.Shape[2]))
	}
}
