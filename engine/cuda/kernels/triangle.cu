// The triangles of matrices of E.

struct TriangleArgs {
  Global<E> out, in;
  u64 count;
  i64 diagonal, lower;
  Layout<4> layout;  // out, in, the row, the column
};

KERNEL(triangle, TriangleArgs) {
  FOR_EACH(i, a.count) {
    Offsets<4> at = a.layout.offsets(i);
    i64 diagonal = i64(at[3]) - i64(at[2]);
    E value = {};
    if (a.lower ? diagonal <= a.diagonal : diagonal >= a.diagonal) value = a.in[at[1]];
    a.out[at[0]] = value;
  }
}

struct TrapezoidArgs {
  Global<i64> out;
  i64 count, top, left, height, shortest, lower;
  Divisor width;
};

// list_trapezoid has a thread for each element of the block, at least half of which are listed.
KERNEL(list_trapezoid, TrapezoidArgs) {
  i64 width = a.width.size;
  FOR_EACH(i, a.height * width) {
    Index rest = i;
    i64 column = a.width.peel(rest), row = rest;
    if (column >= a.shortest + row) continue;
    i64 growing = lesser(row, width - a.shortest);
    i64 place = growing * a.shortest + growing * (growing - 1) / 2 + (row - growing) * width + column;
    if (!a.lower) {
      place = a.count - 1 - place;
      row = a.height - 1 - row;
      column = width - 1 - column;
    }
    a.out[place] = a.top + row;
    a.out[a.count + place] = a.left + column;
  }
}
