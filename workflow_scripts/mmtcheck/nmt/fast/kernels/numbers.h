// Tensors hold `real`, which is float or bfloat16. All arithmetic is in float.

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
#define LANES 16
#elif defined __AVX__
#define LANES 8
#else
#define LANES 4
#endif
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define AT(place) (*(vector *)(place))
#define EACH_LANE _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)

// Without this, GCC would read the vector from memory again for each multiplication, which halves a product's rate.
static inline vector in_register(vector value) {
#ifdef __AVX__
    __asm__("" : "+v"(value));
#endif
    return value;
}

typedef union { float value; uint32_t bits; } word;

#ifdef BFLOAT16
typedef uint16_t real;
static inline float load(real x) { return (word){.bits = (uint32_t)x << 16}.value; }
static inline real store(float x) {
    uint32_t bits = (word){x}.bits;
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;  // to the nearest, and ties to even
}
#else
typedef float real;
static inline float load(real x) { return x; }
static inline real store(float x) { return x; }
#endif

#define ROUNDER 12582912.f  // 1.5 * 2^23: adding it leaves a whole number in the low bits

// e^x for x <= 0, to float's precision. Unlike expf, it lets the compiler vectorise a loop.
static inline float exp_negative(float x) {
    float shifted = x * 1.44269504f + ROUNDER, whole = shifted - ROUNDER;
    float r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
    float series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    float power = (word){.bits = ((word){shifted}.bits + 127) << 23}.value;
    return x < -80 ? 0 : series * power;
}
