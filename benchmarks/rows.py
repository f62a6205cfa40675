"""The benchmark's workloads: tables of rows, each a job and the baseline it is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from benchmarks import datasets
from benchmarks.jobs import (
    make_api_job,
    make_command_job,
    make_container_job,
    make_peer_job,
    make_predict_job,
    make_train_job,
)
from benchmarks.measure import Argument, Job
from benchmarks.workspace import PEER, Workspace, build_image

TEST_SET_SIZE = 2400
"""The number of authors in the official English test set of 2017."""
FOLD_COUNT = 5


@dataclass(frozen=True)
class Row:
    """One comparison. The command line selects it by the name of its `job`."""

    title: str
    job: Job
    baseline: Job | None = None
    baseline_multiplier: int = 1
    """The number of consecutive runs of `baseline` that correspond to one run of `job`."""

    @property
    def jobs(self) -> list[Job]:
        sides = [self.job, self.baseline] if self.baseline else [self.job]
        return [*sides, *(job.overhead_job for job in sides if job.overhead_job)]


@dataclass(frozen=True)
class Table:
    name: str
    """The text of the comment that precedes the table in docs/performance.md."""
    rows: Sequence[Row]
    baseline_name: str | None = None
    """The column heading for the baselines, if the rows have them."""
    shows_speedup: bool = False
    """Whether the ratio is the baseline's time over the job's, rather than the inverse."""


def build_tables(workspace: Workspace) -> list[Table]:
    """Return all tables. Training is first, because it writes the peer's model for prediction."""
    return [
        Table("training", _build_training_rows(workspace), "Peer", shows_speedup=True),
        Table("prediction", _build_prediction_rows(workspace), "Peer", shows_speedup=True),
        Table("tables", _build_table_rows(workspace), "Peer", shows_speedup=True),
        Table("cold-start", _build_cold_start_rows(workspace), "Peer", shows_speedup=True),
        Table("two-cores", _build_two_core_rows(workspace), "One core", shows_speedup=True),
        Table("interfaces", _build_interface_rows(workspace), "`predict`"),
        Table("scaling", _build_scaling_rows(workspace), "Small"),
        Table("shapes", _build_shape_rows(workspace)),
    ]


def _build_training_rows(workspace: Workspace) -> list[Row]:
    corpus = workspace.pan17
    peer_job = make_peer_job("peer-train", "train", corpus, workspace.peer_model_path)
    peer_fold_job = make_peer_job("peer-fold", "fold", corpus, str(FOLD_COUNT))
    unknown_corpus = workspace.make_dataset(datasets.copy_as_unknown_language, name="xx")
    return [
        Row("`train`", _make_pan_train_job(workspace), peer_job),
        Row(
            "`train`, for a language with no bundled vectors",
            make_train_job("train-unknown", unknown_corpus, "--lang", "xx"),
            peer_job,
        ),
        Row(
            "`train --method spi`", make_train_job("train-spi", corpus, "--method", "spi"), peer_job
        ),
        Row(
            "`crossval`, against five fits",
            _make_crossval_job(workspace),
            peer_fold_job,
            baseline_multiplier=FOLD_COUNT,
        ),
    ]


def _build_prediction_rows(workspace: Workspace) -> list[Row]:
    authors = _make_test_set(workspace)
    peer_job = make_peer_job("peer-predict", "predict", authors, workspace.make_peer_model, "out")
    jobs = {
        "`ensemble`": _make_pan_predict_job(workspace),
        "`spi`": make_predict_job("predict-spi", authors, "--method", "spi"),
        "`de-svm`": make_predict_job("predict-de-svm", authors, "--method", "de-svm"),
    }
    return [Row(title, job, peer_job) for title, job in jobs.items()]


def _build_table_rows(workspace: Workspace) -> list[Row]:
    make_csv = partial(workspace.make_dataset, name="posts.csv")

    def make_row(title: str, name: str, table: Argument, expected_status: int = 0) -> Row:
        job = make_predict_job(name, table, output="out.csv")
        peer_arguments = ("predict-csv", table, workspace.make_peer_model, "out.csv")
        peer_job = make_peer_job(f"peer-{name}", *peer_arguments)
        return Row(title, replace(job, expected_status=expected_status), peer_job)

    return [
        make_row(
            "100,000 authors of one tweet",
            "table-one-post",
            make_csv(datasets.write_table, 100_000, 1),
            expected_status=1,  # a few of these tweets are not in English
        ),
        make_row(
            "The same, a fifth of them tagged with 25 other languages",
            "table-multilingual",
            make_csv(datasets.write_multilingual_table, 100_000),
            expected_status=1,  # most of those languages have no model
        ),
        make_row(
            "10,000 authors of ten tweets, no language column",
            "table-untagged",
            make_csv(datasets.write_untagged_table, 10_000, 10),
        ),
        make_row(
            f"{TEST_SET_SIZE} authors of 100 tweets, rows shuffled",
            "table-shuffled",
            make_csv(datasets.write_shuffled_table, TEST_SET_SIZE, 100),
        ),
    ]


