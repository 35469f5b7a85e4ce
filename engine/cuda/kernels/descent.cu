// An optimizer's work on lists of tensors of E.

using T = Compute<E>;

struct AdamArgs {
  // As in device.AdamRule. The two shares are 1 - beta.
  Word<T> mean_share, beta2, square_share, eps, shrink, decay, rate, correction;
  List list;  // the parameter, the mean, the square, the gradient
};

KERNEL(adam, AdamArgs) {
  a.list.each_element([&](const u64* at, Index i) {
    Global<E> parameters{(E*)at[0]}, means{(E*)at[1]}, squares{(E*)at[2]}, gradients{(E*)at[3]};
    T parameter = widen(parameters[i]) * a.shrink.value, gradient = widen(gradients[i]), mean = widen(means[i]);
    if (a.decay.value != 0) gradient += a.decay.value * parameter;
    mean += a.mean_share.value * (gradient - mean);
    T square = widen(squares[i]) * a.beta2.value + a.square_share.value * gradient * gradient;
    means[i] = to<E>(mean), squares[i] = to<E>(square);
    parameters[i] = to<E>(parameter - a.rate.value * mean / (sqrt(square) / a.correction.value + a.eps.value));
  });
}

// A norm's order is 1, 2, or 0 for the greatest magnitude. Sums are doubles, which no float's square overflows.
struct NormArgs {
  i64 order;
  Global<double> partials;
  List list;  // the tensor, its norm

  DEVICE double combine(double x, double y) const { return order != 0 ? x + y : is_nan(x) || x > y ? x : y; }

  DEVICE double over_block(double value) const {
    for (u32 bit = 1; bit < THREADS; bit *= 2) value = combine(value, exchange(value, bit));
    return value;
  }
};

KERNEL(norm_pieces, NormArgs) {
  a.list.each_piece([&](const u64* at, Index begin, Index end, u64 piece) {
    double total = 0;
    for (Index i = begin + threadIdx.x; i < end; i += THREADS) {
      double x = fabs(widen(Global<E>{(E*)at[0]}[i]));
      total = a.combine(total, a.order == 2 ? x * x : x);
    }
    total = a.over_block(total);
    if (threadIdx.x == 0) a.partials[piece] = total;
  });
}

// Each block finishes one item.
KERNEL(norm_items, NormArgs) {
  const List::Item& item = a.list.items[blockIdx.x];
  double total = 0;
  for (u64 piece = (blockIdx.x > 0 ? a.list.items[blockIdx.x - 1].end : 0) + threadIdx.x; piece < item.end; piece += THREADS) {
    total = a.combine(total, a.partials[piece]);
  }
  total = a.over_block(total);
  if (threadIdx.x == 0) Global<E>{(E*)item.addresses[1]}[0] = to<E>(a.order == 2 ? sqrt(total) : total);
}
