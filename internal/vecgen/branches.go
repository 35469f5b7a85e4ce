package vecgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
)

// A branch or a loop that depends on the elements runs while any element of the step needs it. What it
// assigns is blended by its condition, so that no element's result depends on its neighbours.

// role says how a node bears on the order of the instructions.
type role int

const (
	pure role = iota
	// fixed nodes run where they stand, as do all that follow.
	fixed
	// A fork may jump to the matching join.
	fork
	join
	loopStart
	loopEnd
)

func (p *program) fixedNode(r role, text string, args ...*node) *node {
	n := &node{text: text, role: r}
	copy(n.args[:], args)
	p.nodes = append(p.nodes, n)
	return n
}

func (p *program) newLabel() string {
	p.labels++
	return fmt.Sprint(p.set.name, "label", p.labels)
}

// cell is a variable in the frame, which carries a value across a jump.
type cell struct {
	like  value
	first int
	pair  []cell
}

// newCell stores a value. A constant takes the given lane.
func (p *program) newCell(v value, l lane) cell {
	if v.pair != nil {
		return cell{pair: []cell{p.newCell(v.pair[0], l), p.newCell(v.pair[1], l)}}
	}
	c := cell{like: p.in(p.laneOf(v, value{lane: l}), v), first: p.cells}
	c.like.isMask = v.isMask
	p.cells += len(c.like.parts)
	p.store(c, v)
	return c
}

func (p *program) store(c cell, v value) {
	for i, part := range c.pair {
		p.store(part, asComplex(v).pair[i])
	}
	for i := range c.like.parts {
		p.fixedNode(fixed, "VMOVUPS {0}, "+p.slotAddress(c.first+i), p.in(c.like.lane, v).parts[i])
	}
}

func (p *program) read(c cell) value {
	v := value{lane: c.like.lane, isMask: c.like.isMask}
	for _, part := range c.pair {
		v.pair = append(v.pair, p.read(part))
	}
	for i := range c.like.parts {
		v.parts = append(v.parts, p.fixedNode(fixed, "VMOVUPS "+p.slotAddress(c.first+i)+", {r}"))
	}
	return v
}

// jumpUnless narrows the active elements to those for which a condition holds, and jumps if there are none.
func (p *program) jumpUnless(condition value, r role, label string) {
	if !p.active.isConstant() && p.active.lane.size != condition.lane.size {
		// A mask that is set is a NaN, and keeps its sign.
		p.active = asMask(p.convert(p.active, condition.lane))
	}
	p.active = p.logic(token.LAND, p.active, condition)
	all := p.active.parts[0]
	for _, part := range p.active.parts[1:] {
		all = p.node("VPOR {1}, {0}, {r}", all, part)
	}
	suffix := lane{size: condition.lane.size, isFloat: true}.suffix()
	p.fixedNode(r, fmt.Sprintf("VTEST%s {0}, {0}; JZ %s", suffix, label), all)
}

// nested makes instructions whose results can't be used afterwards, since they may not have run.
func (p *program) nested(body func()) {
	known, active, single := maps.Clone(p.known), p.active, p.single
	body()
	p.known, p.active, p.single = known, active, single
}

func (p *program) when(condition value, body func()) {
	end := p.newLabel()
	p.nested(func() {
		p.jumpUnless(condition, fork, end)
		body()
	})
	p.fixedNode(join, end+":")
}

// either does an if statement that returns, and the statements after it.
func (p *program) either(condition value, yes, no []ast.Stmt, names scope) (results []value) {
	var cells []cell
	p.when(condition, func() {
		for _, v := range p.run(yes, maps.Clone(names)) {
			cells = append(cells, p.newCell(v, condition.lane))
		}
	})
	p.when(p.unary(token.NOT, condition), func() {
		for i, v := range p.run(no, names) {
			p.store(cells[i], p.where(condition, p.read(cells[i]), v))
		}
	})
	for _, c := range cells {
		results = append(results, p.read(c))
	}
	return results
}

// variables are those of a scope that a block assigns.
type variables struct {
	names []string
	cells []cell
}

func (p *program) variablesOf(block *ast.BlockStmt, names scope) (all variables) {
	ast.Inspect(block, func(n ast.Node) bool {
		if s, ok := n.(*ast.AssignStmt); ok && s.Tok != token.DEFINE {
			for _, target := range s.Lhs {
				name := target.(*ast.Ident).Name
				if v, isOuter := names[name]; isOuter && name != "_" && !slices.Contains(all.names, name) {
					all.names, all.cells = append(all.names, name), append(all.cells, p.newCell(v, f64))
				}
			}
		}
		return true
	})
	return all
}

func (p *program) readAll(all variables, names scope) {
	for i, name := range all.names {
		names[name] = p.read(all.cells[i])
	}
}

// update runs a block, and stores what it assigns for the elements for which a condition holds.
func (p *program) update(all variables, condition value, block *ast.BlockStmt, names scope) {
	inner := maps.Clone(names)
	if p.run(block.List, inner) != nil {
		panic("a loop can't return")
	}
	for i, name := range all.names {
		p.store(all.cells[i], p.where(condition, inner[name], names[name]))
	}
}

func (p *program) branch(condition value, block *ast.BlockStmt, names scope) {
	all := p.variablesOf(block, names)
	p.when(condition, func() { p.update(all, condition, block, names) })
	p.readAll(all, names)
}

func (p *program) loop(s *ast.ForStmt, names scope) {
	all, start, end := p.variablesOf(s.Body, names), p.newLabel(), p.newLabel()
	p.fixedNode(loopStart, start+":")
	p.nested(func() {
		p.readAll(all, names)
		condition := p.evaluate(s.Cond, names)
		p.jumpUnless(condition, fixed, end)
		p.update(all, condition, s.Body, names)
	})
	p.fixedNode(loopEnd, fmt.Sprintf("JMP %s; %s:", start, end))
	p.readAll(all, names)
}
