// Convolutions in which each filter sees one channel. A channel may have several filters.
//
// A thread works at the same place of several samples, which share the cost of finding each tap and its weight.

constexpr int SAMPLES = OP / 2;
// With the channels last, the weight has its filters last too.
constexpr bool CHANNELS_LAST = OP % 2;

// Planes is a batch of images or of outputs.
struct Planes {
  Global<E> elements;
  Divisor channels, places;

  DEVICE Index offset(Index channel, Index place) const {
    return CHANNELS_LAST ? place * Index(channels.size) + channel : channel * Index(places.size) + place;
  }

  // locate takes the number of an element, and leaves that of its sample.
  DEVICE void locate(Index& n, Index& channel, Index& place) const {
    if (CHANNELS_LAST) channel = channels.peel(n), place = places.peel(n);
    else place = places.peel(n), channel = channels.peel(n);
  }
};

// Samples are a thread's. The last of the batch stands in for any beyond it.
struct Samples {
  Global<E> of[SAMPLES];
  Index present;

  DEVICE Samples(const Planes& planes, Index group, Index batch) : present(batch - group * SAMPLES) {
    each_below<SAMPLES>([&](int k) {
      of[k] = planes.elements + lesser(group * SAMPLES + k, batch - 1) * Index(planes.channels.size * planes.places.size);
    });
  }

  DEVICE void add_to(T (&sums)[SAMPLES], Index at, T weight) const {
    each_below<SAMPLES>([&](int k) { sums[k] = fma(widen(of[k][at]), weight, sums[k]); });
  }

  DEVICE void store(Index at, const T (&sums)[SAMPLES], T bias) const {
    each_below<SAMPLES>([&](int k) { if (k < present) of[k][at] = to<E>(sums[k] + bias); });
  }
};

struct DepthwiseArgs {
  Planes image, output;
  Global<E> weight, bias;
  u64 count, batch;
  Divisor per_channel;
  Window window;

  DEVICE T weight_of(Index filter, Index tap) const {
    return widen(weight[CHANNELS_LAST ? tap * Index(output.channels.size) + filter : filter * window.taps() + tap]);
  }
  DEVICE T bias_of(Index channel) const { return bias ? widen(bias[channel]) : T(0); }
};

KERNEL(depthwise_output, DepthwiseArgs) {
  FOR_EACH(i, a.count) {
    Index group = i, filter, place;
    a.output.locate(group, filter, place);
    Index channel = a.per_channel.quotient(filter);
    Samples images(a.image, group, a.batch);
    T sums[SAMPLES] = {};
    a.window.each_tap_at(place, [&](Index tap, Index pixel, bool inside) {
      if (inside) images.add_to(sums, a.image.offset(channel, pixel), a.weight_of(filter, tap));
    });
    Samples(a.output, group, a.batch).store(a.output.offset(filter, place), sums, a.bias_of(filter));
  }
}

KERNEL(depthwise_image, DepthwiseArgs) {
  FOR_EACH(i, a.count) {
    Index group = i, channel, pixel;
    a.image.locate(group, channel, pixel);
    Samples outputs(a.output, group, a.batch);
    T sums[SAMPLES] = {};
    for (Index filter = channel * Index(a.per_channel.size); filter < (channel + 1) * Index(a.per_channel.size); filter++) {
      a.window.each_tap_over(pixel, [&](Index tap, Index place) { outputs.add_to(sums, a.output.offset(filter, place), a.weight_of(filter, tap)); });
    }
    Samples(a.image, group, a.batch).store(a.image.offset(channel, pixel), sums, a.bias_of(channel));
  }
}

// The taps along a row of the window that a thread sums for at once.
constexpr int STRIP = 8;

struct WeightArgs {
  DepthwiseArgs of;
  Global<T> partials;
  Divisor strips;  // in a row of the window
  Teams teams;
};

// A team's row is one strip of one filter, and goes through every place of every group of samples.
KERNEL(depthwise_weight, WeightArgs) {
  const Window& window = a.of.window;
  const Slide &d = window.d, &h = window.h, &w = window.w;
  a.teams.each_job([&](const Job& job) {
    Index kz = job.row, filter = a.of.output.channels.peel(kz), kx = a.strips.peel(kz) * STRIP, ky = h.size.peel(kz);
    Index channel = a.of.per_channel.quotient(filter), taps = Index(w.size.size) - kx;
    T sums[STRIP] = {};
    for (Index i = job.begin + a.teams.member(); i < job.end; i += a.teams.size()) {
      Index group = i, place = a.of.output.places.peel(group), pz = place, px = w.places.peel(pz), py = h.places.peel(pz);
      Signed z = d.coordinate(pz, kz), y = h.coordinate(py, ky);
      if (!d.inside(z) || !h.inside(y)) continue;
      Samples images(a.of.image, group, a.of.batch), outputs(a.of.output, group, a.of.batch);
      T grads[SAMPLES];
      each_below<SAMPLES>([&](int k) { grads[k] = widen(outputs.of[k][a.of.output.offset(filter, place)]); });
      each_below<STRIP>([&](int tap) {
        Signed x = w.coordinate(px, kx + tap);
        if (tap >= taps || !w.inside(x)) return;
        Index at = a.of.image.offset(channel, window.offset(0, z, y, x));
        each_below<SAMPLES>([&](int k) {
          T next = fma(grads[k], widen(images.of[k][at]), sums[tap]);
          if (k < images.present) sums[tap] = next;
        });
      });
    }
    Index first = (job.part * Index(a.of.output.channels.size) + filter) * window.taps() + (kz * Index(h.size.size) + ky) * Index(w.size.size) + kx;
    each_below<STRIP>([&](int tap) {
      if (tap >= w.size.size) return;
      T sum = a.teams.sum(sums[tap]);
      if (job.real && a.teams.member() == 0 && tap < taps) a.partials[first + tap] = sum;
    });
  });
}
