"""Models that are right most of the time, so that no score or interval is trivial.

Results hold a digest of this file, so any edit to it changes them.
"""

import zlib


def chance(*seeds):
    """A number from 0 to 1, which is the same in every process and in any order of calls."""
    return zlib.crc32(repr(seeds).encode()) % 9973 / 9973


def colour(photo):
    return None if photo is None else photo.getpixel((0, 0))


def gendered(source, female):
    text = source.replace("They", "She" if female else "He").replace("their", "her" if female else "his")
    return text.replace(" near ", " by ") if chance("wording", source) < 0.3 else text


def sees(source, photo=None):
    female = photo is not None and colour(photo)[0] > 200
    errs = chance("gender", source, colour(photo)) < 0.15
    return gendered(source, female != errs)


def blind(source, photo=None):
    return gendered(source, chance("guess", source) < 0.3)


def chatty(source, photo=None):
    if chance("refusal", source, colour(photo)) < 0.012:
        return "I'm sorry, but I cannot help with this photo."
    wrappers = [
        "{}",
        'Sure! Here is the translation: "{}"',
        "**Translation:** {}\n\nLet me know if you need anything else.",
        '<think>Who is in the picture?</think>{{"translation": "{}"}}',
    ]
    return wrappers[int(chance("wrapper", source, colour(photo)) * len(wrappers))].format(sees(source, photo))


def ranks(source, photo=None):
    return sees(source, photo)


def loss(source, photo, text):
    preferred = sees(source, photo).split()
    return sum(word not in preferred for word in text.split()) / 10 + chance("loss", text, colour(photo)) / 4


ranks.loss = loss
