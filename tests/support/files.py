import io
import random
import tarfile
import zipfile
from pathlib import Path

from PIL import Image

from mmtcheck.storage.files import read_tsv

ROOT = Path(__file__).parents[2]


def write(name, *lines):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def table(path):
    return list(read_tsv(Path(path)))


def unpack(tar, folder="."):
    """With the filter "data", which Python has only from 3.11.4 on."""
    with tarfile.open(tar) as opened:
        opened.extraction_filter = getattr(tarfile, "data_filter", None)
        opened.extractall(folder)


def photo(seed=0, kind="JPEG", size=(48, 40)):
    """Noise, which differs for each seed."""
    buffer = io.BytesIO()
    Image.frombytes("RGB", size, random.Random(seed).randbytes(size[0] * size[1] * 3)).save(buffer, kind)
    return buffer.getvalue()


def archive(name, members):
    """A tar or zip file, by its name's ending."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as file:
            for member, content in members.items():
                file.writestr(member, content)
        return path
    with tarfile.open(path, "w") as tar:
        for member, content in members.items():
            entry = tarfile.TarInfo(member)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return path
