// Loading modules and launching their kernels.
#include <dlfcn.h>

#include <cstdio>

#include "standin.h"

struct Module {
  Context* context;
  void* library;
};

struct Kernel {
  Context* context;
  std::string name;
  const Entry* entry;
};

static std::set<Module*> modules;
static std::set<Kernel*> kernels;

API Result cuModuleLoadData(Module** module, const char* image) {
  ENTER;
  ImageHeader header;
  if (memcmp(image, header.magic, sizeof header.magic) != 0) return INVALID_IMAGE;
  memcpy(&header, image, sizeof header);
  if (header.architecture != ARCHITECTURE) return NO_BINARY_FOR_GPU;
  if (counts_only()) {
    modules.insert(*module = new Module{context, nullptr});
    return SUCCESS;
  }

  Scratch scratch;
  // The loader takes a path that it has seen for the library that it loaded then.
  std::string path = scratch.file((std::to_string(modules.size()) + ".so").c_str());
  if (FILE* file = fopen(path.c_str(), "wb")) {
    fwrite(image + sizeof header, 1, header.bytes, file);
    fclose(file);
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) return INVALID_IMAGE;
  *(Runtime**)dlsym(library, "standin_runtime") = &runtime;
  modules.insert(*module = new Module{context, library});
  return SUCCESS;
}

API Result cuModuleGetFunction(Kernel** kernel, Module* module, const char* name) {
  ENTER;
  if (!modules.count(module) || module->context != context) return INVALID_HANDLE;
  static const Entry uncompiled = {0, 1024, nullptr};
  auto entry = counts_only() ? &uncompiled : (const Entry*)dlsym(module->library, (std::string(name) + "_entry").c_str());
  if (!entry) return NOT_FOUND;
  kernels.insert(*kernel = new Kernel{context, name, entry});
  return SUCCESS;
}

// Only what gotensor uses is modelled: one dimension, static shared memory, parameters in a buffer.
API Result cuLaunchKernel(Kernel* kernel, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream* stream,
                          void** parameters, void** extra) {
  ENTER;
  if (!kernels.count(kernel) || kernel->context != context) return INVALID_HANDLE;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > kernel->entry->max_threads) return INVALID_VALUE;
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || shared_bytes != 0) return INVALID_VALUE;
  if (parameters || !extra || extra[0] != (void*)1 || extra[2] != (void*)2 || extra[4]) return INVALID_VALUE;
  size_t bytes = *(size_t*)extra[3];
  if ((bytes != kernel->entry->parameter_bytes && !counts_only()) || bytes > 4096) return INVALID_VALUE;
  uint64_t moved = operand_bytes(extra[1], bytes);
  return stream->enqueue([=, copy = std::vector<char>((char*)extra[1], (char*)extra[1] + bytes)] {
    count_launch(kernel->name, moved);
    if (!counts_only()) run_grid(context, kernel->name, *kernel->entry, blocks, threads, copy.data());
  });
}
