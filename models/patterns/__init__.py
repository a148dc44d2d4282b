"""Frequent sequences: from readings to symbols, from symbols to patterns, and agreeing on them."""
