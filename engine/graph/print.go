package graph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gotensor/engine/strides"
)

// Listing is some fused steps with their inputs and results, as people read them.
type Listing struct {
	Steps []*Step
	// IsCut means that more steps followed.
	IsCut              bool
	Arguments, Results []View
	// Captured describes the other buffers that exist before a run.
	Captured []View
}

// label is a buffer's number, with its name in quotes, which keep any text on one line.
func (b *Buffer) label() string {
	if b.Name == "" {
		return "%" + strconv.Itoa(b.ID)
	}
	return fmt.Sprintf("%%%d %s", b.ID, strconv.Quote(b.Name))
}

func (v View) describe() string {
	text := fmt.Sprintf("%s: %s%s", v.Buffer.label(), v.DType, strides.Format(v.Shape))
	if v.Buffer.Device.IsCUDA() {
		text += " " + v.Buffer.Device.String()
	}
	return text
}

func join(views []View, show func(View) string) string {
	texts := make([]string, len(views))
	for i, v := range views {
		texts[i] = show(v)
	}
	return strings.Join(texts, ", ")
}

func labelOf(v View) string { return v.Buffer.label() }

func (step *Step) name() string {
	if step.Op == "" || strings.TrimSuffix(step.Op, "_") == step.Kernel {
		return step.Kernel
	}
	return step.Op + "." + step.Kernel
}

func (step *Step) text() string {
	arguments := join(step.Views[step.Written:], labelOf)
	if step.Link != nil {
		var texts []string
		for _, in := range step.Link.In {
			if in.Constant.Given() {
				texts = append(texts, in.Constant.String())
			} else {
				texts = append(texts, labelOf(step.Views[in.Value]))
			}
		}
		if len(step.Link.Params) > 0 {
			texts = append(texts, fmt.Sprint(step.Link.Params))
		}
		arguments = strings.Join(texts, ", ")
	}
	call := fmt.Sprintf("%s(%s)", step.name(), arguments)
	if step.Written == 0 {
		return call
	}
	return join(step.Views[:step.Written], View.describe) + " = " + call
}

// lines returns a line for each of the recorded steps that a step stands for.
func (step *Step) lines() (lines []string) {
	for _, part := range step.parts() {
		lines = append(lines, part.text())
	}
	return lines
}

// Text returns the steps in order, a line each.
func (l Listing) Text() string {
	var w strings.Builder
	fmt.Fprintf(&w, "graph(%s):\n", join(l.Arguments, View.describe))
	for _, v := range l.Captured {
		fmt.Fprintf(&w, "  %s = captured\n", v.describe())
	}
	for _, step := range l.Steps {
		if lines := step.lines(); len(lines) == 1 {
			fmt.Fprintf(&w, "  %s\n", lines[0])
		} else {
			fmt.Fprintf(&w, "  fused:\n    %s\n", strings.Join(lines, "\n    "))
		}
	}
	if l.IsCut {
		w.WriteString("  ...\n")
	}
	fmt.Fprintf(&w, "  return %s", join(l.Results, labelOf))
	return strings.TrimSpace(w.String())
}

// dotEscapes keeps a label text: Graphviz reads entities in it too.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// Dot returns Graphviz source, with a node for each step and an edge for each buffer that it reads.
func (l Listing) Dot() string {
	var w strings.Builder
	w.WriteString("digraph {\n  node [fontname=monospace];\n")
	count, writers := 0, map[*Buffer]int{}
	node := func(shape string, lines []string, used, written []View) {
		fmt.Fprintf(&w, `  n%d [shape=%s, label="`, count, shape)
		for _, line := range lines {
			w.WriteString(dotEscapes.Replace(line) + `\l`)
		}
		w.WriteString("\"];\n")
		var sources []int
		for _, v := range used {
			if from, ok := writers[v.Buffer]; ok && !slices.Contains(sources, from) {
				sources = append(sources, from)
				fmt.Fprintf(&w, "  n%d -> n%d;\n", from, count)
			}
		}
		for _, v := range written {
			writers[v.Buffer] = count
		}
		count++
	}
	for _, v := range slices.Concat(l.Arguments, l.Captured) {
		node("ellipse", []string{v.describe()}, nil, []View{v})
	}
	for _, step := range l.Steps {
		var used, written []View
		for _, part := range step.parts() {
			used, written = append(used, part.Views...), append(written, part.Views[:part.Written]...)
		}
		node("box", step.lines(), used, written)
	}
	node("ellipse", []string{"return " + join(l.Results, labelOf)}, l.Results, nil)
	return w.String() + "}\n"
}
