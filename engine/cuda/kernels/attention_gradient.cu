// Attention's backward pass, as heads.cu describes it. Both kernels find the weights again.

// Long rows leave few registers for the scores.
constexpr int STEP = FEATURES * sizeof(T) > 256 || !IN_HALVES ? 16 : 32;

// What the gradient needs to know of a query: its statistics, and the product of its result and that result's gradient.
struct alignas(16) Summary {
  T top, log_total, overlap, unused;

  DEVICE T weight(T score) const { return quick_exp2(fma(score - top, LOG2_E, -log_total)); }
};

struct GradientArgs {
  Attention of;
  Heads<E> grad, of_query, of_key, of_value;
  // attend_to_query sets them, for attend_to_keys.
  Global<Summary> summaries;

  // summarize takes the lane's part of the overlap.
  DEVICE Summary summarize(const Place& p, int half, T overlap) const {
    overlap = over_quad(overlap, [](T x, T y) { return x + y; });
    if (p.own_row(half) >= of.query.rows) return {};
    int number = of.query_number(p, p.own_row(half));
    Summary summary = {of.statistics[2 * number], of.statistics[2 * number + 1], overlap};
    if (threadIdx.x % 4 == 0) summaries[number] = summary;
    return summary;
  }
};

KERNEL(attend_to_query, GradientArgs) {
  Place p = a.of.place<QUERIES>();
  WarpMatrix<FEATURES> grad_rows = p.read(a.grad);
  T overlaps[2] = {};
  p.read(a.of.result).each([&](T x, int half, int group, int side) { overlaps[half] += x * grad_rows.groups[group][2 * half + side]; });
  Factor<FEATURES> queries = p.read(a.of.query).rounded(), grads = grad_rows.rounded();
  const Summary summaries[2] = {a.summarize(p, 0, overlaps[0]), a.summarize(p, 1, overlaps[1])};
  WarpMatrix<FEATURES> sums = {};
  a.of.each_step_of_keys<STEP>(p, [&](const KeysAndValues& stage, int first, int start) {
    WarpMatrix<STEP> scores = stage.keys.compare<STEP>(queries, first), of_weights = stage.values.compare<STEP>(grads, first);
    a.of.to_scores<QUERIES>(p, scores, start);
    a.of.drop(of_weights, a.of.kept<QUERIES, STEP>(p, start));
    scores.each([&](T& x, int half, int group, int side) {
      x = summaries[half].weight(x) * (of_weights.groups[group][2 * half + side] - summaries[half].overlap);
    });
    stage.keys.mix(sums, scores, first);
  });
  p.store(a.of_query, sums, a.of.factor.value, a.of.factor.value);
}

struct QueriesAndGrads {
  Tile queries, grads;
  Summary summaries[TILE];
};

KERNEL(attend_to_keys, GradientArgs) {
  __shared__ QueriesAndGrads stages[2];
  Place p = a.of.place<KEYS>();
  Factor<FEATURES> keys = p.read(a.of.key).rounded(), values = p.read(a.of.value).rounded();
  WarpMatrix<FEATURES> of_keys = {}, of_values = {};
  auto load = [&](QueriesAndGrads& stage, int start) {
    p.start_loading(stage.queries, a.of.query, start);
    p.start_loading(stage.grads, a.grad, start);
    constexpr int PIECES = sizeof(Summary) / 16;
    static_assert(TILE * PIECES <= THREADS, "a thread copies one piece");
    u32 thread = unhoisted(threadIdx.x);
    int row = thread / PIECES, byte = thread % PIECES * 16;
    const Summary* from = (a.summaries + a.of.query_number(p, start + row)).address;
    if (row < TILE) start_copy((char*)&stage.summaries[row] + byte, (const char*)from + byte, start + row < a.of.query.rows);
  };
  each_step<STEP>(stages, a.of.causal ? p.block_row : 0, a.of.query.rows, load, [&](const QueriesAndGrads& stage, int first, int start) {
    if (p.warp_row() >= a.of.key.rows || (a.of.causal && start + STEP <= p.warp_row())) return;
    const Summary* summaries = stage.summaries + first + lane_column(0, 0, unhoisted(threadIdx.x));
    u32 kept = a.of.kept<KEYS, STEP>(p, start);
    WarpMatrix<STEP> weights = stage.queries.compare<STEP>(keys, first);
    a.of.to_scores<KEYS>(p, weights, start);
    weights.each([&](T& x, int, int group, int side) { x = summaries[8 * group + side].weight(x); });
    WarpMatrix<STEP> dropped = weights;
    a.of.drop(dropped, kept);
    stage.grads.mix(of_values, dropped, first);

    // The two halves take turns with the registers.
    if constexpr (IN_HALVES) __syncwarp();
    WarpMatrix<STEP> of_scores = stage.grads.compare<STEP>(values, first);
    a.of.drop(of_scores, kept);
    of_scores.each([&](T& x, int half, int group, int side) {
      x = weights.groups[group][2 * half + side] * (x - summaries[8 * group + side].overlap);
    });
    stage.queries.mix(of_keys, of_scores, first);
  });
  p.store(a.of_value, of_values, 1, 1);
  p.store(a.of_key, of_keys, a.of.factor.value, a.of.factor.value);
}
