"""The evidence for a selection: held-out scores, each column's verdict and each size's price."""
