/* C++ and Rust symbols, through libiberty. A name comes from a result, and a made-up one can take
 * any amount of memory, stack or time, so each of the three is bounded here. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "data/context/names.h"
#include "model/profile/builder.h"
#include "model/text/spelling.h"

/* Declared here, since each system has the header in another place, and conda has none. These forms
 * keep their state on the stack, and so can be abandoned. */
typedef void piece_taker(const char *piece, size_t size, void *context);
int cplus_demangle_v3_callback(const char *name, int options, piece_taker *take, void *context);
/* Missing before binutils 2.35 and GCC 10. The Makefile has it linked where it exists. */
__attribute__((weak)) int rust_demangle_callback(const char *name, int options, piece_taker *take,
                                                 void *context);

enum {
    WITH_PARAMETERS = 1 << 0,
    /* Otherwise libiberty spares the stack by refusing every C++ name of over 1,024 characters. */
    OF_ANY_LENGTH = 1 << 18,

    SYMBOL_LENGTH_LIMIT = 64 * 1024,
    /* Work doubles with every five characters at worst, so one this short needs no timer. */
    HARMLESS_LENGTH = 64,
    /* Of CPU time: thirty times what it takes to write the longest name that is kept. */
    PATIENCE_NS = 100 * 1000 * 1000,
    LATE_NAME_LIMIT = 10,

    /* libiberty's tables take 72 bytes a character, and its parser a frame for each at worst. */
    STACK_PER_CHARACTER = 512,
    /* It also keeps 16 bytes for each template and reference, and may count both twice. */
    STACK_PER_PAIR = 64,
    STACK_TO_PRINT = 2 * 1024 * 1024,
    STACK_AT_HAND = 1024 * 1024,
    STACK_LIMIT = 256 * 1024 * 1024,
};

struct attempt {
    const char *symbol;
    bool may_take_long;
    struct text text;
    bool is_done;
    volatile sig_atomic_t can_be_left; /* not while the text grows */
    volatile sig_atomic_t is_late;
    sigjmp_buf way_out;
};

/* A name can refer twice to its own last part, over and over: 300 bytes then give gigabytes. */
static void take_piece(const char *piece, size_t size, void *context)
{
    struct attempt *attempt = context;
    attempt->can_be_left = false;
    if (attempt->text.length + size > NAME_LENGTH_LIMIT)
        siglongjmp(attempt->way_out, 1);
    text_add_bytes(&attempt->text, piece, size);
    attempt->can_be_left = true;
}

static void leave_late(int number, siginfo_t *details, void *context)
{
    (void)number;
    (void)context;
    struct attempt *attempt = details->si_code == SI_TIMER ? details->si_value.sival_ptr : NULL;
    if (attempt && attempt->can_be_left) {
        attempt->can_be_left = false;
        attempt->is_late = true;
        siglongjmp(attempt->way_out, 1);
    }
}

static void run_library(struct attempt *attempt)
{
    if (sigsetjmp(attempt->way_out, false))
        return;
    attempt->can_be_left = true;
    /* Rust's older form is also a C++ name, which would keep its escapes and its hash. */
    attempt->is_done = (rust_demangle_callback &&
                        rust_demangle_callback(attempt->symbol, 0, take_piece, attempt)) ||
                       cplus_demangle_v3_callback(attempt->symbol, WITH_PARAMETERS | OF_ANY_LENGTH,
                                                  take_piece, attempt);
    attempt->can_be_left = false;
}

/* The same tricks also work in parts of a name that print nothing, which only a timer can end. */
static void *run_timed(void *context)
{
    struct attempt *attempt = context;
    const struct sigaction action = {.sa_sigaction = leave_late,
                                     .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGVTALRM,
                             .sigev_value.sival_ptr = attempt};
    const struct itimerspec patience = {{0, PATIENCE_NS / 10}, {0, PATIENCE_NS}};
    timer_t timer = NULL;
    bool has_timer = false;
    if (attempt->may_take_long) {
        event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
        has_timer = sigaction(SIGVTALRM, &action, NULL) == 0 &&
                    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0;
    }
    if (has_timer)
        timer_settime(timer, 0, &patience, NULL);
    run_library(attempt);
    if (has_timer)
        timer_delete(timer);
    return NULL;
}

static size_t stack_needed(const char *symbol)
{
    size_t length = 0;
    size_t templates = 0;
    size_t references = 0;
    for (const char *at = symbol; *at; at++, length++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return STACK_PER_CHARACTER * length + STACK_PER_PAIR * templates * references;
}

static void run_with_stack(struct attempt *attempt, size_t size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    if (size <= STACK_AT_HAND) {
        run_timed(attempt);
    } else if (size <= STACK_LIMIT && pthread_attr_init(&attributes) == 0) {
        if (pthread_attr_setstacksize(&attributes, size + STACK_TO_PRINT) == 0 &&
            pthread_create(&thread, &attributes, run_timed, attempt) == 0)
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
}

/* NULL if it cannot be done. */
static const char *try_demangle(struct profile *profile, const char *symbol)
{
    const size_t length = strlen(symbol);
    struct attempt attempt = {symbol, length > HARMLESS_LENGTH || symbol[1] == 'R'};
    if (length <= SYMBOL_LENGTH_LIMIT &&
        !(attempt.may_take_long && profile->index.late_names >= LATE_NAME_LIMIT))
        run_with_stack(&attempt, stack_needed(symbol));
    profile->index.late_names += attempt.is_late != 0;
    const char *name = attempt.is_done ? profile_intern(profile, attempt.text.bytes) : NULL;
    text_free(&attempt.text);
    return name;
}

static const char *demangle_anew(struct profile *profile, const char *name)
{
    const char *plain = try_demangle(profile, name);
    /* libiberty knows a compiler's suffix only in lower case, and Intel's has capitals. */
    const char *suffix = plain ? NULL : strstr(name, ".DIR.OMP.");
    if (suffix)
        plain = try_demangle(profile, profile_intern_bytes(profile, name, (size_t)(suffix - name)));
    if (suffix && plain)
        return profile_printf(profile, "%s [clone %s]", plain, suffix);
    return plain ? plain : profile_intern(profile, name);
}

/* A template's name can take a millisecond, and every rank has the same. */
const char *demangle(struct profile *profile, const char *name)
{
    if (!symbol_is_mangled(name))
        return profile_intern(profile, name);
    struct builder_index *index = &profile->index;
    uint32_t *row = bytes_map_slot(&index->plain_name_rows, name, strlen(name));
    if (!*row) {
        const char *plain = demangle_anew(profile, name);
        *row = VEC_PUSH(&index->plain_names, plain) + 1;
    }
    return index->plain_names.at[*row - 1];
}
