/* What differs between compilers: atomics, waiting, prefetching, vectors and inlining.
 *
 * Every compiler for Windows takes the branch that MSVC needs, so that any of them checks it. */
#ifndef CSBOOST_PLATFORM_H
#define CSBOOST_PLATFORM_H

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <intrin.h>
#ifdef _M_X64
/* Every store is interlocked, so a plain load is in order, and spares waiting threads a write. */
static inline long cs_load(const volatile long *at) {
    long value = *at;
    _ReadWriteBarrier();
    return value;
}
#else
#define cs_load(p) InterlockedOr(p, 0)
#endif
#define cs_swap(p, v) InterlockedExchange(p, v)
#define cs_add(p, v) InterlockedExchangeAdd(p, v)
#define cs_replace(p, old, v) (InterlockedCompareExchange(p, v, old) == (old))
#define cs_yield() SwitchToThread()
#define cs_pause() YieldProcessor()
#define cs_prefetch(p) PreFetchCacheLine(PF_TEMPORAL_LEVEL_1, p)
#define cs_prefetch_far(p) PreFetchCacheLine(PF_TEMPORAL_LEVEL_2, p)

#else

#include <sched.h>
#define cs_load(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define cs_swap(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define cs_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define cs_replace(p, old, v) __sync_bool_compare_and_swap(p, old, v)
#define cs_yield() sched_yield()
#if defined(__x86_64__)
#define cs_pause() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define cs_pause() __asm__ __volatile__("isb")
#else
#define cs_pause() ((void)0)
#endif
#define cs_prefetch(p) __builtin_prefetch(p)
#define cs_prefetch_far(p) __builtin_prefetch(p, 0, 2) /* not into the first-level cache */

#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define CS_HAS_VECTOR_TYPES
#endif

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#define CS_MAY_HAVE_AVX2
#define CS_AVX2 __attribute__((target("avx2")))
#define cs_has_avx2() __builtin_cpu_supports("avx2")
#else
#define CS_AVX2
#define cs_has_avx2() 0
#endif

/* For loops of scattered loads, which vectors would only slow. Never call one from AVX2 code: GCC
 * then leaves the registers' upper halves in use, and each load waits for the last. */
#if defined(__GNUC__) && !defined(__clang__)
#define CS_SCALAR static __attribute__((noinline, optimize("no-tree-vectorize")))
#else
#define CS_SCALAR static
#endif

/* `a < b ? a : b`, which compilers like to turn into a branch when b is a constant. */
#if defined(__x86_64__) && !defined(_WIN32)
#include <emmintrin.h>
#define cs_min(a, b) _mm_cvtsd_f64(_mm_min_sd(_mm_set_sd(a), _mm_set_sd(b)))
#else
#define cs_min(a, b) ((a) < (b) ? (a) : (double)(b))
#endif

#ifdef _MSC_VER
#define CS_INLINE static __forceinline
#define CS_ALIGNED __declspec(align(64))
#define CS_UNROLL
#else
#define CS_INLINE static inline __attribute__((always_inline))
#define CS_ALIGNED __attribute__((aligned(64)))
#define CS_UNROLL _Pragma("GCC unroll 32")
#endif
#define CS_RESTRICT __restrict

/* Compiles `name_body` for both instruction sets. `name` takes first whether to use AVX2. */
#define CS_UNWRAP(...) __VA_ARGS__
#define CS_TWICE(name, parameters, arguments)                                    \
    CS_AVX2 static inline void name##_avx2 parameters { name##_body arguments; } \
    static inline void name##_baseline parameters { name##_body arguments; }     \
    static inline void name(int avx2, CS_UNWRAP parameters) {                    \
        (avx2 ? name##_avx2 : name##_baseline) arguments;                        \
    }

#endif
