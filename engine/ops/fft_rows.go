package ops

import (
	"math/bits"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/ops/internal/spectral"
)

// rowsJob transforms rows of length n, and scales the results.
type rowsJob struct {
	n         int
	scale     float64
	results   hostBatch[float64]
	transform func(plan *spectral.Plan, row int)
}

func (job rowsJob) Run(from, to int) {
	spectral.WithPlan(job.n, func(plan *spectral.Plan) {
		for row := from; row < to; row++ {
			job.transform(plan, row)
			if values := job.results.item(row); job.scale != 1 {
				for i := range values {
					values[i] *= job.scale
				}
			}
		}
	})
}

// transformRows fills each row of result by a transform of length n from one of t, which may be result.
func transformRows[In, Out float64 | complex128](s *Scope, result, t *Tensor, n int, scale float64,
	transform func(plan *spectral.Plan, out []Out, in []In)) *Tensor {
	s.Internal().WithValues("fft", 1, func(s *Scope, t []*Tensor) {
		result, width := t[0], t[0].Size(-1)
		ins, outs := vectorsOf[In](t[1]), vectorsOf[Out](result)
		parts := result.DType().Size() / dtype.Float64.Size()
		job := rowsJob{n, scale, hostBatch[float64]{device.Slice[float64](result.Internal().Address(), parts*result.Numel()), 1, parts * width},
			func(plan *spectral.Plan, row int) { transform(plan, outs.item(row), ins.item(row)) }}
		if result.Numel() > 0 {
			pool.For(s.Internal().Context(), job, result.Numel()/width, 2*pool.ScalarCost*n*bits.Len(uint(n)))
		}
	}, result, s.Internal().OnHost(t, dtype.Of[In]()))
	return result
}

func emptyRows(s *Scope, t *Tensor, width int, d dtype.DType) *Tensor {
	return s.Empty(withSize(t.Shape(), t.Rank()-1, width), engine.Options{DType: d, Device: hostFor(t)})
}

// roundedInPieces returns what work gives for t, in the narrow dtype if single is set. It then takes a batch in
// pieces, so that only one of those is held in double precision.
func roundedInPieces(s *Scope, t *Tensor, single bool, narrow dtype.DType, work func(*Tensor) *Tensor) *Tensor {
	if !single {
		return work(t)
	}
	count := 1
	if t.Rank() > 1 {
		count = min(piecesFor(t, 2), t.Numel()/t.Size(-1)/pool.Threads())
	}
	return joined(s, cut(s, t, 0, count), 0, func(piece *Tensor) *Tensor { return s.Cast(work(piece), narrow) })
}

func dftImpl(s *Scope, t *Tensor, inverse bool, scale float64, single bool) *Tensor {
	n := t.Size(-1)
	return roundedInPieces(s, t, single, dtype.Complex64, func(t *Tensor) *Tensor {
		result := emptyRows(s, t, n, dtype.Complex128)
		if t.DType() != result.DType() || !t.Internal().IsRowMajor() {
			s.Internal().Copy(result, t, false)
			t = result
		}
		return transformRows(s, result, t, n, scale, func(plan *spectral.Plan, out, in []complex128) { plan.Transform(out, in, inverse) })
	})
}

func halfDftImpl(s *Scope, t *Tensor, scale float64, single bool) *Tensor {
	n := t.Size(-1)
	return roundedInPieces(s, t, single, dtype.Complex64, func(t *Tensor) *Tensor {
		return transformRows(s, emptyRows(s, t, n/2+1, dtype.Complex128), t, n, scale, (*spectral.Plan).FromReal)
	})
}

func realDftImpl(s *Scope, t *Tensor, n int, scale float64, single bool) *Tensor {
	return roundedInPieces(s, t, single, dtype.Float32, func(t *Tensor) *Tensor {
		return transformRows(s, emptyRows(s, t, n, dtype.Float64), t, n, scale, (*spectral.Plan).ToReal)
	})
}
