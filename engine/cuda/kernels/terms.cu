// The terms of a fold that gives Out.

using T = Compute<Out>;

template <class Source> DEVICE T term(Source element) {
  // A fraction is true, though its integer part is not.
  if constexpr (Same<Out, Bool>::value) return widen(to<Bool>(element));
  else return to<T>(element);
}

DEVICE T combine_all(const T (&terms)[LANES]) { return combine(combine(terms[0], terms[1]), combine(terms[2], terms[3])); }
