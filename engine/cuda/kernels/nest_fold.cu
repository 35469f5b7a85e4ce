// A nest's reduction. It folds each row of a span, or with IS_TOTAL the whole span, which is then one job of
// reduce_elements. Either way the terms are combined in the order of fold_adjacent in reduce.cu.

struct Stage {
  Operand<In, (PRIVATE & 1)> in;
  Operand<Out, (PRIVATE >> 1 & 1)> out;
  Global<T> partials;
  Teams teams;
  u64 width;
  Layout<2, ROW_AXES> rows;  // in, out

  DEVICE void run(const Span& span) const {
    Index jobs = IS_TOTAL ? 1 : span.rows, length = Index(width) * (IS_TOTAL ? span.rows : 1);
    for (Index first = 0; first < jobs; first += THREADS / teams.size()) {
      Index job = first + threadIdx.x / teams.size();
      bool real = job < jobs;
      Offsets<2> at = rows.offsets(span.first + (real ? job : 0));
      T total = identity<T>();
      for (Index i = LANES * teams.member(); real && i < length; i += LANES * teams.size()) {
        T terms[LANES];
#pragma unroll
        for (int k = 0; k < LANES; k++) terms[k] = i + k < length ? term(in.at(span, at[0] + i + k)) : identity<T>();
        total = combine(total, combine_all(terms));
      }
      total = teams.fold(total, [](T x, T y) { return combine(x, y); });
      if (!real || teams.member() != 0) continue;
      if (partials) partials[span.number] = total;
      else out.at(span, at[1]) = to<Out>(total);
    }
  }
};
