package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
)

// The steps of a normalisation need each set as arrays of T. Sets of a half type, or with their channels inside,
// are gathered a few at a time into memory that stays in the cache.

func (j *normalization[T]) isGathered() bool { return j.stored != dtype.Of[T]() || j.inside }

// together returns how many sets make up about a tile.
func (j *normalization[T]) together() int { return max(tileArea/j.count(), 1) }

// newRoom returns memory for some operands' share of the sets that go together.
func (j *normalization[T]) newRoom(operands int) scratch {
	return newScratch(operands * j.together() * j.count() * dtype.Of[T]().Size())
}

// gather copies sets of an operand to room, and returns where set 0 would then begin.
func (j *normalization[T]) gather(operand *T, first, last int, room uintptr) *T {
	j.eachGrid(operand, first, last, room, func(stored, gathered grid, e extent) { move(gathered, stored, e) })
	return simd.Offset(at[T](room), -first*j.count())
}

func (j *normalization[T]) scatter(operand *T, first, last int, room uintptr) {
	j.eachGrid(operand, first, last, room, move)
}

func (j *normalization[T]) eachGrid(operand *T, first, last int, room uintptr, visit func(stored, gathered grid, e extent)) {
	d, size := dtype.Of[T](), j.channels*j.length
	whole := grid{uintptr(unsafe.Pointer(operand)), j.stored, 1, j.sets * size}
	if j.samples == 1 && !j.inside {
		visit(whole.from(first*size, 0), packed(room, d, 0), extent{(last - first) * size, 1})
		return
	}
	for set := first; set < last; set, room = set+1, advance(room, d, j.count()) {
		stored, e := whole.from(set*size, 0), extent{size, j.samples}
		if j.inside && j.length > 1 {
			image := whole.from(set/j.groups*j.groups*size+set%j.groups*j.channels, 0)
			stored, e = grid{image.addr, j.stored, j.groups * j.channels, 1}, extent{j.length, j.channels}
		}
		visit(stored, packed(room, d, e.width), e)
	}
}

// onGathered returns the job as it sees gathered sets, in which a channel's samples are one run.
func (j normalization[T]) onGathered() normalization[T] {
	j.samples, j.length, j.stored, j.inside = 1, j.samples*j.length, dtype.Of[T](), false
	return j
}

func (j *normalization[T]) runGathered(from, to int) {
	room, inner := j.newRoom(1), j.onGathered()
	defer room.free()
	for first, together := from, j.together(); first < to; first += together {
		last := min(first+together, to)
		inner.in = j.gather(j.in, first, last, room.addr)
		inner.out = inner.in
		inner.runSets(first, last)
		j.scatter(j.out, first, last, room.addr)
	}
}

func (j *normalizationGradient[T]) runGathered(from, to int) {
	room, inner := j.newRoom(2), *j
	defer room.free()
	inner.normalization = j.onGathered()
	for first, together := from, j.together(); first < to; first += together {
		last := min(first+together, to)
		inner.in, inner.grad = j.gather(j.in, first, last, room.part(1, 2)), j.gather(j.grad, first, last, room.addr)
		if j.out != nil {
			inner.out = inner.grad
		}
		if inner.runSets(first, last); j.out != nil {
			j.scatter(j.out, first, last, room.addr)
		}
	}
}
