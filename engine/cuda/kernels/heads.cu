// What attention and its gradient share. They never store the weights (Dao et al., FlashAttention-2).
// No operand has 2^30 rows, over all of its heads.
//
// A block takes OWN rows of one head, 16 in each warp's registers, and goes through the other side's
// rows a tile at a time, in shared memory. Each result has one owner, so no sum depends on scheduling.

// OP is the number of features, rounded up to a power of two, and these flags. IN_PIECES means that all rows are whole, aligned pieces.
constexpr bool IN_PIECES = OP & 1, BIASED = OP & 2, DROPS = OP & 4;
constexpr int FEATURES = OP & ~7, OWN = 16 * THREADS / 32;
// The rows of a tile. Four tiles fit the 48 KiB of shared memory that any GPU gives a block.
constexpr int TILE = FEATURES * sizeof(E) > 128 ? 32 : 64;
// The elements that one copy moves.
constexpr int PIECE = 16 / sizeof(E);
// The padding spreads the rows over the banks.
constexpr int PITCH = FEATURES + PIECE;
constexpr T LOG2_E = 1.4426950408889634;

// Heads is (batch, heads, rows, columns), with adjacent columns.
template <class V> struct Heads {
  Global<V> elements;
  i64 batch_step, head_step, row_step;
  alignas(8) int rows;
  alignas(8) int columns;
};

struct alignas(16) Tile {
  E rows[TILE][PITCH];

  // compare returns each held row's products with STEP rows from first on.
  template <int STEP> DEVICE WarpMatrix<STEP> compare(const Factor<FEATURES>& held, int first) const {
    WarpMatrix<STEP> products = {};
    multiply(products, held, SharedFactor<PITCH, true>{rows[first]});
    return products;
  }

  // mix adds the rows from first on, times the weights, to the sums.
  template <int STEP> DEVICE void mix(WarpMatrix<FEATURES>& sums, const WarpMatrix<STEP>& weights, int first) const {
    multiply(sums, weights.rounded(), SharedFactor<PITCH, false>{rows[first]});
  }
};

// A block's head and first row.
struct Place {
  int batch, head, block_row;

  DEVICE int warp_row(u32 thread = threadIdx.x) const { return block_row + thread / 32 * 16; }
  DEVICE int own_row(int half, u32 thread = threadIdx.x) const { return warp_row(thread) + lane_row(half, thread); }

  template <class V> DEVICE Global<V> row_of(const Heads<V>& x, int row) const {
    return x.elements + (batch * x.batch_step + head * x.head_step + row * x.row_step);
  }

  // each_pair calls visit with the half, the group and the address of each of the lane's pairs that starts inside x, and whether it ends there.
  template <class Visit> DEVICE void each_pair(const Heads<E>& x, Visit visit) const {
    u32 thread = unhoisted(threadIdx.x);
    each_below<2>([&](int half) {
      Global<E> row = row_of(x, own_row(half, thread)) + lane_column(0, 0, thread);
      int left = own_row(half, thread) < x.rows ? x.columns - lane_column(0, 0, thread) : 0;
      each_below<FEATURES / 8>([&](int group) { if (8 * group < left) visit(half, group, row + 8 * group, 8 * group + 1 < left); });
    });
  }

  // read returns the warp's rows, with zeros beyond the edges.
  DEVICE WarpMatrix<FEATURES> read(const Heads<E>& x) const {
    Pair<E> pairs[FEATURES / 8][2] = {};
    each_pair(x, [&](int half, int group, Global<E> at, bool whole) {
      if constexpr (IN_PIECES) pairs[group][half] = at.as<Pair<E>>()[0];
      else pairs[group][half] = {{at[0], whole ? at[1] : E{}}};
    });
    WarpMatrix<FEATURES> rows;
    rows.each([&](T& value, int half, int group, int side) { value = widen(pairs[group][half].side[side]); });
    return rows;
  }

  DEVICE void store(const Heads<E>& x, WarpMatrix<FEATURES>& sums, T upper_factor, T lower_factor) const {
    sums.each([&](T& sum, int half, int, int) { sum *= half ? lower_factor : upper_factor; });
    each_pair(x, [&](int half, int group, Global<E> at, bool whole) {
      T low = sums.groups[group][2 * half], high = sums.groups[group][2 * half + 1];
      if constexpr (IN_PIECES && IN_HALVES) {
        at.as<u32>()[0] = round_pair<Same<E, Brain>::value>(low, high);
      } else if constexpr (IN_PIECES) {
        at.as<Pair<E>>()[0] = {{to<E>(low), to<E>(high)}};
      } else {
        at[0] = to<E>(low);
        if (whole) at[1] = to<E>(high);
      }
    });
  }

  // start_loading fills a tile from a row on, with zeros beyond the edges. The whole block calls it.
  DEVICE void start_loading(Tile& tile, const Heads<E>& x, int start) const {
    if constexpr (IN_PIECES) {
      constexpr int ACROSS = FEATURES / PIECE, DOWN = THREADS / ACROSS;
      u32 thread = unhoisted(threadIdx.x);
      int row = thread / ACROSS, column = thread % ACROSS * PIECE;
      Global<E> from = row_of(x, start + row) + column;
#pragma unroll
      for (int below = 0; below < TILE; below += DOWN, from = from + DOWN * x.row_step) {
        if (DOWN <= TILE || row < TILE) start_copy(&tile.rows[row + below][column], from.address, start + row + below < x.rows && column < x.columns);
      }
    } else {
#pragma unroll 1
      for (int i = threadIdx.x; i < TILE * FEATURES; i += THREADS) {
        int row = i / FEATURES, column = i % FEATURES;
        tile.rows[row][column] = start + row < x.rows && column < x.columns ? row_of(x, start + row)[column] : E{};
      }
    }
  }
};

