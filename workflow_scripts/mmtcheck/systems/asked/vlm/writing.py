"""An answer as it is written, token by token, and when it stops."""

from collections.abc import Sequence
from typing import Any

from mmtcheck.evaluation.faults import CUT_OFF
from mmtcheck.systems.asked.questions import Answer
from mmtcheck.systems.asked.vlm.chat import Chat

# Said so, it is the model's answer, and is not taken for an outage.
EMPTY = "an empty answer"
LOOP_REPEATS, LOOP_TOKENS, LONGEST_PERIOD = 3, 24, 64


class Writing:
    def __init__(self, chat: Chat, network: Any, prompt: str, max_tokens: int | None) -> None:
        self.ids: list[int] = []
        self.prompt_ids = chat.ids(prompt)
        self.longest = max_tokens or 16 + 2 * len(self.prompt_ids)
        self._tokeniser = chat.processor.tokenizer
        ends = network.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), self._tokeniser.eos_token_id} - {None}
        # A sentence that repeats itself may be translated so, and then perhaps with more tokens.
        self._may_repeat = _repeats_itself(self.prompt_ids)

    def is_over(self) -> bool:
        if self.ids[-1] in self.ends or len(self.ids) >= self.longest:
            return True
        return not self._may_repeat and ends_in_loop(self.ids)

    def answer(self, prompt_tokens: int) -> Answer:
        has_ended = self.ids[-1] in self.ends
        text = self._tokeniser.decode(self.ids[:-1] if has_ended else self.ids, skip_special_tokens=True)
        if not has_ended:
            return Answer(text, fault=CUT_OFF, prompt_tokens=prompt_tokens)
        return Answer(text, fault=None if text.strip() else EMPTY, prompt_tokens=prompt_tokens)


def ends_in_loop(ids: Sequence[int], shortest: int = LOOP_TOKENS) -> bool:
    for period in range(1, min(LONGEST_PERIOD, len(ids) // LOOP_REPEATS) + 1):
        length = max(shortest, LOOP_REPEATS * period)
        if length <= len(ids) and ids[-length:-period] == ids[period - length :]:
            return True
    return False


def _repeats_itself(ids: Sequence[int]) -> bool:
    return any(ends_in_loop(ids[:end], LOOP_REPEATS) for end in range(len(ids) + 1))
