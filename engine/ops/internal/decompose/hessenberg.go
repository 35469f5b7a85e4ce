package decompose

// hessenberg makes a column-major matrix zero below a real subdiagonal, and stores the new basis, unless that is empty.
func hessenberg[T Field](w *Worker, a, basis Matrix[T]) {
	defer w.release(w.mark())
	n := a.Rows
	tau, betas := newVector[T](w, n-1), newVector[float64](w, n-1)
	if n < shortVector {
		reduceSmall(&a, tau, betas, false)
	} else {
		reduceInGroups(w, a, tau, betas)
	}
	if basis.Rows > 0 {
		basis.SetIdentity()
		applyReflectors(w, basis.from(1, 1), a.from(1, 0), tau, true)
	}
	for j, beta := range betas {
		clear(a.col(j)[j+1:])
		a.set(j+1, j, fromReal[T](beta))
	}
}

// reduceSmall reflects both sides of a, so that each column ends below the diagonal in a beta. It leaves the reflectors
// in their place. A Hermitian matrix's elements above the diagonal are of no more use.
func reduceSmall[T Field](a *Matrix[T], tau []T, betas []float64, isHermitian bool) {
	for j := range tau {
		v, top := a.col(j)[j+1:], 0
		if tau[j], betas[j] = makeReflector(v); isHermitian {
			top = j + 1
		}
		reflectColumns(a, j+1, v, conj(tau[j]))
		reflectRows(a, top, v, tau[j])
	}
}

// reduceInGroups is reduceSmall for any size. Within a group of reflectors, the terms from the right are pending, and
// only the next column is brought up to date.
func reduceInGroups[T Field](w *Worker, a Matrix[T], tau []T, betas []float64) {
	defer w.release(w.mark())
	n, p := a.Rows, newPending(w, a)
	for first := 0; first < n-1; first += p.count {
		p.count = 0
		end := min(first+p.left.Cols, n-1)
		for j := first; j < end; j++ {
			x := a.col(j)
			if left, right := p.parts(0, j, p.count); p.count > 0 {
				multiplyVector(w, x, subtracting, left, right.block(0, 0, 1, p.count).adjoint())
			}
			for k := first; k < j; k++ {
				reflectVector(x[k+1:], p.right.col(k - first)[k+1:], conj(tau[k]))
			}
			v := x[j+1:]
			tau[j], betas[j] = makeReflector(v)
			left, right := p.parts(0, j+1, p.count)
			image, keptV := p.next(0, j+1)
			copy(keptV, v)
			p.times(image, a.from(0, j+1), left, right, v)
			setScaled(image, image, tau[j])
		}
		left, right := p.parts(0, end, p.count)
		multiply(w, a.from(0, end), subtracting, left, right.adjoint())
		reflectGroup(w, a.from(first+1, end), a.from(first+1, first), tau[first:end], true)
	}
}
