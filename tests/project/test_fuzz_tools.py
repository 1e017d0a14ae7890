"""The campaigns, sweeps and planted faults themselves. CI runs more of each."""

import json

import pytest

import fxjit as fx
from fuzz import exhaustive, findings
from fuzz.faults import FAULTS
from fuzz.targets.common import all_layouts


@pytest.mark.parametrize("line", findings.recorded())
def test_old_findings_stay_mended(line):
    findings.replay(line)


def test_campaigns_visit_every_format():
    usual = [x for x in all_layouts() if len(x) == 4 and x[0] + x[1] in (8, 16, 32, 64)]
    assert len(usual) == (8 + 16 + 32 + 64) * 6 * 5
    assert len({(x[0] + x[1], len(x)) for x in all_layouts()}) == 63 * 2


def test_every_fault_still_has_its_place():
    for fault in FAULTS.values():
        assert not fault.function.__closure__, fault.where


def test_a_sweep_finds_one_wrong_bit(monkeypatch):
    shard, sqrt = exhaustive.Shard("sqrt", -50_000, 50_000, verify=True), fx.sqrt
    good = exhaustive.check(shard)
    monkeypatch.setattr(fx, "sqrt", lambda x: sqrt(x) + x.format.ulp * (x.raw == 40_000))
    bad = exhaustive.check(shard)
    assert (good.wrong, bad.wrong, good.digest == bad.digest) == ([], [40_000], False)


def test_a_sweep_resumes(tmp_path):
    shards = [exhaustive.Shard("sqrt", start, start + 1000, verify=True) for start in (0, 1000)]
    journal = tmp_path / "journal"
    journal.mkdir()
    (journal / "0.json").write_text(json.dumps(["from before", [], []]))
    results = exhaustive.sweep(shards, journal, jobs=1, scheduler=None)
    assert [results[x].digest for x in shards] == [
        "from before",
        exhaustive.check(shards[1]).digest,
    ]
    assert not journal.exists()
