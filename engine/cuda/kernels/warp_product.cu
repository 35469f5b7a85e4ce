// Products of small matrices by one warp, on the tensor cores for the half types where there are any.
//
// A matrix of 16 rows lies in the warp's registers as PTX's mma.m16n8k16 keeps its results: of each 8
// columns, lane 4g + t has columns 2t and 2t + 1 of rows g and g + 8. The four lanes of a row are a quad.

using T = Compute<E>;

constexpr bool ON_TENSOR_CORES = sizeof(E) == 2 && HAS_TENSOR_CORES;

DEVICE int lane_row(int half) { return threadIdx.x % 32 / 4 + 8 * half; }
DEVICE int lane_column(int group, int side) { return 8 * group + 2 * (threadIdx.x % 4) + side; }

template <class V> struct alignas(2 * sizeof(V)) Pair { V side[2]; };

template <class V, int COLUMNS> struct WarpMatrix {
  Pair<V> pairs[COLUMNS / 8][2];

  // each calls visit with each of the lane's elements, which half of the rows it is in, and its column.
  template <class Visit> DEVICE void each(Visit visit) {
#pragma unroll
    for (int group = 0; group < COLUMNS / 8; group++) {
#pragma unroll
      for (int k = 0; k < 4; k++) visit(pairs[group][k / 2].side[k % 2], k / 2, lane_column(group, k % 2));
    }
  }

  DEVICE WarpMatrix<E, COLUMNS> rounded() const {
    WarpMatrix<E, COLUMNS> result;
#pragma unroll
    for (int group = 0; group < COLUMNS / 8; group++) {
#pragma unroll
      for (int k = 0; k < 4; k++) result.pairs[group][k / 2].side[k % 2] = to<E>(pairs[group][k / 2].side[k % 2]);
    }
    return result;
  }
};

template <class H> DEVICE u32 bits_of(Pair<H> pair) { return pair.side[0].bits | u32(pair.side[1].bits) << 16; }

// multiply adds left × right to sums. Element (k, n) of the right factor is right(k, n).
template <class H, int K, int N, class Right>
DEVICE void multiply(WarpMatrix<T, N>& sums, const WarpMatrix<H, K>& left, Right right) {
  if constexpr (sizeof(H) == 2 && ON_TENSOR_CORES) {
#pragma unroll
    for (int group = 0; group < K / 8; group += 2) {
      const u32 a[4] = {bits_of(left.pairs[group][0]), bits_of(left.pairs[group][1]), bits_of(left.pairs[group + 1][0]),
                        bits_of(left.pairs[group + 1][1])};
#pragma unroll
      for (int target = 0; target < N / 8; target++) {
        // Lane 4g + t supplies rows 2t, 2t + 1, 2t + 8 and 2t + 9 of column g.
        int n = 8 * target + lane_row(0), k = lane_column(group, 0);
        const u32 b[2] = {bits_of(Pair<H>{{right(k, n), right(k + 1, n)}}), bits_of(Pair<H>{{right(k + 8, n), right(k + 9, n)}})};
        Pair<T>* c = sums.pairs[target];
        multiply_tiles<Same<H, Brain>::value>(c[0].side[0], c[0].side[1], c[1].side[0], c[1].side[1], a, b);
      }
    }
  } else {
    // The lanes of a quad take turns to show their part of the two rows.
#pragma unroll 1
    for (int turn = 0; turn < 4; turn++) {
#pragma unroll
      for (int step = 0; step < K / 4; step++) {
        int k = lane_column(step / 2, step % 2) ^ 2 * turn;
        T upper = __shfl_xor_sync(0xffffffff, widen(left.pairs[step / 2][0].side[step % 2]), turn);
        T lower = __shfl_xor_sync(0xffffffff, widen(left.pairs[step / 2][1].side[step % 2]), turn);
#pragma unroll
        for (int place = 0; place < N / 4; place++) {
          T x = widen(right(k, lane_column(place / 2, place % 2)));
          Pair<T>* c = sums.pairs[place / 2];
          c[0].side[place % 2] = fma(upper, x, c[0].side[place % 2]);
          c[1].side[place % 2] = fma(lower, x, c[1].side[place % 2]);
        }
      }
    }
  }
}

// over_quad combines the values that the four lanes of a row have.
template <class Combine> DEVICE T over_quad(T value, Combine combine) {
  value = combine(value, __shfl_xor_sync(0xffffffff, value, 1));
  return combine(value, __shfl_xor_sync(0xffffffff, value, 2));
}
