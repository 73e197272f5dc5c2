"""Services that are slow, busy, down or behind a proxy, and answers that are not what they should be."""

import base64
import logging
import socket
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pystac import Link

from orf_engine.catalogue.granules import read_item
from orf_engine.catalogue.network import Network
from orf_engine.catalogue.satellites import SATELLITES
from orf_engine.errors import Cancelled, OrfError
from orf_engine.runtime.progress import SILENT
from orf_engine.runtime.proxy import through_proxy
from tests.support.fetched import assert_shows, files_asked
from tools.stac_server import CUT

pytestmark = pytest.mark.slow


@pytest.fixture
def closed_port():
    """The address of a port on loopback that is ours, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def on_request(numbers, fault):
    """A fault on the requests with these numbers for each path."""
    seen = Counter()

    def decide(request):
        seen[request.path] += 1
        return fault if seen[request.path] in numbers else None

    return decide


@pytest.mark.parametrize("fault", [429, 503, CUT])
def test_a_fault_at_any_step_of_any_request_is_outlasted(signed_server, pond, fetch, tmp_path, fault):
    signed_server.publish([pond.item(signed_server)])
    for step in range(1, 7):
        signed_server.fault = on_request((step, step + 1), fault)
        result = fetch(signed_server, output=tmp_path / f"step {step}")
        assert_shows(*result.values["images"], pond)


def test_a_date_that_fails_is_named_leaves_nothing_and_comes_next_time(server, pond, fetch, tmp_path, log):
    server.publish([pond.item(server, f"2024-03-0{day}") for day in (1, 2, 3)])
    server.fault = lambda request: CUT if "20240302" in request.path and "nir" in request.path else None
    result = fetch(server)
    assert not result.complete
    assert "2024-03-02" in result.summary
    assert log.says("2024-03-02 could not be fetched. B8 of S2B_T00AAA_20240302_N0511")
    names = sorted(file.name for file in (tmp_path / "images").iterdir())
    assert names == ["Sentinel-2_2024-03-01.tif", "Sentinel-2_2024-03-03.tif", "fetched.json"]
    server.fault = lambda _: None
    assert fetch(server).values["dates"] == 1


def test_the_second_catalogue_fills_gaps_and_stands_in_for_broken_files(server, signed_server, pond, fetch):
    server.publish([pond.item(server, f"2024-03-0{day}") for day in (1, 2)])
    signed_server.publish([pond.item(signed_server, f"2024-03-0{day}", brighter=0.01) for day in (1, 2, 3)])
    server.fault = lambda request: 404 if "20240302" in request.path and "nir" in request.path else None
    images = fetch(server, signed_server).values["images"]
    for image, brighter in zip(images, (0, 0.01, 0.01), strict=True):
        assert_shows(image, pond, brighter)
    assert not any("20240301" in name for name in files_asked(signed_server))


def test_a_catalogue_that_is_down_is_named_and_the_other_serves(server, pond, fetch, closed_port, log):
    server.publish([pond.item(server)])
    assert fetch(catalogue=[closed_port, server.url]).values["dates"] == 1
    assert log.says(f"{closed_port.removeprefix('http://')} cannot be reached")


@pytest.mark.parametrize(("method", "status"), [("POST", 405), ("HEAD", 403), ("HEAD", 501)])
def test_a_server_that_refuses_a_method_is_asked_with_get(server, pond, fetch, log, method, status):
    server.publish([pond.item(server)])
    server.fault = lambda request: status if request.method == method else None
    assert_shows(*fetch(server).values["images"], pond)
    assert not log.says("missing")


def test_relative_addresses_start_from_the_item_and_the_search(server, pond):
    item = pond.item(server) | {"links": [{"rel": "self", "href": "/items/one.json"}]}
    item["assets"]["red"]["href"] = "./red.tif"
    granule = read_item(item, server.url, SATELLITES["Sentinel-2"], 0)
    assert granule.assets["B4"].address == f"{server.url}/items/red.tif"
    server.publish([item])
    with Network(SILENT, 1) as network:
        page = network.stac_io(f"{server.url}/search").read_json(Link("next", "search?limit=1"))
    assert len(page["features"]) == 1


def test_a_search_that_fails_is_not_taken_for_an_empty_one(server, pond, fetch, closed_port):
    server.publish([pond.item(server, "2023-03-04")])
    with pytest.raises(OrfError, match="cannot be reached"):
        fetch(catalogue=[closed_port, server.url])
    server.fault = lambda _: 404
    with pytest.raises(OrfError, match=r"error 404\. Check the catalogue's address"):
        fetch(server)


def test_no_network_gives_a_plain_message(fetch, closed_port, tmp_path):
    with pytest.raises(OrfError, match=r"The search failed: 127.0.0.1:\d+ cannot be reached. Check the"):
        fetch(catalogue=closed_port)
    assert not (tmp_path / "images").exists()


def test_a_token_that_expires_is_renewed_and_is_told_to_nobody(signed_server, pond, fetch, tmp_path, log, caplog):
    server = signed_server
    server.publish([pond.item(server, f"2024-03-0{day}") for day in (1, 2)])
    expiring = on_request((3,), True)

    def fault(request):
        if "20240301_N0511/red" in request.path and expiring(request):
            server.tokens.clear()
        return CUT if "20240302_N0511/nir" in request.path else None

    server.fault = fault
    with caplog.at_level(logging.DEBUG):
        result = fetch(server)
    assert_shows(*result.values["images"], pond)
    assert sum("/token/" in request.path for request in server.requests) == 2
    written = b"".join(file.read_bytes() for file in (tmp_path / "images").iterdir())
    assert "secret" not in f"{caplog.text} {log} {result} {written}"


def test_the_hosts_proxy_carries_every_request_and_its_password_is_not_logged(signed_server, pond, fetch, caplog):
    server = signed_server
    server.publish([pond.item(server)])
    proxy = server.address.replace("://", "://ann:secret%40word@")
    with through_proxy(lambda: {"http_proxy": proxy, "no_proxy": ""}), caplog.at_level(logging.DEBUG):
        assert fetch(server).values["dates"] == 1
    login = f"Basic {base64.b64encode(b'ann:secret@word').decode()}"
    assert {request.proxy_login for request in server.requests} == {login}
    assert "secret" not in caplog.text


def test_a_host_that_is_excepted_goes_past_the_proxy(server, pond, fetch, closed_port):
    server.publish([pond.item(server)])
    with through_proxy(lambda: {"http_proxy": closed_port}), pytest.raises(OrfError, match="the proxy does not let"):
        fetch(server)
    with through_proxy(lambda: {"http_proxy": closed_port, "no_proxy": "127.0.0.1"}):
        assert fetch(server).values["dates"] == 1


def test_a_cancel_does_not_wait_for_a_slow_server_and_the_next_run_goes_on(server, pond, fetch, tmp_path, log):
    server.publish([pond.item(server, f"2024-03-0{day}") for day in (1, 2)])
    released = threading.Event()
    server.fault = lambda request: None if "20240302_N0511/nir" not in request.path or released.wait(20) else 500
    began = time.monotonic()
    with pytest.raises(Cancelled):
        fetch(server, progress=replace(log.progress, cancelled=lambda: log.says("2024-03-01: ")))
    assert time.monotonic() - began < 15
    released.set()
    names = sorted(file.name for file in (tmp_path / "images").iterdir())
    assert names == ["Sentinel-2_2024-03-01.tif", "fetched.json"]
    assert fetch(server).values["dates"] == 1


def test_an_id_chooses_no_path(server, pond, fetch, tmp_path):
    server.publish([pond.item(server) | {"id": "../outside\n<b>"}])
    [image] = fetch(server).values["images"]
    assert Path(image) == tmp_path / "images" / "Sentinel-2_2024-03-04.tif"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["images", "server"]


@pytest.mark.parametrize("spelling", [str, Path.as_uri, lambda path: f"/vsicurl/{path.as_uri()}"])
def test_a_local_file_is_not_opened_as_an_asset(server, pond, fetch, spelling):
    item = pond.item(server)
    item["assets"]["red"]["href"] = spelling(next(server.folder.glob("files/*/red.tif")))
    server.publish([item])
    with pytest.raises(OrfError, match=r"not http or https|error 404"):
        fetch(server)


def test_an_asset_is_opened_only_as_a_geotiff(server, pond, fetch):
    server.publish([pond.item(server)])
    red = next(server.folder.glob("files/*/red.tif"))
    red.write_text(
        f'<VRTDataset rasterXSize="96" rasterYSize="96"><SRS>{pond.crs}</SRS>'
        f"<GeoTransform>{', '.join(map(str, pond.transform.to_gdal()))}</GeoTransform>"
        f'<VRTRasterBand dataType="UInt16" band="1"><SimpleSource><SourceFilename>{red.with_stem("nir")}'
        "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    with pytest.raises(OrfError, match="sent no whole GeoTIFF"):
        fetch(server)


def test_no_value_in_an_item_crashes_its_reading(server, pond):
    item = pond.item(server)
    places = [item, item["properties"], item["assets"], item["assets"]["red"], *item["assets"]["red"]["raster:bands"]]
    outcomes = Counter()
    for place in places:
        for key, kept in list(place.items()):
            for odd in (None, "", "x", -1, np.nan, [], [1], {}, {"a": 1}):
                place[key] = odd
                outcomes[read_item(item, server.url, SATELLITES["Sentinel-2"], 0) is None] += 1
            place[key] = kept
    assert outcomes[True] > 30
    assert outcomes[False] > 30
