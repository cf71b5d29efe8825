"""Pictures that a model will not take: a provider filters them, or finds them too large or too small."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from mmtcheck.errors import InputError, some_of
from mmtcheck.models.cache import CachedModel
from mmtcheck.models.plan import RequestPlan
from mmtcheck.models.protocol import Request, Response
from mmtcheck.outputs.run import Fault, LeftOut
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.testsets.test_set import Shown, TestSet
from mmtcheck.text.gender import Gender

MOST_LEFT_OUT = 0.1
# A draw that shows no photo of the test set is given up after so many rejections.
TRIES_OF_A_DRAW = 3


def _draws_without_photos(test: TestSet) -> dict[str, Shown]:
    """Each shows all lines one picture, or none, so a model may refuse it as a whole."""
    return {name: draw[0] for name, draw in test.draws.items() if draw[0].photo is None}


def trial_requests(plan: RequestPlan) -> list[Request]:
    """A few lines of each draw that a model may refuse as a whole."""
    trials: list[Request] = []
    for name in _draws_without_photos(plan.test):
        distinct = dict.fromkeys(line.all[0] for line in plan.by_draw[name] if line.all)
        trials += islice(distinct, TRIES_OF_A_DRAW)
    return trials


class Rejections:
    """A photo is to blame if most of its requests are rejected. Else the sentence is, and that is a line's fault.

    `genders` are the references', and `whole_set` is the number of lines of which at most a tenth may be lost.
    """

    def __init__(self, plan: RequestPlan, model: CachedModel, genders: Sequence[Gender | None], whole_set: int) -> None:
        self._plan = plan
        self._genders = genders
        self._whole_set = whole_set
        self._planned = set(plan.requests)
        self._needed = Counter(request.photo for request in plan.requests)
        for key in map(self._key, _draws_without_photos(plan.test).values()):
            self._needed[key] = min(self._needed[key], TRIES_OF_A_DRAW)
        self._rejected = Counter[str]()
        self._has_answered: set[str] = set()
        self._reasons: dict[str, str] = {}
        for request in plan.requests:
            if request in model:
                self.note(request, model[request])

    def _key(self, shown: Shown) -> str:
        """The picture as `Request.photo` names it."""
        return self._plan.request(shown, 0).photo

    def note(self, request: Request, response: Response) -> None:
        if response.fault is not Fault.REJECTED:
            self._has_answered.add(request.photo)
        elif request in self._planned:
            self._rejected[request.photo] += 1
            if 2 * self._rejected[request.photo] > self._needed[request.photo] and request.photo not in self._reasons:
                self._reasons[request.photo] = response.raw
                self._require_enough_left()

    def usable_plan(self) -> RequestPlan:
        """Without the draws that were refused as a whole, and with substitutes for rejected photos as wrong ones.

        So one photo costs its own lines, and not also every line that drew it.
        """
        if not self._reasons:
            return self._plan
        test, lost, rejected = self._plan.test, self._lost_draws(), {photo.image for photo in self.left_out}
        draws = {
            name: draw if name == RIGHT.name else _with_substitutes(name, test, rejected, self._genders)
            for name, draw in test.draws.items()
            if name not in lost
        }
        return replace(self._plan, test=replace(test, draws=draws))

    def requests_needed(self) -> list[Request]:
        plan, rejected = self.usable_plan(), {photo.image for photo in self.left_out}
        kept = [line for line, photo in enumerate(plan.test.photos) if photo not in rejected]
        return replace(plan, test=plan.test.take(kept)).requests if rejected else plan.requests

    @property
    def left_out(self) -> list[LeftOut]:
        draws = self._plan.test.draws.values() if self._reasons else ()
        photos = {shown.photo: shown for draw in draws for shown in draw if shown.photo and not shown.transform}
        keys = {photo: self._key(shown) for photo, shown in photos.items()}
        return [LeftOut(image=photo, why=self._reasons[key]) for photo, key in keys.items() if key in self._reasons]

    def _lost_draws(self) -> dict[str, Shown]:
        """The probes that the model refuses, each with a picture that it refused."""
        lost, left_out = {}, {photo.image for photo in self.left_out}
        blamed = self._reasons.keys() - self._has_answered
        for name, draw in self._plan.test.draws.items() if self._reasons else ():
            if draw[0].photo is None or draw[0].transform:
                refused = [shown for shown in draw if shown.photo not in left_out and self._key(shown) in blamed]
                if len(refused) > MOST_LEFT_OUT * len(draw):
                    lost[name] = refused[0]
        return lost

    def cautions(self) -> list[str]:
        cautions = []
        for shown in sorted(self._lost_draws().values(), key=lambda shown: shown.picture):
            what = f"a {shown.transform.name} picture" if shown.transform else "text without a photo"
            why = self._reasons[self._key(shown)]
            cautions.append(f"The model does not take {what} ({why}), so that condition is missing.")
        if left_out := self.left_out:
            cautions.append(f"The model does not take {_named(left_out)}. Their lines count under no condition.")
        return cautions

    def _require_enough_left(self) -> None:
        left_out = self.left_out
        names = {photo.image for photo in left_out}
        lines = sum(photo in names for photo in self._plan.test.photos)
        is_all = lines == len(self._plan.test) == self._whole_set
        if is_all or (len(names) > 1 and lines > MOST_LEFT_OUT * self._whole_set):
            raise InputError(
                f"The model does not take {_named(left_out)}. That is over a tenth of the lines, and the rest would "
                "not stand for the test set. Replace those photos, or remove their lines."
            )


def _named(left_out: Sequence[LeftOut]) -> str:
    commonest = Counter(photo.why for photo in left_out).most_common(1)[0][0]
    photos = "the photo" if len(left_out) == 1 else f"{len(left_out):,} photos:"
    return f"{photos} {some_of([photo.image for photo in left_out])} ({commonest})"


def _with_substitutes(
    name: str, test: TestSet, rejected: Collection[str], genders: Sequence[Gender | None]
) -> list[Shown]:
    """A substitute is what another line of the same gender drew, so it is a photo of the same kind."""
    draw, drawn = list(test.draws[name]), defaultdict(list)
    for shown, gender in zip(draw, genders, strict=True):
        if shown.photo not in rejected:
            drawn[gender].append(shown.photo)
    usable = [photo for photo in test.photos if photo not in rejected]
    for line, (shown, right) in enumerate(zip(draw, test.photos, strict=True)):
        if shown.photo in rejected and shown.photo != right:
            choices = [p for p in drawn[genders[line]] if p != right] or [p for p in usable if p != right]
            draw[line] = shown._replace(photo=random.Random(f"{name} {right}").choice(choices or [right]))
    return draw
