// The means and variances of rows of E, which is narrower than double.
//
// One pass adds up the distances from a row's first element, and their squares. That element is among those
// whose spread is measured, so what cancels is at most the row's length times the result, which double has room for.

struct MomentArgs {
  TwoSums<double> sums;
  Global<double> variances, means;
  Global<E> in;
  double length, freedom;
  Layout<2> rows;  // in, the results
  Layout<1> along;

  DEVICE double origin(Index start) const {
    double first = widen(in[start]);
    return fabs(first) < highest<double>() ? first : 0;
  }
};

KERNEL(moments, MomentArgs) {
  auto start = [&](Index row) {
    Index first = a.rows.offsets(row)[0];
    return [&a, first, origin = a.origin(first)](Index i) {
      double distance = widen(a.in[first + a.along.offsets(i)[0]]) - origin;
      return Two<double>{distance, distance * distance};
    };
  };
  a.sums.run(start, [&](Index row, Two<double> sums) {
    Offsets<2> at = a.rows.offsets(row);
    double shift = sums.first / a.length, squares = sums.second - sums.first * shift;
    a.means[at[1]] = a.origin(at[0]) + shift;
    a.variances[at[1]] = (squares < 0 ? 0 : squares) / a.freedom;
  });
}
