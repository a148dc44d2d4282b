"""The shipped encoder. `make weights` trains it again."""
