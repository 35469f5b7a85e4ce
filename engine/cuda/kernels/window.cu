// Unfolding, folding and pooling, by the window of slide.cu.

struct ColumnArgs {
  Global<E> columns, image;
  u64 count, batch_step, row_step;
  Divisor channels;
  Window window;

  DEVICE E& entry(Index plane, Index kz, Index ky, Index kx, Index pz, Index py, Index px) const {
    const Slide &d = window.d, &h = window.h, &w = window.w;
    Index channel = channels.peel(plane);
    Index row = ((channel * Index(d.size.size) + kz) * Index(h.size.size) + ky) * Index(w.size.size) + kx;
    Index column = (pz * Index(h.places.size) + py) * Index(w.places.size) + px;
    return columns[plane * Index(batch_step) + row * Index(row_step) + column];
  }
};

KERNEL(unfold, ColumnArgs) {
  const Slide &d = a.window.d, &h = a.window.h, &w = a.window.w;
  FOR_EACH(i, a.count) {
    Index plane = i;
    Index px = w.places.peel(plane), py = h.places.peel(plane), pz = d.places.peel(plane);
    Index kx = w.size.peel(plane), ky = h.size.peel(plane), kz = d.size.peel(plane);
    Signed z = d.coordinate(pz, kz), y = h.coordinate(py, ky), x = w.coordinate(px, kx);
    E value = {};
    if (d.inside(z) && h.inside(y) && w.inside(x)) value = a.image[a.window.offset(plane, z, y, x)];
    a.entry(plane, kz, ky, kx, pz, py, px) = value;
  }
}

// fold has each element collect its entries, which needs no atomics and so repeats exactly.
KERNEL(fold, ColumnArgs) {
  const Slide &d = a.window.d, &h = a.window.h, &w = a.window.w;
  FOR_EACH(i, a.count) {
    Index plane = i;
    Index x = w.extent.peel(plane), y = h.extent.peel(plane), z = d.extent.peel(plane);
    T sum = 0;
    for (Index kz = 0; kz < Index(d.size.size); kz++) {
      Signed pz = d.place(z, kz);
      for (Index ky = 0; pz >= 0 && ky < Index(h.size.size); ky++) {
        Signed py = h.place(y, ky);
        for (Index kx = 0; py >= 0 && kx < Index(w.size.size); kx++) {
          Signed px = w.place(x, kx);
          if (px >= 0) sum += widen(a.entry(plane, kz, ky, kx, pz, py, px));
        }
      }
    }
    a.image[i] = to<E>(sum);
  }
}

struct PoolArgs {
  Global<E> values;
  Global<i64> indices;
  Global<E> image;
  u64 count;
  Word<E> least;
  Window window;
};

KERNEL(max_pool, PoolArgs) {
  const Slide &d = a.window.d, &h = a.window.h, &w = a.window.w;
  FOR_EACH(i, a.count) {
    Index plane = i;
    Index px = w.places.peel(plane), py = h.places.peel(plane), pz = d.places.peel(plane);
    Global<E> image = a.image + a.window.offset(plane, 0, 0, 0);
    E best = a.least.value;
    Signed found = -1;
    for (Index kz = 0; kz < Index(d.size.size); kz++) {
      Signed z = d.coordinate(pz, kz);
      for (Index ky = 0; d.inside(z) && ky < Index(h.size.size); ky++) {
        Signed y = h.coordinate(py, ky);
        for (Index kx = 0; h.inside(y) && kx < Index(w.size.size); kx++) {
          Signed x = w.coordinate(px, kx);
          if (!w.inside(x)) continue;
          Index offset = a.window.offset(0, z, y, x);
          E value = image[offset];
          if (found < 0 || widen(value) > widen(best) || is_nan(widen(value))) {
            best = value;
            found = offset;
          }
        }
      }
    }
    a.values[i] = best;
    a.indices[i] = found < 0 ? 0 : found;
  }
}
