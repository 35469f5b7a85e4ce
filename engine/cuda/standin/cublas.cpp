// cuBLAS's matrix products, with its rules for arguments.
#include "standin.h"

enum BlasStatus { BLAS_SUCCESS = 0, BLAS_NOT_INITIALIZED = 1, BLAS_INVALID_VALUE = 7, BLAS_EXECUTION_FAILED = 13, BLAS_NOT_SUPPORTED = 15 };
enum DataType { FLOAT32 = 0, FLOAT64 = 1, FLOAT16 = 2, BFLOAT16 = 14 };
enum ComputeType { COMPUTE32 = 68, COMPUTE64 = 70, COMPUTE_TF32 = 77 };

struct Handle {
  Context* context;
  Stream* stream;
  uint64_t workspace = 0, workspace_bytes = 0;
};

static std::set<Handle*> handles;

// ENTER_BLAS starts a call on a handle, whose context must be the current one.
#define ENTER_BLAS                                                                            \
  std::lock_guard<std::mutex> guard(standin::lock);                                           \
  if (!handles.count(handle) || handle->context != current()) return BLAS_NOT_INITIALIZED;    \
  if (handle->context->lost) return BLAS_EXECUTION_FAILED

// Matrices is a batch of column-major matrices. Rows and columns count after any transposition.
struct Matrices {
  uint64_t address;
  int type;
  bool transposed;
  int64_t rows, columns, leading, stride;
  bool as_tf32 = false;

  int64_t element_bytes() const { return type == FLOAT64 ? 8 : type == FLOAT32 ? 4 : 2; }
  int64_t offset(int64_t row, int64_t column) const { return transposed ? row * leading + column : column * leading + row; }
  bool valid() const { return leading >= (transposed ? columns : rows) && stride >= 0 && address % element_bytes() == 0; }

  uint64_t bytes(int64_t batch) const { return (stride ? batch : 1) * rows * columns * element_bytes(); }

  char* view(Context* context, int64_t item) const {
    return host_view(context, address + item * stride * element_bytes(), (offset(rows - 1, columns - 1) + 1) * element_bytes());
  }

  double load(const char* base, int64_t row, int64_t column) const {
    int64_t at = offset(row, column);
    switch (type) {
      case FLOAT64: return ((double*)base)[at];
      case FLOAT32: return __builtin_bit_cast(float, ((uint32_t*)base)[at] & (as_tf32 ? ~0x1fffu : ~0u));
      case FLOAT16: return half_to_float(((uint16_t*)base)[at]);
    }
    return __builtin_bit_cast(float, uint32_t(((uint16_t*)base)[at]) << 16);
  }

