package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMovesMatchTheirTwins(t *testing.T) {
	in := make([]byte, 1000)
	for i := range in {
		in[i] = byte(i * 7)
	}
	for size, word := range map[int]uint64{1: 0x0505050505050505, 2: 0x0102010201020102, 4: 0x0102030401020304, 8: 0x0102030405060708} {
		for bytes := size; bytes < 100*size; bytes += size {
			got, want := make([]byte, 1000), make([]byte, 1000)
			Reverse(got[guard:][:bytes], in[:bytes], size)
			reverse(want[guard:][:bytes], in[:bytes], size)
			require.Equal(t, want, got)
			require.Equal(t, in[:size], got[guard+bytes-size:][:size])
			Repeat(got[guard:][:bytes], word)
			repeat(want[guard:][:bytes], word)
			require.Equal(t, want, got)
		}
	}
}

func TestLongCopies(t *testing.T) {
	in, out := make([]byte, 70001), make([]byte, 70001+guard)
	for i := range in {
		in[i] = byte(i%251 + 1)
	}
	Copy(out[:len(in)], in)
	require.Equal(t, slices.Concat(in, make([]byte, guard)), out)
}

func TestTapMixersMatchTheirTwins(t *testing.T) {
	testTapMixer[float32](t)
	testTapMixer[float64](t)
	testTapMixer[int32](t)
}

func testTapMixer[T Weight](t *testing.T) {
	const rows, step = 5, 80
	r := rand.New(rand.NewPCG(1, 2))
	in, taps, starts := make([]T, rows*step), make([]Tap[T], 9), []int{1, 4, 4, 5, 9}
	for width := 1; width < step; width++ {
		for i := range in {
			in[i] = T(r.IntN(256))
		}
		for i := range taps {
			taps[i] = Tap[T]{r.IntN(rows), T(r.IntN(9000) - 3000)}
		}
		got := slices.Repeat([]T{-7}, rows*step)
		want := slices.Clone(got)
		TapMixerOf[T]()(&got[guard], step, &in[0], step, width, len(starts)-1, &starts[0], &taps[0], 13)
		mixTaps(&want[guard], step, &in[0], step, width, len(starts)-1, &starts[0], &taps[0], 13)
		require.Equal(t, want, got)
	}
}

func TestIntegerFoldsMatchTheirTwins(t *testing.T) {
	const height, step = 3, 150
	r, fast, twin := rand.New(rand.NewPCG(1, 2)), LinearOf[int64](), portableLinear[int64]()
	for n := 1; n < step; n++ {
		in := make([]int64, height*step)
		for i := range in {
			in[i] = int64(r.Uint64()) >> r.IntN(64)
		}
		for _, pair := range [][2]func(int, *int64) int64{{fast.Sum, twin.Sum}, {fast.Max, twin.Max}, {fast.Min, twin.Min}} {
			require.Equal(t, pair[1](height*n, &in[0]), pair[0](height*n, &in[0]))
		}
		require.Equal(t, twin.Sums(n/2+1, &in[0], 50), fast.Sums(n/2+1, &in[0], 50))
		got, want := slices.Clone(in), slices.Clone(in)
		for _, pair := range [][2]Rows[int64]{{fast.MaxRows, twin.MaxRows}, {fast.AddRows, twin.AddRows}, {fast.MinRows, twin.MinRows}} {
			pair[0](&got[1], 0, &in[0], step, n, height)
			pair[1](&want[1], 0, &in[0], step, n, height)
			require.Equal(t, want, got)
		}
		fast.SumRows(&got[1], &in[0], step, n, height)
		twin.SumRows(&want[1], &in[0], step, n, height)
		require.Equal(t, want, got)
	}
}

func TestPixelsAndGroupsAreReversed(t *testing.T) {
	for size := 1; size <= 18; size++ {
		for count := range 40 {
			in := make([]byte, count*size)
			for i := range in {
				in[i] = byte(i%255 + 1)
			}
			for _, group := range []int{count, 2, 3, 7} {
				if count == 0 || count%group != 0 {
					continue
				}
				pixels := slices.Collect(slices.Chunk(in, size))
				for each := range slices.Chunk(pixels, group) {
					slices.Reverse(each)
				}
				got, want := make([]byte, len(in)+guard), append(slices.Concat(pixels...), make([]byte, guard)...)
				if group == count {
					Reverse(got[:len(in)], in, size)
				} else {
					ReverseGroups(got[:len(in)], in, size, group)
				}
				require.Equal(t, want, got, "%d elements of %d bytes, in groups of %d", count, size, group)
			}
		}
	}
}
