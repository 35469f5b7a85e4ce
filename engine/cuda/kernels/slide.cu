// A window that slides over three dimensions of planes of E.

using T = Compute<E>;
using Signed = Choice<WIDE, i64, i32>::Type;

struct Slide {
  Divisor extent, size, stride, places;
  i64 padding, dilation;

  // coordinate is where a tap of the window lies in the image at one of its places.
  DEVICE Signed coordinate(Index place, Index tap) const {
    return Signed(place * Index(stride.size) + tap * Index(dilation)) - Signed(padding);
  }

  DEVICE bool inside(Signed coordinate) const { return Index(coordinate) < Index(extent.size); }

  // place is where the window lies when a tap covers a coordinate, or -1.
  DEVICE Signed place(Index coordinate, Index tap) const {
    Signed reach = Signed(coordinate + Index(padding)) - Signed(tap * Index(dilation));
    Index found = reach;
    return reach >= 0 && stride.peel(found) == 0 && found < Index(places.size) ? Signed(found) : -1;
  }

  // each_tap_over calls visit with each tap that covers a coordinate, in order, and the place at which it does.
  template <class Visit> DEVICE void each_tap_over(Index coordinate, Visit visit) const {
    // Without dilation, only every stride-th tap can, so threads don't wait through the others.
    Index reach = coordinate + Index(padding), first = dilation == 1 ? stride.peel(reach) : 0, step = dilation == 1 ? stride.size : 1;
#pragma unroll 1
    for (Index tap = first; tap < Index(size.size); tap += step) {
      if (Signed found = place(coordinate, tap); found >= 0) visit(tap, Index(found));
    }
  }
};

struct Window {
  Slide d, h, w;

  DEVICE Index offset(Index plane, Index z, Index y, Index x) const {
    return ((plane * Index(d.extent.size) + z) * Index(h.extent.size) + y) * Index(w.extent.size) + x;
  }

  DEVICE Index taps() const { return Index(d.size.size * h.size.size * w.size.size); }

  // each_tap_at calls visit with each tap's number, the pixel that it covers at a place, and whether that is inside the image.
  template <class Visit> DEVICE void each_tap_at(Index place, Visit visit) const {
    Index px = w.places.peel(place), py = h.places.peel(place), tap = 0;
    for (Index kz = 0; kz < Index(d.size.size); kz++) {
      for (Index ky = 0; ky < Index(h.size.size); ky++) {
        Signed z = d.coordinate(place, kz), y = h.coordinate(py, ky), x = w.coordinate(px, 0);
#pragma unroll 1
        for (Index kx = 0; kx < Index(w.size.size); kx++, x += Signed(w.dilation)) {
          visit(tap++, offset(0, z, y, x), d.inside(z) && h.inside(y) && w.inside(x));
        }
      }
    }
  }

  // each_tap_over calls visit with the number of each tap that covers a pixel, and the place at which it does.
  template <class Visit> DEVICE void each_tap_over(Index pixel, Visit visit) const {
    Index x = w.extent.peel(pixel), y = h.extent.peel(pixel);
    d.each_tap_over(pixel, [&](Index kz, Index pz) {
      h.each_tap_over(y, [&](Index ky, Index py) {
        Index tap = (kz * Index(h.size.size) + ky) * Index(w.size.size), place = (pz * Index(h.places.size) + py) * Index(w.places.size);
        w.each_tap_over(x, [&](Index kx, Index px) { visit(tap + kx, place + px); });
      });
    });
  }
};
