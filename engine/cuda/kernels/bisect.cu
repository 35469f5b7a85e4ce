// Searches sorted rows of E. It probes the same places as the CPU, so an unsorted row gives the same too.

struct BisectArgs {
  Global<i64> points;
  Global<E> sorted, values;
  u64 count, size, sorted_row_step, sorted_step, values_row_step, values_step;
  i64 right;
  Divisor width;
};

KERNEL(bisect, BisectArgs) {
  FOR_EACH(i, a.count) {
    Index row = i, column = a.width.peel(row), point = 0;
    Compute<E> value = widen(a.values[row * Index(a.values_row_step) + column * Index(a.values_step)]);
    for (Index candidates = Index(a.size) + 1; candidates > 1; candidates -= candidates / 2) {
      Index next = point + candidates / 2;
      Compute<E> probe = widen(a.sorted[row * Index(a.sorted_row_step) + (next - 1) * Index(a.sorted_step)]);
      if (probe < value || (a.right && probe == value) || is_nan(value)) point = next;
    }
    a.points[i] = point;
  }
}
