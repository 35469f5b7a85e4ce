// Pointwise kernels: Out from In0 to In3 through formula, which calculates in T.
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
};

template <> struct Input<void> {
  Word<T> constant;

  DEVICE T at(Index) const { return constant.value; }
  DEVICE Pack<T> pack(Index) const { return {{at(0), at(0), at(0), at(0)}}; }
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
};

// map_dense needs every operand to be aligned as a Pack is.
KERNEL(map_dense, DenseArgs) {
  Index packs = Index(a.count) / LANES;
  FOR_EACH(i, packs) {
    Pack<T> x0 = a.in0.pack(i), x1 = a.in1.pack(i), x2 = a.in2.pack(i), x3 = a.in3.pack(i);
    Pack<Out> results;
#pragma unroll
    for (int k = 0; k < LANES; k++) results.lane[k] = a.apply(x0.lane[k], x1.lane[k], x2.lane[k], x3.lane[k]);
    a.out.as<Pack<Out>>()[i] = results;
  }
  Index rest = packs * LANES + threadIdx.x;
  if (blockIdx.x == 0 && rest < Index(a.count)) {
    a.out[rest] = a.apply(a.in0.at(rest), a.in1.at(rest), a.in2.at(rest), a.in3.at(rest));
  }
}

struct StridedArgs {
  DenseArgs map;
  Layout<5> layout;  // out, the inputs
};

KERNEL(map_strided, StridedArgs) {
  const DenseArgs& m = a.map;
  FOR_EACH(i, m.count) {
    Offsets<5> at = a.layout.offsets(i);
    m.out[at[0]] = m.apply(m.in0.at(at[1]), m.in1.at(at[2]), m.in2.at(at[3]), m.in3.at(at[4]));
  }
}
