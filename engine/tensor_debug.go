package engine

import (
	"fmt"
	"slices"
	"strings"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// DebugString returns one line with t's name, dtype, shape and device, and at most limit of its
// elements, in row-major order. Its cost depends on the limit alone. Its wording may change.
func (s *Scope) DebugString(t *Tensor, limit int) string {
	if anySparse(t); limit < 0 {
		panic(errs.New(errs.Value, "the limit can't be negative, got %d", limit))
	}
	call := s.Enter("")
	defer call.Leave()
	text := fmt.Sprintf("%s tensor of shape %s on %s", t.dtype, strides.Format(t.shape), t.Device())
	if t.Name() != "" {
		text = fmt.Sprintf("%q, %s", t.Name(), text)
	}
	if t.IsSparse() {
		text, t = fmt.Sprintf("%s, %s, with the values", text, t.Layout()), t.Internal().Entries().Values
	}
	if !t.IsAllocated() {
		return text + ": not allocated"
	}
	cells := s.spell(t, min(limit, t.Numel()))
	if len(cells) < t.Numel() {
		cells = append(cells, "...")
	}
	return text + ": [" + strings.Join(cells, ", ") + "]"
}

// spell formats t's first count elements, each with the fewest digits that identify its value.
func (s *Scope) spell(t *Tensor, count int) []string {
	if count == 0 {
		return nil
	}
	head := s.alias(t, t.version, Geometry{leadingBlock(t.shape, count), t.strides, t.offset})
	switch d := t.dtype; {
	case d == dtype.Bool:
		return spellAs[bool](s, head, count)
	case d == dtype.Complex128:
		return spellAs[complex128](s, head, count)
	case d.IsComplex():
		return spellAs[complex64](s, head, count)
	case d == dtype.Float64:
		return spellAs[float64](s, head, count)
	case d.IsFloat():
		return spellAs[float32](s, head, count)
	}
	return spellAs[int64](s, head, count)
}

func spellAs[T dtype.Element](s *Scope, t *Tensor, count int) []string {
	const cellBytes = 128
	memory.Require(count, cellBytes)
	cells := make([]string, count)
	for i, value := range ToSlice[T](s, t)[:count] {
		cells[i] = fmt.Sprint(value)
	}
	return cells
}

// leadingBlock returns a shape that covers the first count elements, and fewer than twice as many.
func leadingBlock(shape []int, count int) []int {
	block := slices.Clone(shape)
	for dim := range block {
		inner := strides.Count(shape[dim+1:])
		if block[dim] = strides.CeilDiv(count, inner); block[dim] > 1 {
			break
		}
	}
	return block
}
