"""Running a job's units on the calling thread and on a pool of helper threads.

The caller starts at once and helpers join as they wake, so a slow wake-up costs nothing but its own share.
"""

from libc.stdlib cimport free, malloc
from libc.string cimport memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from ..planning.arena cimport CACHE_LINE, align_to_cache_line, round_up
from ..task cimport Job


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    int pthread_create(pthread_t*, const void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_detach(pthread_t)
    int pthread_atfork(void*, void*, void (*)() noexcept nogil)
    int pthread_mutex_init(pthread_mutex_t*, const void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_trylock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, const void*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_signal(pthread_cond_t*)
    int sched_yield()

cdef extern from "<stdatomic.h>" nogil:
    ctypedef long atomic_long
    long atomic_load(atomic_long*)
    void atomic_store(atomic_long*, long)
    long atomic_fetch_add(atomic_long*, long)

cdef enum:
    MAX_THREADS = 256
    CYCLES_PER_THREAD = 100_000  # less work than this does not repay waking a helper
    UNITS_PER_THREAD = 12        # enough that threads finish close together
    STRIP_ROWS = 16              # chunks are whole strips
    LINGER_NANOSECONDS = 200_000  # a helper stays awake this long, for calls that come back to back


cdef struct Pool:
    pthread_mutex_t owner  # held by the one caller that the helpers serve
    pthread_mutex_t lock   # guards taking a slot
    pthread_cond_t wake
    Py_ssize_t helpers
    const Job* job
    atomic_long open_slots  # how many more helpers may join the job
    atomic_long working, next_unit


cdef Pool pool


cdef void reset() noexcept nogil:
    """Start with no helpers. A forked child has none, whatever its parent had."""
    memset(&pool, 0, sizeof(pool))
    pthread_mutex_init(&pool.owner, NULL)
    pthread_mutex_init(&pool.lock, NULL)
    pthread_cond_init(&pool.wake, NULL)


reset()
pthread_atfork(NULL, NULL, reset)


cdef bint run_units(const Job* job, atomic_long* next_unit) noexcept nogil:
    """Run units until none is left. Return False if there is no memory to start."""
    cdef char* block = <char*>malloc(job.scratch_bytes + CACHE_LINE)
    cdef Py_ssize_t unit, start
    if block == NULL:
        return False
    # Unused lanes are computed too, and stray bits in them could be subnormal numbers, which are slow.
    memset(block, 0, job.scratch_bytes + CACHE_LINE)
    cdef char* scratch = align_to_cache_line(block)
    while True:
        unit = atomic_fetch_add(next_unit, 1)
        start = unit // job.tiles * job.chunk_rows
        if start >= job.rows:
            break
        job.run(job, scratch, unit % job.tiles, start, min(start + job.chunk_rows, job.rows))
    free(block)
    return True


cdef long long nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1_000_000_000LL + now.tv_nsec


cdef void* helper_loop(void* _unused) noexcept nogil:
    cdef long long deadline
    while True:
        deadline = nanoseconds() + LINGER_NANOSECONDS
        while atomic_load(&pool.open_slots) == 0 and nanoseconds() < deadline:
            sched_yield()
        pthread_mutex_lock(&pool.lock)
        while atomic_load(&pool.open_slots) == 0:
            pthread_cond_wait(&pool.wake, &pool.lock)
        atomic_fetch_add(&pool.open_slots, -1)
        atomic_fetch_add(&pool.working, 1)
        pthread_mutex_unlock(&pool.lock)
        run_units(pool.job, &pool.next_unit)
        atomic_fetch_add(&pool.working, -1)


cdef void set_open_slots(Py_ssize_t open_slots) noexcept nogil:
    pthread_mutex_lock(&pool.lock)
    atomic_store(&pool.open_slots, open_slots)
    pthread_mutex_unlock(&pool.lock)
    for _ in range(open_slots):
        pthread_cond_signal(&pool.wake)


cdef bint run_job(Job* job, Py_ssize_t threads) noexcept nogil:
    """Run every unit, on at most `threads` threads. Return False if memory ran out."""
    cdef atomic_long next_unit = 0
    cdef pthread_t thread
    threads = <Py_ssize_t>min(<double>min(threads, MAX_THREADS), job.cycles / CYCLES_PER_THREAD)
    if threads < 2 or pthread_mutex_trylock(&pool.owner) != 0:
        return run_units(job, &next_unit)
    while pool.helpers < threads - 1 and pthread_create(&thread, NULL, helper_loop, NULL) == 0:
        pthread_detach(thread)
        pool.helpers += 1
    cdef Py_ssize_t own_rows = job.rows * job.tiles // threads + 1
    cdef Py_ssize_t fair_rows = max(own_rows // UNITS_PER_THREAD + 1, min(job.least_rows, own_rows))
    job.chunk_rows = min(job.chunk_rows, round_up(fair_rows, STRIP_ROWS))
    pool.job = job
    atomic_store(&pool.next_unit, 0)
    set_open_slots(threads - 1)
    cdef bint done = run_units(job, &pool.next_unit)
    set_open_slots(0)
    while atomic_load(&pool.working) != 0:
        sched_yield()
    pthread_mutex_unlock(&pool.owner)
    return done
