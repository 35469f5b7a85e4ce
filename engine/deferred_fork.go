package engine

import (
	"slices"

	"gotensor/engine/graph"
)

// AbandonGPUs forgets the kernels that wait for a GPU. A forked child can't launch them, nor read their
// results, but it still needs those for the CPU that wait beside them.
func (q *InternalQueue) AbandonGPUs() {
	if q.program != nil {
		q.program.Steps = slices.DeleteFunc(q.program.Steps, func(step *graph.Step) bool {
			return !step.Views[0].Buffer.Device.OnHost()
		})
	}
}
