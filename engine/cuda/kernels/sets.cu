// The sets of a contiguous (samples, sets, channels, length) array of E, whose weights are of P and
// variances of V. If V is wider than E's compute type, nothing overflows.

using T = Compute<E>;

// OP is a setLayout of normalize.go. Knowing it spares each element several divisions.
enum Form { COLUMNS, RUNS, ROWS, GROUPS };
constexpr Form FORM = Form(OP & 3);
// A thread takes WIDTH neighbours at a time, with one load if they are ALIGNED. Sums are in the same order either way.
constexpr int WIDTH = OP & 4 ? LANES : 1;
constexpr bool ALIGNED = OP & 8;
// The loads that a thread has in flight, for each operand.
constexpr int BATCH = WIDTH > 1 ? 4 : 8;

template <class U> struct Neighbours { U lane[WIDTH]; };

template <class U> DEVICE Neighbours<U> load(Global<U> from, Index at) {
  Neighbours<U> values;
  if constexpr (ALIGNED) {
    Pack<U> pack = from.template as<Pack<U>>()[at / LANES];
    each_below<WIDTH>([&](int k) { values.lane[k] = pack.lane[k]; });
  } else {
    each_below<WIDTH>([&](int k) { values.lane[k] = from[at + k]; });
  }
  return values;
}

// store rounds the value that make gives each lane.
template <class Make> DEVICE void store(Global<E> into, Index at, Make make) {
  if constexpr (ALIGNED) {
    Pack<E> pack;
    each_below<WIDTH>([&](int k) { pack.lane[k] = to<E>(make(k)); });
    into.as<Pack<E>>()[at / LANES] = pack;
  } else {
    each_below<WIDTH>([&](int k) { into[at + k] = to<E>(make(k)); });
  }
}

// Two sums that are made together.
template <class U> struct Two {
  U first, second;

  DEVICE void take(Two term) { first += term.first, second += term.second; }
  DEVICE Two over(const Teams& teams) const { return {teams.sum(first), teams.sum(second)}; }
};

// Scale standardises the elements of one set. It halves them first, so that no difference overflows.
struct Scale {
  T mean, factor;

  DEVICE T operator()(E x) const { return fma(widen(x), T(0.5), mean * T(-0.5)) * (2 * factor); }
};

// Parameters are one set's weights or biases, or else one number.
struct Parameters {
  Global<P> elements;
  T first;

  DEVICE T of(Index channel) const { return elements ? T(widen(elements[channel])) : first; }

  // from gives those of the neighbours that start at an element of the set.
  DEVICE Neighbours<T> from(Index i, const Divisor& length) const {
    Neighbours<T> values;
    if (FORM == ROWS && elements) {
      Neighbours<P> stored = load(elements, i);
      each_below<WIDTH>([&](int k) { values.lane[k] = widen(stored.lane[k]); });
    } else {
      T value = FORM == GROUPS ? of(length.quotient(i)) : first;
      each_below<WIDTH>([&](int k) { values.lane[k] = value; });
    }
    return values;
  }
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
    if constexpr (FORM == COLUMNS) return i * Index(count) + set;
    Index sample = FORM == RUNS ? run.quotient(i) : 0;
    return (sample * (Index(count) - 1) + set) * Index(run.size) + i;
  }

  DEVICE Parameters parameters(Global<P> all, Index set, T otherwise) const {
    if (!all) return {all, otherwise};
    Global<P> own = all + groups.peel(set) * Index(channels.size);
    return {own, T(widen(own[0]))};
  }

  DEVICE Scale scale(T mean, V variance) const { return {mean, T(1 / sqrt(variance + eps.value))}; }
  DEVICE Scale scale(Index set) const { return scale(means[set], variances[set]); }
};
