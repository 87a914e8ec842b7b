import gzip
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from sktime_glide import datasets
from sktime_glide.datasets import download
from sktime_glide.datasets.loaders import SOURCES


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKTIME_GLIDE_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def publish(tmp_path, monkeypatch, cache):
    """Serve files on loopback, at the addresses that the loaders ask for."""
    root = tmp_path / "served"
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def put(name, content):
        source = SOURCES[name]
        file = root / source.repository / source.commit / source.path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(content) if file.suffix == ".gz" else content)
        return file

    yield put
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "kind", "n", "freq"),
    [
        ("solar", datasets.Solar, 137, "10min"),
        ("electricity", datasets.Electricity, 321, "h"),
        ("germany", datasets.Germany, 16, "15min"),
    ],
)
def test_download_then_cache(name, kind, n, freq, publish, cache, monkeypatch):
    monkeypatch.setitem(SOURCES, name, replace(SOURCES[name], shape=(5, n)))
    served = publish(name, (",".join(map(str, range(n))) + "\n").encode() * 5)
    y = getattr(datasets, f"load_{name}")()
    assert (y.shape, y.index.freqstr, y.iloc[-1, -1]) == ((5, n), freq, n - 1)
    served.unlink()
    assert kind().load("y").equals(y)
    (cache / "other").touch()
    kind().cleanup_cache_files()
    assert [file.name for file in cache.iterdir()] == ["other"]


def test_germany_s_marks_for_no_value_are_gaps(publish, monkeypatch):
    monkeypatch.setitem(SOURCES, "germany", replace(SOURCES["germany"], shape=(3, 16)))
    publish("germany", "".join(f"{cell}{',5' * 15}\n" for cell in ("n/e", "2", "N/A")).encode())
    np.testing.assert_array_equal(datasets.load_germany()["Biomass"], [np.nan, 2, np.nan])


@pytest.mark.parametrize(("name", "content"), [("solar", b"1,2\n"), ("germany", b"<html>")])
def test_a_download_that_cannot_be_parsed_is_kept(name, content, publish):
    served = publish(name, content)
    with pytest.raises(OSError, match="not the expected table.*kept"):
        getattr(datasets, f"load_{name}")()
    assert SOURCES[name].file.read_bytes() == served.read_bytes()


@pytest.mark.parametrize(("name", "content"), [("etth1", b"wrong checksum"), ("france", None)])
def test_a_broken_download_leaves_nothing_and_says_what_to_do(name, content, publish, cache):
    if content:
        publish(name, content)
    with pytest.raises(OSError, match="Download http.* and put it") as refusal:
        getattr(datasets, f"load_{name}")()
    assert str(SOURCES[name].file) in str(refusal.value)
    assert not list(cache.iterdir())


def test_a_users_own_file_is_never_deleted(publish, cache):
    cache.mkdir()
    SOURCES["germany"].file.write_text("1,2\n")
    with pytest.raises(OSError, match=r"expected \(333060, 16\)"):
        datasets.load_germany()
    assert SOURCES["germany"].file.exists()


@pytest.mark.parametrize(
    ("name", "table"), [("etth1", "etth1"), ("exchange_rate", "exchange"), ("france", "france")]
)
def test_the_published_files(name, table, public_data, publish, cache):
    shutil.copytree(public_data / "original", cache, copy_function=shutil.copyfile)
    cache.chmod(0o700)
    y, expected = (
        getattr(datasets, f"load_{name}")(),
        pd.read_csv(public_data / f"{table}.csv.gz", index_col=0),
    )
    assert y.columns.equals(expected.columns)
    assert y.index.astype(str).equals(expected.index.astype(str))
    np.testing.assert_allclose(y, expected, rtol=1e-8)
    if name == "france":
        assert datasets.France(keep_filled=True)["y"].notna().all(axis=None)
