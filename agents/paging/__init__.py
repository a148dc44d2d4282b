"""Reaching people: pages to volunteers, plain text to phones, webhooks and sirens."""
