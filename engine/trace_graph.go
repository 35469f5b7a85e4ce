package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// A Graph is the work of a function, as [Scope.Trace] recorded it. Running it fuses chains of
// pointwise operators, reuses temporary memory, and on a GPU queues runs of kernels as CUDA graphs.
// Goroutines may share one.
type Graph struct {
	program *graph.Program
	// inputs begins with the arguments.
	inputs    []binding
	arguments []graph.View
	// absent lists the gradients that were nil when the function read them. They must be nil for a run
	// too.
	absent   []source
	twins    []twin
	storages []fixedStorage
	// results begins with what the function returned, and returned counts those. The rest are arguments
	// that it wrote in place, which get a new history.
	results  []result
	returned int
	held     []Held
	// noGrad and inference are the settings that it was traced under.
	noGrad, inference bool
	// runsBackward is set if the function has a backward pass of its own.
	runsBackward bool
	// replacesData is set if it calls SetData on a tensor from outside.
	replacesData bool
	template

	compiled sync.Once
	plan     *graph.Plan
	// symbols lists the storages that were made in the trace, and once compiled, those still in use.
	symbols           []*symbol
	filled            atomic.Bool
	leaks, usesLeaked bool
	refs              atomic.Int32
}

// result is a tensor that the function returned. If that was nil, its Buffer is nil.
type result struct {
	graph.View
	name    string
	pending flags
	// same is set if the result is itself an argument or a captured tensor.
	same *source
	// base is set if the result is a view of such a tensor, and neither requires grad.
	base *source
	// rewritten is set if the result is an argument which was written in place, and gets a new history.
	rewritten bool
}

// compile plans the graph, on its first use. By then the function's locals have been released. So a
// traced tensor that is still alive was stored somewhere ("leaked"), and gets the first run's values.
func (g *Graph) compile(c *device.Context) {
	g.compiled.Do(func() {
		g.symbols = slices.DeleteFunc(g.symbols, func(y *symbol) bool { return y.storage == nil })
		for _, y := range g.symbols {
			y.buffer.Kept, g.leaks = !y.buffer.Given, g.leaks || !y.buffer.Given
			g.passOn(y.storage, y.buffer, false)
		}
		for i := range g.inputs {
			in := &g.inputs[i]
			in.hadPeer = in.tensor != nil && in.tensor.hasPeer()
		}
		g.plan = graph.Compile(c, g.program)
	})
}

// leaked marks a storage that a traced function stored somewhere, and that a run has since filled.
type leaked struct{}

func (leaked) Restore(*device.Storage) {}
func (leaked) Release()                {}

// Leaks reports two things: whether the function stored a new tensor outside itself, which later runs
// won't do again, and whether it used a tensor that an earlier trace had stored in that way.
func (g InternalGraph) Leaks() (stores, usesStored bool) {
	return g.leaks, g.usesLeaked
}

func (g *Graph) listing() graph.Listing {
	if g.program == nil {
		panic(errs.New(errs.Runtime, "the graph has been released"))
	}
	g.compile(new(device.Context))
	l := graph.Listing{Steps: g.plan.Steps, Arguments: g.arguments}
	listed := map[*graph.Buffer]bool{}
	for _, in := range g.inputs[len(g.arguments):] {
		if !listed[in.buffer] {
			listed[in.buffer] = true
			l.Captured = append(l.Captured, graph.View{Buffer: in.buffer, Shape: in.form.shape, DType: in.form.dtype})
		}
	}
	for _, r := range g.results[:g.returned] {
		if r.Buffer != nil {
			l.Results = append(l.Results, r.View)
		}
	}
	return l
}

// String returns the steps as text, a line each. Its wording may change.
func (g *Graph) String() string { return g.listing().Text() }

// Dot returns the graph in Graphviz's language.
func (g *Graph) Dot() string { return g.listing().Dot() }

// WorkspaceBytes returns how much memory the graph keeps between runs, for its temporary values.
func (g *Graph) WorkspaceBytes() int {
	g.listing()
	return g.plan.WorkspaceBytes()
}

// Release frees the graph, once no result's gradient needs it any more.
func (g *Graph) Release() {
	if g.refs.Add(-1) != 0 {
		return
	}
	if g.plan != nil {
		g.plan.Release()
	}
	g.program.Release()
	g.releaseTemplate()
	for _, in := range g.inputs {
		in.tensor.Release()
	}
	for _, each := range g.twins {
		each.tensor.Release()
	}
	for _, from := range g.absent {
		from.tensor.Release()
	}
	for _, fixed := range g.storages {
		fixed.storage.Release()
	}
	for _, held := range g.held {
		held.Release()
	}
	g.program = nil
}
