// NVRTC, by way of the host's C++ compiler.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "standin.h"

enum CompilerResult { COMPILED = 0, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
  std::string source, log, image;
};

Scratch::Scratch() {
  const char* parent = getenv("TMPDIR");
  folder = std::string(parent && *parent ? parent : "/tmp") + "/gotensor-standin-XXXXXX";
  if (!mkdtemp(folder.data())) folder = "/nonexistent";
}

Scratch::~Scratch() {
  for (const std::string& path : files) unlink(path.c_str());
  rmdir(folder.c_str());
}

std::string Scratch::file(const char* name) { return files.emplace_back(folder + "/" + name); }

static std::string read_file(const std::string& path) {
  std::string contents;
  if (FILE* file = fopen(path.c_str(), "rb")) {
    char piece[4096];
    while (size_t count = fread(piece, 1, sizeof piece, file)) contents.append(piece, count);
    fclose(file);
  }
  return contents;
}

static std::string header_path(const char* name) {
  Dl_info self;
  dladdr((void*)&header_path, &self);
  std::string library = self.dli_fname;
  return library.substr(0, library.rfind('/') + 1) + name;
}

static bool run_compiler(const std::string& source, const std::string& library, const std::string& log) {
  std::string races = header_path("races.h"), builtins = header_path("builtins.h");
  // The shell only splits the compiler's command, which may have arguments of its own.
  const char* command[] = {
      "sh", "-c", "exec " HOST_COMPILER " \"$@\"", "sh", "-std=c++17", "-O0", "-pipe", "-shared", "-fPIC", "-nostdinc",
      "-nostdlib", "-fvisibility=hidden", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-ffp-contract=off",
      "-fwrapv", "-Wno-unknown-pragmas", "-include", races.c_str(), "-include", builtins.c_str(),
      source.c_str(), "-o", library.c_str(),
#ifdef FIND_RACES
      "-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0",
#endif
      "-lm", "-lc", "-lgcc", nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child;
  int status = posix_spawn(&child, "/bin/sh", &actions, nullptr, (char**)command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return false;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {}
  return status == 0;
}

API int nvrtcVersion(int* major, int* minor) {
  *major = 13;
  // The version is part of the kernel cache's key, which keeps empty images apart from real ones.
  *minor = counts_only() ? 99 : 0;
  return COMPILED;
}

API const char* nvrtcGetErrorString(int result) {
  return result == INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION" : "NVRTC_ERROR_COMPILATION";
}

API int nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return COMPILED;
}

API int nvrtcGetSupportedArchs(int* architectures) {
  architectures[0] = ARCHITECTURE;
  return COMPILED;
}

API int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
  *program = new Program{source};
  return COMPILED;
}

API int nvrtcDestroyProgram(Program** program) {
  delete *program;
  *program = nullptr;
  return COMPILED;
}

API int nvrtcCompileProgram(Program* program, int count, const char** options) {
  ImageHeader header;
  for (int i = 0; i < count; i++) sscanf(options[i], "--gpu-architecture=sm_%lu", &header.architecture);
  if (header.architecture == 0) return INVALID_OPTION;
  if (counts_only()) {
    program->image = std::string((char*)&header, sizeof header);
    return COMPILED;
  }

  Scratch scratch;
  std::string source = scratch.file("module.cpp"), library = scratch.file("module.so"), log = scratch.file("log");
  if (FILE* file = fopen(source.c_str(), "w")) {
    fputs(program->source.c_str(), file);
    fclose(file);
  }
  bool succeeded = run_compiler(source, library, log);
  program->log = read_file(log);
  std::string code = read_file(library);
  if (!succeeded || code.empty()) return COMPILATION;
  header.bytes = code.size();
  program->image = std::string((char*)&header, sizeof header) + code;
  return COMPILED;
}

API int nvrtcGetProgramLogSize(Program* program, size_t* bytes) {
  *bytes = program->log.size() + 1;
  return COMPILED;
}

API int nvrtcGetProgramLog(Program* program, char* log) {
  strcpy(log, program->log.c_str());
  return COMPILED;
}

API int nvrtcGetCUBINSize(Program* program, size_t* bytes) {
  *bytes = program->image.size();
  return COMPILED;
}

API int nvrtcGetCUBIN(Program* program, char* image) {
  program->image.copy(image, program->image.size());
  return COMPILED;
}
