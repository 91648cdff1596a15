"""Forecasts of water demand and runoff. This package computes; `nilometerd` acts."""
