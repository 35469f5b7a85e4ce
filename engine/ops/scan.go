package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func scan(s *Scope, self *Tensor, name string, dim int, asked dtype.DType) *Tensor {
	dim = strides.Dim(dim, self.Rank())
	self, d := accumulator(s, self, asked)
	result := s.Empty(self.Shape(), engine.Options{DType: d, Device: self.Device()})
	// The CPU widens integers as it reads them.
	if !self.Device().OnHost() || d != dtype.Int64 || self.DType() == dtype.Uint64 {
		self = s.Cast(self, d)
	}
	if self.Numel() > 0 {
		s.Internal().Launch("scan", 1, func(l *graph.Launch) {
			l.Backend.Scan(l.Context, foldNamed(name), l.Operands[0], l.Operands[1], dim)
		}, along(result), along(self))
	}
	return result
}

// cumprodImpl keeps its trip to the host out of scan, or the list of operators would mark every user of cumsum.
func cumprodImpl(s *Scope, self *Tensor, dim int, asked dtype.DType) *Tensor {
	if asked.Or(self.DType()).IsComplex() && !self.Device().OnHost() {
		trip := leaveForHost(s, "cumprod", &self)
		return moveTo(s, scan(s, self, "product", dim, asked), trip.home)
	}
	return scan(s, self, "product", dim, asked)
}

func sumsToEndImpl(s *Scope, self *Tensor, dim int) *Tensor {
	if _, able := operandOf(self).Storage.Backend.(device.BackwardScanner); !able || !self.DType().IsFloat() || self.Numel() == 0 {
		return Flip(s, Cumsum(s, Flip(s, self, []int{dim}), dim, dtype.None), []int{dim})
	}
	dim = strides.Dim(dim, self.Rank())
	result := s.Empty(self.Shape(), self.Options())
	s.Internal().Launch("sums_to_end", 1, func(l *graph.Launch) {
		l.Backend.(device.BackwardScanner).SumsToEnd(l.Context, l.Operands[0], l.Operands[1], dim)
	}, along(result), along(self))
	return result
}

// scanTuples scans tuples, whose members lie in tensors of one shape, with any associative
// operation. It combines neighbours, scans those pairs and fills in the rest, so the work is linear
// and the number of kernels logarithmic. A result may be the very tensor that came in.
func scanTuples(s *Scope, members []*Tensor, dim int, combine func(earlier, later []*Tensor) []*Tensor) []*Tensor {
	size := members[0].Size(dim)
	if size < 2 {
		return members
	}
	call := s.Enter("")
	part := func(tuple []*Tensor, start, end, step int) []*Tensor {
		parts := make([]*Tensor, len(tuple))
		for i, t := range tuple {
			parts[i] = Slice(s, t, dim, start, end, step)
		}
		return parts
	}
	odd := scanTuples(s, combine(part(members, 0, size-1, 2), part(members, 1, size, 2)), dim, combine)
	even := combine(part(odd, 0, (size-1)/2, 1), part(members, 2, size, 2))
	results := make([]*Tensor, len(members))
	for i, t := range members {
		results[i] = s.Empty(t.Shape(), t.Options())
		s.CopyFrom(Narrow(s, results[i], dim, 0, 1), Narrow(s, t, dim, 0, 1), false)
		s.CopyFrom(Slice(s, results[i], dim, 1, size, 2), odd[i], false)
		s.CopyFrom(Slice(s, results[i], dim, 2, size, 2), even[i], false)
	}
	call.Leave(results...)
	return results
}

// scanWith returns, as a new tensor, the running results of an associative operator.
func scanWith(s *Scope, t *Tensor, dim int, operator func(s *Scope, a, b *Tensor) *Tensor) *Tensor {
	if t.Size(dim) < 2 {
		return packedCopy(s, t)
	}
	return scanTuples(s, []*Tensor{t}, dim, func(earlier, later []*Tensor) []*Tensor {
		return []*Tensor{operator(s, earlier[0], later[0])}
	})[0]
}

// positionsAlong returns each element's index along dim, in a shape that broadcasts to t's.
func positionsAlong(s *Scope, t *Tensor, dim int) *Tensor {
	shape := keptShape(t.Shape(), nil)
	if t.Rank() > 0 {
		shape[strides.Dim(dim, t.Rank())] = t.Size(dim)
	}
	return View(s, positions(s, t.Size(dim), t), shape)
}

// lastMarked returns, for each place along dim, the last one up to it where the mask holds, or 0.
func lastMarked(s *Scope, mask *Tensor, dim int) *Tensor {
	return scanWith(s, Mul(s, mask, positionsAlong(s, mask, dim)), dim, Maximum)
}

func runningExtremes(s *Scope, self *Tensor, greatest bool, dim int) (values, indices *Tensor) {
	requireComparable(self)
	operator, op := Minimum, device.Min
	if greatest {
		operator, op = Maximum, device.Max
	}
	if offers[device.ExtremeScanner](self) && self.Rank() > 0 {
		dim = strides.Dim(dim, self.Rank())
		values, indices = s.Empty(self.Shape(), self.Options()), s.Empty(self.Shape(), indexOptions(self))
		s.Internal().Launch("scan_extremes", 2, func(l *graph.Launch) {
			l.Backend.(device.ExtremeScanner).ScanExtremes(l.Context, op, l.Operands[0], l.Operands[1], l.Operands[2], dim)
		}, operandOf(values), operandOf(indices), operandOf(self))
		return values, indices
	}
	values = scanWith(s, self, dim, operator)
	return values, lastMarked(s, LogicalOr(s, Eq(s, self, values), Isnan(s, self)), dim)
}

func logcumsumexpImpl(s *Scope, self *Tensor, dim int) *Tensor {
	requireFloat(self.DType())
	return s.Cast(scanWith(s, widened(s, self), dim, Logaddexp), self.DType())
}

// discountedSums solves r[i] = terms[i] + factors[i]*r[i+1] along dim, where factors is one shorter.
func discountedSums(s *Scope, terms, factors *Tensor, dim int) *Tensor {
	dims := []int{dim}
	members := []*Tensor{Flip(s, terms, dims), afterOnes(s, Flip(s, factors, dims), dim)}
	return Flip(s, scanTuples(s, members, dim, func(earlier, later []*Tensor) []*Tensor {
		return []*Tensor{Addcmul(s, later[0], later[1], earlier[0], one), Mul(s, earlier[1], later[1])}
	})[0], dims)
}

// afterOnes returns t with a slice of ones before it along dim.
func afterOnes(s *Scope, t *Tensor, dim int) *Tensor {
	return Cat(s, []*Tensor{Ones(s, keptShape(t.Shape(), []int{dim}), t.Options()), t}, dim)
}

func logcumsumexpGradient(s *Scope, grad, self, result *Tensor, dim int) *Tensor {
	if self.Size(dim) < 2 {
		return grad
	}
	result = widened(s, result)
	earlier, later := neighbours(s, result, dim)
	sums := discountedSums(s, widened(s, grad), Exp(s, minus(s, earlier, later)), dim)
	return Mul(s, sums, Exp(s, minus(s, self, result)))
}
