"""Scores, their intervals, and whether a lead is more than noise."""
