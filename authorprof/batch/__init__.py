"""Batch prediction: streams the authors of a source through their models, on any workers."""

from authorprof.batch.predict import predict_files, predict_table
from authorprof.batch.runner import BatchRunner, BatchSummary, open_runner

__all__ = ["BatchRunner", "BatchSummary", "open_runner", "predict_files", "predict_table"]
