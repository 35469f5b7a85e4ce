// Convolutions in which each filter sees one channel. A channel may have several filters.

struct DepthwiseArgs {
  Global<E> image, weight, output, bias;
  u64 count;
  Divisor channels, filters, per_channel;  // filters counts them all
  Window window;

  DEVICE Index taps() const { return Index(window.d.size.size * window.h.size.size * window.w.size.size); }
  DEVICE Index places() const { return Index(window.d.places.size * window.h.places.size * window.w.places.size); }
  DEVICE T bias_of(Index channel) const { return bias ? widen(bias[channel]) : T(0); }

  // each_tap calls visit with each tap's number and its three coordinates.
  template <class Visit> DEVICE void each_tap(Visit visit) const {
    Index tap = 0;
    for (Index kz = 0; kz < Index(window.d.size.size); kz++) {
      for (Index ky = 0; ky < Index(window.h.size.size); ky++) {
        for (Index kx = 0; kx < Index(window.w.size.size); kx++) visit(tap++, kz, ky, kx);
      }
    }
  }

  // pixel is what a tap covers at a place. It is 0 in the padding.
  DEVICE T pixel(Index plane, Index pz, Index py, Index px, Index kz, Index ky, Index kx) const {
    Signed z = window.d.coordinate(pz, kz), y = window.h.coordinate(py, ky), x = window.w.coordinate(px, kx);
    return window.d.inside(z) && window.h.inside(y) && window.w.inside(x) ? widen(image[window.offset(plane, z, y, x)]) : T(0);
  }
};

KERNEL(depthwise_output, DepthwiseArgs) {
  FOR_EACH(i, a.count) {
    Index sample = i;
    Index px = a.window.w.places.peel(sample), py = a.window.h.places.peel(sample), pz = a.window.d.places.peel(sample);
    Index filter = a.filters.peel(sample), plane = sample * Index(a.channels.size) + a.per_channel.quotient(filter);
    T sum = 0;
    a.each_tap([&](Index tap, Index kz, Index ky, Index kx) {
      sum += a.pixel(plane, pz, py, px, kz, ky, kx) * widen(a.weight[filter * a.taps() + tap]);
    });
    a.output[i] = to<E>(sum + a.bias_of(filter));
  }
}

KERNEL(depthwise_image, DepthwiseArgs) {
  const Slide &d = a.window.d, &h = a.window.h, &w = a.window.w;
  FOR_EACH(i, a.count) {
    Index sample = i;
    Index x = w.extent.peel(sample), y = h.extent.peel(sample), z = d.extent.peel(sample), channel = a.channels.peel(sample);
    T sum = 0;
    for (Index filter = channel * Index(a.per_channel.size); filter < (channel + 1) * Index(a.per_channel.size); filter++) {
      Global<E> output = a.output + (sample * Index(a.filters.size) + filter) * a.places();
      a.each_tap([&](Index tap, Index kz, Index ky, Index kx) {
        Signed pz = d.place(z, kz), py = h.place(y, ky), px = w.place(x, kx);
        if (pz < 0 || py < 0 || px < 0) return;
        sum += widen(output[(pz * Index(h.places.size) + py) * Index(w.places.size) + px]) * widen(a.weight[filter * a.taps() + tap]);
      });
    }
    a.image[i] = to<E>(sum + a.bias_of(channel));
  }
}

struct WeightArgs {
  DepthwiseArgs of;
  Global<T> partials;
  Teams teams;
};

// A team's row is one element of the weight, and goes through every place of every sample.
KERNEL(depthwise_weight, WeightArgs) {
  const Slide &d = a.of.window.d, &h = a.of.window.h, &w = a.of.window.w;
  a.teams.each_job([&](const Job& job) {
    Index filter = job.row;
    Index kx = w.size.peel(filter), ky = h.size.peel(filter), kz = d.size.peel(filter), channel = a.of.per_channel.quotient(filter);
    T sum = 0;
    for (Index i = job.begin + a.teams.member(); i < job.end; i += a.teams.size()) {
      Index sample = i;
      Index px = w.places.peel(sample), py = h.places.peel(sample), pz = d.places.peel(sample);
      T grad = widen(a.of.output[(sample * (Index(a.of.filters.size) - 1) + filter) * a.of.places() + i]);
      sum += grad * a.of.pixel(sample * Index(a.of.channels.size) + channel, pz, py, px, kz, ky, kx);
    }
    sum = a.teams.sum(sum);
    if (job.real && a.teams.member() == 0) a.partials[job.number] = sum;
  });
}
