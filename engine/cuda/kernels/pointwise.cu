// The operands of a pointwise kernel: Out from In0 to In3 through formula, which calculates in T.
// An input that is a constant, or absent, has the type void.

template <class E> struct Input {
  Global<E> elements;

  DEVICE T at(Index i) const { return widen(to<Common>(elements[i])); }

  DEVICE Pack<T> pack(Index i) const {
    Pack<E> stored = elements.template as<Pack<E>>()[i];
    Pack<T> values;
#pragma unroll
    for (int k = 0; k < LANES; k++) values.lane[k] = widen(to<Common>(stored.lane[k]));
    return values;
  }

  // along gives the elements from an offset on, or the one there repeated if the step is 0.
  DEVICE Pack<T> along(Index offset, u64 step) const {
    if (step != 0) return pack(offset / LANES);
    T value = at(offset);
    return {{value, value, value, value}};
  }
  DEVICE Input placed(u64 address) const { return {{(E*)address}}; }
};

template <> struct Input<void> {
  Word<T> constant;

  DEVICE T at(Index) const { return constant.value; }
  DEVICE Pack<T> pack(Index) const { return {{at(0), at(0), at(0), at(0)}}; }
  DEVICE Pack<T> along(Index, u64) const { return pack(0); }
  DEVICE Input placed(u64) const { return *this; }
};

struct DenseArgs {
  Global<Out> out;
  Input<In0> in0;
  Input<In1> in1;
  Input<In2> in2;
  Input<In3> in3;
  Word<T> params[4];
  Global<Fault> faults;
  u64 count;

  DEVICE Out apply(T x0, T x1, T x2, T x3) const {
    T result = formula(x0, x1, x2, x3, params[0].value, params[1].value, params[2].value, params[3].value, faults);
    if constexpr (PREDICATE) return to<Out>(result);
    else return to<Out>(to<Common>(result));
  }

  DEVICE Pack<Out> apply(const Pack<T>& x0, const Pack<T>& x1, const Pack<T>& x2, const Pack<T>& x3) const {
    Pack<Out> results;
#pragma unroll
    for (int k = 0; k < LANES; k++) results.lane[k] = apply(x0.lane[k], x1.lane[k], x2.lane[k], x3.lane[k]);
    return results;
  }
};
