// Attention for one step of a search: a few queries each, to keys and values that lie scattered in a table.

#include "numbers.h"

enum { CHANNELS = WIDTH / HEADS };

// Each group of queries attends to its own `keys` rows of the table. A row holds a key and then a value.
void step_attention(const float *queries, const float *table, const int64_t *rows, const float *mask, float *context,
                    long groups, long queries_each, long keys, long threads) {
    float scale = 1 / sqrtf(CHANNELS);
#pragma omp parallel for num_threads(threads)
    for (long number = 0; number < groups * queries_each; number++) {
        long first = number / queries_each * keys;
        float weights[keys][HEADS], top[HEADS], sum[HEADS] = {0}, mixed[WIDTH] = {0};
        for (int head = 0; head < HEADS; head++) top[head] = -INFINITY;
        for (long key = 0; key < keys; key++)
            for (int head = 0; head < HEADS; head++) {
                const float *q = queries + number * WIDTH + head * CHANNELS;
                const float *k = table + rows[first + key] * 2 * WIDTH + head * CHANNELS;
                float score = 0;
#pragma omp simd reduction(+ : score)
                for (int c = 0; c < CHANNELS; c++) score += q[c] * k[c];
                weights[key][head] = score = score * scale + (mask ? mask[first + key] : 0);
                top[head] = score > top[head] ? score : top[head];
            }
        for (long key = 0; key < keys; key++)
            for (int head = 0; head < HEADS; head++) weights[key][head] -= top[head];
        float *flat = weights[0];
#pragma omp simd
        for (long i = 0; i < keys * HEADS; i++) flat[i] = exp_negative(flat[i]);
        for (long key = 0; key < keys; key++) {
            const float *value = table + (rows[first + key] * 2 + 1) * WIDTH;
            for (int head = 0; head < HEADS; head++) {
                sum[head] += weights[key][head];
#pragma omp simd
                for (int c = head * CHANNELS; c < (head + 1) * CHANNELS; c++) mixed[c] += weights[key][head] * value[c];
            }
        }
        for (int c = 0; c < WIDTH; c++) context[number * WIDTH + c] = mixed[c] / sum[c / CHANNELS];
    }
}
