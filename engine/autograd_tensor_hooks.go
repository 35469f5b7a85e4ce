package engine

import (
	"slices"
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/errs"
)

// A Hook sees a tensor's gradient during a backward pass. It is released when it is removed.
type Hook interface {
	Held
	// Call returns the gradient to use instead, or nil to keep it.
	Call(s *Scope, grad *Tensor) *Tensor
}

// HookFunc is a Hook that holds nothing.
type HookFunc func(s *Scope, grad *Tensor) *Tensor

// Call calls f.
func (f HookFunc) Call(s *Scope, grad *Tensor) *Tensor { return f(s, grad) }

// Release does nothing.
func (HookFunc) Release() {}

type registeredHook struct {
	// hook is a Hook on the gradient of result number output, or a NodeHook. It is nil in the gap that
	// a removed one leaves.
	hook   Held
	output int
	id     *HookHandle
}

// A HookHandle removes a hook. It doesn't keep the graph alive.
type HookHandle struct {
	node *Node
	// place is the hook's position in the node's list.
	place   int
	removed bool
}

// AddHook has hook called with the gradient of t's present value, after the hooks added before it.
func (t *Tensor) AddHook(hook Hook) *HookHandle {
	anySparse(t)
	edge := t.Edge()
	if edge.Node == nil {
		if hook.Release(); t.RequiresGrad() {
			// No gradient reaches a view that was made with gradients off.
			return &HookHandle{node: new(Node), removed: true}
		}
		panic(errs.New(errs.Runtime, "can't hook the gradient of a tensor that doesn't require grad"))
	}
	return edge.Node.addHook(hook, edge.Output)
}

func (n *Node) addHook(hook Held, output int) *HookHandle {
	if noteLink(); len(n.hooks) == cap(n.hooks) {
		memory.Require(2*len(n.hooks), int(unsafe.Sizeof(registeredHook{})))
	}
	handle := &HookHandle{node: n, place: len(n.hooks)}
	n.hooks = append(n.hooks, registeredHook{hook, output, handle})
	return handle
}

// Remove removes the hook, if it is still there.
func (h *HookHandle) Remove() {
	n := h.node
	if n.leaf != nil && n.leaf.storage == nil {
		return
	}
	if h.removed || h.place >= len(n.hooks) || n.hooks[h.place].id != h {
		return
	}
	found := n.hooks[h.place]
	n.hooks[h.place].hook = nil
	if n.hookGaps++; 2*int(n.hookGaps) > len(n.hooks) {
		n.closeHookGaps()
	}
	found.release()
}

// closeHookGaps builds a new list, since a backward pass may be iterating over the old one.
func (n *Node) closeHookGaps() {
	n.hooks, n.hookGaps = slices.DeleteFunc(slices.Clone(n.hooks), func(h registeredHook) bool { return h.hook == nil }), 0
	for place, h := range n.hooks {
		h.id.place = place
	}
}

func (h registeredHook) release() {
	h.id.removed = true
	h.hook.Release()
}

// hookHandles returns the handles of n's hooks. The node may be nil.
func (n *Node) hookHandles() (handles []*HookHandle) {
	if n != nil {
		for _, h := range n.hooks {
			if h.hook != nil {
				handles = append(handles, h.id)
			}
		}
	}
	return handles
}

func (n *Node) removeHooks() {
	hooks := n.hooks
	n.hooks, n.hookGaps = nil, 0
	for _, h := range hooks {
		if h.hook != nil {
			h.release()
		}
	}
}

// runHooks passes the gradients of n's results through their hooks.
func (n *Node) runHooks(s *Scope, grads []*Tensor) {
	for _, h := range n.hooks {
		// An earlier hook may have removed this one.
		if h.output < 0 || grads[h.output] == nil || h.id.removed {
			continue
		}
		if replacement := h.hook.(Hook).Call(s, grads[h.output]); replacement != nil {
			replaceGradient(&grads[h.output], replacement)
		}
	}
}

// replaceGradient stores what a hook returned in *slot, which owns a reference. Either tensor may be
// nil.
func replaceGradient(slot **Tensor, replacement *Tensor) {
	switch grad := *slot; {
	case replacement == nil:
	case grad == nil:
		panic(errs.New(errs.Runtime, "a hook returned a gradient where it was given none"))
	case !grad.describe().describes(replacement):
		panic(errs.New(errs.Runtime, "a hook changed a gradient from %s to %s", grad.describe(), replacement.describe()))
	}
	old := *slot
	*slot = replacement.Retain()
	old.Release()
}
