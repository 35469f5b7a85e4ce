// Pooling, resizing and padding of images of E, by the rules of tap_rules.cu. A thread collects all the terms
// of one element of the result, in either direction, so nothing is sorted and results repeat exactly.

struct ResampleArgs {
  Global<E> out, in;
  Global<i64> indices;
  u64 count;
  i64 counts_padding, divisor;
  struct { Axis axis; u64 in_step, indices_step; } along[RANK];
  // out; the start of the plane in in, and in indices unless they are a result; the coordinates
  Layout<3 + RANK, 5> layout;
};

enum Direction { FORWARD, TRANSPOSED, UNPOOLING };

// Element is one element of the result, and where its terms are.
template <Direction DIRECTION> struct Element {
  const ResampleArgs& a;
  Offsets<3 + RANK> at;
  Taps taps[RANK];
  i64 place = 0;

  DEVICE Element(const ResampleArgs& args, Index number) : a(args), at(args.layout.offsets(number)) {
#pragma unroll
    for (int k = 0; k < RANK; k++) {
      const Axis& axis = a.along[k].axis;
      taps[k] = DIRECTION == FORWARD ? axis.taps(at[3 + k]) : axis.users(at[3 + k]);
      place = Index(place) * Index(axis.from.size) + at[3 + k];
    }
  }

  // sum adds up the terms along the axes from K on. Counted is the divisor of a transposed mean so far.
  template <int K> DEVICE T sum(Index offset, Index index_offset, T counted) const {
    if constexpr (K < RANK) {
      const Axis& axis = a.along[K].axis;
      Taps t = taps[K];
      // Unlike 0, -0 leaves any term as it is, which a copy needs.
      T total = DIRECTION == FORWARD && !AVERAGES && t.count > 0 ? -T(0) : T(0);
#pragma unroll 1
      for (Signed done = 0, i = t.first; done < t.count; i += done++ & 1 ? t.next_step : t.step) {
        T factor = DIRECTION == TRANSPOSED && AVERAGES ? T(axis.counted(i, a.counts_padding)) : T(1);
        T term = sum<K + 1>(offset + i * Index(a.along[K].in_step), index_offset + i * Index(a.along[K].indices_step), counted * factor);
        if constexpr (RULE == FILTERED) term *= DIRECTION == FORWARD ? axis.weight(at[3 + K], i) : axis.weight(i, at[3 + K]);
        total += term;
      }
      return total;
    } else if constexpr (DIRECTION == UNPOOLING) {
      // Both loads start at once.
      T value = widen(a.in[offset]);
      return a.indices[index_offset] == place ? value : T(0);
    } else if constexpr (DIRECTION == TRANSPOSED && AVERAGES) {
      return widen(a.in[offset]) / (a.divisor ? T(a.divisor) : counted);
    } else {
      return widen(a.in[offset]);
    }
  }

  DEVICE void write() const {
    T total = sum<0>(at[1], at[2], 1);
    if constexpr (DIRECTION == FORWARD && AVERAGES) {
      T counted = 1;
#pragma unroll
      for (int k = 0; k < RANK; k++) counted *= T(a.along[k].axis.counted(at[3 + k], a.counts_padding));
      total /= a.divisor ? T(a.divisor) : counted;
    }
    a.out[at[0]] = to<E>(total);
  }

  template <int K> DEVICE void find_greatest(Index offset, Index within, T& best, Signed& found) const {
    if constexpr (K < RANK) {
#pragma unroll 1
      for (Signed i = taps[K].first; i < taps[K].first + taps[K].count; i++) {
        find_greatest<K + 1>(offset + i * Index(a.along[K].in_step), within * Index(a.along[K].axis.from.size) + i, best, found);
      }
    } else if (T value = widen(a.in[offset]); found < 0 || value > best || is_nan(value)) {
      best = value;
      found = within;
    }
  }
};

KERNEL(resample, ResampleArgs) { FOR_EACH(i, a.count) Element<FORWARD>(a, i).write(); }

KERNEL(resample_transposed, ResampleArgs) { FOR_EACH(i, a.count) Element<TRANSPOSED>(a, i).write(); }

KERNEL(unpool, ResampleArgs) {
  if constexpr (AVERAGES) FOR_EACH(i, a.count) Element<UNPOOLING>(a, i).write();
}

KERNEL(greatest_taps, ResampleArgs) {
  if constexpr (AVERAGES) FOR_EACH(i, a.count) {
    Element<FORWARD> e(a, i);
    T best = 0;
    Signed found = -1;
    e.find_greatest<0>(e.at[1], 0, best, found);
    a.out[e.at[0]] = to<E>(best);
    a.indices[e.at[2]] = found;
  }
}
