// Prints the most float32 operations that the machine does in a second with its widest fused
// multiply-add, and the bytes that it reads and writes in a second when it copies a block.
// Usage: machine BYTES, with OMP_NUM_THREADS set.
#include <immintrin.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Twelve sums hide the instruction's latency, and still fit in registers.
enum { SUMS = 12, ROUNDS = 1000000, TRIES = 200 };

#ifdef __AVX512F__
typedef __m512 vector;
#define VECTOR(operation) _mm512_##operation
#else
typedef __m256 vector;
#define VECTOR(operation) _mm256_##operation
#endif

static volatile float seed = 1, sink;

static double multiply_add(void) {
    double start = omp_get_wtime();
#pragma omp parallel
    {
        vector factor = VECTOR(set1_ps)(seed), sums[SUMS];
        for (int k = 0; k < SUMS; k++) sums[k] = VECTOR(set1_ps)(seed + k);
        for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
            for (int k = 0; k < SUMS; k++) sums[k] = VECTOR(fmadd_ps)(factor, factor, sums[k]);
        }
        for (int k = 0; k < SUMS; k++) sink = VECTOR(cvtss_f32)(sums[k]);
    }
    double lanes = sizeof(vector) / sizeof(float);
    return 2 * lanes * SUMS * ROUNDS * omp_get_max_threads() / (omp_get_wtime() - start);
}

static double copy(char *to, const char *from, size_t bytes) {
    double start = omp_get_wtime();
#pragma omp parallel
    {
        // memcpy may bypass the caches, and the kernels don't.
        size_t share = bytes / sizeof(vector) / omp_get_num_threads(), first = share * omp_get_thread_num();
        for (size_t i = first; i < first + share; i++) ((volatile vector *)to)[i] = ((const vector *)from)[i];
    }
    return 2.0 * bytes / (omp_get_wtime() - start);
}

int main(int count, char **arguments) {
    size_t bytes = count == 2 ? strtoul(arguments[1], NULL, 10) : 0;
    bytes -= bytes % sizeof(vector);
    char *from = aligned_alloc(sizeof(vector), bytes), *to = aligned_alloc(sizeof(vector), bytes);
    if (!bytes || !from || !to) return 1;
    memset(from, 1, bytes);
    double flops = 0, bandwidth = 0;
    for (int try = 0; try < TRIES; try++) {
        flops = __builtin_fmax(flops, multiply_add());
        bandwidth = __builtin_fmax(bandwidth, copy(to, from, bytes));
    }
    printf("%g %g\n", flops, bandwidth);
}
