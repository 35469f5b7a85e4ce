// The pointwise kernel on complex numbers: Out from In0 to In3 through formula, which calculates in T.
// Inputs and results are rounded to parts of the type Part. An input that is a constant, or absent, has the type void.

template <class E> DEVICE T read(E x) { return T(to<Part>(x)); }
template <class P> DEVICE T read(Pair<P> z) { return T(to<Part>(z.re), to<Part>(z.im)); }

template <class E> DEVICE void write(E& out, T z) { out = to<E>(Part(z.re)); }
template <class P> DEVICE void write(Pair<P>& out, T z) { out = {to<P>(Part(z.re)), to<P>(Part(z.im))}; }

template <class E> struct Input {
  Global<E> elements;
  i64 conjugate;

  DEVICE T at(Index i) const {
    T z = read(elements[i]);
    return {z.re, conjugate ? -z.im : z.im};
  }
};

template <> struct Input<void> {
  Pair<double> constant;

  DEVICE T at(Index) const { return T(constant.re, constant.im); }
};

struct ComplexArgs {
  Global<Out> out;
  Input<In0> in0;
  Input<In1> in1;
  Input<In2> in2;
  Input<In3> in3;
  Input<void> params[4];
  u64 count;
  Layout<5> layout;  // out, the inputs
};

KERNEL(map_complex, ComplexArgs) {
  FOR_EACH(i, a.count) {
    Offsets<5> at = a.layout.offsets(i);
    T result = formula(a.in0.at(at[1]), a.in1.at(at[2]), a.in2.at(at[3]), a.in3.at(at[4]),
                       a.params[0].at(0), a.params[1].at(0), a.params[2].at(0), a.params[3].at(0));
    write(a.out[at[0]], result);
  }
}
