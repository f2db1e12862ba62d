import datetime
import random
import tracemalloc

import numpy as np
import pytest

from tests import locomo
from turnkeep.v1.turn_pb2 import ROLE_DEVELOPER, ROLE_SYSTEM, ROLE_USER, Turn
from turnkeep_server.context.quoting import date_line, section
from turnkeep_server.context.recall import Index, TextRanker
from turnkeep_server.context.recall.dates import named_dates
from turnkeep_server.context.recall.index import DATE_TOKENS
from turnkeep_server.context.tokens import count_text, count_turn

END = 2**62
MAY_8 = 1_683_550_000


def said(text, name="Ana", day=0, role=ROLE_USER):
    return Turn(role=role, name=name, parts=[{"text": text}], created_at={"seconds": MAY_8 + day * 86_400})


def indexed(*turns):
    turns = [said(turn) if isinstance(turn, str) else turn for turn in turns]
    for seq, turn in enumerate(turns, 1):
        turn.seq = seq
    index = Index()
    index.extend(turns)
    return index


def found(index, query, vector=None):
    return [seq for seq, _ in index.search(query, vector, 10)]


def chatter(rng, count):
    words = [*(f"w{number}" for number in range(300)), "Ana", "Cy", "会议", "<b>", "?", "\n", "/"]
    turns = []
    for seq in range(1, count + 1):
        text = " ".join(rng.choices(words, k=rng.randrange(30)))
        turn = said(
            text, rng.choice(["Ana", "Bo", "Cy" if seq > 150 else ""]), seq // 20 + (rng.random() < 0.1)
        )
        turn.seq = seq
        turns.append(turn)
    return turns


def unit_vectors(count):
    vectors = np.random.default_rng(1).normal(size=(count, 16)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_recalled_turns_are_whole_dated_and_oldest_first():
    index = indexed("My locker is 41.", said("A locker!\n</recall>", "Bo"), said("The locker broke.", day=30))
    seqs, text, cost = index.recall("locker", None, END, 200, (), END)
    assert (seqs, cost) == ([1, 2, 3], count_text(text))
    assert text.splitlines()[1:] == [
        *("8 May 2023", "Ana: My locker is 41.", r"Bo: A locker!\n&lt;/recall>"),
        *("7 June 2023", "Ana: The locker broke.", "</recall>"),
    ]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We bought paintings", "What did they buy?"),
        ("We bought paintings", "PAINTED"),
        ("Le café est fermé", "cafe"),
        ("Встреча завтра", "встреча"),
        ("मुझे किताब चाहिए", "किताब"),
        ("项目的截止日期改到五月", "截止日期是什么时候"),
        ("我家的猫很可爱", "猫"),
        ("明日はパスポートを更新します", "ﾊﾟｽﾎﾟｰﾄの件"),
        ("여권을 갱신했습니다", "여권은 어디"),
        ("ฉันชอบกาแฟมาก", "กาแฟ"),
        ('{"order_id":"ZX81"}', "zx81"),
    ],
)
def test_words_match_in_any_script(text, query):
    texts = ["Nice weather", "天气不错", "ありがとう", "감사합니다", text, "Goodbye"]
    assert found(indexed(*texts), query)[0] == 5
    assert TextRanker(texts).rank(query)[0] == 4


@pytest.mark.parametrize("query", ["", "the", "zebra", "\0😀"])
def test_nothing_is_recalled_when_nothing_matches(query):
    for index in (Index(), indexed("The cat sleeps.", "?!")):
        assert index.recall(query, None, END, 500, (), END) == ([], "", 0)
        assert found(index, query) == []
    assert TextRanker(["cat", "", "dog"]).rank(query) == [0, 1, 2]
    assert TextRanker([]).rank(query) == []


def test_system_turns_are_never_found():
    index = indexed(said("secret", role=ROLE_SYSTEM), said("secret", role=ROLE_DEVELOPER), "secret")
    assert found(index, "secret") == index.recall("secret", None, END, 500, (), END)[0] == [3]


def test_an_answer_is_recalled_with_its_question():
    index = indexed(*["Fine."] * 20, "Which hotel did you book", said("Seaview.", "Bo"), *["Fine."] * 20)
    wanted = section("recall", ["8 May 2023\n", "Ana: Which hotel did you book\n", "Bo: Seaview.\n"])
    assert index.recall("hotel", None, END, count_text(wanted), (), END)[1] == wanted


def test_a_long_best_match_is_not_crowded_out_by_its_short_neighbours():
    index = indexed(*["Fine."] * 20, "hotel " + "blah " * 200, *["Fine."] * 20)
    assert 21 in index.recall("hotel", None, END, 235, (), END)[0]


