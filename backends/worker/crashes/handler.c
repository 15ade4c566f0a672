/* Notes where a worker crashed, in memory that the run reads afterwards.
 *
 * Python cannot run in a signal handler. This is a plain library that uses nothing of Python's, so a worker
 * under any interpreter can load it. record.py declares the same struct. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum access { UNKNOWN, READ, WRITE, EXECUTE };

typedef struct {
    int32_t pid, is_complete;
    int32_t has_address, is_refused, access;
    uint64_t address, stack;
    uint64_t offset; /* of the instruction in `file` */
    char file[1024], symbol[1024];
} crash_record;

static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
/* A crash in memcpy or abort is their caller's. */
static const char *const RUNTIMES[] = {"libc.",   "libc-",    "libm.",       "libpthread", "libstdc++", "libc++",
                                       "libgcc_", "libasan.", "libclang_rt", "libubsan.",  "libsystem_"};
static crash_record *record;
static struct sigaction earlier[NSIG];

/* Notes the stack pointer and the kind of access, and returns the address of the instruction. */
static uintptr_t read_context(const ucontext_t *context) {
#if defined(__linux__) && defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    const int page_fault = 14, write_bit = 2, fetch_bit = 16;
    if (registers[REG_TRAPNO] == page_fault)
        record->access = registers[REG_ERR] & fetch_bit ? EXECUTE : registers[REG_ERR] & write_bit ? WRITE : READ;
    record->stack = registers[REG_RSP];
    return registers[REG_RIP];
#elif defined(__linux__) && defined(__aarch64__)
    /* The syndrome register is in one of a list of blocks, each of which starts with its tag and size. */
    const uint32_t *block = (const uint32_t *)context->uc_mcontext.__reserved;
    const uint32_t syndrome_tag = 0x45535201, data_abort = 0x24, write_bit = 1 << 6;
    for (; block[0] && block[1]; block += block[1] / sizeof *block)
        if (block[0] == syndrome_tag && block[2] >> 26 == data_abort)
            record->access = block[2] & write_bit ? WRITE : READ;
    record->stack = context->uc_mcontext.sp;
    return context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

/* Notes the code at this address, unless it is a runtime's. Returns whether the search is over. */
static int note_code(uintptr_t address) {
    Dl_info found;
    if (!dladdr((void *)address, &found) || !found.dli_fname) return 1;
    const char *slash = strrchr(found.dli_fname, '/'), *name = slash ? slash + 1 : found.dli_fname;
    for (size_t i = 0; i < sizeof RUNTIMES / sizeof *RUNTIMES; i++)
        if (!strncmp(name, RUNTIMES[i], strlen(RUNTIMES[i]))) return 0;
    strncpy(record->file, found.dli_fname, sizeof record->file - 1);
    strncpy(record->symbol, found.dli_sname ? found.dli_sname : "", sizeof record->symbol - 1);
    record->offset = address - (uintptr_t)found.dli_fbase;
    return 1;
}

/* The frames up to the crashed one are the handler's own. `crashed` is cleared once that has been passed. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *crashed) {
    uintptr_t *awaited = crashed, address = _Unwind_GetIP(frame);
    if (*awaited) {
        if (address == *awaited) *awaited = 0;
        return _URC_NO_REASON;
    }
    return note_code(address - 1) ? _URC_END_OF_STACK : _URC_NO_REASON; /* it returns to after the call */
}

static void note_crash(int number, const siginfo_t *info, const ucontext_t *context) {
    record->is_complete = record->access = record->file[0] = 0;
    const int is_access = (number == SIGSEGV || number == SIGBUS) && info->si_code > 0;
#ifdef SI_KERNEL
    record->is_refused = is_access && info->si_code == SI_KERNEL; /* the processor names no address */
#endif
    record->has_address = is_access && !record->is_refused;
    record->address = (uintptr_t)info->si_addr;
    uintptr_t instruction = read_context(context);
    if (instruction && !note_code(instruction)) _Unwind_Backtrace(visit_frame, &instruction);
    __atomic_store_n(&record->is_complete, 1, __ATOMIC_SEQ_CST);
}

static void handle(int number, siginfo_t *info, void *context) {
    const int32_t pid = getpid();
    if (__atomic_exchange_n(&record->pid, pid, __ATOMIC_SEQ_CST) != pid) note_crash(number, info, context);
    /* Another thread that crashed first is given a second to finish. */
    for (int i = 0; i < 1000 && !__atomic_load_n(&record->is_complete, __ATOMIC_SEQ_CST); i++) usleep(1000);
    /* The earlier handler gets the signal next: a fault comes again by itself, and any other is sent again. */
    sigaction(number, &earlier[number], NULL);
    if (info->si_code <= 0 || number == SIGABRT || number == SIGTRAP) raise(number);
}

void record_crashes_in(crash_record *memory) {
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    record = memory;
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++)
        sigaction(SIGNALS[i], &action, &earlier[SIGNALS[i]]);
}
