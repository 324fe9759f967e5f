#include "driver/cpu/threads.h"

#include "base/arithmetic.h"
#include "base/os.h"
#include "base/os_cpu.h"
#include "base/os_memory.h"
#include "base/settings.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>

/* A worker that has just finished watches for the next job this long before it sleeps, because a
 * network's layers follow each other faster than a sleeping thread wakes. */
static const double WATCH_SECONDS = 200e-6;

/* Scratch memory is followed by addresses that fault, so that an overrun cannot pass unseen. */
enum { MOST_SHARES = 64, RESERVED_BYTES = AW_CPU_SCRATCH_BYTES + AW_OS_HUGE_PAGE };

/* Neighbouring tasks, for one thread to start on. They tend to have memory in common. */
typedef struct share {
    alignas(64) _Atomic int64_t next;
    int64_t end;
} share;

typedef struct job {
    aw_task_fn task;
    const void *arguments;
    int32_t share_count;
    share shares[MOST_SHARES];
    _Atomic int32_t helpers; /* workers inside the job */
    int32_t seats;           /* threads that may take part, the caller's first */
} job;

static struct {
    aw_mutex lock;
    pthread_cond_t posted;
    job *open; /* the latest job; earlier callers carry on with the workers that they have */
    _Atomic uint32_t posts;
    int32_t workers;
    _Atomic int32_t seated;
    aw_parallel_for host_for;
    void *host;
    int32_t host_threads;
} pool = {.lock = AW_MUTEX_INIT, .posted = PTHREAD_COND_INITIALIZER};

static aw_once started = AW_ONCE_INIT;
static pthread_key_t scratch_key;
static int32_t cores;

/* The child of a fork has none of the workers. */
static void forget_workers(void) {
    pool.lock = (aw_mutex)AW_MUTEX_INIT;
    pool.posted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool.open = NULL;
    pool.workers = 0;
    pool.seated = 0;
}

static void free_scratch(void *scratch) {
    aw_os_unreserve(scratch, RESERVED_BYTES);
}

static void start(void) {
    cores = aw_os_cores();
    pthread_key_create(&scratch_key, free_scratch);
    pthread_atfork(NULL, NULL, forget_workers);
}

/* In huge pages, which spread evenly over the sets of a cache that is indexed by physical address.
 */
static void *own_scratch(void) {
    void *scratch = pthread_getspecific(scratch_key);
    if (scratch || aw_os_reserve(RESERVED_BYTES, AW_OS_HUGE_PAGE, &scratch) != AW_OK)
        return scratch;
    if (aw_os_commit(scratch, AW_CPU_SCRATCH_BYTES) != AW_OK ||
        pthread_setspecific(scratch_key, scratch)) {
        free_scratch(scratch);
        return NULL;
    }
    return scratch;
}

/* A thread that has finished its share helps with the others, so that one which is late, or cannot
 * get scratch memory, holds nothing up. */
static void take_tasks(void *context, int32_t seat) {
    job *work = context;
    void *scratch = own_scratch();
    for (int32_t turn = 0; scratch && turn < work->share_count; turn++) {
        share *tasks = &work->shares[(seat + turn) % work->share_count];
        for (int64_t i; tasks->next < tasks->end && (i = tasks->next++) < tasks->end;)
            work->task(work->arguments, i, scratch);
    }
}

static job *wait_for_job(uint32_t *seen, int32_t seat) {
    double deadline = aw_os_seconds() + WATCH_SECONDS;
    while (pool.posts == *seen && aw_os_seconds() < deadline)
        sched_yield();
    aw_lock(&pool.lock);
    while (pool.posts == *seen)
        pthread_cond_wait(&pool.posted, &pool.lock);
    *seen = pool.posts;
    job *work = pool.open && seat < pool.open->seats ? pool.open : NULL;
    if (work)
        work->helpers++;
    aw_unlock(&pool.lock);
    return work;
}

/* A worker keeps its seat, so from step to step it gets the same part of a tensor. */
static void *worker(void *unused) {
    int32_t seat = ++pool.seated;
    for (uint32_t seen = 0;;) {
        job *work = wait_for_job(&seen, seat);
        if (work) {
            take_tasks(work, seat);
            work->helpers--;
        }
    }
    return unused;
}

/* Under the lock. Where the system refuses a thread, the job runs on fewer. */
static void hire_workers(int32_t wanted) {
    sigset_t all, before; /* the host's signals are for the host's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.workers < wanted && !pthread_create(&thread, NULL, worker, NULL);) {
        pthread_detach(thread);
        pool.workers++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void run_with_workers(job *work, int32_t threads) {
    aw_lock(&pool.lock);
    work->seats = threads;
    if (pool.workers < threads - 1)
        hire_workers(threads - 1);
    pool.open = work;
    pool.posts++;
    aw_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.posted);

    take_tasks(work, 0);

    aw_lock(&pool.lock);
    if (pool.open == work)
        pool.open = NULL;
    aw_unlock(&pool.lock);
    while (work->helpers)
        sched_yield();
}

aw_status aw_threads_count(int32_t *threads) {
    aw_call_once(&started, start);
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    aw_lock(&pool.lock);
    *threads = pool.host_for ? pool.host_threads : settings.threads ? settings.threads : cores;
    aw_unlock(&pool.lock);
    return AW_OK;
}

aw_status aw_threads_run(aw_task_fn task, const void *arguments, int64_t count) {
    int32_t threads = 1;
    AW_TRY(aw_threads_count(&threads));
    threads = (int32_t)aw_min(threads, count);
    if (!own_scratch())
        return AW_FAIL(AW_OUT_OF_MEMORY, "out of host memory for a thread's scratch buffer");
    aw_lock(&pool.lock);
    aw_parallel_for host_for = pool.host_for;
    void *host = pool.host;
    aw_unlock(&pool.lock);

    job work = {task, arguments, (int32_t)aw_min(threads, MOST_SHARES)};
    for (int32_t i = 0; i < work.share_count; i++) {
        atomic_init(&work.shares[i].next, count * i / work.share_count);
        work.shares[i].end = count * (i + 1) / work.share_count;
    }
    if (threads > 1 && host_for)
        host_for(host, threads, take_tasks, &work);
    else if (threads > 1)
        run_with_workers(&work, threads);
    take_tasks(&work, 0);
    return AW_OK;
}

aw_status aw_cpu_use_threads(aw_parallel_for parallel_for, void *host, int32_t threads) {
    if (parallel_for && threads < 1)
        return AW_FAIL(AW_INVALID, "threads is %d; it must be at least 1", threads);
    aw_lock(&pool.lock);
    pool.host_for = parallel_for;
    pool.host = host;
    pool.host_threads = threads;
    aw_unlock(&pool.lock);
    return AW_OK;
}