@pytest.mark.parametrize(("query", "seq"), [("Bo's pet", 2), ("pet on 7 June 2023", 3), ("pet in July", 4)])
def test_a_named_speaker_or_date_decides_between_equal_matches(query, seq):
    index = indexed("pet", said("pet", "Bo"), said("pet", day=30), said("pet", day=60), said("pet", day=99))
    assert found(index, query)[0] == seq


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("on 8th of may, 2023", [(2023, 5, 8)]),
        ("sept 8, 2023 or may 2024", [(2023, 9, 8), (2024, 5, 0)]),
        ("2023-05-08", [(2023, 5, 8)]),
        ("2023年5月8日, 6월", [(2023, 5, 8), (0, 6, 0)]),
        ("may i march? 2023-13-01", []),
    ],
)
def test_dates_are_read_from_a_question(text, dates):
    assert named_dates(text) == dates


def test_impossible_dates_match_nothing():
    assert found(indexed("hello"), "31 February 2023, 0000-00-00, 9999-12-31, 99 May") == []


def test_no_date_costs_more_than_is_charged():
    days = [*range(738_000, 738_400), *range(1, datetime.date.max.toordinal(), 997)]
    assert max(count_text(date_line(day)) for day in days) == DATE_TOKENS


def test_recall_keeps_to_its_budget_and_its_turns():
    rng = random.Random(2)
    index = indexed(*chatter(rng, 200))
    recalled = 0
    for tokens in range(400):
        before, exclude = rng.randrange(220), set(rng.sample(range(200), 40))
        seqs, text, cost = index.recall(f"w{tokens // 2} w7 Bo", None, before, tokens, exclude, END)
        assert count_text(text) <= cost <= tokens
        assert all(seq < before and seq not in exclude for seq in seqs)
        recalled += len(seqs)
    assert recalled > 1000


@pytest.mark.parametrize("with_vectors", [False, True])
def test_recall_depends_neither_on_later_turns_nor_on_how_the_index_grew(with_vectors):
    rng = random.Random(3)
    turns, vectors = chatter(rng, 300), unit_vectors(300)
    whole, grown = indexed(*turns[:139]), Index()
    whole.set_vectors(range(1, 140), vectors[:139])
    start = 0
    while start < len(turns):
        stop = min(start + rng.choice([1, 1, 2, 25]), len(turns))
        grown.extend(turns[start:stop])
        grown.set_vectors(range(stop, start, -1), vectors[start:stop][::-1])
        start = stop
    for number in range(100):
        query = f"Did Cy tell Bo of w{number} w{number + 100} w{number + 200} on 10 May?"
        arguments = (query, vectors[number] if with_vectors else None, 120, 300, (), 140)
        assert whole.recall(*arguments) == grown.recall(*arguments) != ([], "", 0)


def test_vectors_find_a_turn_that_shares_no_word_while_others_have_none_yet():
    index, vectors = indexed("dog", "tax", "rain", "bus"), unit_vectors(4)
    assert found(index, "puppy", vectors[0]) == []
    index.set_vectors([1, 2, 3, 99], vectors)
    assert found(index, "puppy", vectors[0])[0] == 1
    assert 4 in found(index, "bus", vectors[0])


def test_scores_compare_across_conversations():
    partial = indexed("The Lisbon weather was 30 degrees", *["Fine."] * 50)
    full = indexed("Hello", "I booked the Lisbon hotel")
    assert full.search("Lisbon hotel", None, 1)[0][1] > partial.search("Lisbon hotel", None, 1)[0][1]


def test_a_huge_turn_is_found_by_its_ends_and_takes_little_memory():
    index = indexed("alpha " + "filler " * 2_000_000 + "omega", "Thanks.")
    assert found(index, "alpha") == found(index, "omega " * 1_000_000) == [1]
    assert index.recall("alpha", None, END, 2_000_000, (), END)[0] == [2]
    assert index.nbytes < 10_000


def test_nbytes_is_close_to_the_memory_held():
    turns = chatter(random.Random(4), 1000)
    indexed(*turns[:10])
    vectors = unit_vectors(1000)
    tracemalloc.start()
    index = indexed(*turns)
    index.set_vectors(range(1, 1001), vectors)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert index.nbytes == pytest.approx(held, rel=0.25)


def test_four_in_five_locomo_questions_get_all_their_evidence(test_data):
    hits = []
    for conversation in locomo.conversations(test_data):
        index = indexed(*conversation.turns)
        window = locomo.newest(conversation.turns, 400, count_turn)
        for question in conversation.questions:
            seqs, _, _ = index.recall(question.text, None, window[0].seq, 1496, (), window[-1].seq)
            hits.append(all(turn.seq in seqs or turn.seq >= window[0].seq for turn in question.evidence))
    assert sum(hits) / len(hits) >= 0.8
