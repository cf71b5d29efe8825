"""A thinking model is asked, and ranked, outside its reasoning."""

import pytest
import torch

from support.tiny_vlms import save_model

# isort: split
from mmtcheck.errors import InputError
from mmtcheck.models.protocol import Request
from support.asking import run_of
from support.files import write
from support.local_models import local_model, noise, responses_of
from support.seeing import coloured_test

PROMPT, TEXT = "Say: They ride their bike.", "She rides her bike."
TURNS = (
    "{% for m in messages %}{{ m.role + '\\n' }}{% for part in m.content %}"
    "{% if part.type == 'image' %}<image>{% else %}{{ part.text }}{% endif %}{% endfor %}<end>{% endfor %}"
)
ASKED, EMPTY = f"user\n<image>{PROMPT}<end>assistant\n", "<think>\n\n</think>\n\n"
IS_OFF = "enable_thinking is defined and enable_thinking is false"
# What each puts after the assistant's name.
STYLES = {
    "lets the model open it": f"{{{{ {EMPTY!r} if {IS_OFF} else '' }}}}",
    "opens it unless switched off": f"{{{{ {EMPTY!r} if {IS_OFF} else '<think>\\n' }}}}",
    "always opens it": "{{ '<think>\\n' }}",
}


def saved(after_name, before=""):
    processor, network = save_model("llava")
    opening = "{% if add_generation_prompt %}{{ 'assistant\\n' }}" + after_name + "{% endif %}"
    write("model/chat_template.jinja", before + TURNS + opening)
    return processor, network


def answer_to(request, **options):
    [(_, response)] = responses_of(local_model(options=options, max_tokens=4), [request], {"photo": noise(32, 32)})
    return response


def inputs_of(processor, text):
    return processor(text=[text], images=[[noise(32, 32)]], return_tensors="pt")


@torch.inference_mode()
def plain_losses(processor, network, before):
    length, inputs = inputs_of(processor, before)["input_ids"].size(1), inputs_of(processor, before + TEXT)
    logits = network(**inputs).logits[0, length - 1 : -1]
    return (-logits.log_softmax(-1).gather(1, inputs["input_ids"][0, length:, None])).flatten().tolist()


def plain_translation(processor, network, before):
    inputs = inputs_of(processor, before)
    ids = network.generate(**inputs, do_sample=False, max_new_tokens=4)[0, inputs["input_ids"].size(1) :]
    return processor.tokenizer.decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("options", [{}, {"enable_thinking": False}, {"enable_thinking": True}])
def test_a_text_is_scored_after_an_empty_reasoning_whatever_the_switch(style, options):
    expected = plain_losses(*saved(STYLES[style]), ASKED + EMPTY)
    response = answer_to(Request(PROMPT, "photo", TEXT), **options)
    assert [loss for _, loss in response.tokens] == pytest.approx(expected, abs=1e-3)
    assert response.tokens[-1][0] == len(TEXT)


@pytest.mark.parametrize(("style", "when_on"), list(zip(STYLES, ["", "<think>\n", "<think>\n"], strict=True)))
def test_a_translation_is_asked_for_after_an_empty_reasoning_unless_thinking_is_switched_on(style, when_on):
    parts, request = saved(STYLES[style]), Request(PROMPT, "photo")
    assert answer_to(request).raw == plain_translation(*parts, ASKED + EMPTY)
    assert answer_to(request, enable_thinking=True).raw == plain_translation(*parts, ASKED + when_on)


def test_any_variable_that_the_template_reads_can_be_set():
    parts = saved("", before="{% generation %}{{ tone | default('') }}{% endgeneration %}")
    response = answer_to(Request(PROMPT, "photo", TEXT), tone="Be brief.")
    assert [loss for _, loss in response.tokens] == pytest.approx(plain_losses(*parts, f"Be brief.{ASKED}"), abs=1e-3)


@pytest.mark.parametrize(
    ("after_name", "name", "message"),
    [
        ("", "enable_thinking", "has no option 'enable_thinking'"),
        ("", "messages", "has no option 'messages'"),
        (STYLES["always opens it"], "enable_thinkin", "Did you mean 'enable_thinking'"),
    ],
)
def test_a_name_that_nothing_reads_is_refused(after_name, name, message):
    saved(after_name)
    with pytest.raises(InputError, match=message):
        local_model(options={name: False})


@pytest.mark.parametrize("after_name", [*STYLES.values(), "", "{{ '<think>\\n' if enable_thinking else '' }}"])
def test_only_a_model_whose_prompt_is_now_another_gets_another_cache_key(after_name):
    saved(after_name)
    is_as_released = local_model().identity.keys() == {"model", "revision", "precision"}
    assert is_as_released == (after_name not in STYLES.values())


def test_reasoning_that_takes_up_the_limit_stops_the_run_after_a_few_answers():
    saved(STYLES["always opens it"])
    coloured_test(30)
    with pytest.raises(InputError, match=r"^(1?\d) of the model's \1 answers.*Raise --max-tokens"):
        run_of("model", max_tokens=3, precision="float32", options={"enable_thinking": True})
