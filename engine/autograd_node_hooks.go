package engine

import (
	"slices"

	"gotensor/engine/errs"
)

// A NodeHook sees all of a node's gradients at once. It is released when it is removed.
type NodeHook interface {
	Held
	// CallNode takes the gradients of the node's results, and after the node has run also those
	// of its inputs. It returns replacements for the last of these that it got, or nil to keep them.
	CallNode(s *Scope, ofResults, ofInputs []*Tensor) []*Tensor
}

// A registeredHook's output is one of these if it is a NodeHook.
const (
	beforeNode = -1
	afterNode  = -2
)

// AddHookBefore has hook called before the node runs.
func (n *Node) AddHookBefore(hook NodeHook) *HookHandle { return n.addHook(hook, beforeNode) }

// AddHookAfter has hook called after the node has run, which for a leaf's means that its Grad is set.
func (n *Node) AddHookAfter(hook NodeHook) *HookHandle { return n.addHook(hook, afterNode) }

func (n *Node) hasHooksAfter() bool {
	return slices.ContainsFunc(n.hooks, func(h registeredHook) bool { return h.output == afterNode })
}

// runNodeHooks runs the hooks of one moment, and puts their replacements in the list, which owns them.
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
