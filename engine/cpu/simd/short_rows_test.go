package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/internal/ordered"
)

func TestShortRowsMatchTheirTwins(t *testing.T) {
	forBoth(t, testShortRows[float32], testShortRows[float64])
}

func testShortRows[T Float](t *testing.T, r *rand.Rand) {
	const rows, termCount = 3, 6
	for n := 1; n < 60; n++ {
		// Logarithms below -8 leave nothing to cancel, where the twins round differently.
		logs := guarded[T](r, rows*n)[guard:]
		for i := range logs {
			logs[i] = -8 - T(i%5)
		}
		a, b, c := &guarded[T](r, rows*n)[guard], &guarded[T](r, rows*n)[guard], &guarded[T](r, n)[guard]
		for name, run := range ordered.Entries(map[string]func(s *ShortRows[T], terms *RowTerms[T], out *T){
			"Sum":             func(s *ShortRows[T], terms *RowTerms[T], _ *T) { s.Sum(rows, n, terms, a) },
			"Spread":          func(s *ShortRows[T], terms *RowTerms[T], _ *T) { s.Spread(rows, n, terms, a) },
			"Rescale":         func(s *ShortRows[T], terms *RowTerms[T], out *T) { s.Rescale(rows, n, terms, out, out, nil, nil) },
			"weighed Rescale": func(s *ShortRows[T], terms *RowTerms[T], out *T) { s.Rescale(rows, n, terms, out, a, b, c) },
			"Tally": func(s *ShortRows[T], terms *RowTerms[T], out *T) {
				s.Tally(rows, n, terms, out, Offset(out, 2*n), a, b)
			},
			"Moments":          func(s *ShortRows[T], terms *RowTerms[T], _ *T) { s.Moments(rows, n, terms, a, b, nil) },
			"weighed Moments":  func(s *ShortRows[T], terms *RowTerms[T], _ *T) { s.Moments(rows, n, terms, a, b, c) },
			"Recentre":         func(s *ShortRows[T], terms *RowTerms[T], out *T) { s.Recentre(rows, n, terms, out, out, b, nil) },
			"weighed Recentre": func(s *ShortRows[T], terms *RowTerms[T], out *T) { s.Recentre(rows, n, terms, out, a, b, c) },
			"ThroughSoftmax":   func(s *ShortRows[T], _ *RowTerms[T], out *T) { s.ThroughSoftmax(rows, n, out, out, a) },
			"ThroughLog":       func(s *ShortRows[T], _ *RowTerms[T], out *T) { s.ThroughLogSoftmax(rows, n, out, a, &logs[0]) },
		}) {
			got := slices.Concat(guarded[T](r, rows*n), guarded[T](r, rows*termCount))
			want, twin := slices.Clone(got), portableShortRows[T]()
			run(ShortRowsOf[T](), (*RowTerms[T])(unsafe.Pointer(&got[rows*n+3*guard])), &got[guard])
			run(&twin, (*RowTerms[T])(unsafe.Pointer(&want[rows*n+3*guard])), &want[guard])
			for i, w := range want {
				if got[i] != w {
					require.InEpsilon(t, w, got[i], 2e-6, "%s, element %d of %d", name, i-guard, n)
				}
			}
		}
	}
}
