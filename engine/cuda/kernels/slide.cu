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
};

struct Window {
  Slide d, h, w;

  DEVICE Index offset(Index plane, Index z, Index y, Index x) const {
    return ((plane * Index(d.extent.size) + z) * Index(h.extent.size) + y) * Index(w.extent.size) + x;
  }
};
