// Attention that never stores its weights (Dao et al., FlashAttention-2). OP is the number of features,
// rounded up to a power of two. No operand has 2^30 rows, over all of its heads.
//
// A block takes OWN rows of one head, 16 in each warp's registers, and goes through the other side's
// rows a tile at a time, in shared memory. Each result has one owner, so no sum depends on scheduling.

constexpr int FEATURES = OP, OWN = 16 * THREADS / 32;
constexpr int FORWARD_STEP = ON_TENSOR_CORES ? 64 : 32;
// Long rows leave few registers for the scores in the backward pass.
constexpr int BACKWARD_STEP = FEATURES * sizeof(T) > 256 ? 16 : FORWARD_STEP;

// Heads is (batch, heads, rows, columns), with adjacent columns.
template <class V> struct Heads {
  Global<V> elements;
  i64 batch_step, head_step, row_step;
  alignas(8) int rows;
  alignas(8) int columns;

  DEVICE V& at(int batch, int head, int row, int column) const {
    return elements[batch * batch_step + head * head_step + row * row_step + column];
  }
};

// The padding spreads the rows over the banks.
template <int STEP> struct alignas(16) Tile { E rows[STEP][FEATURES + 16 / sizeof(E)]; };

// A block's head, and its warp's first row.
struct Place {
  int batch, head, block_row, row;

  DEVICE int own_row(int half) const { return row + lane_row(half); }
  DEVICE E element(const Heads<E>& x, int row, int column) const {
    return row < x.rows && column < x.columns ? x.at(batch, head, row, column) : E{};
  }

  DEVICE WarpMatrix<E, FEATURES> hold(const Heads<E>& x) const {
    WarpMatrix<E, FEATURES> held;
    held.each([&](E& value, int half, int column) { value = element(x, own_row(half), column); });
    return held;
  }

  DEVICE void store(const Heads<E>& x, WarpMatrix<T, FEATURES>& values, T upper_factor, T lower_factor) const {
    values.each([&](T& value, int half, int column) {
      if (own_row(half) >= x.rows || column >= x.columns) return;
      x.at(batch, head, own_row(half), column) = to<E>(value * (half ? lower_factor : upper_factor));
    });
  }

  // load fills two tiles from a row on. The whole block calls it.
  template <int STEP> DEVICE void load(Tile<STEP> (&tiles)[2], const Heads<E>& first, const Heads<E>& second, int start) const {
    __syncthreads();
#pragma unroll 2
    for (int i = threadIdx.x; i < STEP * FEATURES; i += THREADS) {
      int row = i / FEATURES, column = i % FEATURES;
      E x = element(first, start + row, column), y = element(second, start + row, column);
      tiles[0].rows[row][column] = x, tiles[1].rows[row][column] = y;
    }
    __syncthreads();
  }
};

// compare returns each held row's products with the tile's rows.
template <int STEP> DEVICE WarpMatrix<T, STEP> compare(const WarpMatrix<E, FEATURES>& held, const Tile<STEP>& tile) {
  WarpMatrix<T, STEP> products = {};
  multiply(products, held, [&](int k, int n) { return tile.rows[n][k]; });
  return products;
}

// mix adds the tile's rows, times the weights, to the sums.
template <int STEP> DEVICE void mix(WarpMatrix<T, FEATURES>& sums, const WarpMatrix<T, STEP>& weights, const Tile<STEP>& tile) {
  multiply(sums, weights.rounded(), [&](int k, int n) { return tile.rows[k][n]; });
}

// Which side of the attention a warp's own rows are on.
enum Side { QUERIES, KEYS };

struct Attention {
  Heads<E> query, key, value, result;
  Heads<T> bias;
  // For each query, its greatest score and the logarithm of its weights' sum. Added together, a large
  // score would swallow the other. The first is infinite if the query sees no key.
  Global<T> statistics;
  Dropout dropout;
  Word<T> factor, kept_factor;
  i64 causal, heads;

  // The grid has a block for every OWN rows of each head: a loop over more would cost registers.
  DEVICE Place place(int rows) const {
    int blocks = (rows + OWN - 1) / OWN, head = blockIdx.x / blocks, row = blockIdx.x % blocks * OWN;
    return {head / int(heads), head % int(heads), row, row + int(threadIdx.x) / 32 * 16};
  }

