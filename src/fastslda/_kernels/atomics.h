/* What threads need to share a task without the GIL. */
#ifndef FASTSLDA_ATOMICS_H
#define FASTSLDA_ATOMICS_H

#include <stdint.h>

/* offer_core lets any other thread that is ready run on this core. */
#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define offer_core SwitchToThread
#else
#include <sched.h>
#define offer_core sched_yield
#endif

/* Each of these returns the value that it found. */
static inline intptr_t fetch_and_add(intptr_t *place, intptr_t n) {
    return __atomic_fetch_add(place, n, __ATOMIC_RELAXED);
}
static inline intptr_t exchange(intptr_t *place, intptr_t value) {
    return __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL);
}
static inline intptr_t exchange_if(intptr_t *place, intptr_t expected, intptr_t value) {
    __atomic_compare_exchange_n(place, &expected, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return expected;
}

#endif
