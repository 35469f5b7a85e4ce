package engine

import "sync/atomic"

// AllowWriting lets autograd follow a write through one of the views that an operator like split
// returned, as it does for any other view. As in PyTorch 1.1 the view gets a version counter of its
// own, so that a write to it doesn't outdate what was saved of the others.
func (t InternalTensor) AllowWriting() {
	if t.restriction == oneOfSeveral {
		t.restriction, t.version = unrestricted, new(atomic.Uint32)
	}
}
