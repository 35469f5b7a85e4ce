// Walks over strided operands.
//
// WIDE selects 64-bit positions and any rank. Without it every count and offset is below 2^30.

using Index = Choice<WIDE, u64, u32>::Type;
constexpr int AXES = WIDE ? 59 : 8;

// FOR_EACH shares the numbers below count among the threads of the grid.
#define FOR_EACH(i, count)                                              \
  for (Index i = Index(blockIdx.x) * THREADS + threadIdx.x; i < Index(count); \
       i += Index(gridDim.x) * THREADS)

// Divisor divides by multiplying (Granlund and Montgomery), since a GPU has no integer division.
struct Divisor {
  u64 size;
  u32 magic, shift;

  DEVICE Index quotient(Index n) const {
    if constexpr (WIDE) return n / size;
    else return (__umulhi(u32(n), magic) + n) >> shift;
  }

  // peel divides n, and returns the remainder.
  DEVICE Index peel(Index& n) const {
    Index whole = n;
    n = quotient(n);
    return whole - n * Index(size);
  }
};

template <int N> struct Offsets {
  Index of[N];
  DEVICE Index operator[](int operand) const { return of[operand]; }
};

// Layout is a nest of loops over N operands, innermost first.
template <int N, int ROOM = AXES> struct Layout {
  i64 rank;
  struct Axis { Divisor size; u64 steps[N]; } axes[ROOM];

  DEVICE Offsets<N> offsets(Index position) const {
    Offsets<N> at = {};
#pragma unroll(WIDE ? 1 : ROOM)
    for (int axis = 0; axis < ROOM; axis++) {
      bool last = axis + 1 == int(rank);
      Index along = last ? position : axes[axis].size.peel(position);
#pragma unroll
      for (int operand = 0; operand < N; operand++) at.of[operand] += along * Index(axes[axis].steps[operand]);
      if (last) break;
    }
    return at;
  }
};
