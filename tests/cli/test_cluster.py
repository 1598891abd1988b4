"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import time
from pathlib import Path

import dask.array
import dask.bag
import dask.dataframe
import distributed
import numpy as np
import pandas as pd
import polars as pl
import pytest

import termsift
from termsift import TermClassifier, TermsiftError
from termsift.core import cluster
from termsift.data import sampling
from termsift.files import appending

pytestmark = pytest.mark.slow

LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **LOCAL) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame(english, chinese):
    frame = pd.DataFrame({"text": english[0] + chinese[0], "label": english[1] + chinese[1]})
    return pd.concat([frame, frame[:40]], ignore_index=True).reset_index(names="id")


@pytest.fixture(params=["csv", "parquet"])
def folder(request, frame, tmp_path):
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(pl.from_pandas(frame).iter_slices(100)):
        getattr(part, f"write_{request.param}")(tmp_path / "parts" / f"part-{number}.{request.param}")
    return "parts"


@pytest.mark.parametrize("cap", [sampling.SAMPLE_BYTES, 60_000])
def test_the_cluster_gives_the_local_results(client, folder, cli, tmp_path, monkeypatch, cap):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", cap)
    results = []
    for where in ([], ["--scheduler", client.scheduler.address]):
        outcomes = [
            cli("train", folder, "-o", "model.json", *where),
            cli("predict", "model.json", folder, *where),
            cli("terms", folder, *where),
            cli("terms", folder, "--subjects", *where),
            cli("audit", folder, *where),
        ]
        assert [outcome.status for outcome in outcomes] == [0] * 5, [outcome.err for outcome in outcomes]
        results.append([(tmp_path / "model.json").read_bytes(), *(outcome.out for outcome in outcomes)])
    assert results[0] == results[1]


@pytest.mark.parametrize("options", [[], ["--keep-top", "30%", "--keep-class", "positive"]])
def test_workers_write_the_local_shards(client, folder, cli, model_file, tmp_path, monkeypatch, options):
    command = "predict", model_file, folder, *options
    local = cli(*command, "-o", "local/")
    single = cli(*command, "-o", "-")
    on_cluster = "--scheduler", client.scheduler.address
    assert cli(*command, "-o", "-", *on_cluster).out == single.out != ""

    monkeypatch.delattr(appending, "write_table")  # This process must not be the one that writes.
    spread = cli(*command, "-o", "spread/", *on_cluster)
    assert (local.status, spread.status, spread.err) == (0, 0, local.err)
    files = [
        {path.name: path.read_bytes() for path in (tmp_path / one).iterdir()} for one in ("local", "spread")
    ]
    assert files[0] == files[1]
    assert len(files[0]) == 1 + len(list((tmp_path / folder).iterdir()))


@pytest.mark.parametrize(
    "collection",
    [
        lambda column: dask.dataframe.from_pandas(column, npartitions=3),
        lambda column: dask.bag.from_sequence(column.tolist(), npartitions=3),
        lambda column: dask.array.from_array(column.to_numpy(object), chunks=300),
    ],
)
@pytest.mark.usefixtures("client")
def test_a_dask_collection_in_python(frame, collection):
    local = TermClassifier().fit(frame.text, frame.label)
    spread = TermClassifier().fit(collection(frame.text), collection(frame.label))
    assert spread.terms_ == local.terms_
    assert spread.predict(collection(frame.text)).compute().tolist() == local.predict(frame.text).tolist()
    assert np.array_equal(
        spread.predict_proba(collection(frame.text)).compute(), local.predict_proba(frame.text)
    )


def shuffled(frame):
    return dask.dataframe.from_pandas(frame, npartitions=3).shuffle("id")


def merged(frame):
    texts = dask.dataframe.from_pandas(frame[["id", "text"]], npartitions=3)
    return texts.merge(dask.dataframe.from_pandas(frame[["id", "label"]], npartitions=4), on="id")


