"""The two studies' analysis of one series: embeddings, a test for chaos, their models and lag importance."""

from nilometer.analysis.findings import LONGEST, Analysis, analyze

__all__ = ["LONGEST", "Analysis", "analyze"]
