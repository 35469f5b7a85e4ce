// Package ordered lets a seeded test walk a map. Go's own order is random, and would give each entry other
// draws in each run.
package ordered

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Entries yields a map's entries in the order of their keys.
func Entries[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
