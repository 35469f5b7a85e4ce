package ops

import (
	"gotensor/engine/device"
)

// A window of one element that sees each element once makes a convolution a plain matrix product.

// isProduct reports whether that is so, and is the quickest way on the CPU.
func (u unfolding) isProduct(like *Tensor, last bool) bool {
	const fewPlaces = 16
	w, ones := u.window, [3]int{1, 1, 1}
	return like.Device().OnHost() && like.DType().IsFloat() && u.groups == 1 && u.depth > 0 && like.Numel() > 0 &&
		w.Size == ones && w.Stride == ones && w.Padding == [3]int{} && (last || u.places == 1 || u.places >= fewPlaces)
}

// pixelRows shows a channels-last batch as a matrix with a row for each pixel.
func (u unfolding) pixelRows(s *Scope, batch *Tensor) *Tensor {
	return restrided(s, batch, []int{batch.Size(0) * u.places, batch.Size(1)}, []int{batch.Size(1), 1})
}

// asProduct multiplies each pixel of a batch by the weight, or for the image's gradient by its transpose.
func (u unfolding) asProduct(s *Scope, pass device.Pass, batch, weight, bias *Tensor, last bool) *Tensor {
	matrix := Select(s, u.filters(s, weight), 0, 0)
	if pass == device.ToImage {
		matrix = MT(s, matrix)
	}
	batch = packedImage(s, batch, last)
	result := emptyImage(s, withSize(batch.Shape(), 1, matrix.Size(0)), batch.Options(), last)
	if last || u.places == 1 {
		out, in := u.pixelRows(s, result), u.pixelRows(s, batch)
		if bias != nil && multiplyOnto(s, out, bias, in, MT(s, matrix)) {
			return result
		}
		multiplyInto(s, out, in, MT(s, matrix), false)
	} else {
		planes := func(t *Tensor) *Tensor { return View(s, t, []int{t.Size(0), t.Size(1), u.places}) }
		multiplyInto(s, planes(result), s.Expand(matrix, inserted(matrix.Shape(), 0, batch.Size(0))), planes(batch), false)
	}
	if bias != nil {
		AddInPlace(s, result, Reshape(s, bias, channelShape(result)), one)
	}
	return result
}
