// Which old elements along an axis make each new one. OP is 4 times a device.TapRule, plus the number of axes.

using T = Compute<E>;
using Signed = Choice<WIDE, i64, i32>::Type;

enum Rule { WINDOWS, ADAPTIVE, FILTERED, REFLECTED, REPLICATED, WRAPPED };
constexpr int RULE = OP / 4, RANK = OP % 4;
constexpr bool AVERAGES = RULE == WINDOWS || RULE == ADAPTIVE;

template <class V> DEVICE V greater(V a, V b) { return b > a ? b : a; }
template <class V> DEVICE V clamped(V x, V low, V high) { return lesser(greater(x, low), high); }

// Taps is some positions. The step between them alternates with next_step.
struct Taps {
  Signed first, count, step, next_step;
};

DEVICE Taps taps_between(Signed first, Signed end) { return {first, end - first, 1, 1}; }

struct alignas(2 * sizeof(Signed)) Span { Signed first, end; };

struct Axis {
  Divisor from, to;
  // For WRAPPED, this is the number of elements that cropping leaves.
  Divisor stride;
  i64 width, before;
  // The tables of FILTERED: each new element's taps, each old one's users, and the weights, as (width, to).
  Global<Span> spans, user_spans;
  Global<T> weights;

  DEVICE Signed old_size() const { return Signed(from.size); }
  DEVICE Signed new_size() const { return Signed(to.size); }
  DEVICE Signed start(Signed i) const { return i * Signed(stride.size) - Signed(before); }

  // taps gives the old elements that new element i reads.
  DEVICE Taps taps(Signed i) const {
    Signed at = i - Signed(before), last = old_size() - 1;
    if constexpr (RULE == WINDOWS) {
      return taps_between(greater(start(i), Signed(0)), lesser(start(i) + Signed(width), old_size()));
    } else if constexpr (RULE == ADAPTIVE) {
      return taps_between(to.quotient(i * old_size()), to.quotient((i + 1) * old_size() - 1) + 1);
    } else if constexpr (RULE == FILTERED) {
      Span span = spans[i];
      return taps_between(span.first, span.end);
    } else if constexpr (RULE == REFLECTED) {
      at = at < 0 ? -at : at > last ? 2 * last - at : at;
    } else if constexpr (RULE == REPLICATED) {
      at = clamped(at, Signed(0), last);
    } else {
      // Whole turns are added to keep the position from being negative.
      Signed padding = greater(Signed(before), Signed(0));
      Index turns = i - padding + (Signed(stride.quotient(padding)) + 1) * Signed(stride.size);
      at = padding - Signed(before) + Signed(stride.peel(turns));
    }
    return {at, 1, 1, 1};
  }

  // users gives the new elements that read old element j.
  DEVICE Taps users(Signed j) const {
    Signed at = j + Signed(before), last = old_size() - 1;
    if constexpr (RULE == WINDOWS) {
      Signed first = at < Signed(width) ? 0 : Signed(stride.quotient(at - Signed(width))) + 1;
      return taps_between(first, lesser(Signed(stride.quotient(at)) + 1, new_size()));
    } else if constexpr (RULE == ADAPTIVE) {
      return taps_between(from.quotient(j * new_size()), from.quotient((j + 1) * new_size() - 1) + 1);
    } else if constexpr (RULE == FILTERED) {
      Span span = user_spans[j];
      return taps_between(span.first, span.end);
    } else if constexpr (RULE == REFLECTED) {
      // Cropping can take away the element itself and leave its mirror image.
      auto kept = [&](Signed i) { return i >= 0 && i < new_size(); };
      Signed left = at - 2 * j, right = at + 2 * (last - j);
      bool has_left = j > 0 && kept(left), has_right = j < last && kept(right);
      Signed first = has_left ? left : kept(at) ? at : right;
      return {first, Signed(has_left) + kept(at) + has_right, (has_left ? at : right) - first, right - at};
    } else if constexpr (RULE == REPLICATED) {
      return taps_between(j == 0 ? 0 : greater(at, Signed(0)), j == last ? new_size() : lesser(at + 1, new_size()));
    } else {
      Signed period = Signed(stride.size), cropped = greater(-Signed(before), Signed(0));
      if (j < cropped || j >= cropped + period) return {0, 0, 1, 1};
      Index turns = at;
      Signed first = stride.peel(turns);
      return {first, first < new_size() ? Signed(stride.quotient(new_size() - 1 - first)) + 1 : 0, period, period};
    }
  }

  // counted is how many elements the mean of window i is over.
  DEVICE Signed counted(Signed i, bool with_padding) const {
    if (RULE == WINDOWS && with_padding) return lesser(Signed(width), old_size() + Signed(before) - start(i));
    return taps(i).count;
  }

  DEVICE T weight(Signed i, Signed j) const { return weights[(j - spans[i].first) * new_size() + i]; }
};
