// Products of small matrices by one warp, on the tensor cores where there are any, except in float64.
//
// A matrix of 16 rows lies in the warp's registers as PTX's mma keeps its results: of each 8 columns, a group,
// lane 4g + t has columns 2t and 2t + 1 of rows g and g + 8. The four lanes of a row are a quad.

using T = Compute<E>;

constexpr bool IN_HALVES = sizeof(E) == 2 && HAS_TENSOR_CORES, IN_TF32 = sizeof(E) == 4 && HAS_TENSOR_CORES;

DEVICE int lane_row(int half, u32 thread = threadIdx.x) { return thread % 32 / 4 + 8 * half; }
DEVICE int lane_column(int group, int side, u32 thread = threadIdx.x) { return 8 * group + 2 * (thread % 4) + side; }

template <class V> struct alignas(2 * sizeof(V)) Pair { V side[2]; };

// The left factor of a product, whose values are E's. The tensor cores take two halves in a word.
template <int COLUMNS, bool WORDS = IN_HALVES> struct Factor {
  Pair<T> pairs[COLUMNS / 8][2];

  DEVICE void set(int group, int half, T low, T high) { pairs[group][half] = {{widen(to<E>(low)), widen(to<E>(high))}}; }
};

template <int COLUMNS> struct Factor<COLUMNS, true> {
  u32 pairs[COLUMNS / 8][2];

  DEVICE void set(int group, int half, T low, T high) { pairs[group][half] = round_pair<Same<E, Brain>::value>(low, high); }
};

template <int COLUMNS> struct WarpMatrix {
  // Element 2 * half + side of each group.
  T groups[COLUMNS / 8][4];

  // each calls visit with each of the lane's elements, which half of the rows it is in, its group and its side.
  template <class Visit> DEVICE void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < COLUMNS / 2; i++) visit(groups[i / 4][i % 4], i / 2 % 2, i / 4, i % 2);
  }

  DEVICE Factor<COLUMNS> rounded() const {
    Factor<COLUMNS> result;
#pragma unroll
    for (int i = 0; i < COLUMNS / 4; i++) result.set(i / 2, i % 2, groups[i / 2][i % 2 * 2], groups[i / 2][i % 2 * 2 + 1]);
    return result;
  }
};

// The right factor of a product, in shared memory. It lies with a row for each k, or if TRANSPOSED, for each n.
template <int PITCH, bool TRANSPOSED> struct SharedFactor {
  const E* corner;

  DEVICE const E* at(int k, int n) const { return corner + (TRANSPOSED ? n * PITCH + k : k * PITCH + n); }
};

template <int K, int N, int PITCH, bool TRANSPOSED>
DEVICE void multiply_in_halves(WarpMatrix<N>& sums, const Factor<K, true>& left, SharedFactor<PITCH, TRANSPOSED> right) {
#pragma unroll
  for (int group = 0; group < K / 8; group += 2) {
    const u32 a[4] = {left.pairs[group][0], left.pairs[group][1], left.pairs[group + 1][0], left.pairs[group + 1][1]};
#pragma unroll
    for (int target = 0; target < N / 8; target += 2) {
      u32 quarters[4];
      load_square<!TRANSPOSED>(quarters, right.at(8 * group, 8 * target), PITCH);
      multiply_halves<Same<E, Brain>::value>(sums.groups[target], a, {quarters[0], quarters[TRANSPOSED ? 1 : 2]});
      multiply_halves<Same<E, Brain>::value>(sums.groups[target + 1], a, {quarters[TRANSPOSED ? 2 : 1], quarters[3]});
    }
  }
}

// TF32 keeps these bits of a float. HALF_STEP is half of the last of them.
constexpr u32 KEPT_BITS = ~0x1fffu, HALF_STEP = 0x1000;

// Split holds floats as their first 11 bits, which are cut off so that nothing overflows, and the rest, rounded.
template <int N> struct Split {
  u32 high[N], low[N];

  DEVICE Split(const float (&values)[N], u32 kept) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      high[i] = __float_as_uint(values[i]) & kept;
      low[i] = __float_as_uint(values[i] - __uint_as_float(high[i])) + HALF_STEP;
    }
  }
};

// Three products of split factors have float32's precision (Ootomo and Yokota, 2022). The tensor cores round their
// sums toward zero, which would add up over a long sum, so they only ever sum RUN groups.
template <int K, int N, class Right> DEVICE void multiply_in_tf32(WarpMatrix<N>& sums, const Factor<K, false>& left, Right right) {
  constexpr int RUN = 2;
  u32 kept = unhoisted(KEPT_BITS);
#pragma unroll
  for (int first = 0; first < K / 8; first += RUN) {
    // The instruction's terms t and t + 4 are the lane's two columns here.
    auto split = [&](const Pair<T>* rows) { return Split<4>({rows[0].side[0], rows[1].side[0], rows[0].side[1], rows[1].side[1]}, kept); };
    const Split<4> a[RUN] = {split(left.pairs[first]), split(left.pairs[first + 1])};
#pragma unroll
    for (int target = 0; target < N / 8; target++) {
      float terms[4] = {};
      each_below<RUN>([&](int i) {
        int k = lane_column(first + i, 0), n = 8 * target + lane_row(0);
        const Split<2> b({*right.at(k, n), *right.at(k + 1, n)}, KEPT_BITS);
        multiply_tf32(terms, a[i].low, b.high);
        multiply_tf32(terms, a[i].high, b.low);
        multiply_tf32(terms, a[i].high, b.high);
      });
      each_below<4>([&](int i) { sums.groups[target][i] += terms[i]; });
    }
  }
}

// The lanes of a quad take turns to show their part of the two rows.
template <int K, int N, class Right> DEVICE void multiply_by_lanes(WarpMatrix<N>& sums, const Factor<K, false>& left, Right right) {
#pragma unroll 1
  for (int turn = 0; turn < 4; turn++) {
#pragma unroll
    for (int step = 0; step < K / 4; step++) {
      int k = lane_column(step / 2, step % 2) ^ 2 * turn;
      T rows[2];
#pragma unroll
      for (int half = 0; half < 2; half++) rows[half] = __shfl_xor_sync(0xffffffff, left.pairs[step / 2][half].side[step % 2], turn);
      sums.each([&](T& sum, int half, int group, int side) { sum = fma(rows[half], widen(*right.at(k, lane_column(group, side))), sum); });
    }
  }
}

// multiply adds left × right to sums.
template <int K, int N, class Right> DEVICE void multiply(WarpMatrix<N>& sums, const Factor<K>& left, Right right) {
  if constexpr (IN_HALVES) multiply_in_halves(sums, left, right);
  else if constexpr (IN_TF32) multiply_in_tf32(sums, left, right);
  else multiply_by_lanes(sums, left, right);
}

// over_quad combines the values that the four lanes of a row have.
template <class Combine> DEVICE T over_quad(T value, Combine combine) {
  value = combine(value, __shfl_xor_sync(0xffffffff, value, 1));
  return combine(value, __shfl_xor_sync(0xffffffff, value, 2));
}
