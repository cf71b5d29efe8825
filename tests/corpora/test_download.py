import hashlib
import socket
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from mmtcheck.corpora.web import download as downloading
from mmtcheck.corpora.web.download import too_many_missing
from mmtcheck.corpora.web.photo_store import DownloadResult, opts_out
from mmtcheck.net.connections import is_public
from mmtcheck.runtime.stops import INTERRUPTED
from support.files import photo, table, write
from support.processes import interrupt_when, kill_when
from support.servers import Server, photos

DOWNLOAD = ["download", "captions.tsv", "-o", "out", "--allow-private-hosts"]
STATUSES = {
    **dict.fromkeys(["ok", "mislabelled", "moved", "busy_once", "down_once"], "ok"),
    **dict.fromkeys(["noai", "noimageai", "noindex", "noimageindex"], "opted_out"),
    **dict.fromkeys(["drips", "drips_headers"], "timeout"),
    "html": "not_an_image",
    "half": "broken_image",
    "huge": "too_many_pixels",
    "hangs_up": "cut_off",
    "endless": "too_many_bytes",
    "loop": "redirect_loop",
    "to_file": "bad_url",
    "down": "http_503",
    "gone": "http_404",
}


@pytest.fixture
def server():
    with Server(photos) as running:
        yield running


def list_urls(server, paths):
    write(
        "captions.tsv", *(f"{'she' if n % 2 else 'he'} waves {n}\t{server.url}/{path}" for n, path in enumerate(paths))
    )


def statuses(folder="out"):
    return [row["status"] for row in table(f"{folder}/manifest.tsv")]


def test_each_way_to_fail_is_a_row_with_its_cause(server, mmtcheck):
    list_urls(server, [f"{kind}/{kind}.jpg" for kind in STATUSES])
    mmtcheck(*DOWNLOAD, "--timeout", 2, "--retries", 1, "--settings", "download: {max_pixels: 10000}")
    assert dict(zip(STATUSES, statuses(), strict=True)) == STATUSES
    first = table("out/manifest.tsv")[0]
    assert Path("out", first["path"]).read_bytes() == photo("ok.jpg")
    assert first["sha256"] == hashlib.sha256(photo("ok.jpg")).hexdigest()
    assert (server.seen["/gone/gone.jpg"], server.seen["/down/down.jpg"]) == (1, 3)


def test_placeholders_duplicates_and_loss_by_gender(server, mmtcheck):
    list_urls(server, [*(f"removed/{n}" for n in range(5)), "ok/a", "moved/a", "ok/a"])
    mmtcheck(*DOWNLOAD)
    assert statuses() == ["placeholder"] * 5 + ["ok"] * 3
    assert [row["duplicate_of"] for row in table("out/manifest.tsv")[5:]] == ["", f"{server.url}/ok/a", ""]
    loss = table("out/link_loss.tsv")[0]
    assert (loss["status"], loss["percent_of_male"], loss["percent_of_female"]) == ("placeholder", "75.0", "50.0")


def test_a_host_gets_few_requests_at_once_and_its_rest(mmtcheck):
    running, peaks, times = set(), [], []

    def answer(request):
        times.append(time.monotonic())
        running.add(request.path)
        peaks.append(len(running))
        time.sleep(0.03)
        running.discard(request.path)
        photos(request)

    with Server(answer) as server:
        list_urls(server, [f"ok/{n}" for n in range(20)])
        mmtcheck(*DOWNLOAD, "--per-host", 3)
        assert max(peaks) in (2, 3)
        list_urls(server, ["busy_once/x", "ok/y"])
        mmtcheck(*DOWNLOAD, "--per-host", 1)
    assert times[21] - times[20] >= 1


def test_after_a_kill_only_what_was_under_way_is_fetched_again(server, mmtcheck):
    list_urls(server, [f"{'gone' if n % 5 == 0 else 'ok'}/{n}" for n in range(300)])
    kill_when(lambda: len(server.seen) > 100, *DOWNLOAD, "--threads", 2)
    assert not Path("out/manifest.tsv").exists()
    mmtcheck(*DOWNLOAD)
    assert statuses() == ["http_404" if n % 5 == 0 else "ok" for n in range(300)]
    assert server.seen.total() <= 302