// each_step calls work with a stage, the first of STEP rows in it, and that row's number, for the rows from begin to end.
// Meanwhile, load starts to fill the other stage from a row on.
template <int STEP, class Stage, class Load, class Work> DEVICE void each_step(Stage (&stages)[2], int begin, int end, Load load, Work work) {
  if (begin < end) load(stages[0], begin);
  for (int start = begin, turn = 0; start < end; start += TILE, turn ^= 1) {
    await_copies();
    __syncthreads();
    if (start + TILE < end) load(stages[turn ^ 1], start + TILE);
#pragma unroll 1
    for (int first = 0; first < TILE && start + first < end; first += STEP) work(stages[turn], first, start + first);
  }
}

// Which side of the attention a warp's own rows are on.
enum Side { QUERIES, KEYS };

struct KeysAndValues { Tile keys, values; };

struct Attention {
  Heads<E> query, key, value, result;
  Heads<T> bias;
  // For each query, its greatest score and the binary logarithm of its weights' sum. Added together, a large
  // score would swallow the other. The first is infinite if the query sees no key.
  Global<T> statistics;
  Dropout dropout;
  Word<T> factor, kept_factor;
  i64 causal;
  Divisor heads, together, blocks;

  // The grid has a block for every OWN rows of each head: a loop over more would cost registers. Under a causal
  // mask blocks differ in length, so among a few heads that go together, and share the cache, the longest start first.
  template <Side OWNED> DEVICE Place place() const {
    Index n = blockIdx.x, within = together.peel(n), rank = blocks.peel(n);
    Index batch = n * Index(together.size) + within, head = heads.peel(batch);
    return {int(batch), int(head), int(OWNED == QUERIES ? Index(blocks.size) - 1 - rank : rank) * OWN};
  }

  DEVICE int query_number(const Place& p, int q) const { return (p.batch * int(heads.size) + p.head) * query.rows + q; }

  // each_step_of_keys is each_step for a block of queries. A warp skips the keys that none of its queries sees.
  template <int STEP, class Work> DEVICE void each_step_of_keys(const Place& p, Work work) const {
    __shared__ KeysAndValues stages[2];
    auto load = [&](KeysAndValues& stage, int start) {
      p.start_loading(stage.keys, key, start);
      p.start_loading(stage.values, value, start);
    };
    each_step<STEP>(stages, 0, causal ? lesser(key.rows, p.block_row + OWN) : key.rows, load, [&](const KeysAndValues& stage, int first, int start) {
      if (p.warp_row() < query.rows && !(causal && start >= p.warp_row() + 16)) work(stage, first, start);
    });
  }

  // to_scores takes the products of the warp's rows with the other side's from start on. What is hidden scores -inf.
  template <Side OWNED, int STEP> DEVICE void to_scores(const Place& p, WarpMatrix<STEP>& products, int start) const {
    auto each = [&](auto visit) {
      u32 thread = unhoisted(threadIdx.x);
      products.each([&](T& x, int half, int group, int side) {
        int own = p.own_row(half, thread), other = start + lane_column(group, side, thread);
        visit(x, OWNED == QUERIES ? own : other, OWNED == QUERIES ? other : own);
      });
    };
    if constexpr (BIASED) {
      each([&](T& x, int q, int k) { x = x * factor.value + p.row_of(bias, lesser(q, query.rows - 1))[lesser(k, key.rows - 1)]; });
    } else {
      each([&](T& x, int, int) { x *= factor.value; });
    }
    int first_query = OWNED == QUERIES ? p.warp_row() : start, end_of_keys = OWNED == QUERIES ? start + STEP : p.warp_row() + 16;
    if (end_of_keys > key.rows || (causal && end_of_keys > first_query + 1) || (OWNED == KEYS && start + STEP > query.rows)) {
      each([&](T& x, int q, int k) {
        if (k >= key.rows || (causal && k > q) || (OWNED == KEYS && q >= query.rows)) x = lowest<T>();
      });
    }
  }

  // kept returns dropout's mask for the same matrix: bit 4 * group + 2 * half + side is for that one of the lane's elements.
  template <Side OWNED, int STEP> DEVICE u32 kept(const Place& p, int start) const {
    u32 bits = 0;
    // Unrolled, the draws would cost registers.
#pragma unroll 1
    for (int i = 0; DROPS && i < STEP / 8; i++) {
      int group = i / 2 * 2, side = i % 2, own = p.own_row(0), other = start + lane_column(group, side);
      u32 square = dropout.square(query_number(p, 0), OWNED == QUERIES ? own : other, OWNED == QUERIES ? other : own);
      u32 next_half = square >> (OWNED == QUERIES ? 2 : 1) & 1, next_group = square >> (OWNED == QUERIES ? 1 : 2) & 1;
      bits |= ((square & 1) | next_half << 2 | next_group << 4 | square >> 3 << 6) << (4 * group + side);
    }
    return bits;
  }

  template <int STEP> DEVICE void drop(WarpMatrix<STEP>& weights, u32 kept) const {
    weights.each([&](T& x, int half, int group, int side) {
      if constexpr (DROPS) x *= kept >> (4 * group + 2 * half + side) & 1 ? kept_factor.value : T(0);
    });
  }
};
