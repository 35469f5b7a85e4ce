// The part of cuBLASLt that multiplies and adds a bias. The build joins this file to cublas.cpp.

enum { DESC_TRANSA = 3, DESC_TRANSB = 4, DESC_EPILOGUE = 7, DESC_BIAS = 8, EPILOGUE_BIAS = 4 };
enum { PREF_WORKSPACE = 1, PREF_REDUCTION = 3, PREF_ALIGNMENT_A = 5, PREF_ALIGNMENT_D = 8 };

// Attributes is a description or a preference.
struct Attributes {
  int compute;
  uint64_t values[9];

  BlasStatus set(unsigned attribute, const void* value, size_t bytes, bool is_wide) {
    if (attribute > 8 || bytes != (is_wide ? 8 : 4)) return BLAS_INVALID_VALUE;
    memcpy(&(values[attribute] = 0), value, bytes);
    return BLAS_SUCCESS;
  }
};

// An algorithm remembers the alignment that it was chosen for.
struct Heuristic { uint64_t algorithm[8], workspace_bytes; int state; float waves; int reserved[4]; };

API BlasStatus cublasLtMatmulDescCreate(Attributes** description, int compute, int scale_type) {
  if (scale_type != (compute == COMPUTE64 ? FLOAT64 : FLOAT32)) return BLAS_INVALID_VALUE;
  *description = new Attributes{compute, {}};
  return BLAS_SUCCESS;
}

API BlasStatus cublasLtMatmulDescSetAttribute(Attributes* description, unsigned attribute, const void* value, size_t bytes) {
  return description->set(attribute, value, bytes, attribute == DESC_BIAS);
}

API BlasStatus cublasLtMatmulPreferenceCreate(Attributes** preference) {
  *preference = new Attributes{0, {0, 0, 0, 7, 0, 256, 256, 256, 256}};
  return BLAS_SUCCESS;
}

API BlasStatus cublasLtMatmulPreferenceSetAttribute(Attributes* preference, unsigned attribute, const void* value, size_t bytes) {
  return preference->set(attribute, value, bytes, attribute == PREF_WORKSPACE);
}

API BlasStatus cublasLtMatrixLayoutCreate(Matrices** layout, int type, uint64_t rows, uint64_t columns, int64_t leading) {
  *layout = new Matrices{0, type, false, int64_t(rows), int64_t(columns), leading, 0};
  return (*layout)->valid() ? BLAS_SUCCESS : BLAS_INVALID_VALUE;
}

API BlasStatus cublasLtMatmulDescDestroy(Attributes* description) { return delete description, BLAS_SUCCESS; }
API BlasStatus cublasLtMatmulPreferenceDestroy(Attributes* preference) { return delete preference, BLAS_SUCCESS; }
API BlasStatus cublasLtMatrixLayoutDestroy(Matrices* layout) { return delete layout, BLAS_SUCCESS; }

// It has no algorithm for doubles, which exercises the caller's other way.
API BlasStatus cublasLtMatmulAlgoGetHeuristic(Handle* handle, Attributes* description, Matrices* a, Matrices*, Matrices*, Matrices*,
                                              Attributes* preference, int wanted, Heuristic* results, int* count) {
  ENTER_BLAS;
  if (wanted < 1 || description->values[DESC_EPILOGUE] != EPILOGUE_BIAS) return BLAS_INVALID_VALUE;
  if (a->type == FLOAT64) return BLAS_NOT_SUPPORTED;
  *results = {{*std::max_element(preference->values + PREF_ALIGNMENT_A, preference->values + PREF_ALIGNMENT_D + 1)}};
  results->algorithm[1] = results->workspace_bytes = preference->values[PREF_WORKSPACE];
  *count = 1;
  return BLAS_SUCCESS;
}

API BlasStatus cublasLtMatmul(Handle* handle, Attributes* description, const float* alpha, uint64_t a_address, Matrices* a_layout,
    uint64_t b_address, Matrices* b_layout, const float* beta, uint64_t, Matrices*, uint64_t d_address, Matrices* d_layout,
    const uint64_t* algorithm, uint64_t workspace, size_t workspace_bytes, Stream* stream) {
  ENTER_BLAS;
  auto placed = [&](Matrices m, uint64_t address, bool transposed) {
    if ((m.transposed = transposed)) std::swap(m.rows, m.columns);
    m.address = address;
    return m;
  };
  Matrices a = placed(*a_layout, a_address, description->values[DESC_TRANSA]), d = placed(*d_layout, d_address, false);
  Matrices b = placed(*b_layout, b_address, description->values[DESC_TRANSB]);
  Matrices bias = {description->values[DESC_BIAS], d.type, false, d.rows, d.columns, 0, 0};
  a.as_tf32 = b.as_tf32 = description->compute == COMPUTE_TF32;
  bool fits = a.rows == d.rows && b.columns == d.columns && a.columns == b.rows && *alpha == 1 && *beta == 0;
  bool aligned = (a_address | b_address | d_address | bias.address) % algorithm[0] == 0 && workspace % 256 == 0;
  if (!fits || !aligned || workspace_bytes < algorithm[1] || !(stream = find_stream(handle->context, stream))) return BLAS_INVALID_VALUE;
  Result queued = stream->enqueue([=, context = handle->context] {
    count_launch("cublas", a.bytes(1) + b.bytes(1) + d.bytes(1) + d.rows * d.element_bytes());
    if (counts_only()) return;
    use_workspace({context, stream, workspace, workspace_bytes});
    multiply(context, a, b, bias, d, 0, 1, 1);
  });
  return queued == SUCCESS ? BLAS_SUCCESS : BLAS_EXECUTION_FAILED;
}
