// Folds rows of In to Out, or to a partial result for each job, which another pass folds.

using T = Compute<Out>;

template <class Source> struct ReduceArgs {
  Global<Out> out;
  Global<T> partials;
  Global<Source> in;
  Teams teams;
  Layout<2> rows;  // in, out
  Layout<1> along;
};

template <class Source> DEVICE T term(Source element) {
  // A fraction is true, though its integer part is not.
  if constexpr (Same<Out, Bool>::value) return widen(to<Bool>(element));
  else return to<T>(element);
}

template <class Source> DEVICE void fold_rows(const ReduceArgs<Source>& a) {
  a.teams.each_job([&](const Job& job) {
    Offsets<2> at = a.rows.offsets(job.row);
    Global<Source> row = a.in + at[0];
    Index step = a.teams.size();
    T total = identity<T>();
    for (Index i = job.begin + a.teams.member(); i < job.end; i += 4 * step) {
      T terms[4];
#pragma unroll
      for (int k = 0; k < 4; k++) {
        terms[k] = i + k * step < job.end ? term(row[a.along.offsets(i + k * step)[0]]) : identity<T>();
      }
      total = combine(total, combine(combine(terms[0], terms[1]), combine(terms[2], terms[3])));
    }
    total = a.teams.fold(total, [](T x, T y) { return combine(x, y); });
    if (!job.real || a.teams.member() != 0) return;
    if (a.partials) a.partials[job.number] = total;
    else a.out[at[1]] = to<Out>(total);
  });
}

KERNEL(reduce_elements, ReduceArgs<In>) { fold_rows(a); }
KERNEL(reduce_partials, ReduceArgs<T>) { fold_rows(a); }
