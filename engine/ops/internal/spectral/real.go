package spectral

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// untangler goes between the spectrum of a real signal of 2*half elements and that of the same memory read as
// complex numbers. Going forward, it doubles the values.
type untangler[T simd.Float] struct {
	half int
	// Weight k is fine[k%untangleRun] * coarse[k/untangleRun].
	fine, coarse []simd.Complex[T]
}

// untangleRun covers a tile's rows.
const untangleRun = 4096

func untanglerFor[T simd.Float](half int, inverse bool) *untangler[T] {
	return planned(half, inverse, func() *untangler[T] {
		quarter := root(1, 4, inverse)
		return &untangler[T]{
			half, table[T](min(untangleRun, half/2+simd.ComplexLanes[T]()), func(k int) complex128 { return quarter * root(k, 2*half, inverse) }),
			table[T](half/2/untangleRun+1, func(i int) complex128 { return root(i*untangleRun, 2*half, inverse) }),
		}
	})
}

// ends gives the first and the last coefficient, which are real, from the complex signal's first, and back.
func ends[T simd.Float](x, y T) (T, T) { return x + y, x - y }

// rows untangles all but the ends of a tile.
func (u *untangler[T]) rows(tile []simd.Complex[T], width int) {
	if u.half > 1 {
		simd.FourierOf[T]().UntangleRows(u.half/2, width, &tile[width], &tile[(u.half-1)*width], &u.fine[1])
	}
}

// long untangles all but the ends of one signal. Out may be in.
func (u *untangler[T]) long(c *device.Context, out, in []simd.Complex[T]) {
	f, lanes := simd.FourierOf[T](), simd.ComplexLanes[T]()
	pool.For(c, pool.Func(func(from, to int) {
		weights := borrow[T](len(u.fine))
		defer giveBack(weights)
		for run := from; run < to; run++ {
			first := run * untangleRun
			k, end := max(first, 1), min(first+untangleRun, u.half/2+1)
			f.Weigh(1, strides.CeilDiv(end-first, lanes)*lanes, &weights[0], &u.fine[0], &u.coarse[run])
			if n := (end - k) / lanes * lanes; n > 0 {
				f.Untangle(n, &out[k], &out[u.half-k], &in[k], &in[u.half-k], &weights[k-first])
				k += n
			}
			for ; k < end; k++ {
				out[k], out[u.half-k] = simd.UntanglePair(in[k], in[u.half-k], weights[k-first])
			}
		}
	}), len(u.coarse), 8*len(u.fine))
}

func rowsFromReal[T simd.Float](c *device.Context, out []simd.Complex[T], in []T, n int, scale T) {
	rows, half := len(in)/n, n/2
	if n%2 != 0 {
		asComplexRows(c, rows, n, false, scale, func(wholes []simd.Complex[T], first int) {
			setFromReals(wholes, in[first*n:])
		}, func(wholes []simd.Complex[T], first int) {
			for i := 0; i < len(wholes); i += n {
				wholes[i][1] = 0
			}
			simd.LinearOf[T]().CopyRows(&out[first*(half+1)][0], n+1, &wholes[0][0], 2*n, n+1, len(wholes)/n)
		})
		return
	}
	signals, u := pairs(in), untanglerFor[T](half, false)
	if !suitsTiles[T](rows, half) {
		p := longPlanFor[T](c, half, false)
		eachRow[T](c, rows, half, func(c *device.Context, row int) {
			spectrum := out[row*(half+1):]
			p.transform(c, spectrum, signals[row*half:], scale/2)
			u.long(c, spectrum, spectrum)
			setEnds(spectrum[:1], spectrum[half:])
		})
		return
	}
	p := tilePlanFor[T](c, half, false)
	p.eachTile(c, 1, rows, p.widthFor(rows, rowsWidth), func(t *tiles[T], _, first int) {
		t.fromReal(p, u, signals[first*half:], scale)
		t.storeRows(out[first*(half+1):], half+1)
	})
}

