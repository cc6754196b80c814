#include "support/shield.h"

#include "support/numbers.h"

#include <errno.h>

void shield_raise(struct shield *shield)
{
    shield->error_number = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield->cancel_state);
    fegetenv(&shield->floating_point);
    fesetenv(FE_DFL_ENV);
}

void shield_lower(const struct shield *shield)
{
    fesetenv(&shield->floating_point);
    pthread_setcancelstate(shield->cancel_state, NULL);
    errno = shield->error_number;
}

sigset_t signals_block(void)
{
    static const int raised_by_faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(raised_by_faults); i++)
        sigdelset(&blocked, raised_by_faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    return previous;
}

void signals_restore(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

bool thread_start(const char *name, void *(*run)(void *), void *argument)
{
    sigset_t mask = signals_block();
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    signals_restore(&mask);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}
