// Folds rows of In to Out, or to a partial result for each job, which another pass folds.

template <class Source> struct ReduceArgs {
  Global<Out> out;
  Global<T> partials;
  Global<Source> in;
  Teams teams;
  Layout<2> rows;  // in, out
  Layout<1> along;
};

// A member takes LANES neighbours at a time, with one load if they are aligned. The order of the
// sum is the same either way, so it doesn't depend on where the row lies.
template <class Source> DEVICE T fold_adjacent(const Teams& teams, const Job& job, Global<Source> row) {
  bool aligned = u64((row + job.begin).address) % alignof(Pack<Source>) == 0;
  T total = identity<T>();
  for (Index i = job.begin + LANES * teams.member(); i < job.end; i += LANES * teams.size()) {
    T terms[LANES];
    if (aligned && i + LANES <= job.end) {
      Pack<Source> stored = (row + i).template as<Pack<Source>>()[0];
#pragma unroll
      for (int k = 0; k < LANES; k++) terms[k] = term(stored.lane[k]);
    } else {
#pragma unroll
      for (int k = 0; k < LANES; k++) terms[k] = i + k < job.end ? term(row[i + k]) : identity<T>();
    }
    total = combine(total, combine_all(terms));
  }
  return total;
}

template <class Source> DEVICE T fold_strided(const ReduceArgs<Source>& a, const Job& job, Global<Source> row) {
  Index step = a.teams.size();
  T total = identity<T>();
  for (Index i = job.begin + a.teams.member(); i < job.end; i += LANES * step) {
    T terms[LANES];
#pragma unroll
    for (int k = 0; k < LANES; k++) {
      terms[k] = i + k * step < job.end ? term(row[a.along.offsets(i + k * step)[0]]) : identity<T>();
    }
    total = combine(total, combine_all(terms));
  }
  return total;
}

template <class Source> DEVICE void fold_rows(const ReduceArgs<Source>& a) {
  bool adjacent = a.along.rank == 1 && a.along.axes[0].steps[0] == 1;
  a.teams.each_job([&](const Job& job) {
    Offsets<2> at = a.rows.offsets(job.row);
    Global<Source> row = a.in + at[0];
    T total = adjacent ? fold_adjacent(a.teams, job, row) : fold_strided(a, job, row);
    total = a.teams.fold(total, [](T x, T y) { return combine(x, y); });
    if (!job.real || a.teams.member() != 0) return;
    if (a.partials) a.partials[job.number] = total;
    else a.out[at[1]] = to<Out>(total);
  });
}

KERNEL(reduce_elements, ReduceArgs<In>) { fold_rows(a); }
KERNEL(reduce_partials, ReduceArgs<T>) { fold_rows(a); }
