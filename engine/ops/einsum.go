package ops

import (
	"maps"
	"slices"
	"strings"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// subscripted is a tensor with a label for each dimension. A letter's label is its code, and the
// dimensions under an ellipsis count up to -1, so that they line up from the right.
type subscripted struct {
	tensor *Tensor
	labels []int
}

// partitionLabels returns those labels that are among others, and the rest.
func partitionLabels(labels, others []int) (among, rest []int) {
	for _, label := range labels {
		if slices.Contains(others, label) {
			among = append(among, label)
		} else {
			rest = append(rest, label)
		}
	}
	return among, rest
}

func (x subscripted) dims(labels []int) []int {
	dims := make([]int, len(labels))
	for i, label := range labels {
		dims[i] = slices.Index(x.labels, label)
	}
	return dims
}

func (x subscripted) sizes(labels []int) []int {
	sizes := x.dims(labels)
	for i, dim := range sizes {
		sizes[i] = x.tensor.Size(dim)
	}
	return sizes
}

// arranged returns a view with the labels in the given order, and size 1 for any that x lacks.
func (x subscripted) arranged(s *Scope, labels []int) *Tensor {
	present, _ := partitionLabels(labels, x.labels)
	t := Permute(s, x.tensor, x.dims(present))
	for dim, label := range labels {
		if !slices.Contains(x.labels, label) {
			t = Unsqueeze(s, t, dim)
		}
	}
	return t
}

// withoutUnits drops the dimensions of size 1, which leaves nothing to broadcast.
func (x subscripted) withoutUnits(s *Scope) subscripted {
	var kept []int
	for dim, label := range x.labels {
		if x.tensor.Size(dim) != 1 {
			kept = append(kept, label)
		}
	}
	if len(kept) == len(x.labels) {
		return x
	}
	return subscripted{Squeeze(s, x.tensor), kept}
}

// diagonals takes the diagonal of any dimensions that share a label.
func (x subscripted) diagonals(s *Scope) subscripted {
	for dim, label := range x.labels {
		if first := slices.Index(x.labels, label); first < dim {
			if x.tensor.Size(first) != x.tensor.Size(dim) {
				panic(errs.New(errs.Runtime, "the subscript %c is repeated for sizes %d and %d", label, x.tensor.Size(first), x.tensor.Size(dim)))
			}
			return subscripted{Diagonal(s, x.tensor, 0, first, dim), append(without(without(x.labels, dim), first), label)}.diagonals(s)
		}
	}
	return x
}

// summedTo sums over all labels but the needed ones.
func (x subscripted) summedTo(s *Scope, needed []int) subscripted {
	kept, summed := partitionLabels(x.labels, needed)
	if len(summed) == 0 {
		return x
	}
	return subscripted{SumDim(s, x.tensor, x.dims(summed), false, dtype.None), kept}
}

// contract multiplies two tensors that have no dimensions of size 1, and sums over the labels that are not needed.
func contract(s *Scope, a, b subscripted, needed []int) subscripted {
	alike := a.tensor.DType() == b.tensor.DType()
	a, b = a.summedTo(s, slices.Concat(needed, b.labels)), b.summedTo(s, slices.Concat(needed, a.labels))
	if d := dtype.Promote(a.tensor.DType(), b.tensor.DType()); alike {
		a.tensor, b.tensor = s.Cast(a.tensor, d), s.Cast(b.tensor, d)
	}
	// The labels keep the order of needed, so that the result is contiguous wherever it can be.
	labels, _ := partitionLabels(needed, slices.Concat(a.labels, b.labels))
	_, summed := partitionLabels(a.labels, needed)
	if len(summed) == 0 {
		return subscripted{Mul(s, a.arranged(s, labels), b.arranged(s, labels)), labels}
	}
	ofA, columns := partitionLabels(labels, a.labels)
	batch, rows := partitionLabels(ofA, b.labels)
	if len(rows) > 0 && len(columns) > 0 && slices.Index(labels, columns[0]) < slices.Index(labels, rows[0]) {
		a, b, rows, columns = b, a, columns, rows
	}
	matrices := func(x subscripted, down, across []int) *Tensor {
		shape := []int{strides.Count(x.sizes(batch)), strides.Count(x.sizes(down)), strides.Count(x.sizes(across))}
		return Reshape(s, x.arranged(s, slices.Concat(batch, down, across)), shape)
	}
	product := Bmm(s, matrices(a, rows, summed), matrices(b, summed, columns))
	return subscripted{View(s, product, slices.Concat(a.sizes(batch), a.sizes(rows), b.sizes(columns))), slices.Concat(batch, rows, columns)}
}

// sumOfProducts multiplies the factors from left to right, summing over each label that is not in
// the output as soon as no later factor has it.
func sumOfProducts(s *Scope, factors []subscripted, output []int) *Tensor {
	if len(factors) == 1 {
		return factors[0].summedTo(s, output).arranged(s, output)
	}
	product := factors[0].withoutUnits(s)
	for i := 1; i < len(factors); i++ {
		needed := slices.Clone(output)
		for _, later := range factors[i+1:] {
			_, others := partitionLabels(later.labels, needed)
			needed = append(needed, others...)
		}
		product = contract(s, product, factors[i].withoutUnits(s), needed)
	}
	return product.arranged(s, output)
}

// requireMatchingSizes checks that the dimensions of each label broadcast.
func requireMatchingSizes(factors []subscripted) {
	sizes := map[int]int{}
	for i, x := range factors {
		for dim, size := range x.tensor.Shape() {
			if known, ok := sizes[x.labels[dim]]; ok && size != 1 && size != known {
				panic(errs.New(errs.Runtime, "dimension %d of operand %d has size %d, but is paired with one of size %d", dim, i, size, known))
			} else if size != 1 {
				sizes[x.labels[dim]] = size
			}
		}
	}
}

// parseSubscripts returns the labels of letters, with hidden ones for an ellipsis if there is one.
func parseSubscripts(text string, hidden func(letters int) int) []int {
	before, after, hasEllipsis := strings.Cut(text, "...")
	var labels []int
	for _, letter := range before + after {
		if (letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z') {
			panic(errs.New(errs.Runtime, "subscripts are letters and at most one ellipsis, got %q", text))
		}
		labels = append(labels, int(letter))
	}
	for label := -1; hasEllipsis && label >= -hidden(len(before)+len(after)); label-- {
		labels = slices.Insert(labels, len(before), label)
	}
	return labels
}

func einsumImpl(s *Scope, equation string, operands []*Tensor) *Tensor {
	requireSomeTensors(operands)
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(operands) {
		panic(errs.New(errs.Runtime, "the equation has subscripts for %d operands, got %d", len(terms), len(operands)))
	}
	factors, uses, hidden := make([]subscripted, len(terms)), map[int]int{}, 0
	for i, t := range operands {
		factors[i] = subscripted{t, parseSubscripts(terms[i], func(letters int) int { return t.Rank() - letters })}
		if len(factors[i].labels) != t.Rank() {
			panic(errs.New(errs.Runtime, "the subscripts %q don't fit operand %d, of shape %s", terms[i], i, shapeOf(t)))
		}
		for _, label := range factors[i].labels {
			uses[label]++
			hidden = max(hidden, -label)
		}
	}
	requireMatchingSizes(factors)
	for i := range factors {
		factors[i] = factors[i].diagonals(s)
	}
	if !explicit {
		repeated := func(label int) bool { return label > 0 && uses[label] > 1 }
		return sumOfProducts(s, factors, slices.DeleteFunc(slices.Sorted(maps.Keys(uses)), repeated))
	}
	output := parseSubscripts(right, func(int) int { return hidden })
	for i, label := range output {
		if uses[label] == 0 || slices.Index(output, label) < i {
			panic(errs.New(errs.Runtime, "the output's subscript %c must appear once there, and in an operand", label))
		}
	}
	return sumOfProducts(s, factors, output)
}

func tensordotImpl(s *Scope, a, b *Tensor, dimsOfA, dimsOfB []int) *Tensor {
	if requireAlike(a, b); len(dimsOfA) != len(dimsOfB) {
		panic(errs.New(errs.Runtime, "the dimensions %s and %s don't pair up", strides.Format(dimsOfA), strides.Format(dimsOfB)))
	}
	dimsOf(dimsOfA, a.Rank())
	dimsOf(dimsOfB, b.Rank())
	left, right := subscripted{a, upTo(a.Rank())}, subscripted{b, upTo(a.Rank() + b.Rank())[a.Rank():]}
	for i, dim := range dimsOfB {
		right.labels[existingDim(b, dim)] = existingDim(a, dimsOfA[i])
	}
	factors := []subscripted{left, right}
	requireMatchingSizes(factors)
	_, rows := partitionLabels(left.labels, right.labels)
	_, columns := partitionLabels(right.labels, left.labels)
	return s.Cast(sumOfProducts(s, factors, slices.Concat(rows, columns)), a.DType())
}

func innerImpl(s *Scope, a, b *Tensor) *Tensor {
	if a.Rank() == 0 || b.Rank() == 0 {
		return Mul(s, a, b)
	}
	if a.Size(-1) != b.Size(-1) {
		panic(errs.New(errs.Runtime, "shapes %s and %s differ in their last dimension", shapeOf(a), shapeOf(b)))
	}
	return Tensordot(s, a, b, []int{-1}, []int{-1})
}
