"""The hand-framed messages against protobuf's own parser, and the readers against anything at all."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vicinal.v1 import arrays_pb2 as arrays
from vicinal.v1 import service_pb2 as api
from vicinal.values.changes import StoredRows
from vicinal.values.errors import InvalidInput, VicinalError
from vicinal.values.memory import Budget
from vicinal.values.requests import FitRequest
from vicinal.values.results import Hits
from vicinal.values.table import CELL_TYPES, Table
from vicinal.wire import changes, replies, requests, rpcs
from vicinal.wire.framing import CHUNK_BYTES, MESSAGE_BYTES, one_message, stream_messages
from vicinal.wire.limits import Allowance, Limits
from vicinal.wire.status import error_of, status_of


def read_stream(format, messages):
    first, *rest = messages
    reader = format.read_first(first, Allowance(Limits(), Budget(2**31).loan()))
    for message in rest:
        reader.add(message)
    return reader


@pytest.mark.parametrize("size", [1, 15, 16, 2047, 2048, CHUNK_BYTES // 8, CHUNK_BYTES // 8 + 1, 600_000])
def test_protobuf_reads_what_is_framed_by_hand(size):
    distances, ids = np.random.default_rng(size).random(size), np.arange(size)
    parts = list(replies.write_hits([Hits(np.array([size]), distances, ids, version=7)]))
    column = arrays.Column(type=arrays.DATA_TYPE_INT64, integers=ids.tolist())
    expected = api.QueryResponse(version=7, counts=[size], distances=distances.tolist(), ids=column)

    merged = api.QueryStreamResponse()
    for message in stream_messages(parts):
        assert len(message) <= MESSAGE_BYTES
        merged.MergeFromString(message)
    assert merged.part == expected

    whole = one_message(parts)
    assert (
        whole is None
        if expected.ByteSize() > MESSAGE_BYTES
        else api.QueryResponse.FromString(whole) == expected
    )


def test_a_small_block_is_one_message_that_waits_for_no_other():
    def blocks():
        yield Hits(np.array([2]), np.array([0.5, 1]), np.array(["a", "b"], object), version=7)
        pytest.fail("the next block was awaited")

    hits = replies.read_hits(
        read_stream(rpcs.QUERY.reply, [next(stream_messages(replies.write_hits(blocks())))])
    )
    assert (hits.counts.tolist(), hits.distances.tolist(), hits.ids.tolist()) == ([2], [0.5, 1], ["a", "b"])


def test_stored_rows_that_come_in_small_blocks_are_whole():
    ids, cells = np.arange(6), np.arange(12.0).reshape(6, 2)
    blocks = [StoredRows(ids[some], cells[some], None, None, {}, 1) for some in np.split(ids, 3)]
    parts, format = list(changes.write_rows(6, blocks, None)), rpcs.GET_ROWS.reply
    for reply in format.read(one_message(parts)), read_stream(format, stream_messages(parts)):
        stored = changes.read_rows(reply)
        assert (stored.ids.tolist(), stored.rows.tolist()) == (ids.tolist(), cells.tolist())


@pytest.mark.parametrize("dtype", CELL_TYPES, ids=str)
def test_rows_and_labels_keep_their_type(dtype):
    cells = np.random.default_rng(0).integers(0, 100, (3, 800_001)).astype(dtype)
    labels = cells[:, 0].copy()
    if dtype.kind in "iu":
        labels[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    parts = requests.write_fit("m", FitRequest(Table(cells), labels=labels), replace=False)
    received = requests.read_fit(read_stream(rpcs.FIT.request, stream_messages(parts)))
    np.testing.assert_array_equal(received.rows.values, cells, strict=True)
    np.testing.assert_array_equal(received.labels, labels, strict=True)
    assert received.rows.values.flags.carray  # The engine would compile again for a read-only array.


@pytest.mark.parametrize("length", [2**19 - 1, 2**19, 2**19 + 1, 2**20, 2**20 + 1])
def test_texts_are_whole_after_any_cut(length):
    labels = ["", "\N{PENGUIN}" * length, "x" * length, "", "é\0"]
    parts = requests.write_fit("m", FitRequest(Table(np.zeros((5, 1))), labels=labels), replace=False)
    messages = list(stream_messages(parts))
    assert max(map(len, messages)) <= MESSAGE_BYTES
    assert requests.read_fit(read_stream(rpcs.FIT.request, messages)).labels.tolist() == labels


@pytest.mark.parametrize("outcomes", [{}, {"labels": ["a" * 600_000] * 2}, {"targets": [1, 2]}])
def test_a_fit_that_stops_after_any_message_is_refused(outcomes):
    request = FitRequest(Table(np.zeros((2, 200_000))), **outcomes)
    messages = list(stream_messages(requests.write_fit("m", request, replace=False)))
    for count in range(1, len(messages)):
        with pytest.raises(InvalidInput):
            requests.read_fit(read_stream(rpcs.FIT.request, messages[:count]))


sizes = st.sampled_from([0, 1, 2, 3, -1, 2**31, 2**62, 2**63 - 1, -(2**63)])
types = st.integers(-1, 13)
numbers = st.lists(st.floats(), max_size=4)


def messages_of(kind, **fields):
    return st.fixed_dictionaries({}, optional=fields).map(lambda chosen: kind(**chosen))


texts = st.lists(st.sampled_from(["", "a", "b"]), max_size=2)
matrices = messages_of(
    arrays.Matrix,
    rows=sizes,
    columns=sizes,
    values=numbers,
    data=st.binary(max_size=8),
    type=types,
    names=texts,
)
columns = messages_of(
    arrays.Column,
    type=types,
    texts=texts,
    integers=st.lists(sizes, max_size=2),
    floats=numbers,
    booleans=st.lists(st.booleans(), max_size=2),
    text_continues=st.booleans(),
)
targets = messages_of(arrays.Targets, columns=sizes, values=numbers)
fits = messages_of(api.FitRequest, rows=matrices, labels=columns, targets=targets)
fit_messages = fits.map(lambda part: api.FitStreamRequest(part=part).SerializeToString())


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(fit_messages | st.binary(max_size=12), min_size=1, max_size=2))
def test_any_stream_is_read_or_refused_with_a_reason(messages):
    try:
        request = requests.read_fit(read_stream(rpcs.FIT.request, messages))
    except VicinalError:
        return
    assert request.rows.values.nbytes <= sum(map(len, messages))


def test_a_long_error_message_is_clipped_between_characters():
    error = error_of(status_of(InvalidInput("a" + "é" * 10_000)))
    assert type(error) is InvalidInput
    assert str(error) == "a" + "é" * 499
