// Standardises the sets of a contiguous (samples, sets, channels, length) array of E, whose weights
// are of P and variances of V. If V is wider than E's compute type, nothing overflows.
//
// A set that one team can't take whole goes in two passes: the first measures each part,
// and in the second each job adds up those measurements again and applies them to its own part.

using T = Compute<E>;

// Two sums that are made together.
template <class U> struct Two {
  U first, second;

  DEVICE void take(Two term) { first += term.first, second += term.second; }
  DEVICE Two over(const Teams& teams) const { return {teams.sum(first), teams.sum(second)}; }
};
using Sums = Two<T>;
using Moments = Two<V>;

// Scale standardises the elements of one set. It halves them first, so that no difference overflows.
struct Scale {
  T mean, factor;

  DEVICE T operator()(E x) const { return (widen(x) * T(0.5) - mean * T(0.5)) * (2 * factor); }
};

struct Sets {
  Global<E> in;
  Global<T> means;
  Global<V> variances;
  Global<P> weights, biases;
  u64 count;
  Divisor groups, channels, length, run;  // A run is one sample's part of a set.
  Word<V> eps;
  i64 uncentred;

  DEVICE Index offset(Index set, Index i) const {
    Index within = run.peel(i);
    return (i * Index(count) + set) * Index(run.size) + within;
  }
  DEVICE Index first_parameter(Index set) const { return groups.peel(set) * Index(channels.size); }
  DEVICE Index channel(Index i) const { return length.quotient(run.peel(i)); }
  DEVICE T weight(Index parameter) const { return weights ? T(widen(weights[parameter])) : T(1); }
  DEVICE Scale scale(T mean, V variance) const { return {mean, T(1 / sqrt(variance + eps.value))}; }
  DEVICE Scale scale(Index set) const { return scale(means[set], variances[set]); }
};

struct NormalizeArgs {
  Sets sets;
  Global<E> out;
  Global<Moments> partials;
  u64 parts;
  Teams teams;

  // Sums are of differences from the set's first element, which keeps a narrow spread exact.
  DEVICE T origin(const Job& job) const { return sets.uncentred ? T(0) : widen(sets.in[sets.offset(job.row, 0)]); }

  // share adds up this thread's differences from origin + centre, or their squares, in U.
  template <class U, bool SQUARES> DEVICE U share(const Job& job, U origin, U centre) const {
    U sum = 0;
    for (Index i = job.begin + teams.member(); i < job.end; i += teams.size()) {
      U difference = U(widen(sets.in[sets.offset(job.row, i)])) - origin - centre;
      sum += SQUARES ? difference * difference : difference;
    }
    return sum;
  }

  // Most GPUs are slow at doubles, so a thread turns to V only if its sum has overflowed.
  template <bool SQUARES> DEVICE V total(const Job& job, T origin, V centre) const {
    T sum = share<T, SQUARES>(job, origin, T(centre));
    return teams.sum(sizeof(V) > sizeof(T) && is_nan(sum - sum) ? share<V, SQUARES>(job, origin, centre) : V(sum));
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
      V size = V(lesser(Index(teams.chunk), Index(teams.length) - part * Index(teams.chunk)));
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
    Index first = s.first_parameter(job.row);
    for (Index i = job.begin + a.teams.member(); i < job.end; i += a.teams.size()) {
      Index at = s.offset(job.row, i), parameter = first + s.channel(i);
      T weighted = scale(s.in[at]) * s.weight(parameter);
      a.out[at] = to<E>(s.biases ? weighted + T(widen(s.biases[parameter])) : weighted);
    }
  });
}

struct GradientArgs {
  Sets sets;
  Global<E> out, grad;
  Global<T> of_weights, of_biases;
  // For each part of each channel of each set: the gradient's sum, and its sum times the standardised input.
  Global<Sums> partials;
  u64 parts;
  Teams teams;

  DEVICE Sums terms(Index at, Scale scale) const {
    T gradient = widen(grad[at]);
    return {gradient, gradient * scale(sets.in[at])};
  }
};

// A team's row here is one channel of one set.
KERNEL(sum_channels, GradientArgs) {
  const Sets& s = a.sets;
  a.teams.each_job([&](const Job& job) {
    Index set = job.row, channel = s.channels.peel(set);
    Scale scale = s.scale(set);
    Sums sums = {};
    for (Index i = job.begin + a.teams.member(); i < job.end; i += a.teams.size()) {
      Index sample = i, place = s.length.peel(sample);
      sums.take(a.terms(s.offset(set, sample * Index(s.run.size) + channel * Index(s.length.size) + place), scale));
    }
    sums = sums.over(a.teams);
    if (job.real && a.teams.member() == 0) a.partials[job.number] = sums;
  });
}

// Without partials, each set is one job, and sum_columns finds the parameters' gradients.
KERNEL(normalize_gradient, GradientArgs) {
  const Sets& s = a.sets;
  a.teams.each_job([&](const Job& job) {
    Scale scale = s.scale(job.row);
    Index first = s.first_parameter(job.row), channels = s.channels.size, pairs = Index(s.count) * channels;
    Sums total = {};
    auto weigh = [&](Sums sums, Index channel) {
      T weight = s.weight(first + channel);
      total.take({weight * sums.first, weight * sums.second});
    };
    if (a.partials) {
      for (Index channel = a.teams.member(); channel < channels; channel += a.teams.size()) {
        Index pair = job.row * channels + channel;
        Sums sums = {};
        for (Index part = 0; part < Index(a.parts); part++) {
          sums.take(a.partials[part * pairs + pair]);
        }
        if (job.real && job.part == 0) a.of_biases[pair] = sums.first, a.of_weights[pair] = sums.second;
        weigh(sums, channel);
      }
    } else {
      for (Index i = a.teams.member(); i < job.end; i += a.teams.size()) weigh(a.terms(s.offset(job.row, i), scale), i);
    }
    total = total.over(a.teams);
    T shift = s.uncentred ? T(0) : total.first / T(a.teams.length), slope = total.second / T(a.teams.length);
    for (Index i = job.begin + a.teams.member(); a.out && i < job.end; i += a.teams.size()) {
      Index at = s.offset(job.row, i);
      T weighted = widen(a.grad[at]) * s.weight(first + s.channel(i));
      a.out[at] = to<E>((weighted - shift - scale(s.in[at]) * slope) * scale.factor);
    }
  });
}

// A team's row here is a column of a matrix whose rows are the sets. Each part has a row of the results.
KERNEL(sum_columns, GradientArgs) {
  const Sets& s = a.sets;
  a.teams.each_job([&](const Job& job) {
    Sums sums = {};
    for (Index set = job.begin + a.teams.member(); set < job.end; set += a.teams.size()) {
      sums.take(a.terms(set * Index(s.run.size) + job.row, s.scale(set)));
    }
    sums = sums.over(a.teams);
    if (job.real && a.teams.member() == 0) a.of_biases[job.number] = sums.first, a.of_weights[job.number] = sums.second;
  });
}