def test_ctrl_c_does_not_wait_for_a_slow_server(server):
    list_urls(server, [f"drips/{n}" for n in range(50)])
    said = interrupt_when(server.seen.total, *DOWNLOAD, "--timeout", 100)
    assert said.splitlines()[-1] == INTERRUPTED
    assert "Traceback" not in said


def test_only_passing_failures_are_retried_and_only_on_request(server, mmtcheck):
    list_urls(server, ["ok/1", "gone/2", "down_once/3"])
    assert "--retry-failed" in mmtcheck(*DOWNLOAD, "--retries", 0).err
    mmtcheck(*DOWNLOAD)
    assert statuses() == ["ok", "http_404", "http_503"]
    mmtcheck(*DOWNLOAD, "--retry-failed")
    assert (statuses(), server.seen.total()) == (["ok", "http_404", "ok"], 4)


@pytest.fixture
def clock(monkeypatch):
    """The hosts' clock, which jumps ahead whenever there is nothing to do but wait."""
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(downloading, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    until_alarm = downloading.HostQueue.seconds_to_next_alarm

    def jump(queue):
        now.seconds += until_alarm(queue) or 0
        return 0

    monkeypatch.setattr(downloading.HostQueue, "seconds_to_next_alarm", jump)
    return now


def test_a_host_that_asks_for_a_long_wait_gets_it_and_loses_no_photo(server, mmtcheck, clock):
    times = []

    def five_in_ten_minutes(request):
        times.append(clock.seconds)
        request.reply(status=429, Retry_After=600) if times.count(clock.seconds) > 5 else photos(request)

    server.answer = five_in_ten_minutes
    list_urls(server, [f"ok/{n}" for n in range(20)])
    assert "asks for a wait" in mmtcheck(*DOWNLOAD, "--threads", 1).err
    assert statuses() == ["ok"] * 20
    assert times == [0] * 6 + [600] * 6 + [1200] * 6 + [1800] * 5


@pytest.mark.parametrize(("wait", "requests"), [(86400, 1), (100, 10)])
def test_a_corpus_is_not_fixed_while_a_host_keeps_many_photos_back(wait, requests, server, mmtcheck, clock):
    server.answer = lambda request: (
        photos(request) if "/ok/a" in request.path else request.reply(b"", 429, Retry_After=wait)
    )
    list_urls(server, ["ok/a", *(f"ok/{n}" for n in range(20))])
    said = mmtcheck(*DOWNLOAD, "--threads", 1, status=1).err
    assert "20 of 21 photos are still missing for a cause that may pass: 20 at 127.0.0.1 (http_429)" in said
    assert (server.seen.total(), Path("out/manifest.tsv").exists()) == (1 + requests, False)
    mmtcheck(*DOWNLOAD, "--threads", 1, "--settings", "download: {max_missing: 1}")
    assert statuses() == ["ok"] + ["http_429"] * 20
    server.answer = photos
    mmtcheck(*DOWNLOAD)
    assert (statuses(), server.seen["/ok/a"]) == (["ok"] * 21, 1)


def test_a_passing_failure_gets_a_last_try_after_the_others_and_then_stands(server, mmtcheck, clock):
    server.answer = lambda request: request.reply(status=503) if request.tries <= 3 else photos(request)
    list_urls(server, ["ok/1", "down/2"])
    for _ in range(2):
        mmtcheck(*DOWNLOAD, "--threads", 1)
        assert (statuses(), server.seen.total()) == (["ok", "http_503"], 8)


def test_dead_hosts_do_not_hold_a_corpus_up_but_a_live_one_that_fell_silent_does():
    outcomes = {f"http://dead{n}.example/1": DownloadResult("dns_failure") for n in range(30)}
    outcomes["http://live.example/0"] = DownloadResult("ok")
    assert too_many_missing(outcomes, 0.05) == []
    silent = {f"http://live.example/{n}": DownloadResult("timeout") for n in range(1, 11)}
    assert too_many_missing(outcomes | silent, 0.05) == list(silent)


def test_a_cut_off_photo_or_journal_is_fetched_again(server, mmtcheck):
    list_urls(server, ["ok/1", "ok/2", "ok/3"])
    mmtcheck(*DOWNLOAD, "--threads", 1)
    before = table("out/manifest.tsv")
    for path in [Path("out", before[0]["path"]), *Path("out/journal").iterdir()]:
        path.write_bytes(path.read_bytes()[:-20])
    mmtcheck(*DOWNLOAD)
    assert (table("out/manifest.tsv"), list(server.seen.values())) == (before, [2, 1, 2])


def test_the_guard_keeps_requests_from_loopback(server, mmtcheck):
    urls = [f"{server.url}/ok/1", f"http://localhost:{server.server_port}/ok/2", "ftp://127.0.0.1/3.jpg"]
    write("captions.tsv", "caption\turl", *(f"he waves\t{url}" for url in urls))
    assert "--allow-private-hosts" in mmtcheck(*DOWNLOAD[:-1]).err
    assert (statuses(), server.seen.total()) == (["private_address", "private_address", "bad_url"], 0)


def test_the_guard_holds_after_a_redirect(server, mmtcheck, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr("mmtcheck.net.connections.is_public", lambda address: next(verdicts))
    with Server(lambda request: request.reply(status=302, Location=f"{server.url}/ok/1")) as outside:
        list_urls(outside, ["any.jpg"])
        mmtcheck(*DOWNLOAD[:-1])
    assert (statuses(), server.seen.total()) == (["private_address"], 0)


def test_which_addresses_are_public():
    private = "127.0.0.1 10.1.2.3 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1%eth0 fc00::1"
    disguised = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert [address for address in f"{private} {disguised}".split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]))


