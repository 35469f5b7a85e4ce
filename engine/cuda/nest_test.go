package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// normalising returns a nest that divides a matrix's squares by a fold of their row, and may then add up the
// quotients. The squares and the folds are private.
func normalising(d dtype.DType, op device.Fold, rows, width int, hasTotal bool) *device.Nest {
	shape := []int{rows, width}
	matrix := device.StageOperand{Strides: []int{width, 1}, DType: d, Private: device.NotPrivate}
	squares, column := matrix, device.StageOperand{Strides: []int{1, 0}, DType: d, Private: 1}
	squares.Private = 0
	chain := func(link device.Link, operands ...device.StageOperand) device.Stage {
		c, inputs := &device.Chain{Shape: shape, Links: []device.Link{link}}, len(operands)-1
		for _, o := range operands[:inputs] {
			c.In = append(c.In, device.ChainOperand{Strides: o.Strides, DType: d})
		}
		c.Out = []device.ChainOperand{{Strides: matrix.Strides, DType: d, Value: inputs}}
		return device.Stage{Shape: shape, Operands: operands, Chain: c}
	}
	n := &device.Nest{Rows: shape[:1], Private: []int{width * d.Size(), d.Size()}, Stages: []device.Stage{
		chain(linkOf(device.KernelAddcmul, d, d, 0.25, 0, 0), matrix, squares),
		{Kind: device.RowFold, Fold: op, Shape: shape, Operands: []device.StageOperand{squares, column}},
		chain(linkOf(device.KernelDiv, d, d, 0, 1), squares, column, matrix),
	}}
	if hasTotal {
		total := device.StageOperand{Strides: []int{0, 0}, DType: d, Private: device.NotPrivate}
		n.Stages = append(n.Stages, device.Stage{Kind: device.TotalFold, Shape: shape, Operands: []device.StageOperand{matrix, total}})
	}
	return n
}

// normalisingAddresses takes the input, the quotients and the total, and the private buffers.
func normalisingAddresses(o []device.Operand, squares, folds uintptr) []uintptr {
	return []uintptr{o[0].Addr, squares, squares, folds, squares, folds, o[1].Addr, o[1].Addr, o[2].Addr}
}

func nesting(n *device.Nest) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		b.(device.Nester).Nest(c, n).Run(c, normalisingAddresses(o, 0, 0), n.Stages[0].Chain.Numbers())
	}
}

func stageByStage(n *device.Nest) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		squares, folds := b.Allocate(c, n.Rows[0]*n.Private[0]), b.Allocate(c, n.Rows[0]*n.Private[1])
		defer b.Free(squares)
		defer b.Free(folds)
		addresses := normalisingAddresses(o, squares.Addr, folds.Addr)
		for _, s := range n.Stages {
			if d := s.Operands[0].DType; s.Chain != nil {
				b.(device.Fuser).Fuse(c, s.Chain).Run(c, addresses[:len(s.Operands)], s.Chain.Numbers())
			} else if s.Kind == device.RowFold {
				b.Reduce(c, s.Fold, contiguous(addresses[1], d, n.Rows[0], 1), contiguous(addresses[0], d, s.Shape...))
			} else {
				b.Reduce(c, s.Fold, contiguous(addresses[1], d, 1, 1), contiguous(addresses[0], d, s.Shape...))
			}
			addresses = addresses[len(s.Operands):]
		}
	}
}

func TestANestEqualsItsStagesToTheBit(t *testing.T) {
	for _, c := range []struct {
		d           dtype.DType
		op          device.Fold
		rows, width int
		hasTotal    bool
	}{
		{dtype.Float32, device.Sum, 2, 3, false}, {dtype.Float32, device.Sum, 1100, 7, false}, {dtype.Float32, device.Sum, 3, 5001, false},
		{dtype.Float32, device.Sum, 5, 70, true}, {dtype.Float32, device.Sum, 35, 512, true},
		{dtype.BFloat16, device.Max, 37, 131, false}, {dtype.Float64, device.Sum, 9, 300, true},
	} {
		n, fill := normalising(c.d, c.op, c.rows, c.width, c.hasTotal), between(-9, 9)
		require.True(t, Open(0).Nests(n), "%+v", c)
		arrays := []array{dense(c.d, fill, c.rows, c.width), dense(c.d, fill, c.rows, c.width), dense(c.d, fill)}
		require.Equal(t, runOn(Open(0), stageByStage(n), arrays...), runOn(Open(0), nesting(n), arrays...), "%+v", c)
	}
}

func TestANestIsRefusedIfItsSumsWouldDifferOrItsRowsDontFit(t *testing.T) {
	assert.False(t, Open(0).Nests(normalising(dtype.BFloat16, device.Sum, 4, 9000, false)), "Reduce would cut a row in two")
	assert.False(t, Open(0).Nests(normalising(dtype.Float32, device.Sum, 100, 100, true)), "a part of the total ends within a row")
	assert.False(t, Open(0).Nests(normalising(dtype.Float64, device.Sum, 4, 6000, false)), "shared memory is too small")
}
