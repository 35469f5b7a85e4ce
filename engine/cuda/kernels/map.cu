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

// map_dense needs every operand to be aligned as a Pack is.
KERNEL(map_dense, DenseArgs) {
  Index packs = Index(a.count) / LANES;
  FOR_EACH(i, packs) a.out.as<Pack<Out>>()[i] = a.apply(a.in0.pack(i), a.in1.pack(i), a.in2.pack(i), a.in3.pack(i));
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

// map_rows is map_strided where each row is whole, aligned Packs, or one element repeated.
KERNEL(map_rows, StridedArgs) {
  const DenseArgs& m = a.map;
  const u64* steps = a.layout.axes[0].steps;
  FOR_EACH(i, m.count / LANES) {
    Offsets<5> at = a.layout.offsets(i * LANES);
    m.out.as<Pack<Out>>()[at[0] / LANES] = m.apply(m.in0.along(at[1], steps[1]), m.in1.along(at[2], steps[2]),
                                                   m.in2.along(at[3], steps[3]), m.in3.along(at[4], steps[4]));
  }
}

struct ManyArgs {
  DenseArgs map;  // without its addresses and its count
  u64 steps[4];   // 1, or 0 for an input that is one element
  List list;      // out, the inputs
};

KERNEL(map_many, ManyArgs) {
  const DenseArgs& m = a.map;
  a.list.each_element([&](const u64* at, Index i) {
    Global<Out>{(Out*)at[0]}[i] = m.apply(m.in0.placed(at[1]).at(i * a.steps[0]), m.in1.placed(at[2]).at(i * a.steps[1]),
                                          m.in2.placed(at[3]).at(i * a.steps[2]), m.in3.placed(at[4]).at(i * a.steps[3]));
  });
}
