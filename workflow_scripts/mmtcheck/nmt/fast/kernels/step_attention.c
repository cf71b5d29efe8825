// Attention for one step of a search: a few queries each, to keys and values that lie scattered in a table.

#include "numbers.h"

enum { CHANNELS = WIDTH / HEADS };

static inline void add_neighbours(float *restrict out, const float *restrict in, long count) {
    for (long i = 0; i < count; i++) out[i] = in[2 * i] + in[2 * i + 1];
}

// The sum of each LANES numbers, for many at once: summing one vector's lanes is slow. `spare` is half as long.
static inline float *lane_sums(float *numbers, float *spare, long count) {
    for (int left = LANES / 2; left; left /= 2) {
        add_neighbours(spare, numbers, count * left);
        float *done = spare;
        spare = numbers, numbers = done;
    }
    return numbers;
}

static inline void fetch_ahead(const float *row) {
    for (int c = 0; c < 2 * WIDTH; c += 64 / sizeof(float)) __builtin_prefetch(row + c, 0, 2);
}

// Each group of queries attends to its own `keys` rows of the table. A row holds a key and then a value.
void step_attention(const float *queries, const float *table, const int64_t *rows, const float *mask, float *context,
                    long query_stride, long groups, long queries_each, long keys, long threads) {
    float scale = 1 / sqrtf(CHANNELS);
#pragma omp parallel num_threads(threads)
    {
        long count = (keys * HEADS + LANES - 1) / LANES * LANES;
        float *products = calloc(2 * count * LANES, sizeof(float));
#pragma omp for
        for (long number = 0; number < groups * queries_each; number++) {
            long first = number / queries_each * keys;
            // The next group's rows are too scattered for the CPU's prefetcher. This group's queries share the work.
            for (long at = first + keys + number % queries_each; at < first + 2 * keys && at < groups * keys; at += queries_each)
                if (rows[at] != rows[at - keys]) fetch_ahead(table + rows[at] * 2 * WIDTH);
            for (long key = 0; key < keys; key++)
                for (int head = 0; head < HEADS; head++) {
                    const float *q = queries + number * query_stride + head * CHANNELS;
                    const float *k = table + rows[first + key] * 2 * WIDTH + head * CHANNELS;
                    vector sum = {0};
                    for (int c = 0; c + LANES <= CHANNELS; c += LANES) sum += AT(q + c) * AT(k + c);
                    for (int c = CHANNELS / LANES * LANES; c < CHANNELS; c++) sum[0] += q[c] * k[c];
                    AT(products + (key * HEADS + head) * LANES) = sum * scale;
                }
            float *weights = lane_sums(products, products + count * LANES, count);
            float top[HEADS], sum[HEADS] = {0}, mixed[WIDTH] = {0};
            for (int head = 0; head < HEADS; head++) top[head] = -INFINITY;
            for (long key = 0; key < keys; key++)
                for (int head = 0; head < HEADS; head++) {
                    float score = weights[key * HEADS + head] += mask ? mask[first + key] : 0;
                    top[head] = score > top[head] ? score : top[head];
                }
            for (long key = 0; key < keys; key++)
                for (int head = 0; head < HEADS; head++) weights[key * HEADS + head] -= top[head];
            for (long i = 0; i < keys * HEADS; i++) weights[i] = exp_negative(weights[i]);
            for (long key = 0; key < keys; key++) {
                const float *value = table + (rows[first + key] * 2 + 1) * WIDTH;
                for (int head = 0; head < HEADS; head++) {
                    float weight = weights[key * HEADS + head];
                    sum[head] += weight;
#pragma omp simd
                    for (int c = head * CHANNELS; c < (head + 1) * CHANNELS; c++) mixed[c] += weight * value[c];
                }
            }
            for (int head = 0; head < HEADS; head++)
                for (int c = head * CHANNELS; c < (head + 1) * CHANNELS; c++)
                    context[number * WIDTH + c] = mixed[c] / sum[head];
        }
        free(products);
    }
}
