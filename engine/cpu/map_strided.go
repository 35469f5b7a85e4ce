package cpu

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// stridedRow does arithmetic on one row of two inputs with gaps. The steps count bytes.
type stridedRow func(n int, out, a, b uintptr, aStep, bStep uintptr)

// stridedLoop returns a plain loop for a launch whose inputs would take longer to gather than to calculate with, or nil.
func stridedLoop(m *device.Map, t *tiling) stridedRow {
	a, b := t.origins[1], t.origins[2]
	if step := min(a.step, b.step); a.dtype != m.Common || b.dtype != m.Common || t.crossAxis() > 0 ||
		step < 2 || step <= simd.MostWoven && m.Common.Size() < 8 {
		return nil
	}
	return stridedRows[m.Common][m.Kernel]
}

var stridedRows = map[dtype.DType]map[device.Kernel]stridedRow{
	dtype.Float32: stridedRowsOf[float32](), dtype.Float64: stridedRowsOf[float64](), dtype.Int64: stridedRowsOf[int64](),
}

func stridedRowsOf[T number]() map[device.Kernel]stridedRow {
	return map[device.Kernel]stridedRow{device.KernelAdd: addStrided[T], device.KernelSub: subStrided[T], device.KernelMul: mulStrided[T]}
}

func addStrided[T number](n int, out, a, b uintptr, aStep, bStep uintptr) {
	for i, results := 0, device.Slice[T](out, n); i < len(results); i, a, b = i+1, a+aStep, b+bStep {
		results[i] = *(*T)(device.Pointer(a)) + *(*T)(device.Pointer(b))
	}
}

func subStrided[T number](n int, out, a, b uintptr, aStep, bStep uintptr) {
	for i, results := 0, device.Slice[T](out, n); i < len(results); i, a, b = i+1, a+aStep, b+bStep {
		results[i] = *(*T)(device.Pointer(a)) - *(*T)(device.Pointer(b))
	}
}

func mulStrided[T number](n int, out, a, b uintptr, aStep, bStep uintptr) {
	for i, results := 0, device.Slice[T](out, n); i < len(results); i, a, b = i+1, a+aStep, b+bStep {
		results[i] = *(*T)(device.Pointer(a)) * *(*T)(device.Pointer(b))
	}
}

// stridedMap is the job of a stridedRow. An item is a tile.
type stridedMap struct {
	*tiling
	row stridedRow
}

func (j stridedMap) Run(from, to int) {
	var g [3]grid
	for tile := from; tile < to; tile++ {
		e := j.locate(tile, g[:])
		for row := range e.height {
			j.row(e.width, g[0].from(0, row).addr, g[1].from(0, row).addr, g[2].from(0, row).addr, g[1].transposed().rowBytes(), g[2].transposed().rowBytes())
		}
	}
}
