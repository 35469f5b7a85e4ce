// Devices, contexts and errors.
#include <cstdio>
#include <cstdlib>

#include "standin.h"

std::mutex standin::lock;
Context standin::contexts[DEVICES];

static thread_local std::vector<Context*> context_stack;
static int visible_devices;
static std::string loss_cause;

Context* standin::current() { return context_stack.empty() ? nullptr : context_stack.back(); }

void Context::lose(Result result, const std::string& cause) {
  if (lost) return;
  lost = result;
  loss_cause = cause;
}

static Result check_device(int device) {
  if (visible_devices == 0) return NOT_INITIALIZED;
  return device >= 0 && device < visible_devices ? SUCCESS : INVALID_DEVICE;
}

API Result cuInit(unsigned flags) {
  if (flags != 0) return INVALID_VALUE;
  // CUDA_VISIBLE_DEVICES counts up to the first entry that names no device.
  visible_devices = DEVICES;
  if (const char* list = getenv("CUDA_VISIBLE_DEVICES")) {
    for (visible_devices = 0; visible_devices < DEVICES && *list >= '0' && *list < '0' + DEVICES;) {
      visible_devices++;
      list += list[1] == ',' ? 2 : 1;
    }
  }
  return visible_devices ? SUCCESS : NO_DEVICE;
}

// GOTENSOR_STANDIN_DRIVER lets tests pose as another driver, such as 12040 for CUDA 12.4.
API Result cuDriverGetVersion(int* version) {
  const char* posed = getenv("GOTENSOR_STANDIN_DRIVER");
  *version = posed ? atoi(posed) : 13000;
  return SUCCESS;
}

API Result cuGetErrorName(Result result, const char** name) {
  switch (result) {
#define NAME(code) case code: *name = "CUDA_ERROR_" #code; return SUCCESS;
    NAME(INVALID_VALUE) NAME(OUT_OF_MEMORY) NAME(NOT_INITIALIZED) NAME(NO_DEVICE) NAME(INVALID_DEVICE)
    NAME(INVALID_IMAGE) NAME(INVALID_CONTEXT) NAME(NO_BINARY_FOR_GPU) NAME(INVALID_HANDLE) NAME(NOT_FOUND)
    NAME(NOT_READY) NAME(ILLEGAL_ADDRESS) NAME(MISALIGNED_ADDRESS) NAME(LAUNCH_FAILED) NAME(ILLEGAL_STATE)
    NAME(STREAM_CAPTURE_UNSUPPORTED) NAME(STREAM_CAPTURE_INVALIDATED)
    default: *name = nullptr; return INVALID_VALUE;
  }
}

API Result cuGetErrorString(Result result, const char** text) {
  *text = result >= ILLEGAL_ADDRESS && result <= LAUNCH_FAILED ? loss_cause.c_str() : "the stand-in refused the call";
  return SUCCESS;
}

API Result cuDeviceGetCount(int* count) {
  *count = visible_devices;
  return check_device(0);
}

API Result cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return check_device(ordinal);
}

API Result cuDeviceGetName(char* name, int length, int device) {
  snprintf(name, length, "gotensor host stand-in (not a GPU)");
  return check_device(device);
}

API Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  switch (attribute) {
    // With one multiprocessor, small tensors already outgrow a grid.
    case 16: *value = 1; break;
    case 39: *value = 2048; break;
    case 75: *value = ARCHITECTURE / 10; break;
    case 76: *value = ARCHITECTURE % 10; break;
    default: return INVALID_VALUE;
  }
  return check_device(device);
}

API Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
  *bytes = total_memory();
  return check_device(device);
}

API Result cuDevicePrimaryCtxRetain(Context** context, int device) {
  if (Result result = check_device(device)) return result;
  *context = &contexts[device];
  return SUCCESS;
}

API Result cuCtxPushCurrent_v2(Context* context) {
  if (context < contexts || context >= contexts + DEVICES) return INVALID_CONTEXT;
  context_stack.push_back(context);
  return SUCCESS;
}

API Result cuCtxPopCurrent_v2(Context** context) {
  if (!current()) return INVALID_CONTEXT;
  *context = current();
  context_stack.pop_back();
  return SUCCESS;
}
