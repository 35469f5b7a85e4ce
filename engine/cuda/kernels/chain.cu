// Several pointwise kernels as one. The variant has evaluate, which takes an element of each input
// to one of each output, and the Numbers that it needs. INPUTS and OUTPUTS call a macro with each
// operand's number and type.

#define ELEMENT(n, E) E at##n;
struct Inputs { INPUTS(ELEMENT) };
struct Outputs { OUTPUTS(ELEMENT) };

struct DenseArgs {
#define ARRAY(n, E) Global<E> at##n;
  INPUTS(ARRAY)
  OUTPUTS(ARRAY)
  Numbers numbers;
  u64 count;
  // An input's bit is set if its first element stands for all.
  u64 repeated;

  template <class E> DEVICE Pack<E> pack(int n, Global<E> elements, Index i) const {
    if (!(repeated >> n & 1)) return elements.template as<Pack<E>>()[i];
    E element = elements[0];
    return {{element, element, element, element}};
  }

  DEVICE void apply(const Offsets<OPERANDS>& offsets) const {
#define LOAD(n, E) at##n[offsets[n]],
#define STORE(n, E) at##n[offsets[n]] = results.at##n;
    Outputs results = evaluate<Outputs>(Inputs{INPUTS(LOAD)}, numbers);
    OUTPUTS(STORE)
  }
};

// chain_dense needs every operand that isn't repeated to be aligned as a Pack is.
KERNEL(chain_dense, DenseArgs) {
#define LOAD_PACK(n, E) Pack<E> pack##n = a.pack(n, a.at##n, i);
#define NEW_PACK(n, E) Pack<E> pack##n;
#define GET_LANE(n, E) pack##n.lane[k],
#define SET_LANE(n, E) pack##n.lane[k] = results.at##n;
#define STORE_PACK(n, E) a.at##n.as<Pack<E>>()[i] = pack##n;
  Index packs = Index(a.count) / LANES;
  FOR_EACH(i, packs) {
    INPUTS(LOAD_PACK)
    OUTPUTS(NEW_PACK)
#pragma unroll
    for (int k = 0; k < LANES; k++) {
      Outputs results = evaluate<Outputs>(Inputs{INPUTS(GET_LANE)}, a.numbers);
      OUTPUTS(SET_LANE)
    }
    OUTPUTS(STORE_PACK)
  }
  Index rest = packs * LANES + threadIdx.x;
  if (blockIdx.x == 0 && rest < Index(a.count)) {
#define OFFSET(n, E) a.repeated >> n & 1 ? 0 : rest,
    a.apply({{INPUTS(OFFSET) OUTPUTS(OFFSET)}});
  }
}

struct StridedArgs {
  DenseArgs chain;
  Layout<OPERANDS, CHAIN_AXES> layout;
};

KERNEL(chain_strided, StridedArgs) {
  FOR_EACH(i, a.chain.count) a.chain.apply(a.layout.offsets(i));
}
