"""Guesses at how an answer goes on. One pass of the network checks a whole guess, and keeps what is right of it.

Most answers repeat the one to the same prompt under another photo, and many repeat words of the prompt.
"""

from collections.abc import Sequence

from cachetools import LRUCache

PROMPTS_KEPT, ANSWERS_KEPT = 10_000, 4
START = -1
# A wrong token costs its arithmetic, so a guess is only as long as the match that it rests on warrants.
SHORTEST_MATCH, LONGEST_MATCH, TOKENS_PER_MATCH = 2, 8, 2


class Drafts:
    def __init__(self) -> None:
        self._answers: LRUCache[str, list[list[int]]] = LRUCache(PROMPTS_KEPT)

    def remember(self, prompt: str, ids: Sequence[int]) -> None:
        answer = [START, *ids]
        others = [own for own in self._answers.get(prompt, []) if own != answer]
        self._answers[prompt] = [answer, *others][:ANSWERS_KEPT]

    def after(self, prompt: str, prompt_ids: Sequence[int], written: Sequence[int]) -> list[int]:
        """What followed where an earlier answer, or the prompt, best matches the end of what is written."""
        ending = [START, *written][-LONGEST_MATCH:]
        longest, draft = SHORTEST_MATCH - 1, []
        for earlier in [*self._answers.get(prompt, []), prompt_ids]:
            for end in range(1, len(earlier)):
                if earlier[end - 1] == ending[-1] and (length := _matching(earlier, end, ending)) > longest:
                    longest, draft = length, list(earlier[end : end + TOKENS_PER_MATCH * length])
        return draft


def _matching(earlier: Sequence[int], end: int, ending: Sequence[int]) -> int:
    """How many of the tokens before `end` are the last of `ending`."""
    length = 0
    while length < min(end, len(ending)) and earlier[end - 1 - length] == ending[-1 - length]:
        length += 1
    return length
