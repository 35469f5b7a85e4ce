// Products of integer matrices, which cuBLAS lacks. A thread sums one element.

struct MatMulArgs {
  Global<E> out, left, right;
  u64 count, depth, left_step, right_step;
  i64 accumulate;
  Layout<3> layout;  // out, left, right
};

KERNEL(matmul, MatMulArgs) {
  FOR_EACH(i, a.count) {
    Offsets<3> at = a.layout.offsets(i);
    u64 sum = a.accumulate ? widen(a.out[at[0]]) : 0;
    for (Index k = 0; k < Index(a.depth); k++) {
      sum += u64(widen(a.left[at[1] + k * Index(a.left_step)])) * u64(widen(a.right[at[2] + k * Index(a.right_step)]));
    }
    a.out[at[0]] = E(sum);
  }
}
