// Streams and events.
#include <chrono>
#include <memory>

#include "standin.h"

// A real launch queue is finite too.
constexpr uint64_t QUEUE_DEPTH = 1024;

Result Stream::enqueue(std::function<void()> work) {
  if (capture) {
    capture->work.push_back(std::move(work));
    return capture->invalidated ? STREAM_CAPTURE_INVALIDATED : SUCCESS;
  }
  if (queued - done == QUEUE_DEPTH) run_until(done + 1);
  queue.push_back(std::move(work));
  queued++;
  return SUCCESS;
}

void Stream::run_until(uint64_t position) {
  for (; done < position; done++) {
    std::function<void()> work = std::move(queue.front());
    queue.pop_front();
    if (!context->lost) work();
  }
}

Stream* standin::find_stream(Context* context, Stream* handle) {
  if (!handle) return &context->default_stream;
  return context->streams.count(handle) ? handle : nullptr;
}

// poll answers for the present, and then lets the work run so that a loop of queries ends.
static Result poll(Stream* stream, uint64_t position) {
  if (stream->done >= position) return SUCCESS;
  stream->run_until(position);
  return NOT_READY;
}

API Result cuCtxSynchronize() {
  ENTER;
  if (Result refusal = context->forbid_captures()) return refusal;
  context->default_stream.drain();
  for (Stream* stream : context->streams) stream->drain();
  return context->lost;
}

API Result cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  ENTER;
  *least = 0;
  *greatest = -5;
  return SUCCESS;
}

API Result cuStreamCreateWithPriority(Stream** stream, unsigned flags, int) {
  ENTER;
  // Only streams that ignore the default one are modelled.
  if (flags != 1) return INVALID_VALUE;
  context->streams.insert(*stream = new Stream{context});
  return SUCCESS;
}

API Result cuStreamQuery(Stream* stream) {
  ENTER;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (Result refusal = stream->forbid_capture()) return refusal;
  return poll(stream, stream->queued);
}

API Result cuStreamSynchronize(Stream* stream) {
  ENTER;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (Result refusal = stream->forbid_capture()) return refusal;
  stream->drain();
  return context->lost;
}

struct Event {
  using Clock = std::chrono::steady_clock;

  Context* context;
  bool timed;
  // The latest record, if there is one.
  Stream* stream = nullptr;
  uint64_t position = 0;
  std::shared_ptr<Clock::time_point> time;
};

static std::set<Event*> events;

API Result cuEventCreate(Event** event, unsigned flags) {
  ENTER;
  if (flags > 3) return INVALID_VALUE;
  events.insert(*event = new Event{context, !(flags & 2)});
  return SUCCESS;
}

API Result cuEventDestroy_v2(Event* event) {
  ENTER;
  if (!events.erase(event)) return INVALID_HANDLE;
  delete event;
  return SUCCESS;
}

API Result cuEventRecord(Event* event, Stream* stream) {
  ENTER;
  if (!(stream = find_stream(context, stream)) || !events.count(event) || event->context != context) return INVALID_HANDLE;
  // Graphs that fork into other streams are not modelled.
  if (Result refusal = stream->forbid_capture()) return refusal;
  event->time = std::make_shared<Event::Clock::time_point>();
  stream->enqueue([time = event->time] { *time = Event::Clock::now(); });
  event->stream = stream;
  event->position = stream->queued;
  return SUCCESS;
}

API Result cuEventQuery(Event* event) {
  ENTER;
  if (!events.count(event)) return INVALID_HANDLE;
  return event->stream ? poll(event->stream, event->position) : SUCCESS;
}

API Result cuEventSynchronize(Event* event) {
  ENTER;
  if (!events.count(event)) return INVALID_HANDLE;
  if (event->stream) event->stream->run_until(event->position);
  return context->lost;
}

API Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  ENTER;
  for (Event* event : {start, end}) {
    if (!events.count(event) || !event->timed || !event->stream || event->context != context) return INVALID_HANDLE;
    if (event->stream->done < event->position) return NOT_READY;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return SUCCESS;
}

API Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
  ENTER;
  if (!(stream = find_stream(context, stream)) || !events.count(event)) return INVALID_HANDLE;
  if (flags != 0) return INVALID_VALUE;
  if (Result refusal = stream->forbid_capture()) return refusal;
  if (event->stream) stream->enqueue([other = event->stream, position = event->position] { other->run_until(position); });
  return SUCCESS;
}
