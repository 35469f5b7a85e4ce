package ops

import "gotensor/engine/dtype"

// Heads that a device's kernels don't take are made of operators, for a block of queries at a time,
// so that memory is linear in the length.

// queryBlock is how many queries have their weights in memory at a time. Those then take about as much as the keys.
const queryBlock = 256

// weighedBlock is a block of queries with its weights, before dropout.
type weighedBlock struct {
	weights, blind *Tensor
	drop           func(*Tensor) *Tensor
	// own cuts the block's rows out of a tensor, and seen those of the keys that it sees.
	own, seen func(*Tensor) *Tensor
}

// eachBlock calls visit for each block, and releases what that makes.
func (a attender) eachBlock(s *Scope, query, key, bias, drawn *Tensor, visit func(weighedBlock)) {
	queries := query.Size(2)
	for first := 0; first < queries; first += queryBlock {
		call, count, keys := s.Enter(""), min(queryBlock, queries-first), key.Size(2)
		if a.causal {
			keys = min(keys, first+count)
		}
		block := weighedBlock{
			own:  func(t *Tensor) *Tensor { return Narrow(s, t, 2, first, count) },
			seen: func(t *Tensor) *Tensor { return Narrow(s, t, 2, 0, keys) },
		}
		var mask *Tensor
		if bias != nil {
			mask = Narrow(s, block.own(bias), 3, 0, keys)
		}
		block.weights, block.blind = a.weigh(s, block.own(query), block.seen(key), mask, first, func(x, y *Tensor) *Tensor { return Matmul(s, x, y) })
		block.drop = a.dropping(s, drawn, block.weights.Shape(), first, queries)
		visit(block)
		call.Leave()
	}
}

// sighted clears the rows of the queries that see no key.
func (b weighedBlock) sighted(s *Scope, rows *Tensor) *Tensor {
	if b.blind == nil {
		return rows
	}
	return Where(s, b.blind, number(s, 0), rows)
}

// packedHeads returns t in the form that each block's products would otherwise copy it to.
func packedHeads(s *Scope, t *Tensor) *Tensor { return s.Contiguous(widened(s, t)) }

func (a attender) byBlocks(s *Scope, result, query, key, value, bias, drawn *Tensor) {
	value = packedHeads(s, value)
	a.eachBlock(s, query, packedHeads(s, key), bias, drawn, func(b weighedBlock) {
		s.Internal().Copy(b.own(result), b.sighted(s, Matmul(s, b.drop(b.weights), b.seen(value))), false)
	})
}

func (a attender) gradientsByBlocks(s *Scope, grad, query, key, value, bias, drawn *Tensor) []*Tensor {
	key, value = packedHeads(s, key), packedHeads(s, value)
	ofQuery, ofKey, ofValue := s.Empty(query.Shape(), query.Options()), zerosLike(s, key), zerosLike(s, value)
	a.eachBlock(s, query, key, bias, drawn, func(b weighedBlock) {
		ofResult := b.sighted(s, widened(s, b.own(grad)))
		AddInPlace(s, b.seen(ofValue), Matmul(s, MT(s, b.drop(b.weights)), ofResult), one)
		ofScores := softmaxGradient(s, b.drop(Matmul(s, ofResult, MT(s, b.seen(value)))), b.weights, -1, false)
		AddInPlace(s, b.seen(ofKey), Matmul(s, MT(s, ofScores), widened(s, b.own(query))), dtype.Float(a.scale))
		s.Internal().Copy(b.own(ofQuery), Mul(s, Matmul(s, ofScores, b.seen(key)), number(s, a.scale)), false)
	})
	return []*Tensor{ofQuery, s.Cast(ofKey, query.DType()), s.Cast(ofValue, query.DType())}
}
