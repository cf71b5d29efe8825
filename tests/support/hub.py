"""Hugging Face's hub for one model, as far as its client reads it."""

import hashlib
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from support.servers import Server

NAME, COMMIT = "someone/model", "c0ffee" * 6 + "c0de"


def blob_of(path):
    content = path.read_bytes()
    if path.suffix in (".safetensors", ".bin"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def serving(folder):
    files = {path.name: path for path in Path(folder).iterdir()}

    def answer(request):
        path = urlsplit(request.path).path
        if path.startswith(f"/api/models/{NAME}/tree/"):
            listed = [
                {"type": "file", "path": name, "size": file.stat().st_size, "oid": blob_of(file)}
                for name, file in files.items()
            ]
            request.reply(listed if path.endswith((COMMIT, "main")) else [])
        elif path.startswith(f"/api/models/{NAME}"):
            request.reply({"id": NAME, "sha": COMMIT})
        elif path.startswith(f"/{NAME}/resolve/") and (file := files.get(path.split("/", 5)[5])):
            content = b"" if request.command == "HEAD" else file.read_bytes()
            request.reply(content, Content_Length=file.stat().st_size, ETag=blob_of(file), X_Repo_Commit=COMMIT)
        else:
            request.reply(status=404, X_Error_Code="EntryNotFound", X_Repo_Commit=COMMIT)

    return answer


@contextmanager
def hub_with(folder, monkeypatch):
    """The client is sent there, with an empty cache. Gives the model's folder in that cache."""
    with Server(serving(folder)) as server:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": server.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": "hub"}
        for name, value in settings.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # It keeps the address that it first had.
        yield Path("hub/models--someone--model/snapshots", COMMIT)