// fromReal leaves the first half+1 coefficients of a tile's real signals in out.
func (t *tiles[T]) fromReal(p *tilePlan[T], u *untangler[T], signals []simd.Complex[T], scale T) {
	t.loadRows(signals, u.half)
	p.transform(t.out, t.in, t.width, scale/2)
	u.rows(t.out, t.width)
	setEnds(t.out[:t.count], t.out[u.half*t.width:])
}

// setEnds finds the first and the last coefficients of some real signals.
func setEnds[T simd.Float](firsts, lasts []simd.Complex[T]) {
	lasts = lasts[:len(firsts)]
	for i := range firsts {
		first, last := &firsts[i], &lasts[i]
		x, y := 2*first[0], 2*first[1]
		first[0], first[1], last[0], last[1] = x+y, 0, x-y, 0
	}
}

// wholeRowsFromReal mirrors the spectra of real signals of an even length while they are in a tile.
func wholeRowsFromReal[T simd.Float](c *device.Context, out []simd.Complex[T], in []T, n int, scale T) {
	rows, half := len(in)/n, n/2
	p, u := tilePlanFor[T](c, half, false), untanglerFor[T](half, false)
	p.eachTile(c, 1, rows, p.widthFor(rows, rowsWidth), func(t *tiles[T], _, first int) {
		t.fromReal(p, u, pairs(in)[first*half:], scale)
		for k := 1; k < half; k++ {
			simd.MathOf[T]().Conjugate(2*t.width, &t.in[k*t.width][0], &t.out[(half-k)*t.width][0], nil, nil, 0)
		}
		copy(t.in[:t.width], t.out[half*t.width:])
		transpose(out[first*n:], n, t.out, t.width, half, t.count)
		transpose(out[first*n+half:], n, t.in, t.width, half, t.count)
	})
}

func rowsToReal[T simd.Float](c *device.Context, out []T, in []simd.Complex[T], n int, scale T) {
	rows, half := len(out)/n, n/2
	if n%2 != 0 {
		asComplexRows(c, rows, n, true, scale, func(wholes []simd.Complex[T], first int) {
			setFromHalves(wholes, in[first*(half+1):], n)
		}, func(wholes []simd.Complex[T], first int) {
			setToReals(out[first*n:], wholes)
		})
		return
	}
	signals, u := pairs(out), untanglerFor[T](half, true)
	if !suitsTiles[T](rows, half) {
		p := longPlanFor[T](c, half, true)
		eachRow[T](c, rows, half, func(c *device.Context, row int) {
			spectrum, tangled := in[row*(half+1):], borrow[T](half)
			defer giveBack(tangled)
			u.long(c, tangled, spectrum)
			tangled[0][0], tangled[0][1] = ends(spectrum[0][0], spectrum[half][0])
			p.transform(c, signals[row*half:], tangled, scale)
		})
		return
	}
	p := tilePlanFor[T](c, half, true)
	p.eachTile(c, 1, rows, p.widthFor(rows, rowsWidth), func(t *tiles[T], _, first int) {
		t.loadRows(in[first*(half+1):], half+1)
		u.rows(t.in, t.width)
		for i := range t.count {
			t.in[i][0], t.in[i][1] = ends(t.in[i][0], t.in[half*t.width+i][0])
		}
		p.transform(t.out, t.in, t.width, scale)
		t.storeRows(signals[first*half:], half)
	})
}

// asComplexRows transforms rows that load makes and store takes, a few at a time.
func asComplexRows[T simd.Float](c *device.Context, rows, n int, inverse bool, scale T, load, store func(wholes []simd.Complex[T], first int)) {
	const partElements = 4096
	together := 1
	if lanes := simd.ComplexLanes[T](); suitsTiles[T](rows, n) {
		together = min(rows, strides.CeilDiv(partElements, n*lanes)*lanes)
	}
	eachRow[T](c, strides.CeilDiv(rows, together), together*n, func(c *device.Context, part int) {
		first := part * together
		count := min(together, rows-first)
		wholes := borrow[T](count * n)
		defer giveBack(wholes)
		load(wholes, first)
		transformRows(c, wholes, wholes, n, inverse, scale)
		store(wholes, first)
	})
}

