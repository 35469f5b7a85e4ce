// Unfolding, folding and pooling, by the window of slide.cu.

// The planes that a thread takes at once, which share the cost of finding each tap.
constexpr int PLANES = OP;

struct ColumnArgs {
  Global<E> columns, image;
  u64 count, planes, batch_step, row_step;
  Divisor channels, pixels, places;
  Window window;
};

// Planes are a thread's. The last of all stands in for any beyond it.
struct Planes {
  Global<E> columns[PLANES], images[PLANES];
  Index present;

  DEVICE Planes(const ColumnArgs& a, Index group) : present(Index(a.planes) - group * PLANES) {
    each_below<PLANES>([&](int k) {
      Index plane = lesser(group * PLANES + k, Index(a.planes) - 1), sample = plane, channel = a.channels.peel(sample);
      columns[k] = a.columns + (sample * Index(a.batch_step) + channel * a.window.taps() * Index(a.row_step));
      images[k] = a.image + plane * Index(a.pixels.size);
    });
  }
};

KERNEL(unfold, ColumnArgs) {
  FOR_EACH(i, a.count) {
    Index group = i, place = a.places.peel(group);
    Planes planes(a, group);
    a.window.each_tap_at(place, [&](Index tap, Index pixel, bool inside) {
      E values[PLANES];
      each_below<PLANES>([&](int k) { values[k] = inside ? planes.images[k][pixel] : E{}; });
      each_below<PLANES>([&](int k) { if (k < planes.present) planes.columns[k][tap * Index(a.row_step) + place] = values[k]; });
    });
  }
}

// fold has each element collect its entries, which needs no atomics and so repeats exactly.
KERNEL(fold, ColumnArgs) {
  FOR_EACH(i, a.count) {
    Index group = i, pixel = a.pixels.peel(group);
    Planes planes(a, group);
    T sums[PLANES] = {};
    a.window.each_tap_over(pixel, [&](Index tap, Index place) {
      each_below<PLANES>([&](int k) { sums[k] += widen(planes.columns[k][tap * Index(a.row_step) + place]); });
    });
    each_below<PLANES>([&](int k) { if (k < planes.present) planes.images[k][pixel] = to<E>(sums[k]); });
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
