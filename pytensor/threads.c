// Makes the threads that Go starts small while the process's memory is limited. Each would otherwise take
// an 8 MiB stack and a 64 MiB malloc arena out of the runtime's reserve, and end the process when that is gone.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

// Goroutines have stacks of their own, so a thread's holds only the scheduler and short C calls.
enum { LIMITED_STACK_BYTES = 256 << 10, GLIBC_ARENAS_PER_CORE = 8 };

static int is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void ration_arenas(void) {
#ifdef __GLIBC__
    if (is_limited(RLIMIT_AS)) {
        mallopt(M_ARENA_MAX, 1);
    } else {
        // glibc settles on its maximum for good after M_ARENA_TEST arenas, and a limit may come later.
        mallopt(M_ARENA_TEST, GLIBC_ARENAS_PER_CORE * sysconf(_SC_NPROCESSORS_ONLN));
    }
#endif
}

// glibc takes the process's thread-local variables out of each stack, and only this function of its own
// says how much that is. It is looked up at run time, since it has no public version.
static size_t stack_overhead(const pthread_attr_t *attributes) {
    size_t (*least_stack)(const pthread_attr_t *) = dlsym(RTLD_DEFAULT, "__pthread_get_minstack");
    return least_stack ? least_stack(attributes) : 0;
}

int __real_pthread_attr_init(pthread_attr_t *attributes);

// The linker sends this library's calls here. Go makes one before it starts each thread.
__attribute__((visibility("hidden"))) int __wrap_pthread_attr_init(pthread_attr_t *attributes) {
    // The first call comes while the library loads, before any other thread can make one.
    static size_t overhead;
    int status = __real_pthread_attr_init(attributes);
    if (status != 0) return status;
    if (overhead == 0) overhead = stack_overhead(attributes);
    ration_arenas();
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) return 0;
    return pthread_attr_setstacksize(attributes, LIMITED_STACK_BYTES + overhead);
}
