// Reads images of E at the points of a grid, with the arithmetic of engine/ops/image_grid.go.
// OP is 4 times the number of taps along an axis, plus the number of axes.

using T = Compute<E>;
constexpr int TAPS = OP / 4, RANK = OP % 4;
constexpr Index OUTSIDE = ~Index(0);

struct Taps {
  Index offset[TAPS];
  T weight[TAPS];
};

struct Axis {
  i64 size;
  u64 step;
  i64 clamps, reflects, aligned;

  DEVICE T confine(T x) const {
    if (!clamps) return x;
    if (is_nan(x)) x = 0;
    T low = aligned ? 0 : -0.5, span = size - aligned, last = size - 1;
    if (reflects && span > 0) {
      T phase = fmod(x - low, 2 * span);
      if (phase < 0) phase += 2 * span;
      x = (phase < span ? phase : 2 * span - phase) + low;
    }
    return x < 0 ? 0 : x > last ? last : x;
  }

  // The size is compared as an integer, since T may not hold it.
  DEVICE Index offset(T x) const { return x >= 0 && x < T(0x1p62) && i64(x) < size ? Index(x) * Index(step) : OUTSIDE; }

  DEVICE Taps taps(T coordinate) const {
    T x = (coordinate + 1) * (T(size - aligned) / 2) - T(aligned ? 0 : 0.5);
    if (TAPS < 4) x = confine(x);
    T below = floor(x), t = x - below, u = 1 - t;
    Taps taps;
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
      if constexpr (TAPS == 1) {
        taps.offset[k] = offset(rint(x));
        taps.weight[k] = 1;
      } else if constexpr (TAPS == 2) {
        taps.offset[k] = offset(below + k);
        taps.weight[k] = k == 0 ? u : t;
      } else {
        T near = k < 2 ? t : u, far = k < 2 ? u : t;
        taps.offset[k] = offset(confine(below + (k - 1)));
        taps.weight[k] = k == 0 || k == 3 ? near * T(-0.75) * (far * far) : 1 - near * near * (T(2.25) - T(1.25) * near);
      }
    }
    return taps;
  }
};

struct GridArgs {
  Global<E> out, image, grid;
  // A thread takes one point in a group of channels.
  u64 count, channels, group_size, image_steps[2], grid_steps[3];
  Divisor points, groups;
  Axis axes[RANK];

  // mix adds up the taps along the axes from K on. One that is outside reads 0, which a weight of NaN still spoils.
  template <int K> DEVICE T mix(const Taps (&taps)[RANK], Index offset, bool inside) const {
    if constexpr (K == RANK) {
      return inside ? widen(image[offset]) : T(0);
    } else {
      T sum = 0;
#pragma unroll
      for (int k = 0; k < TAPS; k++) {
        sum += taps[K].weight[k] * mix<K + 1>(taps, offset + taps[K].offset[k], inside && taps[K].offset[k] != OUTSIDE);
      }
      return sum;
    }
  }
};

KERNEL(sample_grid, GridArgs) {
  FOR_EACH(i, a.count) {
    Index batch = i, point = a.points.peel(batch), first = a.groups.peel(batch) * Index(a.group_size);
    Index coordinates = batch * Index(a.grid_steps[0]) + point * Index(a.grid_steps[1]);
    Taps taps[RANK];
#pragma unroll
    for (int k = 0; k < RANK; k++) taps[k] = a.axes[k].taps(widen(a.grid[coordinates + (RANK - 1 - k) * Index(a.grid_steps[2])]));
    for (Index channel = first; channel < lesser(first + Index(a.group_size), Index(a.channels)); channel++) {
      T value = a.mix<0>(taps, batch * Index(a.image_steps[0]) + channel * Index(a.image_steps[1]), true);
      a.out[(batch * Index(a.channels) + channel) * Index(a.points.size) + point] = to<E>(value);
    }
  }
}
