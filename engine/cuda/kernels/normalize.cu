// Standardises the sets of sets.cu.
//
// A set that one team can't take whole goes in two passes: the first measures each part,
// and in the second each job adds up those measurements again and applies them to its own part.

using Moments = Two<V>;

struct NormalizeArgs {
  Sets sets;
  Global<E> out;
  Global<Moments> partials;
  // How the first pass cut a set.
  u64 parts, part_length;
  Teams teams;

  template <class Use> DEVICE void each_element(const Job& job, Use use) const {
    teams.each_loaded<BATCH, WIDTH>(job, [&](Index i) { return load(sets.in, sets.offset(job.row, i)); }, use);
  }

  // Sums are of differences from the set's first element, which keeps a narrow spread exact.
  DEVICE T origin(const Job& job) const { return sets.uncentred ? T(0) : widen(sets.in[sets.offset(job.row, 0)]); }

  // share adds up this thread's differences from origin + centre, or their squares, in U.
  template <class U, bool SQUARES, int AHEAD> DEVICE U share(const Job& job, U origin, U centre) const {
    U sum = 0;
    auto elements = [&](Index i) { return load(sets.in, sets.offset(job.row, i)); };
    teams.each_loaded<AHEAD, WIDTH>(job, elements, [&](Index, Neighbours<E> x) {
      each_below<WIDTH>([&](int k) {
        U difference = U(widen(x.lane[k])) - origin - centre;
        sum = SQUARES ? fma(difference, difference, sum) : sum + difference;
      });
    });
    return sum;
  }

  // Most GPUs are slow at doubles, so a thread turns to V only if its sum has overflowed.
  template <bool SQUARES> DEVICE V total(const Job& job, T origin, V centre) const {
    T sum = share<T, SQUARES, BATCH>(job, origin, T(centre));
    return teams.sum(sizeof(V) > sizeof(T) && is_nan(sum - sum) ? share<V, SQUARES, 1>(job, origin, centre) : V(sum));
  }

  // measure returns a part's mean difference, and its sum of squares about that mean.
  DEVICE Moments measure(const Job& job, T origin) const {
    V mean = sets.uncentred ? V(0) : total<false>(job, origin, 0) / V(job.real ? job.end - job.begin : 1);
    return {mean, total<true>(job, origin, mean)};
  }

  // over_parts adds up a term of each part's moments and size.
  template <class Term> DEVICE V over_parts(const Job& job, Term term) const {
    V sum = 0;
    for (Index part = teams.member(); part < Index(parts); part += teams.size()) {
      V size = V(lesser(Index(part_length), Index(teams.length) - part * Index(part_length)));
      sum += term(partials[part * Index(sets.count) + job.row], size);
    }
    return teams.sum(sum);
  }

  DEVICE Moments merge(const Job& job) const {
    V mean = over_parts(job, [](Moments m, V size) { return m.first * size; }) / V(teams.length);
    return {mean, over_parts(job, [&](Moments m, V size) { return m.second + size * (m.first - mean) * (m.first - mean); })};
  }
};

KERNEL(measure_parts, NormalizeArgs) {
  a.teams.each_job([&](const Job& job) {
    Moments measured = a.measure(job, a.origin(job));
    if (job.real && a.teams.member() == 0) a.partials[job.number] = measured;
  });
}

KERNEL(normalize, NormalizeArgs) {
  const Sets& s = a.sets;
  a.teams.each_job([&](const Job& job) {
    T origin = a.origin(job);
    Moments measured = a.parts > 1 ? a.merge(job) : a.measure(job, origin);
    V variance = measured.second / V(a.teams.length);
    Scale scale = s.scale(T(origin + measured.first), variance);
    if (job.real && job.part == 0 && a.teams.member() == 0) s.means[job.row] = scale.mean, s.variances[job.row] = variance;
    // Adding -0 changes no number.
    Parameters weights = s.parameters(s.weights, job.row, 1), biases = s.parameters(s.biases, job.row, -T(0));
    a.each_element(job, [&](Index i, Neighbours<E> x) {
      Neighbours<T> weight = weights.from(i, s.length), bias = biases.from(i, s.length);
      store(a.out, s.offset(job.row, i), [&](int k) { return fma(scale(x.lane[k]), weight.lane[k], bias.lane[k]); });
    });
  });
}
