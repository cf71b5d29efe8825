// LayerNorm(states + dropout(update)) in one pass. The dropout mask is a hash, so it is never stored.

#include "numbers.h"

enum { BLOCKS = 32 };  // Gradients are summed in fixed blocks, so that threads do not change the result.

static inline float kept(uint32_t place, uint32_t seed, uint32_t threshold, float scale) {
    uint32_t x = place * 0x9e3779b1u + seed;  // then MurmurHash3's finaliser
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return (x ^ x >> 16) >= threshold ? scale : 0;
}

// `normalised` and `inverse_sd` are for the backward pass, and may be null.
void norm_forward(const real *states, const real *update, const float *weight, const float *bias, real *out,
                  real *normalised, float *inverse_sd, long rows, long seed, double rate, double epsilon, long threads) {
    uint32_t threshold = rate * 0x1p32;
    float scale = 1 / (1 - rate);
#pragma omp parallel for num_threads(threads)
    for (long row = 0; row < rows; row++) {
        long at = row * WIDTH;
        float x[WIDTH], sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < WIDTH; i++)
            sum += x[i] = load(states[at + i]) + load(update[at + i]) * kept((uint32_t)at + i, seed, threshold, scale);
        float mean = sum / WIDTH;
#pragma omp simd reduction(+ : squares)
        for (int i = 0; i < WIDTH; i++) squares += (x[i] - mean) * (x[i] - mean);
        float factor = 1 / sqrtf(squares / WIDTH + (float)epsilon);
#pragma omp simd
        for (int i = 0; i < WIDTH; i++) out[at + i] = store((x[i] - mean) * factor * weight[i] + bias[i]);
        if (!normalised) continue;
        inverse_sd[row] = factor;
#pragma omp simd
        for (int i = 0; i < WIDTH; i++) normalised[at + i] = store((x[i] - mean) * factor);
    }
}

void norm_backward(const real *of_out, const real *normalised, const float *inverse_sd, const float *weight,
                   real *of_states, real *of_update, float *of_weight, float *of_bias, long rows, long seed,
                   double rate, long threads) {
    uint32_t threshold = rate * 0x1p32;
    float scale = 1 / (1 - rate), sums[BLOCKS][2][WIDTH] = {0};
#pragma omp parallel for num_threads(threads)
    for (long block = 0; block < BLOCKS; block++) {
        for (long row = rows * block / BLOCKS; row < rows * (block + 1) / BLOCKS; row++) {
            long at = row * WIDTH;
            float of_unit[WIDTH], sum = 0, along = 0;
#pragma omp simd reduction(+ : sum, along)
            for (int i = 0; i < WIDTH; i++) {
                float gradient = load(of_out[at + i]), unit = load(normalised[at + i]);
                sums[block][0][i] += gradient * unit;
                sums[block][1][i] += gradient;
                sum += of_unit[i] = gradient * weight[i];
                along += of_unit[i] * unit;
            }
#pragma omp simd
            for (int i = 0; i < WIDTH; i++) {
                float gradient = (of_unit[i] - (sum + along * load(normalised[at + i])) * (1.f / WIDTH)) * inverse_sd[row];
                of_states[at + i] = store(gradient);
                of_update[at + i] = store(gradient * kept((uint32_t)at + i, seed, threshold, scale));
            }
        }
    }
    for (int block = 0; block < BLOCKS; block++)
        for (int i = 0; i < WIDTH; i++) of_weight[i] += sums[block][0][i], of_bias[i] += sums[block][1][i];
}
