"""How a model does in service, from what it answered and the outcomes that followed.

`entries` are the ledger's rows, and `matching` gives them their outcomes. A `tally` sums them. `cohorts` decides
whose outcomes are a fair sample; only those reach the `correction`, the `alerts` and the monitor's `figures`.
"""
