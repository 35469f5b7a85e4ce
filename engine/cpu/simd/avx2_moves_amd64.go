//go:build !noasm

package simd

import (
	"math"
	"math/bits"
	"unsafe"
)

// runBytes is what shuffleRuns rearranges at a time.
const runBytes = 16

// reversedRun returns the order that reverses the whole elements at the end of a run, into its start.
func reversedRun(size int) (order [runBytes]byte) {
	for i := range runBytes / size * size {
		order[i] = byte(runBytes - size - i/size*size + i%size)
	}
	return order
}

// wholeRuns returns how many runs, a step apart, lie within some bytes.
func wholeRuns(bytes, step int) int { return (bytes - runBytes + step) / step }

func installMoves() {
	var orders [runBytes + 1][runBytes]byte
	for size := 1; size < len(orders); size++ {
		orders[size] = reversedRun(size)
	}
	Reverse = func(out, in []byte, size int) {
		switch {
		case len(out) < VectorBytes || size > runBytes:
			reverse(out, in, size)
		case runBytes%size == 0:
			reverseVectors(len(out), 1, &out[0], &in[0], &orders[size])
		default:
			step := runBytes / size * size
			count := wholeRuns(len(out), step)
			shuffleRuns(count, &out[0], step, &in[len(in)-runBytes], -step, &orders[size])
			reverse(out[count*step:], in[:len(in)-count*step], size)
		}
	}
	ReverseGroups = func(out, in []byte, size, group int) {
		bytes := size * group
		switch {
		case bytes >= VectorBytes && runBytes%size == 0 && len(out) > 0:
			reverseVectors(bytes, len(out)/bytes, &out[0], &in[0], &orders[size])
			return
		case bytes <= runBytes && len(out) >= runBytes:
			var order [runBytes]byte
			step := runBytes / bytes * bytes
			for i := range step {
				order[i] = byte(i/bytes*bytes + bytes - size - i%bytes/size*size + i%size)
			}
			count := wholeRuns(len(out), step)
			shuffleRuns(count, &out[0], step, &in[0], step, &order)
			out, in = out[count*step:], in[count*step:]
		}
		reverseGroups(out, in, size, group)
	}
	Copy = func(out, in []byte) {
		const long = 32 << 10
		apart := int(uintptr(unsafe.Pointer(unsafe.SliceData(out))) - uintptr(unsafe.Pointer(unsafe.SliceData(in))))
		if len(out) < long || max(apart, -apart) < len(out) {
			copy(out, in)
			return
		}
		copyVectors(len(out), &out[0], &in[0])
	}
	installWeaving()
	Repeat = func(out []byte, word uint64) {
		if len(out) < VectorBytes {
			repeat(out, word)
			return
		}
		repeatVectors(len(out), &out[0], math.Float64frombits(word))
	}
	tapMixers = [...]any{tapMixer[float32](mixTaps32), tapMixer[float64](mixTaps64), tapMixer[int32](mixByteTaps32)}
}

// weaveOrders says, for each run of the woven elements and each line, which bytes go where. A byte with its
// top bit set takes nothing.
type weaveOrders [MostWoven][MostWoven][VectorBytes]byte

func newWeaveOrders(size, lines int) (weave, unweave weaveOrders) {
	for run := range lines {
		for i := range VectorBytes {
			woven := run*runBytes + i%runBytes
			for line := range lines {
				weave[run][line][i] = 0x80
			}
			weave[run][woven/size%lines][i] = byte(woven/size/lines*size + woven%size)
			unweave[0][run][i] = 0x80
			if woven = i%runBytes/size*size*lines + i%size; woven/runBytes == run {
				unweave[0][run][i] = byte(woven % runBytes)
			}
		}
	}
	return weave, unweave
}

func installWeaving() {
	var weaving, unweaving [4][MostWoven - 1]weaveOrders
	for shift := range weaving {
		for i := range weaving[shift] {
			weaving[shift][i], unweaving[shift][i] = newWeaveOrders(1<<shift, i+2)
		}
	}
	weaves := [...]func(count int, out, in uintptr, lineBytes int, orders *byte){weave2, weave3, weave4}
	unweaves := [...]func(count int, out, in uintptr, orders *byte){unweave2, unweave3, unweave4}
	Weave = func(n int, out, in uintptr, lineBytes, size, lines int) int {
		shift, count := bits.TrailingZeros(uint(size)), n*size/VectorBytes
		if count > 0 {
			weaves[lines-2](count, out, in, lineBytes, &weaving[shift][lines-2][0][0][0])
		}
		return count * VectorBytes >> shift
	}
	Unweave = func(n int, out, in uintptr, size, lines int) int {
		// The assembly also reads the gap after each element, and the last one has none.
		shift, count := bits.TrailingZeros(uint(size)), (n-1)*size/VectorBytes
		if count > 0 {
			unweaves[lines-2](count, out, in, &unweaving[shift][lines-2][0][0][0])
		}
		return count * VectorBytes >> shift
	}
}

// tapMixer gives a routine its types. The assembly declares its elements as floats of their size.
func tapMixer[T Weight, F Float](routine func(*F, int, *F, int, int, int, *int, *byte, int32)) TapMixer[T] {
	return func(out *T, outStep int, in *T, inStep, width, height int, starts *int, taps *Tap[T], bits int32) {
		routine(cast[F](out), outStep, cast[F](in), inStep, width, height, starts, cast[byte](taps), bits)
	}
}

func cast[To, From any](p *From) *To { return (*To)(unsafe.Pointer(p)) }
