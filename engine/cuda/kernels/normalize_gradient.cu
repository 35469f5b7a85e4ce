// The gradients of normalize.cu.

// The gradient's sum, and its sum times the standardised input.
using Sums = Two<T>;

struct Loaded {
  Neighbours<E> in, grad;

  DEVICE Sums terms(int k, Scale scale) const { return {widen(grad.lane[k]), widen(grad.lane[k]) * scale(in.lane[k])}; }
};

struct GradientArgs {
  Sets sets;
  Global<E> out, grad;
  Global<T> of_weights, of_biases;
  // For each part of each channel of each set.
  Global<Sums> partials;
  u64 parts;
  Teams teams;

  // each_element calls use for the elements of a job, which lie where offset says.
  template <int STEP = WIDTH, class Offset, class Use> DEVICE void each_element(const Job& job, Offset offset, Use use) const {
    teams.each_loaded<BATCH / 2, STEP>(job, [&](Index i) { return Loaded{load(sets.in, offset(i)), load(grad, offset(i))}; }, use);
  }

  // over_channels adds up the partials of a set's channels, times their weights, and sets the parameters' gradients.
  DEVICE Sums over_channels(const Job& job, const Parameters& weights) const {
    constexpr bool ONE_CHANNEL = FORM == COLUMNS || FORM == RUNS;
    Index channels = sets.channels.size, pairs = Index(sets.count) * channels, member = teams.member();
    Sums total = {};
    // The members share the parts of a single channel, or else the channels.
    for (Index channel = ONE_CHANNEL ? 0 : member; channel < channels; channel += teams.size()) {
      Index pair = job.row * channels + channel;
      Sums sums = {};
      for (Index part = ONE_CHANNEL ? member : 0; part < Index(parts); part += ONE_CHANNEL ? teams.size() : 1) {
        sums.take(partials[part * pairs + pair]);
      }
      if (ONE_CHANNEL) sums = sums.over(teams);
      if (job.real && job.part == 0 && (!ONE_CHANNEL || member == 0)) of_biases[pair] = sums.first, of_weights[pair] = sums.second;
      total.take({weights.of(channel) * sums.first, weights.of(channel) * sums.second});
    }
    return ONE_CHANNEL ? total : total.over(teams);
  }
};

// A team's row here is one channel of one set.
KERNEL(sum_channels, GradientArgs) {
  const Sets& s = a.sets;
  if constexpr (FORM != ROWS) {
    a.teams.each_job([&](const Job& job) {
      Index set = job.row, first = s.channels.peel(set) * Index(s.length.size);
      Scale scale = s.scale(set);
      Sums sums = {};
      a.each_element(job, [&](Index i) { return s.offset(set, first + i); }, [&](Index, const Loaded& x) {
        each_below<WIDTH>([&](int k) { sums.take(x.terms(k, scale)); });
      });
      sums = sums.over(a.teams);
      if (job.real && a.teams.member() == 0) a.partials[job.number] = sums;
    });
  }
}

// Without partials, each set is one job, and sum_columns finds the parameters' gradients.
KERNEL(normalize_gradient, GradientArgs) {
  const Sets& s = a.sets;
  a.teams.each_job([&](const Job& job) {
    Scale scale = s.scale(job.row);
    Parameters weights = s.parameters(s.weights, job.row, 1);
    auto offset = [&](Index i) { return s.offset(job.row, i); };
    Sums total = {};
    if constexpr (FORM == ROWS) {
      a.each_element(job, offset, [&](Index i, const Loaded& x) {
        Neighbours<T> weight = weights.from(i, s.length);
        each_below<WIDTH>([&](int k) { total.take({weight.lane[k] * x.terms(k, scale).first, weight.lane[k] * x.terms(k, scale).second}); });
      });
      total = total.over(a.teams);
    } else {
      total = a.over_channels(job, weights);
    }
    if (!a.out) return;
    T shift = s.uncentred ? T(0) : total.first / T(a.teams.length), slope = total.second / T(a.teams.length);
    a.each_element(job, offset, [&](Index i, const Loaded& x) {
      Neighbours<T> weight = weights.from(i, s.length);
      store(a.out, offset(i), [&](int k) { return (widen(x.grad.lane[k]) * weight.lane[k] - shift - scale(x.in.lane[k]) * slope) * scale.factor; });
    });
  });
}

// A team's row here is WIDTH columns of a matrix whose rows are the sets. Each part has a row of the results.
KERNEL(sum_columns, GradientArgs) {
  const Sets& s = a.sets;
  if constexpr (FORM == ROWS) {
    a.teams.each_job([&](const Job& job) {
      Sums sums[WIDTH] = {};
      a.each_element<1>(job, [&](Index set) { return s.offset(set, job.row * WIDTH); }, [&](Index set, const Loaded& x) {
        Scale scale = s.scale(set);
        each_below<WIDTH>([&](int k) { sums[k].take(x.terms(k, scale)); });
      });
      each_below<WIDTH>([&](int k) {
        Sums total = sums[k].over(a.teams);
        if (job.real && a.teams.member() == 0) a.of_biases[job.number * WIDTH + k] = total.first, a.of_weights[job.number * WIDTH + k] = total.second;
      });
    });
  }
}
