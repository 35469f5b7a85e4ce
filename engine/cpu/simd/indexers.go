package simd

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// Strided is the address of some rows, and the steps in bytes along a row and to the next.
type Strided = [3]int

// Indexer pairs each element of dense, in row-major order, with the one that lies step bytes times its int64
// value past its position in indexed. Wrap, which is 0 or size, is added to a negative value. It stops at a value
// that is not then below size, and returns that.
type Indexer func(dense, values, indexed Strided, size, step, wrap, width, height int) (bad int, found bool)

// GatherArrays, unless it is nil, gathers rows without gaps that have one value each. Its width counts bytes,
// and is at least a vector's.
var GatherArrays Indexer

// RowAddresses lists where some arrays start.
type RowAddresses = [16]uintptr

// ListedRows copies or combines each of count arrays of some bytes into its partner, in order.
type ListedRows func(to, from RowAddresses, count, bytes int)

var listedRows [dtype.Float64 + 1][device.Min + 1]ListedRows

// ListedRowsFor returns a fold's routine, or nil. Its twins are the routines of [Linear] for rows that lie a step apart.
func ListedRowsFor(op device.Fold, d dtype.DType) ListedRows { return listedRows[d][op] }

// IndexAction is what an Indexer does with a pair.
type IndexAction uint8

// The actions. Those after Scatter combine dense's element into its partner, and are in the order of [device.Fold].
const (
	Gather IndexAction = iota
	Scatter
	ScatterSum
	ScatterProduct
	ScatterMax
	ScatterMin
)

type indexerSet [ScatterMin + 1]Indexer

var indexers = [dtype.Float64 + 1]indexerSet{
	dtype.Uint8: portableIndexers[uint8](), dtype.Int8: portableIndexers[int8](), dtype.Int16: portableIndexers[int16](),
	dtype.Int32: portableIndexers[int32](), dtype.Int64: portableIndexers[int64](),
	dtype.Float32: portableIndexers[float32](), dtype.Float64: portableIndexers[float64](),
}

// IndexerFor returns an action's routine for Uint8, a signed integer type, Float32 or Float64.
func IndexerFor(action IndexAction, d dtype.DType) Indexer { return indexers[d][action] }

type indexable interface {
	Number | uint8 | int8 | int16 | int32
}

func portableIndexers[T indexable]() (set indexerSet) {
	for action := range ScatterMin + 1 {
		set[action] = func(dense, values, indexed Strided, size, step, wrap, width, height int) (int, bool) {
			for row := range height {
				address := func(s *Strided, column int) uintptr { return uintptr(s[0] + column*s[1] + row*s[2]) }
				for i := range width {
					value := *(*int)(device.Pointer(address(&values, i)))
					if uint(value+wrap) >= uint(size+wrap) {
						return value, true
					}
					if value < 0 {
						value += wrap
					}
					visit(action, (*T)(device.Pointer(address(&dense, i))), (*T)(device.Pointer(address(&indexed, i)+uintptr(value*step))))
				}
			}
			return 0, false
		}
	}
	return set
}

func visit[T indexable](action IndexAction, dense, place *T) {
	switch action {
	case Gather:
		*dense = *place
	case Scatter:
		*place = *dense
	case ScatterSum:
		*place += *dense
	case ScatterProduct:
		*place *= *dense
	case ScatterMax:
		*place = max(*place, *dense)
	default:
		*place = min(*place, *dense)
	}
}

// FindOutside returns the index of the first of n elements that is below low or above high, or n.
var FindOutside = findOutside

func findOutside(n int, x *int64, low, high int64) int {
	for i, v := range row(x, 0, n) {
		if v < low || v > high {
			return i
		}
	}
	return n
}
