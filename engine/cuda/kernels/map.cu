// Pointwise kernels that go through the result in order.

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

// A thread takes LANES elements, a block's width apart, so that their loads are in flight together.
KERNEL(map_strided, StridedArgs) {
  const DenseArgs& m = a.map;
  for (Index first = Index(blockIdx.x) * LANES * THREADS + threadIdx.x; first < Index(m.count); first += Index(gridDim.x) * LANES * THREADS) {
    Pack<T> x0, x1, x2, x3;
    Index places[LANES];
    each_below<LANES>([&](int k) {
      Offsets<5> at = a.layout.offsets(first + k * THREADS < Index(m.count) ? first + k * THREADS : first);
      places[k] = at[0], x0.lane[k] = m.in0.at(at[1]), x1.lane[k] = m.in1.at(at[2]), x2.lane[k] = m.in2.at(at[3]), x3.lane[k] = m.in3.at(at[4]);
    });
    Pack<Out> results = m.apply(x0, x1, x2, x3);
    each_below<LANES>([&](int k) { if (first + k * THREADS < Index(m.count)) m.out[places[k]] = results.lane[k]; });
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
