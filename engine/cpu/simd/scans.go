package simd

import (
	"unsafe"

	"gotensor/engine/device"
)

// Scanner writes the running totals of some lanes, which start so many elements apart. It takes the offsets from
// 0 up to end, by a step that may be negative. Each lane goes on from its total, and leaves the last one there.
type Scanner[T, Total Number] func(totals []Total, out, in *T, outApart, inApart, step, end int)

// scanners holds the routines for Sum and Product, for each pair of types. Making one would allocate.
var scanners = []any{&singleScanners, portableScanners[float32, float32](), portableScanners[float64, float64](), portableScanners[int64, int64]()}

var singleScanners = *portableScanners[float32, float64]()

func portableScanners[T, Total Number]() *[2]Scanner[T, Total] {
	return &[2]Scanner[T, Total]{runningSums[T, Total], runningProducts[T, Total]}
}

// ScannerFor returns the routine for Sum or Product. Total is T, or float64 for float32.
func ScannerFor[T, Total Number](op device.Fold) Scanner[T, Total] {
	for _, pair := range scanners {
		if routines, are := pair.(*[2]Scanner[T, Total]); are {
			return routines[op]
		}
	}
	return nil
}

// runningSums and runningProducts are two functions, since one for both would run out of registers.
func runningSums[T, Total Number](totals []Total, out, in *T, outApart, inApart, step, end int) {
	for lane, total := range totals {
		i := 0
		for ; step == 1 && i+4 <= end; i += 4 {
			x, y := (*[4]T)(unsafe.Pointer(Offset(in, i))), (*[4]T)(unsafe.Pointer(Offset(out, i)))
			a := total + Total(x[0])
			b := a + Total(x[1])
			c := b + Total(x[2])
			total = c + Total(x[3])
			y[0], y[1], y[2], y[3] = T(a), T(b), T(c), T(total)
		}
		for ; i != end; i += step {
			total += Total(*Offset(in, i))
			*Offset(out, i) = T(total)
		}
		totals[lane], out, in = total, Offset(out, outApart), Offset(in, inApart)
	}
}

func runningProducts[T, Total Number](totals []Total, out, in *T, outApart, inApart, step, end int) {
	for lane, total := range totals {
		i := 0
		for ; step == 1 && i+4 <= end; i += 4 {
			x, y := (*[4]T)(unsafe.Pointer(Offset(in, i))), (*[4]T)(unsafe.Pointer(Offset(out, i)))
			a := total * Total(x[0])
			b := a * Total(x[1])
			c := b * Total(x[2])
			total = c * Total(x[3])
			y[0], y[1], y[2], y[3] = T(a), T(b), T(c), T(total)
		}
		for ; i != end; i += step {
			total *= Total(*Offset(in, i))
			*Offset(out, i) = T(total)
		}
		totals[lane], out, in = total, Offset(out, outApart), Offset(in, inApart)
	}
}
