//go:build !noasm

package simd

import (
	"golang.org/x/sys/cpu"

	"gotensor/engine/dtype"
)

func installThins() {
	floatRows := 3
	if hasAVX512() {
		floatRows = 6
		// This leaves out Intel's processors with AMX, on which the gain has not been measured.
		if cpu.X86.HasAVX512BF16 && !cpu.X86.HasAMXBF16 {
			Paired = &PairedRoutines{
				Strip: pairedStrip32, Gathered: pairedGathered32, GatheredPanels: pairedPanels32, Rows: pairedRows,
				Thin: &Thin[float32]{Size: 4, Dots: thinDotsPaired, GroupRows: floatRows},
			}
		}
	}
	thins[dtype.Float16] = &Thin[float32]{2, thinDotsFloat16, thinMixesFloat16, floatRows}
	thins[dtype.BFloat16] = &Thin[float32]{2, thinDotsBFloat16, thinMixesBFloat16, floatRows}
	thins[dtype.Float32] = &Thin[float32]{4, thinDotsFloat32, thinMixesFloat32, floatRows}
	thins[dtype.Float64] = &Thin[float64]{8, thinDotsFloat64, thinMixesFloat64, floatRows}
	thins[dtype.Int32] = &Thin[int32]{4, thinDotsInt32, thinMixesInt32, 2}
	thins[dtype.Int16] = &Thin[int16]{2, thinDotsInt16, thinMixesInt16, 2}
	thins[dtype.Int8] = &Thin[int16]{1, thinDotsInt8, thinMixesInt8, 2}
	thins[dtype.Uint8] = thins[dtype.Int8]
}
