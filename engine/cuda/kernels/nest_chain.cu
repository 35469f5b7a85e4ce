// A nest's chain. The variant describes it as for chain.cu, and PRIVATE has a bit for each operand.

#define ELEMENT(n, E) E at##n;
struct Inputs { INPUTS(ELEMENT) };
struct Outputs { OUTPUTS(ELEMENT) };

struct Stage {
#define STAGE_ARRAY(n, E) Operand<E, (PRIVATE >> n & 1)> at##n;
  INPUTS(STAGE_ARRAY)
  OUTPUTS(STAGE_ARRAY)
  Numbers numbers;
  // width counts the elements in a row.
  u64 width;
  Layout<OPERANDS, CHAIN_AXES> layout;

  DEVICE void run(const Span& span) const {
    for (Index i = threadIdx.x; i < span.rows * Index(width); i += THREADS) {
      Offsets<OPERANDS> offsets = layout.offsets(span.first * Index(width) + i);
#define STAGE_LOAD(n, E) at##n.at(span, offsets[n]),
#define STAGE_STORE(n, E) at##n.at(span, offsets[n]) = results.at##n;
      Outputs results = evaluate<Outputs>(Inputs{INPUTS(STAGE_LOAD)}, numbers);
      OUTPUTS(STAGE_STORE)
    }
  }
};