  void store(char* base, int64_t row, int64_t column, double value) const {
    int64_t at = offset(row, column);
    uint32_t bits = __builtin_bit_cast(uint32_t, float(value));
    switch (type) {
      case FLOAT64: ((double*)base)[at] = value; break;
      case FLOAT32: ((float*)base)[at] = value; break;
      case FLOAT16: ((uint16_t*)base)[at] = float_to_half(value); break;
      default: ((uint16_t*)base)[at] = value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
  }
};

static void multiply(Context* context, const Matrices& a, const Matrices& b, const Matrices& addend, const Matrices& c,
                     int64_t item, double alpha, double beta) {
  char *left = a.view(context, item), *right = b.view(context, item), *out = c.view(context, item), *added = addend.view(context, item);
  if (!left || !right || !out || !added) return context->lose(ILLEGAL_ADDRESS, "a matrix lies outside the device's memory");
  for (int64_t column = 0; column < c.columns; column++) {
    for (int64_t row = 0; row < c.rows; row++) {
      double sum = 0;
      for (int64_t k = 0; k < a.columns; k++) sum += a.load(left, row, k) * b.load(right, k, column);
      c.store(out, row, column, alpha * sum + (beta == 0 ? 0 : beta * addend.load(added, row, column)));
    }
  }
}

API BlasStatus cublasCreate_v2(Handle** handle) {
  std::lock_guard<std::mutex> guard(standin::lock);
  if (!current() || current()->lost) return BLAS_NOT_INITIALIZED;
  // Starting cuBLAS may wait for the device.
  if (current()->forbid_captures()) return BLAS_NOT_INITIALIZED;
  handles.insert(*handle = new Handle{current(), &current()->default_stream});
  return BLAS_SUCCESS;
}

API BlasStatus cublasSetStream_v2(Handle* handle, Stream* stream) {
  ENTER_BLAS;
  if (!(stream = find_stream(handle->context, stream))) return BLAS_INVALID_VALUE;
  *handle = {handle->context, stream};
  return BLAS_SUCCESS;
}

API BlasStatus cublasSetWorkspace_v2(Handle* handle, uint64_t address, size_t bytes) {
  ENTER_BLAS;
  if (address % 256 != 0 || !host_view(handle->context, address, bytes)) return BLAS_INVALID_VALUE;
  handle->workspace = address;
  handle->workspace_bytes = bytes;
  return BLAS_SUCCESS;
}

// use_workspace spoils the start of a workspace, which shows if anything else is kept there.
static void use_workspace(const Handle& handle) {
  if (!handle.workspace) return;
  char* bytes = host_view(handle.context, handle.workspace, handle.workspace_bytes);
  if (!bytes) return handle.context->lose(ILLEGAL_ADDRESS, "a workspace was freed before its product ran");
  memset(bytes, 0xff, std::min<uint64_t>(handle.workspace_bytes, 4096));
}

// Modes that give up precision are refused: TF32 is asked for by one product at a time.
API BlasStatus cublasSetMathMode(Handle* handle, int mode) {
  ENTER_BLAS;
  return (mode & ~16) == 0 ? BLAS_SUCCESS : BLAS_NOT_SUPPORTED;
}

API const char* cublasGetStatusName(int status) {
  switch (status) {
    case BLAS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case BLAS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case BLAS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
  }
  return "CUBLAS_STATUS_EXECUTION_FAILED";
}

API BlasStatus cublasGemmStridedBatchedEx_64(Handle* handle, int a_op, int b_op, int64_t m, int64_t n, int64_t k,
    const void* alpha, uint64_t a_address, int a_type, int64_t lda, int64_t a_stride,
    uint64_t b_address, int b_type, int64_t ldb, int64_t b_stride, const void* beta,
    uint64_t c_address, int c_type, int64_t ldc, int64_t c_stride, int64_t batch, int compute, int algorithm) {
  ENTER_BLAS;
  Matrices a = {a_address, a_type, a_op == 1, m, k, lda, a_stride};
  Matrices b = {b_address, b_type, b_op == 1, k, n, ldb, b_stride};
  Matrices c = {c_address, c_type, false, m, n, ldc, c_stride};
  if (unsigned(a_op) > 1 || unsigned(b_op) > 1 || m < 1 || n < 1 || k < 1 || batch < 1) return BLAS_INVALID_VALUE;
  if (!a.valid() || !b.valid() || !c.valid() || (batch > 1 && c_stride == 0) || algorithm != -1) return BLAS_INVALID_VALUE;
  bool known = c_type == FLOAT32 || c_type == FLOAT64 || c_type == FLOAT16 || c_type == BFLOAT16;
  bool sums_halves = c_type == FLOAT32 && (a_type == FLOAT16 || a_type == BFLOAT16);
  a.as_tf32 = b.as_tf32 = compute == COMPUTE_TF32 && a_type == FLOAT32;
  bool computes = a.as_tf32 || compute == (c_type == FLOAT64 ? COMPUTE64 : COMPUTE32);
  if (!known || a_type != b_type || (a_type != c_type && !sums_halves) || !computes) return BLAS_NOT_SUPPORTED;
  auto factor = [&](const void* at) { return compute == COMPUTE64 ? *(double*)at : *(float*)at; };
  // The memory that cuBLAS would add to a graph by itself is not modelled.
  if (handle->stream->capture && !handle->workspace) return BLAS_NOT_SUPPORTED;
  Result queued = handle->stream->enqueue([=, state = *handle, scale = factor(alpha), keep = factor(beta)] {
    count_launch("cublas", a.bytes(batch) + b.bytes(batch) + c.bytes(batch));
    if (counts_only()) return;
    use_workspace(state);
    for (int64_t item = 0; item < batch; item++) multiply(state.context, a, b, c, c, item, scale, keep);
  });
  return queued == SUCCESS ? BLAS_SUCCESS : BLAS_EXECUTION_FAILED;
}

API BlasStatus cublasGemmStridedBatchedEx(Handle* handle, int a_op, int b_op, int m, int n, int k,
    const void* alpha, uint64_t a, int a_type, int lda, int64_t a_stride,
    uint64_t b, int b_type, int ldb, int64_t b_stride, const void* beta,
    uint64_t c, int c_type, int ldc, int64_t c_stride, int batch, int compute, int algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, a_stride,
                                       b, b_type, ldb, b_stride, beta, c, c_type, ldc, c_stride, batch, compute, algorithm);
}

API BlasStatus cublasGemmEx(Handle* handle, int a_op, int b_op, int m, int n, int k,
    const void* alpha, uint64_t a, int a_type, int lda, uint64_t b, int b_type, int ldb, const void* beta,
    uint64_t c, int c_type, int ldc, int compute, int algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, a_op, b_op, m, n, k, alpha, a, a_type, lda, 0,
                                       b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}