def _build_cold_start_rows(workspace: Workspace) -> list[Row]:
    author = workspace.make_dataset(datasets.copy_first_authors, 1)
    slim_image, train_image = partial(build_image, "image"), partial(build_image, "image-train")

    def mount_author() -> str:
        return f"--volume={author()}:/in/en:ro"

    container_job = make_container_job("cold-container", mount_author, slim_image)
    engine_job = make_container_job("engine", mount_author, "--entrypoint=true", slim_image)
    peer_container_job = make_container_job(
        "peer-cold-container",
        mount_author,
        f"--volume={PEER}:/peer.py:ro",
        lambda: f"--volume={workspace.make_peer_model()}:/peer.pickle:ro",
        "--entrypoint=python",
        train_image,
        *["/peer.py", "predict", "/in/en", "/peer.pickle", "/out"],
        is_peer=True,
    )
    return [
        Row(
            "Command",
            make_predict_job("cold-command", author),
            make_peer_job("peer-cold", "predict", author, workspace.make_peer_model, "out"),
        ),
        Row(
            "Container, net of the engine",
            replace(container_job, overhead_job=engine_job),
            replace(peer_container_job, overhead_job=engine_job),
        ),
    ]


def _build_two_core_rows(workspace: Workspace) -> list[Row]:
    return [
        Row(title, make_job(workspace, f"two-cores-{name}", 2), make_job(workspace))
        for title, name, make_job in (
            ("`train` on `pan17/en`", "train", _make_pan_train_job),
            ("`crossval` on `pan17/en`", "crossval", _make_crossval_job),
            ("`predict`, 24,000 authors", "predict", _make_large_predict_job),
        )
    ]


def _build_interface_rows(workspace: Workspace) -> list[Row]:
    post_lists = workspace.make_dataset(datasets.write_post_lists, TEST_SET_SIZE, name="posts.json")
    text_files = workspace.make_dataset(datasets.write_text_files, TEST_SET_SIZE, name="posts")

    def make_table(suffix: str) -> Argument:
        name = f"posts.{suffix}"
        return workspace.make_dataset(datasets.write_table, TEST_SET_SIZE, 100, name=name)

    def make_format_job(suffix: str) -> Job:
        return make_predict_job(f"format-{suffix}", make_table(suffix), output=f"out.{suffix}")

    def make_frame_job(library: str) -> Job:
        job = make_api_job(f"frame-{library}", "frame", library, make_table("csv"))
        load_job = make_api_job(f"load-{library}", "load", library, make_table("csv"))
        return replace(job, overhead_job=load_job)

    jobs = {
        "`shares`": make_command_job("shares", "shares", "-i", _make_test_set(workspace)),
        "CSV in and out": make_format_job("csv"),
        "JSON Lines in and out": make_format_job("jsonl"),
        "Parquet in and out": make_format_job("parquet"),
        "`.txt` files in, CSV out": make_predict_job(
            "format-txt", text_files, "--lang", "en", output="out.csv"
        ),
        "`Profiler.predict`": make_api_job("api", "lists", "json", post_lists),
        "`predict_table`, pandas": make_frame_job("pandas"),
        "`predict_table`, Polars": make_frame_job("polars"),
    }
    return [Row(title, job, _make_pan_predict_job(workspace)) for title, job in jobs.items()]


def _build_scaling_rows(workspace: Workspace) -> list[Row]:
    def make_one_post_job(name: str, author_count: int) -> Job:
        table = workspace.make_dataset(datasets.write_table, author_count, 1, name="posts.csv")
        return replace(make_predict_job(name, table, output="out.csv"), expected_status=1)

    large_corpus = workspace.make_dataset(datasets.write_resampled_authors, 36_000)
    return [
        Row(
            f"`predict`, 24,000 authors against {TEST_SET_SIZE}",
            _make_large_predict_job(workspace),
            _make_pan_predict_job(workspace),
        ),
        Row(
            "`predict`, 1,000,000 authors of one tweet against 100,000",
            make_one_post_job("large-table", 1_000_000),
            make_one_post_job("table-one-post", 100_000),
        ),
        Row(
            "`train`, 36,000 authors against 3600",
            make_train_job("large-train", large_corpus),
            _make_pan_train_job(workspace),
        ),
    ]


def _build_shape_rows(workspace: Workspace) -> list[Row]:
    author = workspace.make_dataset(datasets.write_large_author, 6_000_000, name="author.xml")
    scored = workspace.make_dataset(datasets.write_run_and_truth, 100_000, name="scored")
    jobs = {
        "`predict`, one author of 6 MB": make_predict_job("long-predict", author),
        "`explain --html`, the same author": make_command_job(
            "long-explain", "explain", author, "--html", "out.html"
        ),
        "`predict`, `pan16/en`: up to 1000 HTML tweets per author": make_predict_job(
            "pan16", workspace.corpora / "pan16/en"
        ),
        "`evaluate`, 100,000 predictions": make_command_job(
            "evaluate", "evaluate", "-p", lambda: scored() / "run", "-t", lambda: scored() / "truth"
        ),
    }
    return [Row(title, job) for title, job in jobs.items()]


def _make_test_set(workspace: Workspace) -> Argument:
    return workspace.make_dataset(datasets.copy_first_authors, TEST_SET_SIZE)


def _make_pan_predict_job(workspace: Workspace) -> Job:
    return make_predict_job("predict", _make_test_set(workspace))


def _make_large_predict_job(
    workspace: Workspace, name: str = "large-predict", core_count: int = 1
) -> Job:
    authors = workspace.make_dataset(datasets.write_resampled_authors, 24_000)
    return make_predict_job(name, authors, core_count=core_count)


def _make_pan_train_job(workspace: Workspace, name: str = "train", core_count: int = 1) -> Job:
    return make_train_job(name, workspace.pan17, core_count=core_count)


def _make_crossval_job(workspace: Workspace, name: str = "crossval", core_count: int = 1) -> Job:
    arguments = ("crossval", "-i", workspace.pan17, "--folds", str(FOLD_COUNT))
    return make_command_job(name, *arguments, core_count=core_count)