  DEVICE i64 query_number(const Place& p, int q) const { return (p.batch * heads + p.head) * query.rows + q; }
  DEVICE int keys_seen(const Place& p) const { return causal ? lesser(key.rows, p.block_row + OWN) : key.rows; }

  DEVICE T score(const Place& p, T product, int q, int k) const {
    if (q >= query.rows || k >= key.rows || (causal && k > q)) return lowest<T>();
    return product * factor.value + (bias.elements ? bias.at(p.batch, p.head, q, k) : T(0));
  }

  // drop applies dropout to the matrix of the warp's rows and the other side's from start on.
  template <Side OWNED, int STEP> DEVICE void drop(const Place& p, WarpMatrix<T, STEP>& weights, int start) const {
    if (!dropout.seed) return;
    // Bit 4 * group + 2 * half + side is for that one of the lane's elements. Unrolled, the draws would cost registers.
    u32 kept = 0;
#pragma unroll 1
    for (int i = 0; i < STEP / 8; i++) {
      int group = i / 2 * 2, side = i % 2, own = p.own_row(0), other = start + lane_column(group, side);
      u32 square = dropout.square(query_number(p, 0), OWNED == QUERIES ? own : other, OWNED == QUERIES ? other : own);
      u32 next_half = square >> (OWNED == QUERIES ? 2 : 1) & 1, next_group = square >> (OWNED == QUERIES ? 1 : 2) & 1;
      kept |= ((square & 1) | next_half << 2 | next_group << 4 | square >> 3 << 6) << (4 * group + side);
    }
#pragma unroll
    for (int i = 0; i < STEP / 2; i++) weights.pairs[i / 4][i / 2 % 2].side[i % 2] *= kept >> i & 1 ? kept_factor.value : T(0);
  }
};

KERNEL(attend, Attention) {
  constexpr int STEP = FORWARD_STEP;
  __shared__ Tile<STEP> tiles[2];
  Place p = a.place(a.query.rows);
  WarpMatrix<E, FEATURES> queries = p.hold(a.query);
  WarpMatrix<T, FEATURES> sums = {};
  // Weights are relative to the greatest score so far, and what is summed shrinks when that grows.
  T tops[2] = {lowest<T>(), lowest<T>()}, totals[2] = {};
  for (int start = 0; start < a.keys_seen(p); start += STEP) {
    p.load(tiles, a.key, a.value, start);
    if (p.row >= a.query.rows || (a.causal && start >= p.row + 16)) continue;
    WarpMatrix<T, STEP> weights = compare(queries, tiles[0]);
    T bases[2] = {tops[0], tops[1]}, shrinks[2];
    weights.each([&](T& x, int half, int column) {
      x = a.score(p, x, p.own_row(half), start + column);
      if (x > bases[half]) bases[half] = x;
    });
#pragma unroll
    for (int half = 0; half < 2; half++) {
      T top = over_quad(bases[half], [](T x, T y) { return y > x ? y : x; });
      bases[half] = top == lowest<T>() ? T(0) : top;
      shrinks[half] = exp(tops[half] - bases[half]);
      tops[half] = top, totals[half] *= shrinks[half];
    }
    sums.each([&](T& sum, int half, int) { sum *= shrinks[half]; });
    weights.each([&](T& x, int half, int) {
      x = exp(x - bases[half]);
      totals[half] += x;
    });
    a.drop<QUERIES>(p, weights, start);
    mix(sums, weights, tiles[1]);
  }
#pragma unroll
  for (int half = 0; half < 2; half++) {
    T total = over_quad(totals[half], [](T x, T y) { return x + y; });
    if (a.statistics && threadIdx.x % 4 == 0 && p.own_row(half) < a.query.rows) {
      i64 at = 2 * a.query_number(p, p.own_row(half));
      a.statistics[at] = total == 0 ? highest<T>() : tops[half], a.statistics[at + 1] = total == 0 ? T(0) : log(total);
    }
    totals[half] = total == 0 ? T(0) : 1 / total;
  }
  p.store(a.result, sums, totals[0], totals[1]);
}

constexpr int STEP = BACKWARD_STEP;

struct GradientArgs {
  Attention of;
  Heads<E> grad, of_query, of_key, of_value;
  // For each query, the product of its result and that result's gradient. attend_to_query sets them first.
  Global<T> overlaps;

  DEVICE T weight(const Place& p, T product, int q, int k) const {
    if (q >= of.query.rows) return 0;
    i64 at = 2 * of.query_number(p, q);
    return exp(of.score(p, product, q, k) - of.statistics[at] - of.statistics[at + 1]);
  }

