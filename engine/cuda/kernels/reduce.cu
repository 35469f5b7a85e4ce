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
  Index i = job.begin + LANES * teams.member(), step = LANES * teams.size();
  constexpr int BATCH = 4;
  for (; aligned && i + (BATCH - 1) * step + LANES <= job.end; i += BATCH * step) {
    Pack<Source> stored[BATCH];
    each_below<BATCH>([&](int n) { stored[n] = (row + (i + n * step)).template as<Pack<Source>>()[0]; });
    each_below<BATCH>([&](int n) {
      T terms[LANES];
      each_below<LANES>([&](int k) { terms[k] = term(stored[n].lane[k]); });
      total = combine(total, combine_all(terms));
    });
  }
  for (; i < job.end; i += step) {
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

// The elements of a row lie where offset says. A member loads two rounds of terms before it combines any.
template <class Source, class Offset> DEVICE T fold_strided(const Teams& teams, const Job& job, Global<Source> row, Offset offset) {
  Index step = teams.size();
  T total = identity<T>();
  for (Index i = job.begin + teams.member(); i < job.end; i += 2 * LANES * step) {
    T terms[2][LANES];
    each_below<2 * LANES>([&](int k) { terms[k / LANES][k % LANES] = i + k * step < job.end ? term(row[offset(i + k * step)]) : identity<T>(); });
    total = combine(combine(total, combine_all(terms[0])), combine_all(terms[1]));
  }
  return total;
}

template <class Source> DEVICE void fold_rows(const ReduceArgs<Source>& a) {
  Index step = a.along.axes[0].steps[0];
  a.teams.each_job([&](const Job& job) {
    Offsets<2> at = a.rows.offsets(job.row);
    Global<Source> row = a.in + at[0];
    T total = a.along.rank > 1 ? fold_strided(a.teams, job, row, [&](Index i) { return a.along.offsets(i)[0]; })
              : step == 1      ? fold_adjacent(a.teams, job, row)
                               : fold_strided(a.teams, job, row, [&](Index i) { return i * step; });
    total = a.teams.fold(total, [](T x, T y) { return combine(x, y); });
    if (!job.real || a.teams.member() != 0) return;
    if (a.partials) a.partials[job.number] = total;
    else a.out[at[1]] = to<Out>(total);
  });
}

KERNEL(reduce_elements, ReduceArgs<In>) { fold_rows(a); }
KERNEL(reduce_partials, ReduceArgs<T>) { fold_rows(a); }
