"""Only a player's own, fresh packets count."""

import pickle
import random
import tracemalloc
from itertools import combinations

import msgpack
import pytest

from fuzz.intruder import KIND, RECEIVER, SENDER, TRICKS, Intruder, secret, tagged
from fuzz.network import FRAME, Network, Weather, mix, new_mixer
from fxjit import sim
from fxjit.sim._net import wire
from fxjit.sim._net.sessions import Contact

KEYS = sim.deal_keys(2)


def new_peer(player, state=None, keys=KEYS):
    game = sim.Rollback(state or new_mixer(), mix, len(keys), 1, tick=2**40)
    return sim.Peer(game, player, key=keys[player])


def test_each_pair_has_a_secret_that_no_other_key_holds():
    keys, others = sim.deal_keys(8), sim.deal_keys(8)
    for a, b in combinations(range(8), 2):
        assert [n for n, x in enumerate(keys + others) if secret(keys[a], b) in x] == [a, b]


def test_bad_keys():
    game = sim.Rollback(new_mixer(), mix, 2, 1)
    for key, words in [
        (KEYS[1], "for seat 1, not for seat 0"),
        (KEYS[0][:-1], "33 bytes, not 32"),
        (b"", "33 bytes, not 0"),
        (sim.deal_keys(3)[0], r"deal_keys\(2\)\[0\]"),
    ]:
        with pytest.raises(ValueError, match=words):
            sim.Peer(game, 0, key=key)
    for players in 1, 9:
        with pytest.raises(ValueError, match="2 to 8 players"):
            sim.deal_keys(players)


def test_only_an_authentic_packet_is_reported_as_incompatible_and_once():
    ((_, good),) = [x for x in new_peer(1).packets(0) if x[1][KIND] == 0]
    version_2 = bytes.fromhex(  # the first packet of player 1 in release edaa275
        "02010000712881490000000001000000000000000000008000000000000000000000900f5667a598692b1b"
    )
    for data, count in [
        (new_peer(1, new_mixer(2)).packets(0)[0][1], 1),
        (tagged(b"\4" + good[1:4] + bytes(12), secret(KEYS[1], 0)), 1),
        (b"\4" + good[1:], 0),
        (new_peer(1, new_mixer(2), sim.deal_keys(2)).packets(0)[0][1], 0),
        (version_2, 0),
        (good, 0),
        (b"", 0),
        (bytes(10**6), 0),
    ]:
        peer = new_peer(0)
        for now in range(3):
            peer.receive(data, now)
        assert peer.events() == [("incompatible", 1, 2**40, [])] * count


@pytest.mark.parametrize("trick", TRICKS)
def test_an_intruder_changes_no_bit_of_any_peer(trick):
    network, arrived = Network(3, Weather(loss=0.1, jitter=0.05)), []
    network.on_arrival = lambda player, data: arrived.append(data)
    network.run(1)
    before = pickle.dumps([x.peer for x in network.all])
    intruder = Intruder(network.keys, random.Random(0))
    for to, data in (trick(intruder, x) for x in arrived):
        network.players[to].peer.receive(data, 99)
    assert pickle.dumps([x.peer for x in network.all]) == before
    last = arrived[-1]  # the same change, by one who has the secret, does show
    own = tagged(intruder.renumber(last)[1], secret(network.keys[last[SENDER]], last[RECEIVER]))
    network.players[last[RECEIVER]].peer.receive(own, 99)
    assert pickle.dumps([x.peer for x in network.all]) != before


def story(keys, earlier=(), plays_back=False):
    """Player 2 comes back, and later dies. Gives player 0's events with their frames, its checksum,
    and every packet."""
    network, sent, events = Network(3, Weather(), len(earlier), keys=keys), list(earlier), []
    network.draw_row = lambda: [len(earlier) + round(network.now / FRAME)]
    network.on_arrival = lambda player, data: sent.append(data)
    for frame in range(300):
        if frame == 40:
            network.launch(2)
        if frame == 150:
            del network.players[2]
        for data in sent[frame % 7 :: 7] if plays_back and frame > 3 else ():
            if player := network.players.get(data[RECEIVER]):
                player.peer.receive(data, network.now)
        network.frame()
        events += [(frame, x[:3]) for x in network.players[0].events[len(events) :]]
    return events, network.players[0].game.confirmed_checksum, sent


def test_old_packets_change_nothing_across_a_restart_and_keep_nobody_alive():
    *calm, sent = story(keys := sim.deal_keys(3))
    assert [x[1][0] for x in calm[0]] == ["dropped", "joined", "dropped"]
    assert calm[0][-1][0] == pytest.approx(150 + 60, abs=10)
    assert list(story(keys, plays_back=True)[:2]) == calm
    assert story(keys, sent, plays_back=True)[:2] == story(keys, sent)[:2]  # keys used twice


@pytest.mark.parametrize("seed", range(1, 7))
def test_old_packets_that_come_first_take_nobodys_seat(seed):
    old, sent = Network(3, Weather()), []
    network = Network(3, Weather(jitter=0.05), seed, keys=old.keys)
    old.on_packet = lambda sender, to, data: sent.append((to, data)) if to < seed else None
    old.run(0.5)
    for to, data in sent:
        network.players[to].peer.receive(data, 0)
    network.finish(60, 2)
    assert [x.events for x in network.all] == [[]] * 3
    assert {x.game.confirmed_checksum for x in network.all} == {network.offline(network.all[0], 60)}


def test_a_serial_counts_once_unless_it_is_far_behind():
    chance, contact, seen = random.Random(0), Contact(b""), {1: {0}, 2: {0}}
    for _ in range(5000):
        highest = max(seen[session := chance.choice([1, 2])])
        serial = max(highest + chance.choice([-1030, -1024, -9, 0, 1020]) + chance.randrange(7), 0)
        is_new = serial not in seen[session] and serial > highest - 1024
        assert contact.is_new(session, serial) == is_new
        seen[session].add(serial)


def test_a_cheater_cannot_fill_the_memory():
    network = Network(2, Weather())
    network.run(0.3)
    peer, sender = network.players[0].peer, network.players[1].peer._wire
    session, rows = peer._wire.session, msgpack.packb([[1]] * 500)
    tracemalloc.start()
    for first in range(0, 250_000, 500):
        peer.receive(sender.sealed(0, session, 0, wire.MoreRows(1, 0, first, 0, 1, rows))[1], 0)
    for sender.session in range(1, 10_000):
        peer.receive(sender.sealed(0, session, 0, wire.Greeting())[1], 0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 50_000 < held < 1_000_000
