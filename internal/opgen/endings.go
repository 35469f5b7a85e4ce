package main

import (
	"strconv"
	"strings"
)

// The lines that make an operator end in PyTorch's node, under engine.InternalScope.WholeNodes.
const (
	oneNode  = "one-node"  // one-node OP NODE[/RESULTS] INPUTS...: one node stands for all of its steps
	lastStep = "last-step" // last-step FUNCTION OPS...: its result goes through a Go function
)

// ending is what such a line says of one operator.
type ending struct {
	node    string
	results int
	inputs  []string
	step    string
}

func (s *schema) addEnding(way string, words []string) {
	find := func(key string) *op {
		o := s.byKey[key]
		if o == nil {
			fail("a %s line names the unknown operator %s", way, key)
		}
		if o.kind != composite || !o.Results[0].IsTensor() {
			o.fail("can't have a %s line: it must be a composite that returns a tensor", way)
		}
		return o
	}
	if len(words) < 2 {
		fail("a %s line is incomplete", way)
	}
	if way == lastStep {
		for _, key := range words[1:] {
			find(key).ending = &ending{step: words[0]}
		}
		return
	}
	o, e := find(words[0]), &ending{node: words[1], results: 1}
	if node, count, counted := strings.Cut(e.node, "/"); counted {
		e.node, e.results = node, must(strconv.Atoi(count))
	}
	for _, name := range words[2:] {
		if !o.param(name).IsTensor() {
			o.fail("has no tensor %q for its node", name)
		}
		e.inputs = append(e.inputs, "&"+variable(name))
	}
	o.ending = e
}

func (g operator) beginEnding() {
	if e := g.ending; e != nil && e.step == "" {
		g.line("var whole *engine.InternalWhole\nif s.Internal().WholeNodes() {\nwhole = s.Internal().BeginWhole(%s)\n}", strings.Join(e.inputs, ", "))
	}
}

func (g operator) finishEnding() {
	switch e, result := g.ending, variables(g.Results[:1]); {
	case e == nil:
	case e.step == "":
		g.line("if whole != nil {\n%s = whole.End(s, %q, %d, %[1]s)\n}", result, e.node, e.results)
	default:
		g.line("if s.Internal().WholeNodes() {\n%s = %s(s, %[1]s)\n}", result, e.step)
	}
}
