package cpu

import (
	"gotensor/engine/cpu/jit"
)

// inline replaces each run of operations that have formulas with one generated loop. That reads and writes
// an operand where it lies, even if a tile's rows are apart. It reports whether the loops could be made.
func (p *planner) inline(results []*array) bool {
	for output, result := range results {
		g := p.tiles.origins[output]
		if result.isInlined && g.step == 1 && p.suitsRows(output) {
			// These come last, since an output may be an input's memory.
			stored := &array{place: place{base: operandBase + output, dtype: g.dtype}}
			p.operations = append(p.operations, operation{formula: unchanged, in: []*array{result}, out: []*array{stored}})
			results[output] = stored
		}
	}
	p.findLastReads(results)
	var merged []operation
	for from := 0; from < len(p.operations); {
		to := from
		for to < len(p.operations) && p.operations[to].formula != nil {
			to++
		}
		if to == from {
			merged, from = append(merged, p.operations[from]), from+1
			continue
		}
		f, o := p.generate(from, to)
		for ; !f.Fits(); f, o = p.generate(from, to) {
			to -= max(1, (to-from)/4)
		}
		if o.routine = f.Compile(); o.routine == 0 {
			return false
		}
		merged, from = append(merged, o), to
	}
	p.operations = merged
	return true
}

func unchanged(_ *jit.Function, x []jit.Value) jit.Value { return x[0] }

// suitsRows reports whether an operand is best used where it lies. Short rows are quicker gathered.
func (p *planner) suitsRows(operand int) bool {
	return p.tiles.hasArrays(operand) || p.tiles.tile.width >= 2*jit.Lanes
}

// generate returns some operations as one, whose inputs and then results are the function's operands.
func (p *planner) generate(from, to int) (f *jit.Function, merged operation) {
	f, values := new(jit.Function), map[*array]jit.Value{}
	read := func(a *array) jit.Value {
		if a.isNumber {
			return f.Number(a.number)
		}
		if _, known := values[a]; !known {
			source := a
			if a.original != nil {
				source = a.original
			}
			if merged.in = append(merged.in, source); source.scattered && p.tiles.origins[source.base-operandBase].step == 0 {
				values[a] = f.RowNumber()
			} else {
				values[a] = f.Load(a.dtype)
			}
		}
		return values[a]
	}
	for _, o := range p.operations[from:to] {
		var x []jit.Value
		for _, in := range o.in {
			x = append(x, read(in))
		}
		for number := o.paramsFrom; number < o.paramsTo; number++ {
			x = append(x, f.Number(number))
		}
		values[o.out[0]] = o.formula(f, x)
		if o.out[0].lastRead >= to {
			merged.out = append(merged.out, o.out[0])
		}
	}
	for _, out := range merged.out {
		f.Store(out.dtype, values[out])
	}
	return f, merged
}
