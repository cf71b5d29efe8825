"""All that we use of PyTorch's private API. `pyproject.toml` bounds its version."""

import torch

divide_all = torch._foreach_div_
copy_all = torch._foreach_copy_
fused_adam = torch._fused_adam_
cpu_has_bfloat16 = torch.cpu._is_avx512_bf16_supported
