"""Requests that are replayed together."""

import pytest

from tests.plants import starter
from vitrify.formulation.request import OptimizeRequest
from vitrify.learning.replay import replay


def test_each_request_keeps_its_place_and_its_own_options():
    site = starter()
    options = [{}, {"margin_sd": 1}, {"unavailable": ["no_such_chemical"]}]
    requests = [
        OptimizeRequest(feed=feed, **own)
        for feed in site.plant.reference_feeds[:2]
        for own in options
    ]
    alone = [replay(site, site, [request]).feeds[0] for request in requests]
    together = replay(site, site, requests).feeds
    assert [it.feed_id for it in together] == [it.feed.id for it in requests]
    assert [it.challenger for it in together] == pytest.approx([it.champion for it in alone])
    assert together[1].champion < together[0].champion and together[2].champion is None
