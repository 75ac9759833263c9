"""Keeps outputs/reference/ and the manual's tables of results in step with the notebooks."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "outputs" / "reference"
