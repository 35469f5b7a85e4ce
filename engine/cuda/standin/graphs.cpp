// Stream capture and graphs.
#include <memory>

#include "standin.h"

struct Executable {
  Context* context;
  std::shared_ptr<Graph> graph;
  // The latest launch, if there is one.
  Stream* stream = nullptr;
  uint64_t position = 0;
};

static std::set<Graph*> graphs;
static std::set<Executable*> executables;

Result Stream::forbid_capture() {
  if (!capture) return SUCCESS;
  capture->invalidated = true;
  return STREAM_CAPTURE_UNSUPPORTED;
}

Result Context::forbid_captures() {
  Result result = SUCCESS;
  for (Stream* stream : streams) {
    if (Result refusal = stream->forbid_capture()) result = refusal;
  }
  return result;
}

API Result cuStreamBeginCapture_v2(Stream* stream, int mode) {
  ENTER;
  if (!stream) return STREAM_CAPTURE_UNSUPPORTED;
  if (!find_stream(context, stream)) return INVALID_HANDLE;
  // Only the relaxed mode is modelled. The others tie a capture to its thread.
  if (mode != 2) return INVALID_VALUE;
  if (stream->capture) return ILLEGAL_STATE;
  stream->capture = new Graph;
  return SUCCESS;
}

API Result cuStreamEndCapture(Stream* stream, Graph** graph) {
  ENTER;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (!stream->capture) return ILLEGAL_STATE;
  std::unique_ptr<Graph> captured(stream->capture);
  *graph = stream->capture = nullptr;
  if (captured->invalidated) return STREAM_CAPTURE_INVALIDATED;
  graphs.insert(*graph = captured.release());
  return SUCCESS;
}

API Result cuGraphDestroy(Graph* graph) {
  ENTER;
  if (!graphs.erase(graph)) return INVALID_VALUE;
  delete graph;
  return SUCCESS;
}

API Result cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, unsigned long long flags) {
  ENTER;
  if (!graphs.count(graph) || flags != 0) return INVALID_VALUE;
  executables.insert(*executable = new Executable{context, std::make_shared<Graph>(*graph)});
  return SUCCESS;
}

API Result cuGraphExecDestroy(Executable* executable) {
  ENTER;
  if (!executables.erase(executable)) return INVALID_VALUE;
  delete executable;
  return SUCCESS;
}

API Result cuGraphLaunch(Executable* executable, Stream* stream) {
  ENTER;
  if (!executables.count(executable) || executable->context != context) return INVALID_VALUE;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (Result refusal = stream->forbid_capture()) return refusal;
  stream->enqueue([stream, earlier = *executable] {
    if (earlier.stream && earlier.stream != stream) earlier.stream->run_until(earlier.position);
    for (const std::function<void()>& work : earlier.graph->work) {
      if (!stream->context->lost) work();
    }
  });
  executable->stream = stream;
  executable->position = stream->queued;
  return SUCCESS;
}
