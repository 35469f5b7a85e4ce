package ops

import (
	"slices"

	"gotensor/engine/dtype"
)

// batchProduct serves mm and bmm. Where it can, it folds the batch into one factor's rows or columns.
func batchProduct(b batchCall) []*Tensor {
	s, left, right, rank := b.s, b.tensor(0), b.tensor(1), 2
	if b.op == &operators[opBmm] {
		rank = 3
	}
	requireFactors(left, right, rank)
	switch {
	case left.Size(-1) == 1:
		return listOf(Mul(s, b.aligned(left, rank), b.aligned(right, rank)))
	case rank == 2 && !b.has(left):
		return listOf(s.Contiguous(MT(s, Matmul(s, MT(s, b.all(right)), T(s, left)))))
	}
	return listOf(Matmul(s, b.aligned(left, rank), b.aligned(right, rank)))
}

func batchAffine(b batchCall) []*Tensor {
	s, self, weight, bias := b.s, b.tensor(0), b.tensor(1), b.tensor(2)
	if !b.has(weight) && !b.has(bias) {
		return listOf(b.split(affineOp(s, b.merged(b.all(self)), weight, bias), 0, self.Size(0)))
	}
	var product *Tensor
	if b.has(weight) && !b.has(self) {
		product = Transpose(s, b.split(affineOp(s, self, b.merged(b.all(weight)), nil), 1, weight.Size(0)), 0, 1)
	} else {
		product = Matmul(s, b.aligned(self, 2), MT(s, b.aligned(weight, 2)))
	}
	if bias != nil {
		requireAlike(self, bias)
		product = plus(s, product, b.aligned(bias, 2))
	}
	return listOf(s.Contiguous(product))
}

// addProduct is addmm and its kin, once the product has been made.
func addProduct(s *Scope, addend, product *Tensor, beta, alpha dtype.Scalar) *Tensor {
	requireAddend(addend, product.Shape())
	if !beta.Bool() {
		return scaled(s, product, alpha)
	}
	return Add(s, scaled(s, addend, beta), product, alpha)
}

// A convolution's batch of images joins the one that it has. A batch of weights makes more groups.

// asChannels returns a batch of images with the members side by side in the channels. fromChannels undoes that.
func (b batchCall) asChannels(images *Tensor) *Tensor {
	return Flatten(b.s, Transpose(b.s, b.all(images), 0, 1), 1, 2)
}

func (b batchCall) fromChannels(images *Tensor, each int) *Tensor {
	return b.s.Contiguous(Transpose(b.s, b.split(images, 1, each), 0, 1))
}

// convolved runs correlation or convolution_input, whose result has so many channels.
func (b batchCall) convolved(channels int) []*Tensor {
	s, images, weight, bias := b.s, b.tensor(0), b.tensor(1), b.tensor(2)
	place, shape := b.place("groups"), b.place("shape")
	c, groups := b.with(b.place("channels_last"), false), b.args[place].(int)
	grow := func(dim int) {
		if shape >= 0 {
			sizes := c.args[shape].([]int)
			c.args[shape] = withSize(sizes, dim, sizes[dim]*b.level.Size)
		}
	}
	if !b.has(weight) {
		if grow(0); b.has(bias) {
			c.args[2] = (*Tensor)(nil)
		}
		result := b.split(c.with(0, b.merged(b.all(images))).call(s)[0], 0, images.Size(0))
		if b.has(bias) {
			result = plus(s, result, Reshape(s, b.all(bias), inserted(lineShape(images.Rank(), 1, channels), 0, b.level.Size)))
		}
		return listOf(result)
	}
	if c.args[1] = b.merged(b.all(weight)); bias != nil {
		c.args[2] = b.merged(b.all(bias))
	}
	// With one group, images that all members share only meet more filters.
	if grow(1); b.has(images) || groups > 1 || shape >= 0 {
		c.args[0], c.args[place] = b.asChannels(images), groups*b.level.Size
	}
	return listOf(b.fromChannels(c.call(s)[0], channels))
}

func batchCorrelation(b batchCall) []*Tensor { return b.convolved(b.tensor(1).Size(0)) }

func batchConvolutionInput(b batchCall) []*Tensor {
	return b.convolved(b.args[b.place("shape")].([]int)[1])
}

func batchConvolutionWeight(b batchCall) []*Tensor {
	images, shape, place := b.tensor(1), b.args[2].([]int), b.place("groups")
	c, groups := b.with(b.place("channels_last"), false), b.args[place].(int)
	c.args[0], c.args[2] = b.asChannels(b.tensor(0)), withSize(shape, 0, shape[0]*b.level.Size)
	if b.has(images) || groups > 1 {
		c.args[1], c.args[place] = b.asChannels(images), groups*b.level.Size
	}
	return listOf(b.split(c.call(b.s)[0], 0, shape[0]))
}

// batchImages serves an operator that treats the slices along its tensors' first dimension alike.
// That may be a batch of images, or the channels of one.
func batchImages(b batchCall) []*Tensor {
	self := b.tensor(0)
	// These operators mix the channels, so one image alone has to gain a dimension.
	single := map[*operator]int{
		&operators[opIm2col]: 3, &operators[opCol2im]: 2, &operators[opPixelShuffle]: 3, &operators[opPixelUnshuffle]: 3,
	}
	if rank, mixes := single[b.op]; mixes && self.Rank() == rank {
		return b.forAll().call(b.s)
	}
	if self.Rank() < 2 || slices.ContainsFunc(b.tensors(), func(t *Tensor) bool { return t.Size(0) != self.Size(0) }) {
		return batchLoop(b) // It raises the error.
	}
	results := b.mapped(func(_ int, t *Tensor) *Tensor { return b.merged(b.all(t)) }).call(b.s)
	for i, t := range results {
		results[i] = b.split(t, 0, self.Size(0))
	}
	return results
}
