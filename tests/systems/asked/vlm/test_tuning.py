import pytest
import torch
import torch.nn.functional as F
import transformers

from mmtcheck.systems.asked.vlm.tuning import SigmoidGelu, tuned


def test_the_sigmoid_gives_gelu_to_within_rounding_and_leaves_its_input():
    states = torch.cat([torch.linspace(-12, 12, 10_001), torch.tensor([-1e30, -1e4, 0.0, 1e4, 1e30])])
    before = states.clone()
    expected = F.gelu(states.double(), approximate="tanh").float()
    torch.testing.assert_close(SigmoidGelu()(states), expected, rtol=1e-6, atol=2e-7)
    assert torch.equal(states, before)


@pytest.mark.parametrize(("dtype", "replaced"), [(torch.float32, 2), (torch.bfloat16, 0)])
def test_a_tuned_encoder_gives_the_same_states_patch_by_patch(dtype, replaced):
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.SiglipVisionConfig(image_size=32, patch_size=8, vision_use_head=False, **sizes)
    network, pixels = transformers.SiglipVisionModel(config).to(dtype).eval(), torch.randn(1, 3, 32, 32, dtype=dtype)
    with torch.inference_mode():
        before = network(pixels, output_hidden_states=True)
        after = tuned(network)(pixels, output_hidden_states=True)
    torch.testing.assert_close(after.last_hidden_state, before.last_hidden_state)
    assert [output.hidden_states[0].is_contiguous() for output in (before, after)] == [False, True]
    assert sum(isinstance(module, SigmoidGelu) for module in network.modules()) == replaced
