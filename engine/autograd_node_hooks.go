package engine

import (
	"slices"

	"gotensor/engine/errs"
)

// A NodeHook sees all of a node's gradients at once. It is released when it is removed.
type NodeHook interface {
	Held
	// CallNode gets the gradients of the node's results. A hook that runs after the node also gets
	// those of its inputs. It returns replacements, or nil for none: for ofResults before the node, and
	// for ofInputs after it.
	CallNode(s *Scope, ofResults, ofInputs []*Tensor) []*Tensor
}

// For a NodeHook, registeredHook.output holds one of these in place of a result's number.
const (
	beforeNode = -1
	afterNode  = -2
)

// AddHookBefore has hook called before the node runs.
func (n *Node) AddHookBefore(hook NodeHook) *HookHandle { return n.addHook(hook, beforeNode) }

// AddHookAfter has hook called after the node has run. For a leaf's node, the leaf's Grad is set by
// then.
func (n *Node) AddHookAfter(hook NodeHook) *HookHandle { return n.addHook(hook, afterNode) }

func (n *Node) hasHooksAfter() bool {
	return slices.ContainsFunc(n.hooks, func(h registeredHook) bool { return h.output == afterNode && h.hook != nil })
}

// runNodeHooks runs the hooks of one moment, beforeNode or afterNode. It stores their replacements in
// ofResults or ofInputs, which own a reference to each gradient.
func (n *Node) runNodeHooks(s *Scope, moment int, ofResults, ofInputs []*Tensor) {
	changed := ofResults
	if moment == afterNode {
		changed = ofInputs
	}
	for _, h := range n.hooks {
		if h.output != moment || h.id.removed {
			continue
		}
		replacements := h.hook.(NodeHook).CallNode(s, ofResults, ofInputs)
		if replacements != nil && len(replacements) != len(changed) {
			panic(errs.New(errs.Runtime, "a hook returned %d gradients in place of %d", len(replacements), len(changed)))
		}
		for i, replacement := range replacements {
			replaceGradient(&changed[i], replacement)
		}
	}
}
