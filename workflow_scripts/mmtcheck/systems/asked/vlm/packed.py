"""Questions about several photos at once, with no token read twice.

A photo's prompts, references and rivals form a tree, which one pass of the network reads. Its translations then grow
in that tree, in the same passes as those of the photos before and after it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from PIL import Image

from mmtcheck.systems.asked.questions import Question
from mmtcheck.systems.asked.vlm.asking import Answers, Asking, by_prompt, token_losses
from mmtcheck.systems.asked.vlm.chat import Text
from mmtcheck.systems.asked.vlm.drafts import Drafts
from mmtcheck.systems.asked.vlm.trees import ATTENTION, ROOT, Head, Tree
from mmtcheck.systems.asked.vlm.writing import Writing

# A tree's attention grows with the square of its size, so a photo with many prompts gets several.
TREE_TOKENS = 400


class Scored(NamedTuple):
    """`nodes` are those that predict the text's tokens."""

    question: Question
    text: Text
    nodes: list[int]
    prompt_tokens: int


@dataclass(eq=False)
class Growing:
    """A translation under way. `node` holds its latest token."""

    question: Question
    writing: Writing
    tree: Tree
    node: int
    prompt_tokens: int


@dataclass
class PackedAsking(Asking):
    batch_size: int
    _growing: list[Growing] = field(default_factory=list, init=False)
    _drafts: Drafts = field(default_factory=Drafts, init=False)

    @torch.inference_mode()
    def ask(self, photo: Image.Image | None, questions: Sequence[Question]) -> Answers:
        grouped = by_prompt(questions)
        inputs, rests = self.chat.split(list(grouped), photo)
        head = self._head(self.encodings.prepared(inputs, questions[0].photo), photo)
        waiting = sorted(grouped, key=rests.__getitem__, reverse=True)
        while waiting:
            tree = Tree(head)
            scored: list[Scored] = []
            for _ in range(self.batch_size):
                if waiting and len(tree.tokens) < TREE_TOKENS:
                    prompt = waiting.pop()
                    scored += self._plant(tree, rests[prompt], grouped[prompt])
            yield from self._step(tree, scored)
            while len(self._growing) >= self.batch_size:
                yield from self._step()

    @torch.inference_mode()
    def finish(self) -> Answers:
        while self._growing:
            yield from self._step()

    def abandon(self) -> None:
        self._growing.clear()

    def _head(self, inputs: dict[str, Any], photo: Image.Image | None) -> Head:
        head = Head(inputs["input_ids"].size(1))
        self.network(**inputs, use_cache=False, logits_to_keep=1, head=head)
        head.next_position = self.position_after(head.length, photo)
        if len(head.memory) != self.network.config.get_text_config().num_hidden_layers:
            raise NotImplementedError(f"Some layers do not go through {ATTENTION}.")
        return head

    def _plant(self, tree: Tree, rest: Sequence[int], questions: Sequence[Question]) -> Iterator[Scored]:
        """Adds what is left of a prompt, and the texts that follow it."""
        before = [ROOT, *tree.add(ROOT, rest[:-1], predicts=False)][-1]
        [last] = tree.add(before, rest[-1:])
        prompt_tokens = tree.head.length + len(rest)
        for question in questions:
            if question.text is None:
                self._growing.append(Growing(question, self.writing(question.prompt), tree, last, prompt_tokens))
            else:
                text = self.chat.text(question)
                yield Scored(question, text, [last, *tree.add(last, text.ids[:-1])], prompt_tokens)

    def _step(self, new: Tree | None = None, scored: Sequence[Scored] = ()) -> Answers:
        """One pass of the network, over all that is unread."""
        trees = dict.fromkeys([*([new] if new else []), *(own.tree for own in self._growing)])
        logits, rows = self._read(list(trees))
        for question, text, nodes, prompt_tokens in scored:
            losses = token_losses(logits[[rows[new, node] for node in nodes]], text.ids)
            yield question, text.scored(losses, prompt_tokens)
        for growing in list(self._growing):
            if self._grow(growing):
                self._growing.remove(growing)
                self._drafts.remember(growing.question.prompt, growing.writing.ids)
                yield growing.question, growing.writing.answer(growing.prompt_tokens)

    def _read(self, trees: Sequence[Tree]) -> tuple[torch.Tensor, dict[tuple[Tree | None, int], int]]:
        """The logits after the nodes that predict, and each one's row in them."""
        nodes = [(tree, node) for tree in trees for node in tree.unread]
        kept = [place for place, (tree, node) in enumerate(nodes) if tree.predicts[node]]
        device = self.network.device
        tokens = torch.tensor([[tree.tokens[node] for tree, node in nodes]], device=device)
        logits = self.network(
            input_ids=tokens,
            position_ids=torch.tensor([[tree.position(node) for tree, node in nodes]], device=device),
            attention_mask=torch.ones_like(tokens),
            use_cache=False,
            logits_to_keep=torch.tensor(kept, device=device),
            trees=trees,
        ).logits[0]
        for place, best in zip(kept, logits.argmax(-1).tolist(), strict=True):
            tree, node = nodes[place]
            tree.best_after[node] = best
        for tree in trees:
            tree.mark_read()
        return logits, {nodes[place]: row for row, place in enumerate(kept)}

    def _grow(self, growing: Growing) -> bool:
        """Follows the likeliest tokens as far as the tree is read, and says whether the translation is over."""
        tree, writing = growing.tree, growing.writing
        while growing.node < tree.read:
            writing.ids.append(tree.best_after[growing.node])
            if writing.is_over():
                return True
            [growing.node] = tree.add(growing.node, writing.ids[-1:])
        draft = self._drafts.after(growing.question.prompt, writing.prompt_ids, writing.ids)
        room = writing.longest - len(writing.ids) - 1
        tree.add(growing.node, [token for token in draft if token not in writing.ends][:room])
        return False