  // to_score_gradients turns the products of queries and keys into the scores' gradients.
  template <Side OWNED>
  DEVICE void to_score_gradients(const Place& p, WarpMatrix<T, STEP>& products, WarpMatrix<T, STEP> of_weights, int start) const {
    of.drop<OWNED>(p, of_weights, start);
#pragma unroll
    for (int i = 0; i < STEP / 2; i++) {
      int group = i / 4, half = i / 2 % 2, side = i % 2;
      int own = p.own_row(half), other = start + lane_column(group, side);
      int q = OWNED == QUERIES ? own : other, k = OWNED == QUERIES ? other : own;
      T& x = products.pairs[group][half].side[side];
      T overlap = q < of.query.rows ? overlaps[of.query_number(p, q)] : T(0);
      x = weight(p, x, q, k) * (of_weights.pairs[group][half].side[side] - overlap);
    }
  }
};

KERNEL(attend_to_query, GradientArgs) {
  __shared__ Tile<STEP> tiles[2];
  Place p = a.of.place(a.of.query.rows);
  WarpMatrix<E, FEATURES> queries = p.hold(a.of.query), grads = p.hold(a.grad);
  T overlaps[2] = {};
  grads.each([&](E& grad, int half, int column) { overlaps[half] += widen(grad) * widen(p.element(a.of.result, p.own_row(half), column)); });
#pragma unroll
  for (int half = 0; half < 2; half++) {
    T overlap = over_quad(overlaps[half], [](T x, T y) { return x + y; });
    if (threadIdx.x % 4 == 0 && p.own_row(half) < a.grad.rows) a.overlaps[a.of.query_number(p, p.own_row(half))] = overlap;
  }
  WarpMatrix<T, FEATURES> sums = {};
  for (int start = 0; start < a.of.keys_seen(p); start += STEP) {
    p.load(tiles, a.of.key, a.of.value, start);
    if (p.row >= a.of.query.rows || (a.of.causal && start >= p.row + 16)) continue;
    WarpMatrix<T, STEP> scores = compare(queries, tiles[0]);
    a.to_score_gradients<QUERIES>(p, scores, compare(grads, tiles[1]), start);
    mix(sums, scores, tiles[0]);
  }
  p.store(a.of_query, sums, a.of.factor.value, a.of.factor.value);
}

// sum_over_queries finds the gradient of the keys or of the values, as a mix of the rows of one tile.
// to_weights turns the products of keys and queries into those rows' weights.
template <class ToWeights>
DEVICE void sum_over_queries(const GradientArgs& a, const Place& p, const WarpMatrix<E, FEATURES>& keys, Tile<STEP> (&tiles)[2],
                             int mixed, const Heads<E>& out, T factor, ToWeights to_weights) {
  WarpMatrix<T, FEATURES> sums = {};
  for (int start = a.of.causal ? p.block_row : 0; start < a.of.query.rows; start += STEP) {
    p.load(tiles, a.of.query, a.grad, start);
    if (p.row >= a.of.key.rows || (a.of.causal && start + STEP <= p.row)) continue;
    WarpMatrix<T, STEP> scores = compare(keys, tiles[0]);
    to_weights(scores, start);
    mix(sums, scores, tiles[mixed]);
  }
  p.store(out, sums, factor, factor);
}

// The keys and the values take turns, since registers don't hold both of their sums.
KERNEL(attend_to_keys, GradientArgs) {
  __shared__ Tile<STEP> tiles[2];
  Place p = a.of.place(a.of.key.rows);
  WarpMatrix<E, FEATURES> keys = p.hold(a.of.key);
  sum_over_queries(a, p, keys, tiles, 1, a.of_value, T(1), [&](WarpMatrix<T, STEP>& scores, int start) {
    scores.each([&](T& x, int half, int column) { x = a.weight(p, x, start + column, p.own_row(half)); });
    a.of.drop<KEYS>(p, scores, start);
  });
  WarpMatrix<E, FEATURES> values = p.hold(a.of.value);
  sum_over_queries(a, p, keys, tiles, 0, a.of_key, a.of.factor.value, [&](WarpMatrix<T, STEP>& scores, int start) {
    a.to_score_gradients<KEYS>(p, scores, compare(values, tiles[1]), start);
  });
}