func setFromReals[T simd.Float](out []simd.Complex[T], in []T) {
	for i, x := range in[:len(out)] {
		out[i][0], out[i][1] = x, 0
	}
}

func setToReals[T simd.Float](out []T, in []simd.Complex[T]) {
	for i := range out[:len(in)] {
		out[i] = in[i][0]
	}
}

// setFromHalves completes the spectra of real signals of an odd length.
func setFromHalves[T simd.Float](wholes, halves []simd.Complex[T], n int) {
	for ; len(wholes) > 0; wholes, halves = wholes[n:], halves[n/2+1:] {
		wholes[0][0], wholes[0][1] = halves[0][0], 0
		for k := 1; k <= n/2; k++ {
			re, im := halves[k][0], halves[k][1]
			wholes[k][0], wholes[k][1], wholes[n-k][0], wholes[n-k][1] = re, im, re, -im
		}
	}
}

// setMirror sets out to the conjugates of in, in reverse order.
func setMirror[T simd.Float](out, in []simd.Complex[T]) {
	for i := range in {
		z := &out[len(in)-1-i]
		z[0], z[1] = in[i][0], -in[i][1]
	}
}

// WholeFromReal is Complex for real signals. Their spectra have exactly the symmetry that they should.
func (t Transform[T]) WholeFromReal(out []simd.Complex[T], signal []T) {
	const partElements, longestTiled = 1 << 14, 128
	n, rows := t.length(), t.rows()
	// The threads share a batch of rows, so that a part stays in the cache through all steps. Each is enough for a tile.
	together := max(partElements/n, simd.ComplexLanes[T]())
	if t.Rank > 1 {
		together = rows
	}
	count := max(rows/together, 1)
	eachRow[T](t.Context, count, together*n, func(c *device.Context, i int) {
		part, first, end := t, i*rows/count*n, (i+1)*rows/count*n
		if part.Context = c; count > 1 {
			part.Shape = []int{(end - first) / n, n}
		}
		out, signal := out[first:end], signal[first:end]
		if t.Rank == 1 && n%2 == 0 && n <= longestTiled {
			wholeRowsFromReal(c, out, signal, n, T(t.Scale))
		} else {
			part.mirroredFromReal(out, signal)
		}
		if values := parts(out); t.Inverse {
			pool.For(c, pool.Func(func(from, to int) {
				for i := from; i < to; i++ {
					values[2*i+1] = 0 - values[2*i+1]
				}
			}), len(out), 2)
		}
	})
}

// mirroredFromReal is the forward WholeFromReal, by way of the half spectra.
func (t Transform[T]) mirroredFromReal(out []simd.Complex[T], signal []T) {
	n, rows := t.length(), t.rows()
	kept := n/2 + 1
	t.FromReal(out[:rows*kept], signal)
	for row := rows - 1; row > 0; row-- {
		copy(out[row*n:], out[row*kept:][:kept])
	}
	// A part is a run of a row. No part reads what another writes.
	const run = 1 << 14
	runs := strides.CeilDiv(n-kept, run)
	pool.For(t.Context, pool.Func(func(from, to int) {
		for part := from; part < to; part++ {
			row, first := part, 1
			if runs > 1 {
				row, first = part/runs, 1+part%runs*run
			}
			count := min(run, n-kept+1-first)
			setMirror(out[row*n+n+1-first-count:], out[t.oppositeRow(row)*n+first:][:count])
		}
	}), rows*runs, 2*min(n, run)+32)
}

// oppositeRow returns the row whose leading frequencies are the negatives of the given one's.
func (t *Transform[T]) oppositeRow(row int) int {
	opposite, step := 0, 1
	for dim := len(t.Shape) - 2; dim >= len(t.Shape)-t.Rank; dim-- {
		n := t.Shape[dim]
		opposite += (n - row%n) % n * step
		row, step = row/n, step*n
	}
	return opposite + row*step
}