@pytest.mark.parametrize("rearrange", [shuffled, merged])
@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.usefixtures("client")
def test_rows_stay_together_through_a_shuffle(frame, rearrange):
    rows, local = rearrange(frame), TermClassifier(100).fit(frame.text, frame.label)
    assert np.array_equal(
        TermClassifier(100).fit(rows.text, rows.label).model_.weights_, local.model_.weights_
    )
    assert local.score(rows.text, rows.label) == local.score(frame.text, frame.label)
    assert (
        termsift.terms(rows.text, rows.label)
        .to_polars()["term"]
        .equals(termsift.terms(frame.text, frame.label).to_polars()["term"])
    )
    joined = rows.assign(prediction=local.predict(rows.text)).compute()
    assert joined.prediction.tolist() == local.predict(joined.text).tolist()


@pytest.mark.parametrize("rearrange", [shuffled, merged])
@pytest.mark.parametrize("method", ["p2p", "disk"])
@pytest.mark.parametrize("convert", ["to_dask_array", "to_bag"])
@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
@pytest.mark.usefixtures("client")
def test_columns_that_were_shuffled_one_by_one_are_refused(frame, rearrange, method, convert):
    with dask.config.set({"dataframe.shuffle.method": method}):
        rows = rearrange(frame)
        labels = getattr(rows.label, convert)()
        for texts in (rows.text, getattr(rows.text, convert)()):
            with pytest.raises(TermsiftError, match="one by one"):
                TermClassifier().fit(texts, labels)


@pytest.mark.usefixtures("client")
def test_series_with_the_same_rows_in_another_order_are_refused(frame):
    rows = dask.dataframe.from_pandas(frame, npartitions=3).clear_divisions()
    with pytest.raises(TermsiftError, match="same order"):
        TermClassifier().fit(rows.text, rows.label.map_partitions(lambda labels: labels[::-1]))


@pytest.mark.parametrize("convert", ["copy", "to_dask_array", "to_bag"])
@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
@pytest.mark.usefixtures("client")
def test_columns_persisted_one_by_one_after_a_merge_are_refused(frame, convert):
    rows = merged(frame)
    with pytest.raises(TermsiftError, match="persist that frame as a whole"):
        TermClassifier().fit(*(getattr(rows[name], convert)().persist() for name in ("text", "label")))


def test_they_are_refused_without_a_cluster_too(frame):
    local = {"scheduler": "sync", "dataframe.shuffle.method": "disk"}
    with dask.config.set(local), pytest.raises(TermsiftError, match="one by one"):
        TermClassifier().fit(merged(frame).text.persist(), merged(frame).label.persist())


@pytest.mark.usefixtures("client")
def test_persisted_rows_are_matched_by_their_frame_or_their_index(frame):
    classifier = TermClassifier(100).fit(frame.text, frame.label)
    whole, rows = merged(frame).persist(), shuffled(frame)
    reversed_labels = rows.label.map_partitions(lambda labels: labels[::-1])
    for columns in [(whole.text, whole.label), (rows.text.persist(), reversed_labels.persist())]:
        assert classifier.score(*columns) == classifier.score(frame.text, frame.label)


@pytest.mark.parametrize("name", ["tags", "numbered"])
@pytest.mark.parametrize("as_bag", [True, False])
def test_lazy_decisions_keep_their_types(name, as_bag):
    model = termsift.load(Path(__file__).parents[1] / "model" / "version_2" / f"{name}.json")
    texts = ["I cannot log in", "The parcel is late and I was charged twice", "", "The cable is torn"]
    series = dask.dataframe.from_pandas(pd.Series(texts), 2)
    lazy = model.decide(dask.bag.from_sequence(texts, 2) if as_bag else series, top=2)
    assert lazy.compute(scheduler="sync").to_dict("list") == model.decide(texts, top=2).to_dict()