def test_an_opt_out_may_name_its_crawler():
    headers = ["NoAI", "googlebot: noindex", "mmtcheck: noindex", "max-snippet: 5, noimageai", "nofollow"]
    assert list(map(opts_out, headers)) == [True, False, True, True, False]


def test_no_network_is_one_error_and_marks_no_link_dead(server, mmtcheck, monkeypatch):
    list_urls(server, ["ok/1", "ok/2"])

    def no_names(*arguments, **options):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    with monkeypatch.context() as offline:
        offline.setattr(socket, "getaddrinfo", no_names)
        assert "no network" in mmtcheck(*DOWNLOAD, "--retries", 0, status=1).err
    mmtcheck(*DOWNLOAD)
    assert statuses() == ["ok", "ok"]


def test_a_manifest_rebuilds_the_corpus_and_names_what_has_gone_or_changed(server, mmtcheck):
    write("captions.tsv", *(f"she sees {'a' * n}\t{server.url}/{'ok' if n else 'down_once'}/{n}" for n in range(30)))
    sizes = ["--settings", "split: {valid: 5, test: 5}"]
    mmtcheck(*DOWNLOAD, "--retries", 0)
    mmtcheck("split", "out/manifest.tsv", "-o", "first.tsv", *sizes)
    later = {"/ok/1": {"status": 404}, "/ok/2": {"body": photo("another")}}
    server.answer = lambda request: request.reply(**later[request.path]) if request.path in later else photos(request)
    said = mmtcheck("download", "out/manifest.tsv", "-o", "again", "--allow-private-hosts").err
    assert f"gone: {server.url}/ok/1\n" in said
    assert f"changed: {server.url}/ok/2\n" in said
    assert statuses("again")[:4] == ["http_503", "http_404", "changed", "ok"]
    mmtcheck("split", "again/manifest.tsv", "-o", "second.tsv", *sizes)
    assert table("second.tsv") == table("first.tsv")[2:]


def test_a_public_file_is_kept_only_with_the_right_checksum(server, mmtcheck):
    url = f"{server.url}/ok/file"
    assert "checksum" in mmtcheck("fetch", "--file", url, "0" * 64, "-o", "file", status=1).err
    assert not Path("file").exists()
    mmtcheck("fetch", "--file", url, hashlib.sha256(photo("file")).hexdigest(), "-o", "file")
    assert Path("file").read_bytes() == photo("file")
