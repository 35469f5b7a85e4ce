package engine

// The names that begin with Internal serve package ops and the Python binding, and may change. Each
// type here only wraps another, so making one costs nothing. Its methods are spread over the other
// files, each beside the code for the same job.

// InternalScope is a scope with the methods that are not promised to users.
type InternalScope struct{ *Scope }

// Internal returns the methods of s that may change.
func (s *Scope) Internal() InternalScope { return InternalScope{s} }

// InternalTensor is a tensor with the methods that are not promised to users.
type InternalTensor struct{ *Tensor }

// Internal returns the methods of t that may change.
func (t *Tensor) Internal() InternalTensor { return InternalTensor{t} }

// InternalNode is a node with the methods that are not promised to users.
type InternalNode struct{ *Node }

// Internal returns the methods of n that may change.
func (n *Node) Internal() InternalNode { return InternalNode{n} }

// InternalGraph is a graph with the methods that are not promised to users.
type InternalGraph struct{ *Graph }

// Internal returns the methods of g that may change.
func (g *Graph) Internal() InternalGraph { return InternalGraph{g} }

// InternalGenerator is a generator with the methods that are not promised to users.
type InternalGenerator struct{ *Generator }

// Internal returns the methods of g that may change.
func (g *Generator) Internal() InternalGenerator { return InternalGenerator{g} }

// InternalCall is a call with the methods that are not promised to users.
type InternalCall struct{ Call }

// Internal returns the methods of c that may change.
func (c Call) Internal() InternalCall { return InternalCall{c} }