def test_labels_must_be_partitioned_as_the_texts_are(frame):
    with pytest.raises(TermsiftError, match="same partitions"):
        TermClassifier().fit(dask.dataframe.from_pandas(frame.text, npartitions=3), frame.label)


class KillOnce(distributed.WorkerPlugin):
    """Kills the first worker that finishes its third part, before it can hand the result over."""

    def __init__(self, marker):
        self.marker, self.n_finished = marker, 0

    def transition(self, key, start, finish, **_):
        self.n_finished += (start, finish) == ("executing", "memory") and "call" in key
        if self.n_finished == 3 and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("folder", ["csv"], indirect=True)
@pytest.mark.parametrize("command", ["train", "predict"])
def test_killing_a_worker_loses_and_repeats_no_row(client, folder, cli, model_file, tmp_path, command):
    arguments = [folder, "-o", "out.json"] if command == "train" else [model_file, folder, "-o", "out.jsonl"]
    assert cli(command, *arguments).status == 0
    expected = (tmp_path / arguments[-1]).read_bytes()
    (tmp_path / arguments[-1]).unlink()

    client.wait_for_workers(2)
    client.register_plugin(KillOnce(tmp_path / "killed"), name="kill")
    outcome = cli(command, *arguments, "--scheduler", client.scheduler.address)
    client.wait_for_workers(2)
    client.unregister_worker_plugin("kill")
    assert (tmp_path / "killed").exists()
    assert outcome.status == 0, outcome.err
    assert (tmp_path / arguments[-1]).read_bytes() == expected


def test_an_error_on_a_worker_is_the_usual_message(client, write_csv, cli, tmp_path):
    (tmp_path / "bad.csv").write_text("text,label\n" + "fine,a\nnice,b\n" * 3000 + "one,two,three,four\n")
    outcome = cli("train", "bad.csv", "-o", "model.json", "--scheduler", client.scheduler.address)
    assert outcome.status == 2
    assert "6002 of bad.csv" in outcome.err


def test_an_unreachable_scheduler(cli, examples):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        outcome = cli("train", examples / "reviews_en.csv", "-o", "model.json", "--scheduler", address)
    assert outcome.status == 2
    assert f"Cannot reach a Dask scheduler at {address}" in outcome.err


def run_parts(address, work, parts, after_each=lambda: None):
    with cluster.connect(address) as client:
        for _ in cluster.map_parts(client, work, parts, "Working"):
            after_each()


def test_a_task_that_raises_a_timeout_gives_that_error(client):
    with pytest.raises(TimeoutError, match="slow disk"):
        run_parts(client.scheduler.address, exec, ["raise TimeoutError('slow disk')"])


@pytest.fixture
def fragile():
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp://", **LOCAL) as local,
    ):
        yield local


def test_losing_the_last_worker_gives_a_note_and_then_one_message(fragile, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    with caplog.at_level("INFO", "termsift"), pytest.raises(TermsiftError, match="No Dask worker came"):
        run_parts(fragile.scheduler_address, time.sleep, [0, 1, 1, 1], lambda: fragile.scale(0))
    assert caplog.text.count("has no workers. Waiting") == 1


def test_losing_the_last_worker_with_a_finished_result_gives_the_same_message(fragile, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    gather = fragile.scheduler.handlers["gather"]

    async def gather_too_late(keys, **options):
        await fragile.workers[0].close()
        return await gather(keys=keys, **options)

    monkeypatch.setitem(fragile.scheduler.handlers, "gather", gather_too_late)
    with cluster.connect(fragile.scheduler_address) as client:
        future = client.submit(abs, -1)
        assert future.exception() is None
        with pytest.raises(TermsiftError, match="No Dask worker came"):
            cluster._result(client, future)


def test_losing_the_scheduler_gives_one_message(fragile, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 2)
    with pytest.raises(TermsiftError, match="scheduler was lost"):
        run_parts(
            fragile.scheduler_address, time.sleep, [0, 1, 1, 1], lambda: fragile.sync(fragile.scheduler.close)
        )
