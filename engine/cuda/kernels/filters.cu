// Fills the tables of the rule FILTERED. The positions and weights are those of engine/ops/image_resize.go.

enum Filter { NEAREST, NEAREST_EXACT, LINEAR, CUBIC, LANCZOS };

struct Filtering {
  Axis axis;
  i64 filter, aligned, antialias, single;
  double scale;

  DEVICE double rounded(double x) const { return single ? double(float(x)) : x; }
  DEVICE i64 half_width() const { return filter - LINEAR + 1; }
  DEVICE double stretch() const { return greater(scale, 1.0); }
  DEVICE double centre(i64 i) const { return rounded(scale * (i + 0.5)); }
  DEVICE i64 inside(i64 j) const { return clamped(j, i64(0), i64(axis.from.size) - 1); }

  // source is where new element i lies among the old ones, without antialiasing.
  DEVICE double source(i64 i) const {
    if (filter == NEAREST_EXACT) return centre(i);
    if (filter == NEAREST || aligned) return rounded(scale * i);
    double at = rounded(scale * (i + 0.5) - 0.5);
    return filter == LINEAR ? greater(at, 0.0) : at;
  }

  DEVICE double weigh(double distance) const {
    constexpr double PI = 3.141592653589793;
    double x = fabs(distance), a = antialias ? -0.5 : -0.75;
    if (x >= half_width()) return 0;
    if (filter == LINEAR || x == 0) return 1 - x;
    if (filter == LANCZOS) return 3 * sin(PI * x) * sin(PI * x / 3) / (PI * PI * x * x);
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
  }

  // Neither end of a span ever falls as i rises.
  DEVICE Span span(i64 i) const {
    if (antialias) {
      double reach = rounded(half_width() * stretch());
      i64 size = axis.from.size, first = clamped(i64(centre(i) - reach + 0.5), i64(0), size);
      return {Signed(first), Signed(lesser(lesser(i64(centre(i) + reach + 0.5), size), first + axis.width))};
    }
    i64 first = i64(floor(source(i))) - (axis.width - 1) / 2;
    return {Signed(inside(first)), Signed(inside(first + axis.width - 1) + 1)};
  }

  DEVICE void fill_taps(i64 i) const {
    Span taps = axis.spans[i] = span(i);
    auto slot = [&](i64 j) -> T& { return axis.weights[(j - taps.first) * i64(axis.to.size) + i]; };
    if (filter < LINEAR) {
      slot(taps.first) = 1;
    } else if (antialias) {
      auto weight = [&](i64 j) { return weigh((j - centre(i) + 0.5) / stretch()); };
      double total = 0;
      for (i64 j = taps.first; j < taps.end; j++) total += weight(j);
      for (i64 j = taps.first; j < taps.end; j++) slot(j) = T(total == 0 ? 0 : weight(j) / total);
    } else {
      // Taps beyond an edge add their weights to the element there.
      double at = source(i), sum = 0;
      for (i64 first = i64(floor(at)) + 1 - half_width(), j = first; j < first + axis.width; j++) {
        sum = (j > first && inside(j) == inside(j - 1) ? sum : 0) + weigh(j - at);
        slot(inside(j)) = T(sum);
      }
    }
  }

  // first_where bisects for the first new element whose span passes a test.
  template <class Test> DEVICE Signed first_where(Test passes) const {
    Signed low = 0, high = axis.new_size();
    while (low < high) {
      Signed middle = low + (high - low) / 2;
      if (passes(span(middle))) high = middle;
      else low = middle + 1;
    }
    return low;
  }
};

struct FilterArgs {
  // Each axis has this many threads for its spans, and if it has user_spans, as many again for each of their ends.
  Divisor threads;
  u64 count;
  Filtering axes[RANK];
};

KERNEL(tabulate_filters, FilterArgs) {
  FOR_EACH(number, a.count) {
    Index part = number;
    Signed i = a.threads.peel(part);
    const Filtering& f = a.axes[part % RANK];
    if (part < RANK) {
      if (i < f.axis.new_size()) f.fill_taps(i);
    } else if (i < f.axis.old_size()) {
      bool is_end = part >= 2 * RANK;
      f.axis.user_spans.as<Signed>()[2 * i + is_end] = f.first_where([&](Span span) { return (is_end ? span.first : span.end) > i; });
    }
  }
}
