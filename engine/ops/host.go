package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// Work that Go code does on the host, in place of a back end's kernel.

// hostTrip takes an operator that has no GPU kernel to the CPU, and its results back.
type hostTrip struct {
	// home is the device of the operator's tensors.
	home engine.Device
}

// leaveForHost replaces each of a GPU's tensors, which may be nil, with one on the CPU.
func leaveForHost(s *Scope, operator string, tensors ...**Tensor) hostTrip {
	var present []*Tensor
	for _, t := range tensors {
		if *t != nil {
			present = append(present, *t)
		}
	}
	home := leaderOf(present).Device()
	if home.IsCUDA() {
		s.Internal().NoteHostTrip(operator)
		for _, t := range tensors {
			if *t != nil {
				*t = moveTo(s, *t, engine.CPU())
			}
		}
	}
	return hostTrip{home}
}

// back replaces each result, which may be nil, with one on the operator's device.
func (trip hostTrip) back(s *Scope, results ...**Tensor) {
	for _, t := range results {
		if *t != nil {
			*t = moveTo(s, *t, trip.home)
		}
	}
}

// hostFor returns where host code's results for t go: to the CPU, unless t has no elements to work on.
func hostFor(t *Tensor) engine.Device {
	if onMeta(t) {
		return engine.Meta()
	}
	return engine.CPU()
}

// hostZeros returns zeros for host code to write its results for t into.
func hostZeros(s *Scope, t *Tensor, d dtype.DType, shape []int) *Tensor {
	return s.Zeros(shape, engine.Options{DType: d, Device: hostFor(t)})
}

func elementsOf[T any](t *Tensor) []T { return device.Slice[T](t.Internal().Address(), t.Numel()) }

// hostBatch is the memory of a contiguous CPU tensor, as matrices or vectors that jobs may use.
type hostBatch[T any] struct {
	data       []T
	rows, cols int
}

func (b hostBatch[T]) item(i int) []T { return b.data[i*b.rows*b.cols:][:b.rows*b.cols] }

func matricesOf[T any](t *Tensor) hostBatch[T] {
	return hostBatch[T]{elementsOf[T](t), t.Size(-2), t.Size(-1)}
}

func vectorsOf[T any](t *Tensor) hostBatch[T] {
	return hostBatch[T]{elementsOf[T](t), 1, t.Size(-1)}
}
