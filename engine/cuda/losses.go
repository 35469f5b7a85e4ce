package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

var lossesFamily = family{
	[]string{"layout", "teams", "two_sums", "losses"}, []string{"pick_losses", "sum_losses", "loss_slopes"}, oneType,
}

var _ device.LossPicker = (*Backend)(nil)

// PickLosses writes each sample's negative log-likelihood, or their sum or mean.
func (b *Backend) PickLosses(c *device.Context, out, total, scores device.Operand, labels *device.Labels, mean bool) {
	v, count := lossesFamily.variant(0, needsWide(scores), scores.DType), strides.Count(labels.Classes.Shape)
	withScores := func(l *launch) *launch {
		return l.addresses(scores.Addr).ints(scores.Strides...).divisors(scores.Shape[2]).labels(labels)
	}
	if total.Addr == 0 {
		withScores(b.prepare(c, v, "pick_losses").addresses(out.Addr).ints(count)).run(count)
		return
	}
	b.sumTwice(c, v, "sum_losses", total.DType, planTeams(line(1, 1), count, 1), func(l *launch) {
		withScores(l.addresses(out.Addr, total.Addr).flag(mean))
	})
}

// LossSlopes writes each sample's class, and the gradient of that class's score.
func (b *Backend) LossSlopes(c *device.Context, slopes, classes, grad, total device.Operand, labels *device.Labels) {
	b.prepare(c, lossesFamily.variant(0, needsWide(slopes, grad), slopes.DType), "loss_slopes").
		addresses(slopes.Addr, classes.Addr, grad.Addr, total.Addr).ints(grad.Shape[0], grad.Strides[0]).labels(labels).run(grad.Shape[0])
}

// labels adds a Labels.
func (l *launch) labels(labels *device.Labels) *launch {
	step := 0
	if labels.Weights.Addr != 0 {
		step = labels.Weights.Strides[0]
	}
	return l.addresses(labels.Classes.Addr, labels.Weights.Addr, l.b.faults.addr).ints(step, labels.Count, labels.Ignored)
}
