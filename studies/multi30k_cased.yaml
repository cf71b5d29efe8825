# Multi30k with its case kept, so that default sacreBLEU compares with other papers'. The recipe is a short one.
extends: multi30k

text: {cased: true}
model: {dropout: 0.15}
training: {batch_tokens: 2048, learning_rate: 0.003, warmup_updates: 800, max_epochs: 12, average_last: 4}
