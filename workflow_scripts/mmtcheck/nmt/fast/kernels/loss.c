// The softmax of the output layer, and its gradient, in one visit to each row of logits.

#include "numbers.h"

// Writes logsumexp(z) - peak * z[target] to `losses`, and its gradient over the logits z.
void softmax_error(real *logits, const int64_t *targets, float *losses, long rows, long words, double peak, long threads) {
#pragma omp parallel num_threads(threads)
    {
        float *weights = malloc(words * sizeof(float));
#pragma omp for
        for (long row = 0; row < rows; row++) {
            real *z = logits + row * words;
            long target = targets[row];
            float top = -INFINITY, sum = 0;
#pragma omp simd reduction(max : top)
            for (long i = 0; i < words; i++) top = load(z[i]) > top ? load(z[i]) : top;
#pragma omp simd reduction(+ : sum)
            for (long i = 0; i < words; i++) sum += weights[i] = exp_negative(load(z[i]) - top);
            float share = 1 / sum;
            losses[row] = top + logf(sum) - peak * load(z[target]);
            weights[target] -= peak * sum;
            for (long i = 0; i < words; i++) z[i] = store(weights[i] * share);
        }
        free(weights);
    }
}
