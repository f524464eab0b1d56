import pytest
from support.models import run_model, segments

from ipysched import Agent, Channel, Fair, Lottery, Stride, sleep, spawn, work

TICKETS = {"A": 100, "B": 50, "C": 250}


def hogs():
    for name, tickets in TICKETS.items():
        spawn(work, 1e6, name=name, tickets=tickets, priority=tickets % 7)


def shares(run):
    return (run.slices.end - run.slices.start).groupby(run.slices.name, observed=True).sum()


def test_stride_follows_the_textbooks_table():
    run = run_model(hogs, Stride(), until=8)
    assert "".join(run.order[:8]) == "ABCCCACC"
    assert set(run.state_at(8).notes.values()) == {
        f"tickets {tickets}, pass 200" for tickets in TICKETS.values()
    }
    assert "its pass, 0, is the lowest; with 50 tickets, a quantum adds 200" in run.why("C", at=1.5)


@pytest.mark.parametrize(("policy", "within"), [(Stride(), 1), (Stride(0.3), 0.3), (Fair(), 30)])
@pytest.mark.parametrize("until", [97, 1000])
def test_shares_are_within_a_slice_of_the_tickets(policy, within, until):
    for name, time in shares(run_model(hogs, policy, until=until)).items():
        assert time == pytest.approx(until * TICKETS[name] / 400, abs=within)


def test_a_lottery_is_won_in_proportion_to_tickets_and_follows_the_seed():
    run = run_model(hogs, Lottery(), until=4000, seed=1)
    for name, wins in shares(run).items():
        chance = TICKETS[name] / 400
        assert abs(wins - 4000 * chance) < 3.5 * (4000 * chance * (1 - chance)) ** 0.5
    short = [run_model(hogs, "lottery", until=30, seed=seed).order for seed in (1, 2)]
    assert run.order[:31] == short[0] != short[1]
    assert "of the 400 tickets of those who were ready" in run.why("B")


@pytest.mark.parametrize("policy", [Stride(), Fair(4, 1)])
def test_neither_a_newcomer_nor_a_sleeper_is_owed_the_time_that_it_was_away(policy):
    def model():
        spawn(work, 1e6, name="old")
        spawn(lambda: (sleep(100), work(1e6)), name="sleeper")
        spawn(work, 1e6, name="new", at=100)

    got = shares(run_model(model, policy, until=130))
    assert [got.old - 100, got.sleeper, got.new] == pytest.approx([10, 10, 10], abs=2.7)


def test_a_fair_slice_is_a_share_of_the_latency_and_at_least_the_granularity():
    def first_slice(count):
        def model():
            for _ in range(count):
                spawn(work, 100)

        return run_model(model, Fair(), until=60).slices.end[0]

    assert [*map(first_slice, [1, 4, 10])] == [48, 12, 6]


@pytest.mark.parametrize(("tickets", "start"), [(1000, 3), (100, 24), (10, 43.636363636)])
def test_a_waker_with_more_tickets_preempts_sooner(tickets, start):
    def model():
        spawn(lambda: (sleep(3), work(1)), name="waker", tickets=tickets)
        spawn(work, 100, name="hog")

    assert segments(run_model(model, Fair()))[1] == ["waker", start, start + 1]


def test_a_fair_slice_shrinks_at_an_arrival_and_a_sleeper_preempts():
    def model():
        spawn(lambda: (sleep(40), work(1)), name="sleeper")
        spawn(work, 60, name="hog")
        spawn(work, 5, name="new", at=10)

    run = run_model(model, "cfs")
    assert segments(run) == [
        ["hog", 0, 24], ["new", 24, 29], ["hog", 29, 40], ["sleeper", 40, 41], ["hog", 41, 66],
    ]  # fmt: skip
    assert "its virtual run time, 11, is the least; with 100 tickets, its slice is 24" in run.why(
        "hog", at=40.5
    )


def test_agents_share_by_their_tickets_however_many_messages_they_have():
    def model():
        for name, tickets, messages in ("few", 300, 40), ("many", 100, 400):
            agent = Agent(name, tickets=tickets)
            agent.subscribe(int, work)
            for _ in range(messages):
                agent.mailbox.send(1)

    assert shares(run_model(model, Stride(), until=40)).to_dict() == {"few": 30, "many": 10}


def test_a_channels_preference_does_not_override_a_share():
    def model():
        channel = Channel()
        spawn(lambda: (channel.receive(), work(1)), name="receiver")
        spawn(lambda: (channel.send(0), work(1)), name="sender")

    assert [name for name, *_ in segments(run_model(model, Stride()))] == ["sender", "receiver"]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Lottery(0), "a quantum cannot be 0"),
        (lambda: Stride(-1), "a quantum cannot be -1"),
        (lambda: Fair(4), "the granularity, 6, is the shortest slice"),
        (lambda: spawn(work, 1, tickets=0), "the number of tickets cannot be 0"),
        (lambda: Agent(tickets=1.5), "the number of tickets cannot be 1.5"),
    ],
)
def test_a_bad_option_is_named(make, words):
    with pytest.raises(ValueError, match=words):
        run_model(make)
