// Negative log-likelihoods of scores of E, and their gradients.

using T = Compute<E>;

struct Labels {
  Global<i64> classes;
  Global<E> weights;
  Global<Fault> faults;
  i64 weight_step, count, ignored;

  // of gives a sample's class, or -1 if it doesn't count.
  DEVICE i64 of(Index sample) const {
    i64 label = classes[sample];
    if (label == ignored) return -1;
    if (label >= 0 && label < count) return label;
    report(faults, BAD_INDEX, label, 1, count);
    return -1;
  }

  DEVICE T weight(i64 label) const { return weights ? widen(weights[label * weight_step]) : T(1); }
};

struct Scores {
  Global<E> values;
  u64 batch_step, class_step, place_step;
  Divisor places;
  Labels labels;

  // loss gives a sample's loss and its weight.
  DEVICE Two<T> loss(Index sample) const {
    i64 label = labels.of(sample);
    if (label < 0) return {0, 0};
    Index place = places.peel(sample);
    T weight = labels.weight(label);
    return {-(widen(values[sample * Index(batch_step) + Index(label) * Index(class_step) + place * Index(place_step)]) * weight), weight};
  }
};

struct PickArgs {
  Global<E> out;
  u64 count;
  Scores scores;
};

KERNEL(pick_losses, PickArgs) { FOR_EACH(i, a.count) a.out[i] = to<E>(a.scores.loss(i).first); }

struct SumArgs {
  TwoSums<T> sums;
  Global<E> out;
  Global<T> total;
  i64 mean;
  Scores scores;
};

KERNEL(sum_losses, SumArgs) {
  a.sums.run([&](Index) { return [&](Index i) { return a.scores.loss(i); }; }, [&](Index, Two<T> sums) {
    a.out[0] = to<E>(a.mean ? sums.first / sums.second : sums.first);
    a.total[0] = sums.second;
  });
}

struct SlopeArgs {
  Global<E> slopes;
  Global<i64> classes;
  Global<E> grad;
  Global<T> total;
  u64 count, grad_step;
  Labels labels;
};

KERNEL(loss_slopes, SlopeArgs) {
  FOR_EACH(i, a.count) {
    i64 label = a.labels.of(i);
    T share = widen(a.grad[i * Index(a.grad_step)]) / (a.total ? a.total[0] : T(1));
    a.slopes[i] = to<E>(label < 0 ? T(0) : -share * a.labels.weight(label));
    a.classes[i] = label < 0 ? 0 : label;
  }
}
