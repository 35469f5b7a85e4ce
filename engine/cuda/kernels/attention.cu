// Attention's forward pass, as heads.cu describes it.

constexpr int STEP = IN_HALVES ? TILE : 32;

KERNEL(attend, Attention) {
  Place p = a.place<QUERIES>();
  Factor<FEATURES> queries = p.read(a.query).rounded();
  WarpMatrix<FEATURES> sums = {};
  // Weights are relative to the greatest score so far, and what is summed shrinks when that grows.
  T tops[2] = {lowest<T>(), lowest<T>()}, totals[2] = {};
  a.each_step_of_keys<STEP>(p, [&](const KeysAndValues& stage, int first, int start) {
    WarpMatrix<STEP> weights = stage.keys.compare<STEP>(queries, first);
    a.to_scores<QUERIES>(p, weights, start);
    // A NaN is passed over here, and spreads through the sums.
    T bases[2] = {tops[0], tops[1]}, shrinks[2];
    weights.each([&](T& x, int half, int, int) { bases[half] = fmax(bases[half], x); });
#pragma unroll
    for (int half = 0; half < 2; half++) {
      T top = over_quad(bases[half], [](T x, T y) { return fmax(x, y); });
      bases[half] = top == lowest<T>() ? T(0) : top;
      shrinks[half] = quick_exp2((tops[half] - bases[half]) * LOG2_E);
      tops[half] = top, totals[half] *= shrinks[half];
    }
    sums.each([&](T& sum, int half, int, int) { sum *= shrinks[half]; });
    weights.each([&](T& x, int half, int, int) {
      x = quick_exp2((x - bases[half]) * LOG2_E);
      totals[half] += x;
    });
    a.drop(weights, a.kept<QUERIES, STEP>(p, start));
    stage.values.mix(sums, weights, first);
  });
#pragma unroll
  for (int half = 0; half < 2; half++) {
    T total = over_quad(totals[half], [](T x, T y) { return x + y; });
    if (a.statistics && threadIdx.x % 4 == 0 && p.own_row(half) < a.query.rows) {
      int at = 2 * a.query_number(p, p.own_row(half));
      a.statistics[at] = total == 0 ? highest<T>() : tops[half], a.statistics[at + 1] = total == 0 ? T(0) : log2(total);
    }
    totals[half] = total == 0 ? T(0) : 1 / total;
  }
  p.store(a.result, sums, totals[0], totals[1]);
}
