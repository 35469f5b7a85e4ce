package ops

import "gotensor/engine/dtype"

func weightNormSlicesImpl(s *Scope, v, g *Tensor, dims []int) (weight, norms *Tensor) {
	requireFloat(v.DType())
	norms = euclideanNormOp(s, v, dims, true)
	return Mul(s, v, Div(s, g, norms)), norms
}

func weightNormGradient(s *Scope, grad, gradNorms, v, g, norms *Tensor, dims []int) *Tensor {
	factors, directions := Div(s, g, norms), Div(s, v, norms)
	lengthwise := SumDim(s, Mul(s, grad, directions), dims, true, dtype.None)
	return Addcmul(s, Mul(s, grad, factors), directions, minus(s, gradNorms, Mul(s, lengthwise, factors)), one)
}
