/* What differs between compilers: atomics, waiting, prefetching and inlining. */
#ifndef CSBOOST_PLATFORM_H
#define CSBOOST_PLATFORM_H

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>
#define cs_yield() SwitchToThread()
#else
#include <sched.h>
#define cs_yield() sched_yield()
#endif

#if defined(__GNUC__) || defined(__clang__)
#define cs_load(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define cs_swap(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define cs_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define cs_replace(p, old, v) __sync_bool_compare_and_swap(p, old, v)
#define cs_prefetch(p) __builtin_prefetch(p)
#define cs_prefetch_far(p) __builtin_prefetch(p, 0, 2) /* not into the first-level cache */
#define CS_INLINE static inline __attribute__((always_inline))
#if defined(__x86_64__)
#define cs_pause() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define cs_pause() __asm__ __volatile__("isb")
#else
#define cs_pause() ((void)0)
#endif
#else
#define cs_load(p) InterlockedOr(p, 0)
#define cs_swap(p, v) InterlockedExchange(p, v)
#define cs_add(p, v) InterlockedExchangeAdd(p, v)
#define cs_replace(p, old, v) (InterlockedCompareExchange(p, v, old) == (old))
#define cs_prefetch(p) PreFetchCacheLine(PF_TEMPORAL_LEVEL_1, p)
#define cs_prefetch_far(p) cs_prefetch(p)
#define CS_INLINE static __forceinline
#define cs_pause() YieldProcessor()
#endif

#endif
