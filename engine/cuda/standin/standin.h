// A stand-in for libcuda, NVRTC and cuBLAS that runs on the host, for tests. See docs/cuda-stand-in.md.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "runtime.h"

#define API extern "C" __attribute__((visibility("default")))

namespace standin {

// The values of CUresult.
enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  INVALID_HANDLE = 400,
  ILLEGAL_STATE = 401,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ILLEGAL_ADDRESS = 700,
  MISALIGNED_ADDRESS = 716,
  LAUNCH_FAILED = 719,
  STREAM_CAPTURE_UNSUPPORTED = 900,
  STREAM_CAPTURE_INVALIDATED = 901,
};

constexpr int DEVICES = 2;
constexpr int ARCHITECTURE = 90;

struct Context;

struct Graph {
  std::vector<std::function<void()>> work;
  bool invalidated = false;
};

// Work runs only when something waits for it, so that a missing wait gives a wrong result.
struct Stream {
  Context* context;
  std::deque<std::function<void()>> queue;
  uint64_t queued = 0, done = 0;
  // While this is set, work goes into it instead of the queue.
  Graph* capture = nullptr;

  Result enqueue(std::function<void()> work);
  // forbid_capture starts a call that is illegal during a capture, and ruins one.
  Result forbid_capture();
  void run_until(uint64_t position);
  void drain() { run_until(queued); }
};

struct Context {
  Stream default_stream{this};
  std::set<Stream*> streams;
  size_t used = 0;
  // After a kernel fails, every call fails, as on a GPU.
  Result lost = SUCCESS;

  void lose(Result result, const std::string& cause);
  Result forbid_captures();
};

// One lock serialises the driver and cuBLAS.
extern std::mutex lock;
extern Context contexts[DEVICES];

// current is the calling thread's context, or null.
Context* current();

// ENTER starts a call that needs a working context.
#define ENTER                                        \
  std::lock_guard<std::mutex> guard(standin::lock);  \
  Context* context = current();                      \
  if (!context) return INVALID_CONTEXT;              \
  if (context->lost) return context->lost

// find_stream checks a handle, and gives the default stream for null.
Stream* find_stream(Context* context, Stream* handle);

// host_view returns where a range of a context's memory really is, or null if there is no such range.
char* host_view(Context* context, uint64_t address, uint64_t bytes);

// operand_bytes adds up the device allocations that a kernel's parameters point into, each once.
uint64_t operand_bytes(const void* parameters, size_t bytes);

// count_launch notes work that runs: a kernel, a product or a copy.
void count_launch(const std::string& name, uint64_t bytes);
// counts_only is set when kernels, products and copies within a device are counted but not run.
bool counts_only();
inline size_t total_memory() { return size_t(counts_only() ? 64 : 4) << 30; }

// run_grid runs a kernel to its end.
void run_grid(Context* context, const std::string& name, const Entry& entry, unsigned blocks, unsigned threads,
              const void* parameters);
extern Runtime runtime;

// The race detector hears of the start of each kernel and block, and of the end of each barrier.
void watch_kernel();
void watch_block();
void watch_barrier();
// find_race notes an access of the running thread, and says what is wrong with it, or gives null.
const char* find_race(uint64_t address, uint64_t bytes, bool writes, bool shared);

// A "cubin" is this header and then a shared library.
struct ImageHeader {
  char magic[8] = "standin";
  uint64_t architecture = 0, bytes = 0;
};

// Scratch is a temporary folder.
struct Scratch {
  Scratch();
  ~Scratch();
  // file returns the path of a file that is removed with the folder.
  std::string file(const char* name);

  std::string folder;
  std::vector<std::string> files;
};

}  // namespace standin

using namespace standin;
