// Combines groups of rows of a table of E. A thread takes one column of one bag, in the order of its indices.

using T = Compute<E>;

struct BagArgs {
  Global<E> out;  // or Int64 indices
  Global<i64> sizes;
  Global<E> table;
  Global<i64> indices, starts;
  Global<T> factors;
  u64 count, out_steps[2], table_steps[2];
  i64 rows, index_count, start_count, padding, mean;
  Divisor width;
  Claim rising;

  // each_member calls visit with the position, the index and the element of each member of a bag, and whether it is the
  // first. It returns their number.
  template <class Visit> DEVICE i64 each_member(Index bag, Index column, Visit visit) const {
    i64 start = starts[bag], end = i64(bag) + 1 < start_count ? starts[bag + 1] : index_count, size = 0;
    if (!rising.require((bag == 0 ? start == 0 : start >= 0) && start <= end && end <= index_count)) end = start;
    for (i64 at = start; at < end; at++) {
      i64 index = indices[at];
      if (index < 0 || index >= rows) {
        report(rising.faults, BAD_INDEX, index, 0, rows);
      } else if (index != padding) {
        visit(at, index, widen(table[Index(index) * Index(table_steps[0]) + column * Index(table_steps[1])]), size++ == 0);
      }
    }
    if (column == 0) sizes[bag] = size;
    return size;
  }

  DEVICE Index place(Index bag, Index column) const { return bag * Index(out_steps[0]) + column * Index(out_steps[1]); }
};

KERNEL(sum_bags, BagArgs) {
  FOR_EACH(i, a.count) {
    Index bag = i, column = a.width.peel(bag);
    T sum = 0;
    i64 size = a.each_member(bag, column, [&](i64 at, i64, T value, bool) { sum = fma(value, a.factors ? a.factors[at] : T(1), sum); });
    a.out[a.place(bag, column)] = to<E>(a.mean && size > 1 ? sum / T(size) : sum);
  }
}

KERNEL(greatest_in_bags, BagArgs) {
  FOR_EACH(i, a.count) {
    Index bag = i, column = a.width.peel(bag);
    T best = 0;
    i64 winner = 0;
    a.each_member(bag, column, [&](i64, i64 index, T value, bool first) {
      if (!first && !(value > best) && (is_nan(best) || !is_nan(value))) return;
      best = value;
      winner = index;
    });
    a.out.as<i64>()[a.place(bag, column)] = winner;
  }
}
