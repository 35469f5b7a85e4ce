package simd

import "unsafe"

// Relation names a way to compare two numbers. Only NotEqual holds for a NaN.
type Relation int

// The relations, and their count.
const (
	Equal Relation = iota
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	Relations
)

// Comparison sets n bools, at least one, by comparing the elements of a with those of b, or with s.
type Comparison[T Float] func(n int, out *bool, a, b *T, s T)

func portableComparisons[T Float](withNumber bool) (routines [Relations]Comparison[T]) {
	for relation, holds := range [Relations]func(a, b T) bool{
		Equal: func(a, b T) bool { return a == b }, NotEqual: func(a, b T) bool { return a != b },
		Less: func(a, b T) bool { return a < b }, LessEqual: func(a, b T) bool { return a <= b },
		Greater: func(a, b T) bool { return a > b }, GreaterEqual: func(a, b T) bool { return a >= b },
	} {
		routines[relation] = func(n int, out *bool, a, b *T, other T) {
			o := unsafe.Slice(out, n)
			for i, v := range unsafe.Slice(a, n) {
				if !withNumber {
					other = *Offset(b, i)
				}
				o[i] = holds(v, other)
			}
		}
	}
	return routines
}

// Logic combines n pairs of bools, at least one. Any byte but 0 counts as true.
type Logic func(n int, out, a, b *byte)

// The fastest Logic routines.
var (
	And = truthTable([4]byte{0, 0, 0, 1})
	Or  = truthTable([4]byte{0, 1, 1, 1})
	Xor = truthTable([4]byte{0, 1, 1, 0})
	Nor = truthTable([4]byte{1, 0, 0, 0})
)

func truthTable(results [4]byte) Logic {
	return func(n int, out, a, b *byte) {
		o, y := unsafe.Slice(out, n), unsafe.Slice(b, n)
		for i, x := range unsafe.Slice(a, n) {
			o[i] = results[(uint(x)+255)>>8<<1|(uint(y[i])+255)>>8]
		}
	}
}
