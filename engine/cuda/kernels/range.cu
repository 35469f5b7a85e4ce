// Checks that elements of E lie in a range.

struct RangeArgs {
  Global<E> in;
  u64 count;
  Word<Compute<E>> low, high;
  Claim claim;
  Layout<1> layout;
};

KERNEL(check_range, RangeArgs) {
  FOR_EACH(i, a.count) {
    Compute<E> value = widen(a.in[a.layout.offsets(i)[0]]);
    a.claim.require(value >= a.low.value && value <= a.high.value);
  }
}
